!> For hosts that give their levels as pressures: each midnight the levels move to the day's mean pressure.
!> That matches the day's mean temperature, and keeps the tides out of the ozone.
module mloz_pressure
  use mloz_base, only: i4, i8, dp, day_seconds
  use mloz_calendar, only: mloz_ends_day => ends_day
  use mo_mloz, only: mloz_state, mloz_time, mloz_status, mloz_set_levels
  implicit none
  private
  public :: mloz_follow_pressure, mloz_ends_day

contains

  !> Adds a step to the day's mean pressure, and at midnight moves the state's levels to it.
  !>
  !> Call it before each `mloz_step`, with the same `time` and `dt`, outside any parallel region.
  !> The host keeps `mean` and `in_force` in its restarts, and gives `in_force` to `mloz_init`.
  !> In a new run both start as the pressure, with 0 in the empty slots.
  subroutine mloz_follow_pressure(state, time, dt, pressure, mean, in_force, status)
    type(mloz_state), intent(inout) :: state
    type(mloz_time), intent(in) :: time           !< at the end of the step
    real(dp), intent(in) :: dt                    !< s
    real(dp), intent(in) :: pressure(:, :, :)     !< (column, level, block) Pa, at the end of the step
    real(dp), intent(inout) :: mean(:, :, :)      !< likewise, since midnight
    real(dp), intent(inout) :: in_force(:, :, :)  !< likewise, the last whole day's mean
    type(mloz_status), intent(out) :: status
    type(mloz_status) :: block_status
    real(dp) :: weight
    integer(i4) :: block
    logical :: midnight

    if (dt <= 0.0_dp) return
    midnight = mloz_ends_day(time, dt)
    ! The step's share of the day so far. It is 1 for a day's first step, which so replaces the old mean.
    weight = dt/merge(day_seconds, time%seconds, midnight)
    !$omp parallel do private(block_status)
    do block = 1, size(pressure, 3, i4)
      ! Most blocks are full, and a mask would halve the speed.
      if (all(mean(:, 1, block) > 0.0_dp)) then
        call update_full_block(size(mean, 1, i4), size(mean, 2, i4), weight, pressure(:, :, block), mean(:, :, block))
      else
        where (mean(:, :, block) > 0.0_dp) mean(:, :, block) = updated(mean(:, :, block), weight, pressure(:, :, block))
      end if
      if (.not. midnight) cycle
      in_force(:, :, block) = mean(:, :, block)
      call mloz_set_levels(state, in_force(:, :, block), block, 1_i4, size(pressure, 1, i4), block_status)
      if (block_status%code == 0) cycle
      !$omp critical (mloz_pressure_failure)
      status = block_status
      !$omp end critical (mloz_pressure_failure)
    end do
  end subroutine mloz_follow_pressure

  !> Returns a running mean after one more value, which has the share `weight` of the whole.
  elemental real(dp) function updated(mean, weight, pressure)
    real(dp), intent(in) :: mean, weight, pressure

    updated = (1.0_dp - weight)*mean + weight*pressure
  end function updated

  !> Updates a block with no empty slot. It is seen as one long row, and unrolled, like the temperature's sum.
  subroutine update_full_block(ncol, nlev, weight, pressure, mean)
    integer(i4), intent(in) :: ncol, nlev
    real(dp), intent(in) :: weight
    real(dp), target, intent(in) :: pressure(ncol, nlev)
    real(dp), target, intent(inout) :: mean(ncol, nlev)
    real(dp), pointer, contiguous :: pressure_row(:), mean_row(:)
    integer(i8) :: i, length

    length = size(mean, kind=i8)
    pressure_row(1:length) => pressure
    mean_row(1:length) => mean
    !GCC$ unroll 4
    do i = 1, length
      mean_row(i) = updated(mean_row(i), weight, pressure_row(i))
    end do
  end subroutine update_full_block

end module mloz_pressure
