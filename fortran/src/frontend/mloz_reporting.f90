!> What a host writes in its log: how far its climate is from the set's, and how often the bounds act.
module mloz_reporting
  use mloz_base, only: i4, i8, dp, message_length, decimal
  use mloz_climate, only: tropics_edge
  use mloz_device, only: fetch_columns
  use mloz_domain, only: domain_state, set_column_of
  implicit none
  private
  public :: mloz_report, get_report, get_counters, mloz_report_line, mloz_needs_attention

  real(dp), parameter :: little_room = 1.0_dp    !< K
  real(dp), parameter :: many_clipped = 0.01_dp  !< a share of the predicted values

  !> The calendar month so far, or since this job began. Over ranks, take the least `room` and add up the others.
  type, bind(c) :: mloz_report
    real(dp) :: predicted = 0.0_dp         !< ozone values
    real(dp) :: clipped = 0.0_dp           !< those that were clipped to a bound
    real(dp) :: tropical_days = 0.0_dp     !< days, summed over the columns within 30 degrees of the equator
    real(dp) :: tropical_anomaly = 0.0_dp  !< K, the upper stratosphere's anomaly summed over those
    real(dp) :: room = huge(0.0_dp)        !< K, from the nearest column's running mean to its limit; negative beyond it
  end type mloz_report

contains

  !> Sums the month's figures over this rank's columns.
  subroutine get_report(self, report)
    type(domain_state), intent(in) :: self
    type(mloz_report), intent(out) :: report
    integer(i4) :: c, b, s

    if (.not. self%ready) return
    call fetch_columns(self)
    do b = 1, self%nblock
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        s = set_column_of(self, c, b)
        report%predicted = report%predicted + real(self%month_days(c, b)*self%map%ntarget, dp)
        report%clipped = report%clipped + real(self%month_clipped(c, b), dp)
        report%room = min(report%room, self%running_anomaly(c, b) - self%map%climate_limits(1, s), &
                          self%map%climate_limits(2, s) - self%running_anomaly(c, b))
        if (abs(self%set_lat(s)) <= tropics_edge) then
          report%tropical_days = report%tropical_days + real(self%month_days(c, b), dp)
          report%tropical_anomaly = report%tropical_anomaly + self%month_anomaly(c, b)
        end if
      end do
    end do
  end subroutine get_report

  !> Sums the run's counters over this rank's columns.
  subroutine get_counters(self, n_clipped, n_outliers)
    type(domain_state), intent(in) :: self
    integer(i8), intent(out) :: n_clipped, n_outliers

    n_clipped = 0
    n_outliers = 0
    if (.not. self%ready) return
    call fetch_columns(self)
    n_clipped = sum(self%n_clipped)
    n_outliers = sum(self%n_outliers)
  end subroutine get_counters

  !> Returns whether the run is near a stop, or the bounds shape its ozone.
  pure logical function mloz_needs_attention(report)
    type(mloz_report), intent(in) :: report

    mloz_needs_attention = report%room < little_room .or. report%clipped > many_clipped*report%predicted
  end function mloz_needs_attention

  !> Returns the report in words.
  pure character(len=message_length) function mloz_report_line(report) result(line)
    type(mloz_report), intent(in) :: report
    real(dp) :: anomaly

    line = "No ozone was predicted."
    if (report%predicted <= 0.0_dp) return
    line = trim(decimal(100.0_dp*report%clipped/report%predicted, 2_i4))//"% of ozone values were held at a bound."
    if (report%tropical_days > 0.0_dp) then
      anomaly = report%tropical_anomaly/report%tropical_days
      line = trim(line)//" The tropical upper stratosphere was "//trim(decimal(abs(anomaly), 1_i4))//" K " &
             //merge("warmer", "colder", anomaly > 0.0_dp)//" than the set's mean."
    end if
    line = trim(line)//" The nearest column is "//trim(decimal(abs(report%room), 1_i4))//" K " &
           //merge("inside", "beyond", report%room >= 0.0_dp)//" its limit."
    if (mloz_needs_attention(report)) line = trim(line)//" After spin-up, check the CO2 and the set's transfer."
  end function mloz_report_line

end module mloz_reporting
