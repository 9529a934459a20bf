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

  !> Call it before each `mloz_step`, with the same `time` and `dt`, outside any parallel region.
  !> The host keeps `mean` and `in_force` in its restarts, and gives `in_force` to `mloz_init`.
  !> In a new run both start as the pressure, with 0 in the slots that hold no column.
  subroutine mloz_follow_pressure(state, time, dt, pressure, mean, in_force, status)
    type(mloz_state), intent(inout) :: state
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(dp), intent(in) :: pressure(:, :, :)  !< (column, level, block) Pa, at the end of the step
    real(dp), intent(inout) :: mean(:, :, :)  !< since midnight
    real(dp), intent(inout) :: in_force(:, :, :)  !< the last whole day's mean
    type(mloz_status), intent(out) :: status
    type(mloz_status) :: own
    real(dp) :: weight
    integer(i4) :: block

    if (dt <= 0.0_dp) return
    ! The step's share of the day so far. It is 1 for a day's first step, which so replaces the old mean.
    weight = dt/merge(day_seconds, time%seconds, mloz_ends_day(time, dt))
    !$omp parallel do private(own)
    do block = 1, size(pressure, 3, i4)
      ! Most blocks are full, and a mask would halve the speed.
      if (all(mean(:, 1, block) > 0.0_dp)) then
        call update_mean(size(mean(:, :, block), kind=i8), weight, pressure(:, :, block), mean(:, :, block))
      else
        where (mean(:, :, block) > 0.0_dp) mean(:, :, block) = updated(mean(:, :, block), weight, pressure(:, :, block))
      end if
      if (.not. mloz_ends_day(time, dt)) cycle
      in_force(:, :, block) = mean(:, :, block)
      call mloz_set_levels(state, in_force(:, :, block), block, 1_i4, size(pressure, 1, i4), own)
      if (own%code == 0) cycle
      !$omp critical (mloz_pressure_failure)
      status = own
      !$omp end critical (mloz_pressure_failure)
    end do
  end subroutine mloz_follow_pressure

  elemental real(dp) function updated(mean, weight, pressure)
    real(dp), intent(in) :: mean, weight, pressure
    updated = (1.0_dp - weight)*mean + weight*pressure
  end function updated

  !> A whole block as one row, unrolled like the temperature's sum.
  pure subroutine update_mean(length, weight, pressure, mean)
    integer(i8), intent(in) :: length
    real(dp), intent(in) :: weight, pressure(length)
    real(dp), intent(inout) :: mean(length)
    integer(i8) :: i

    !GCC$ unroll 4
    do i = 1, length
      mean(i) = updated(mean(i), weight, pressure(i))
    end do
  end subroutine update_mean

end module mloz_pressure
