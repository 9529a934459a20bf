!> What a host writes in its log each month: how far its climate is from the set's, and how often the bounds act.
module mloz_reporting
  use mloz_base, only: i4, dp, message_length, decimal
  use mloz_climate, only: tropics_edge, month_days, month_anomaly, month_clipped
  use mloz_device, only: to_host
  use mloz_domain, only: mloz_state, slot_of, move_columns
  implicit none
  private
  public :: mloz_report, mloz_get_report, mloz_report_line, mloz_needs_attention

  real(dp), parameter :: little_room = 1.0_dp  !< K
  real(dp), parameter :: many_clipped = 0.01_dp  !< a share of the predicted values

  !> The calendar month so far, or since this job began. Over ranks, take the least `room` and add up the others.
  type, bind(c) :: mloz_report
    real(dp) :: predicted = 0.0_dp  !< ozone values
    real(dp) :: clipped = 0.0_dp  !< those that were held at a bound
    real(dp) :: tropical_days = 0.0_dp  !< days, summed over the columns within 30 degrees of the equator
    real(dp) :: tropical_anomaly = 0.0_dp  !< K, the upper stratosphere's anomaly summed over those
    real(dp) :: room = huge(0.0_dp)  !< K, from the nearest column's running mean to its limit; negative beyond it
  end type mloz_report

contains

  !> Sums this rank's columns. Call it outside any parallel region.
  subroutine mloz_get_report(self, report)
    type(mloz_state), intent(in) :: self
    type(mloz_report), intent(out) :: report
    integer(i4) :: c, b, source

    if (.not. self%ready) return
    call move_columns(self, to_host)
    do b = 1, self%blocks
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        source = self%map%source(slot_of(self, c, b))
        associate (month => self%month(:, c, b), running => self%running_anomaly(c, b), &
                   limits => self%map%climate_limits(:, source))
          report%predicted = report%predicted + month(month_days)*real(self%map%targets, dp)
          report%clipped = report%clipped + month(month_clipped)
          report%room = min(report%room, running - limits(1), limits(2) - running)
          if (abs(self%source_lat(source)) > tropics_edge) cycle
          report%tropical_days = report%tropical_days + month(month_days)
          report%tropical_anomaly = report%tropical_anomaly + month(month_anomaly)
        end associate
      end do
    end do
  end subroutine mloz_get_report

  !> Whether the run is near a stop, or the bounds shape its ozone.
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
