!> Whether a column's climate is still one that the set knows. docs/climate.md gives the rule and its reasons.
!> The measure is the temperature anomaly of the upper stratosphere, the watched layer, in a slow running mean.
module mloz_climate
  use mloz_base, only: i2, i4, sp, dp
  implicit none
  private
  public :: tropics_edge, month_days, month_anomaly, month_clipped, month_fields
  public :: climate_limits, layer_anomaly, follow_climate

  real(dp), parameter :: memory = 150.0_dp  !< days; the running mean's time scale
  real(dp), parameter :: overshoot = 3.0_dp  !< K; a day counts for no more than this beyond a limit
  real(dp), parameter :: quantum = 2.0_dp**(-20)  !< K; a running mean is a multiple of it, so a restart is exact
  real(dp), parameter :: tropics_edge = 30.0_dp, polar_edge = 60.0_dp  !< degrees

  !> The sums that a column keeps over a month, for the log.
  integer(i4), parameter :: month_days = 1, month_anomaly = 2, month_clipped = 3, month_fields = 3

contains

  !> Returns the lowest and the highest running mean, in K, that a column of the set allows.
  pure function climate_limits(lat, reaches_40_km, deviation, coldest_year, warmest_year) result(limits)
    real(dp), intent(in) :: lat  !< degrees
    logical, intent(in) :: reaches_40_km  !< lower down, the QBO moves the temperature for a year at a time
    real(dp), intent(in) :: deviation  !< K, the mean standard deviation of the watched levels
    real(dp), intent(in) :: coldest_year, warmest_year  !< K; both are 0 for a set that does not record them
    real(dp) :: limits(2)
    real(dp) :: margin

    if (abs(lat) <= tropics_edge) then
      margin = merge(3.0_dp, 6.0_dp, reaches_40_km)
    else
      margin = merge(10.0_dp, 30.0_dp, abs(lat) <= polar_edge)
    end if
    ! The part of the deviation that the range of the years does not explain is weather.
    margin = max(margin, 2.25_dp*(deviation - 0.5_dp*(warmest_year - coldest_year)))
    limits = [coldest_year - margin, warmest_year + margin]
  end function climate_limits

  !> Averages each column's temperature anomaly over those of its watched levels that the host reaches.
  subroutine layer_anomaly(predictors, sources, columns, source_of, reach, watched, inverse_scale, temperature, usual, &
                           anomaly, on_device)
    integer(i4), intent(in) :: predictors, sources, columns
    integer(i4), intent(in) :: source_of(columns)  !< each column's column of the set
    integer(i2), intent(in) :: reach(2, columns)  !< the lowest and highest predictor within the host's column
    integer(i4), intent(in) :: watched(2, sources)  !< the lowest and highest watched predictor
    real(sp), intent(in) :: inverse_scale(predictors, sources)  !< 1/K; 0 for a level that is no predictor
    real(dp), intent(in) :: temperature(predictors, columns), usual(predictors, columns)  !< K
    real(dp), intent(out) :: anomaly(columns)  !< K
    logical, intent(in) :: on_device
    integer(i4) :: c, j, s, highest, levels
    real(dp) :: total

    !$acc parallel loop gang worker vector default(present) private(s, highest, levels, total) if(on_device)
    do c = 1, columns
      s = source_of(c)
      highest = min(watched(2, s), int(reach(2, c), i4))
      total = 0.0_dp
      levels = 0
      !$acc loop seq
      do j = max(min(watched(1, s), highest), int(reach(1, c), i4)), highest
        if (inverse_scale(j, s) > 0.0_sp) then
          total = total + (temperature(j, c) - usual(j, c))
          levels = levels + 1_i4
        end if
      end do
      anomaly(c) = total/real(max(levels, 1_i4), dp)
    end do
  end subroutine layer_anomaly

  !> Adds a day to the running mean and the month's sums of each column whose `renewal` is `predicted`:
  !>   running = running + (anomaly - running)/memory
  subroutine follow_climate(sources, columns, source_of, limits, renewal, predicted, new_month, anomaly, clipped, &
                            running, month, first_outside, on_device)
    integer(i4), intent(in) :: sources, columns
    integer(i4), intent(in) :: source_of(columns)  !< each column's column of the set
    real(dp), intent(in) :: limits(2, sources)  !< K, from `climate_limits`
    integer(i4), intent(in) :: renewal(columns), predicted
    logical, intent(in) :: new_month  !< whether the month's sums begin again with this day
    real(dp), intent(in) :: anomaly(columns)  !< K, the day's
    integer(i4), intent(in) :: clipped(columns)  !< how many of the day's ozone values were held at a bound
    real(dp), intent(inout) :: running(columns)  !< K
    real(dp), intent(inout) :: month(month_fields, columns)
    integer(i4), intent(out) :: first_outside  !< the first column beyond its limits, or `columns + 1`
    logical, intent(in) :: on_device
    integer(i4) :: c, found
    real(dp) :: lowest, highest, counted, kept

    found = columns + 1_i4
    kept = merge(0.0_dp, 1.0_dp, new_month)
    !$acc parallel loop gang worker vector default(present) private(lowest, highest, counted) &
    !$acc reduction(min:found) if(on_device)
    do c = 1, columns
      if (renewal(c) == predicted) then
        lowest = limits(1, source_of(c))
        highest = limits(2, source_of(c))
        counted = min(max(anomaly(c), lowest - overshoot), highest + overshoot)
        running(c) = running(c) + quantum*aint((counted - running(c))/(memory*quantum))
        if (running(c) < lowest .or. running(c) > highest) found = min(found, c)

        month(month_days, c) = kept*month(month_days, c) + 1.0_dp
        month(month_anomaly, c) = kept*month(month_anomaly, c) + anomaly(c)
        month(month_clipped, c) = kept*month(month_clipped, c) + real(clipped(c), dp)
      end if
    end do
    first_outside = found
  end subroutine follow_climate

end module mloz_climate
