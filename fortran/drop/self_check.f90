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
  call run(columns, .false., together)
  call run(3_int32, .true., apart)
  call require(near(together, expected), "the ozone is wrong")
  call require(same_bits(together, apart), &
               "the bits depend on the decomposition; turn off fused multiply-add and fast-math")
  write (output_unit, "(a)") "mloz self-check passed: two decompositions and a restart agree to the bit."

contains

  !> `awkward` reverses the columns, steps them block by block, and restarts in the middle of a day.
  subroutine run(length, awkward, ozone)
    integer(int32), intent(in) :: length
    logical, intent(in) :: awkward
    real(real64), intent(out) :: ozone(:, :)
    type(mloz_state) :: state
    type(mloz_status) :: status
    logical(c_bool) :: changed
    integer(int32), allocatable :: names(:, :)
    real(real64), allocatable :: field(:, :, :), sums(:, :, :), saved(:, :, :)
    integer(int32) :: blocks, c, b, step

    blocks = (columns + length - 1_int32)/length
    allocate (names(length, blocks), source=0_int32)
    allocate (field(length, levels, blocks), sums(length, levels, blocks), saved(length, blocks, mloz_restart_fields))
    do c = 1, columns
      names(mod(c - 1_int32, length) + 1, (c - 1)/length + 1) = merge(columns + 1_int32 - c, c, awkward)
    end do
    call start(state, names, field)
    do step = 1, steps
      call put_in_blocks(temperature(:, :, step), names, field)
      if (awkward) then
        do b = 1, blocks
          call mloz_step(state, end_of(step), dt, field(:, :, b), b, 1_int32, length, changed, status)
          call require(status%code == 0, status%message)
        end do
      else
        call mloz_step(state, end_of(step), dt, field, changed, status)
        call require(status%code == 0, status%message)
      end if
      if (.not. awkward .or. step /= steps - 1) cycle
      call restart(state, names, field, sums, saved)
    end do
    call mloz_get_ozone(state, field, status)
    call require(status%code == 0, status%message)
    do b = 1, blocks
      do c = 1, length
        if (names(c, b) > 0) ozone(names(c, b), :) = field(c, :, b)
      end do
    end do
  end subroutine run

  subroutine start(state, names, work)
    type(mloz_state), intent(out) :: state
    integer(int32), intent(in) :: names(:, :)
    real(real64), intent(out) :: work(:, :, :)
    type(mloz_status) :: status
    integer(int32) :: listed(size(names))

    listed = max(1_int32, reshape(names, shape(listed)))
    call put_in_blocks(positions, names, work)
    call mloz_init(state, "check/coefficients.nc", mloz_options("365_day", vertical, "mol/mol"), names, &
                   reshape(lon(listed), shape(names)), reshape(lat(listed), shape(names)), work, status)
    call require(status%code == 0, status%message)
  end subroutine start

  subroutine restart(state, names, work, sums, saved)
    type(mloz_state), intent(inout) :: state
    integer(int32), intent(in) :: names(:, :)
    real(real64), intent(out) :: work(:, :, :), sums(:, :, :), saved(:, :, :)
    real(real64), allocatable :: held(:, :, :)
    type(mloz_status) :: status

    allocate (held, mold=sums)
    call mloz_get_restart(state, held, sums, saved, status)
    call require(status%code == 0, status%message)
    call start(state, names, work)
    call mloz_set_restart(state, held, sums, saved, status=status)
    call require(status%code == 0, status%message)
  end subroutine restart

  subroutine put_in_blocks(values, names, field)
    real(real64), intent(in) :: values(:, :)
    integer(int32), intent(in) :: names(:, :)
    real(real64), intent(out) :: field(:, :, :)
    integer(int32) :: b

    do b = 1, size(names, 2, int32)
      field(:, :, b) = values(max(1_int32, names(:, b)), :)
    end do
  end subroutine put_in_blocks

end program self_check
