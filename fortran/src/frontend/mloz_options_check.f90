!> Whether the host's options make sense, and suit the set.
module mloz_options_check
  use mloz_array_table, only: array_table, level
  use mloz_base, only: i4, dp, mloz_status, bad_argument, mismatch, fail, text, lies_within
  use mloz_calendar, only: calendar_named
  use mloz_device, only: has_openacc
  use mloz_domain, only: mloz_options, no_limit
  use mloz_set, only: mloz_arrays
  implicit none
  private
  public :: check_options, most_hectopascals

  !> No air has more hPa than this, and a host or its ozone layer does not begin at so few Pa, near 30 km.
  real(dp), parameter :: most_hectopascals = 1100.0_dp

contains

  subroutine check_options(options, host_levels, set, table, status)
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: host_levels
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    type(mloz_status), intent(inout) :: status
    logical :: daily, monthly

    daily = set%time_step == "day" .and. set%lag == 1
    monthly = set%time_step == "month" .and. set%lag == 0 .and. associated(set%packed_coefficient)
    if (calendar_named(options%calendar) == 0) then
      call fail(status, bad_argument, "the calendar '"//trim(options%calendar) &
                //"' is not proleptic_gregorian, 365_day or 360_day")
    else if (options%ozone_units /= "mol/mol" .and. options%ozone_units /= "kg/kg") then
      call fail(status, bad_argument, "ozone_units '"//trim(options%ozone_units)//"' is not mol/mol or kg/kg")
    else if (options%mode /= "coupled" .and. options%mode /= "passive" .and. options%mode /= "climatology") then
      call fail(status, bad_argument, "the mode '"//trim(options%mode)//"' is not coupled, passive or climatology")
    else if (options%vertical /= set%vertical) then
      call fail(status, mismatch, "the host's levels are given as '"//trim(options%vertical) &
                //"', but the set was trained on "//trim(set%vertical))
    else if (.not. (daily .or. monthly)) then
      call fail(status, mismatch, "the set has a time step of one "//trim(set%time_step)//" and a lag of " &
                //text(set%lag)//", but a host needs a day and a lag of 1, or a stable set of months with a lag of 0")
    else if (set%unseen_months /= "") then
      call fail(status, mismatch, "the set has never seen the months "//trim(set%unseen_months) &
                //"; train it on every month of the year")
    else if (associated(set%forcing_effect) .and. .not. associated(set%scenario)) then
      call fail(status, mismatch, "the set needs a series of its forcings; give it one with `mloz scenario`")
    else if (host_levels < 2) then
      call fail(status, bad_argument, "the host has "//text(host_levels)//" levels, and needs at least 2")
    else if (options%native_levels .and. host_levels /= table%sizes(level)) then
      call fail(status, mismatch, "native_levels is set, but the host has "//text(host_levels) &
                //" levels and the set "//text(table%sizes(level)))
    else
      call check_limits(options%bottom, options%top, options%vertical == "pressure", status)
    end if
    if (options%on_device) then
      if (.not. has_openacc()) call fail(status, bad_argument, "on_device is set, but mloz was built without OpenACC")
    end if
  end subroutine check_options

  subroutine check_limits(bottom, top, pressure, status)
    real(dp), intent(in) :: bottom, top
    logical, intent(in) :: pressure
    type(mloz_status), intent(inout) :: status

    if (.not. all(lies_within([bottom, top], -1.0e4_dp, no_limit))) then
      call fail(status, bad_argument, "bottom "//text(bottom)//" or top "//text(top)//" is impossible")
    else if (max(bottom, top) < no_limit .and. (bottom > top .neqv. pressure)) then
      call fail(status, bad_argument, "bottom "//text(bottom)//" lies above top "//text(top))
    else if (.not. pressure .and. (top < 1000.0_dp .or. (bottom > 0.0_dp .and. bottom < 100.0_dp))) then
      call fail(status, bad_argument, "a limit of "//text(merge(top, bottom, top < 1000.0_dp)) &
                //" looks like km, but bottom and top are in m")
    else if (pressure .and. bottom <= most_hectopascals) then
      call fail(status, bad_argument, "a bottom of "//text(bottom)//" looks like hPa, but bottom and top are in Pa")
    end if
  end subroutine check_limits

end module mloz_options_check
