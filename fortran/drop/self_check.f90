!> Steps a few columns of the user's set through two days, in two decompositions.
!> The ozone must match the NumPy engine's, and the two must match each other to the bit.
program self_check
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int32, real64, output_unit
  use answers, only: vertical, columns, levels, steps, dt, lon, lat, positions, temperature, expected, read_answers, &
                     end_of, require, near, same_bits
  use mo_mloz, only: mloz_state, mloz_options, mloz_status, mloz_init, mloz_step, mloz_get_ozone, &
                     mloz_restart_fields, mloz_get_restart, mloz_set_restart
  implicit none
  real(real64), allocatable :: together(:, :), apart(:, :)

  call read_answers()
  allocate (together(columns, levels), apart(columns, levels))
  call run(columns, awkward=.false., ozone=together)
  call run(3_int32, awkward=.true., ozone=apart)
  call require(near(together, expected), "the ozone is wrong")
  call require(same_bits(together, apart), &
               "the bits depend on the decomposition; turn off fused multiply-add and fast-math")
  write (output_unit, "(a)") "mloz self-check passed: two decompositions and a restart agree to the bit."

contains

  !> Runs the two days in blocks of `length` columns, and gives the last ozone as (column, level).
  !> `awkward` reverses the columns, steps them block by block, and restarts in the middle of a day.
  subroutine run(length, awkward, ozone)
    integer(int32), intent(in) :: length
    logical, intent(in) :: awkward
    real(real64), intent(out) :: ozone(:, :)
    type(mloz_state) :: state
    type(mloz_status) :: status
    logical(c_bool) :: changed
    integer(int32), allocatable :: global_index(:, :)
    real(real64), allocatable :: field(:, :, :)
    integer(int32) :: blocks, slot, c, b, step

    blocks = (columns + length - 1_int32)/length
    allocate (global_index(length, blocks), source=0_int32)
    allocate (field(length, levels, blocks))
    do slot = 1, columns
      c = mod(slot - 1_int32, length) + 1_int32
      b = (slot - 1_int32)/length + 1_int32
      global_index(c, b) = merge(columns + 1_int32 - slot, slot, awkward)
    end do
    call start(state, global_index)
    do step = 1, steps
      call put_in_blocks(temperature(:, :, step), global_index, field)
      if (awkward) then
        do b = 1, blocks
          call mloz_step(state, end_of(step), dt, field(:, :, b), b, 1_int32, length, changed, status)
          call require(status%code == 0, status%message)
        end do
      else
        call mloz_step(state, end_of(step), dt, field, changed, status)
        call require(status%code == 0, status%message)
      end if
      if (awkward .and. step == steps - 1) call restart(state, global_index)
    end do
    call mloz_get_ozone(state, field, status)
    call require(status%code == 0, status%message)
    do b = 1, blocks
      do c = 1, length
        if (global_index(c, b) > 0) ozone(global_index(c, b), :) = field(c, :, b)
      end do
    end do
  end subroutine run

  !> Sets a state up on the columns that `global_index` names.
  subroutine start(state, global_index)
    type(mloz_state), intent(out) :: state
    integer(int32), intent(in) :: global_index(:, :)
    real(real64), allocatable :: block_lon(:, :), block_lat(:, :), block_levels(:, :, :)
    type(mloz_options) :: options
    type(mloz_status) :: status
    integer(int32) :: b

    associate (length => size(global_index, 1), blocks => size(global_index, 2, int32))
      allocate (block_lon(length, blocks), block_lat(length, blocks), block_levels(length, levels, blocks))
      do b = 1, blocks
        block_lon(:, b) = lon(max(1_int32, global_index(:, b)))
        block_lat(:, b) = lat(max(1_int32, global_index(:, b)))
      end do
    end associate
    call put_in_blocks(positions, global_index, block_levels)
    options = mloz_options("365_day", vertical, "mol/mol", allow_unsafe=.true.)  ! the check has no feedback
    call mloz_init(state, "check/coefficients.nc", options, global_index, block_lon, block_lat, block_levels, status)
    call require(status%code == 0, status%message)
  end subroutine start

  !> Saves the state, sets it up afresh, and restores it.
  subroutine restart(state, global_index)
    type(mloz_state), intent(inout) :: state
    integer(int32), intent(in) :: global_index(:, :)
    real(real64), allocatable :: ozone(:, :, :), sums(:, :, :), fields(:, :, :)
    type(mloz_status) :: status

    associate (length => size(global_index, 1), blocks => size(global_index, 2))
      allocate (ozone(length, levels, blocks), sums(length, levels, blocks))
      allocate (fields(length, blocks, mloz_restart_fields))
    end associate
    call mloz_get_restart(state, ozone, sums, fields, status)
    call require(status%code == 0, status%message)
    call start(state, global_index)
    call mloz_set_restart(state, ozone, sums, fields, status=status)
    call require(status%code == 0, status%message)
  end subroutine restart

  !> Lays (column, level) out as a host's (column, level, block). Empty slots get the first column.
  subroutine put_in_blocks(values, global_index, field)
    real(real64), intent(in) :: values(:, :)
    integer(int32), intent(in) :: global_index(:, :)
    real(real64), intent(out) :: field(:, :, :)
    integer(int32) :: b

    do b = 1, size(global_index, 2, int32)
      field(:, :, b) = values(max(1_int32, global_index(:, b)), :)
    end do
  end subroutine put_in_blocks

end program self_check
