!> Dates on the three model calendars, and their place in the year.
module mloz_calendar
  use mloz_base, only: i4, dp, months, day_seconds, mloz_status, bad_argument, fail, text, lies_within
  implicit none
  private
  public :: mloz_time, season, unknown_calendar
  public :: calendar_named, normalise, ends_day, day_number, month_number, season_of, harmonics_at

  integer(i4), parameter :: unknown_calendar = 0, gregorian = 1, days_365 = 2, days_360 = 3
  !> Days before each month of a 365-day year, and before the next year.
  integer(i4), parameter :: days_before(13) = int([0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365], i4)
  integer(i4), parameter :: max_year = 999999  !< so that `day_number` fits in 32 bits
  real(dp), parameter :: two_pi = 8.0_dp*atan(1.0_dp)

  !> A date and a time of day, on the calendar of the host's options.
  type :: mloz_time
    integer(i4) :: year, month, day
    real(dp) :: seconds  !< since midnight, from 0 to 86400
  end type mloz_time

  !> A day's place in the year, at noon.
  type :: season
    integer(i4) :: month         !< the month whose middle came last
    real(dp) :: weight           !< of the following month, in a series that is linear between the months' middles
    real(dp) :: phase            !< the elapsed fraction of the year
    real(dp) :: yesterday_phase  !< the same a day earlier; negative on 1 January
  end type season

contains

  !> Returns the calendar with this CF name, or `unknown_calendar`.
  pure integer(i4) function calendar_named(name)
    character(len=*), intent(in) :: name

    select case (name)
    case ("proleptic_gregorian", "gregorian", "standard")
      calendar_named = gregorian
    case ("365_day", "noleap")
      calendar_named = days_365
    case ("360_day")
      calendar_named = days_360
    case default
      calendar_named = unknown_calendar
    end select
  end function calendar_named

  pure logical function is_leap_year(year)
    integer(i4), intent(in) :: year

    is_leap_year = mod(year, 4_i4) == 0 .and. (mod(year, 100_i4) /= 0 .or. mod(year, 400_i4) == 0)
  end function is_leap_year

  !> Returns the days of the year that come before a month. Month 13 gives the length of the year.
  pure integer(i4) function month_start(calendar, year, month)
    integer(i4), intent(in) :: calendar, year, month

    if (calendar == days_360) then
      month_start = 30_i4*(month - 1_i4)
    else if (calendar == gregorian .and. month > 2 .and. is_leap_year(year)) then
      month_start = days_before(month) + 1_i4
    else
      month_start = days_before(month)
    end if
  end function month_start

  !> Returns the days in a month.
  pure integer(i4) function month_length(calendar, year, month)
    integer(i4), intent(in) :: calendar, year, month

    month_length = month_start(calendar, year, month + 1_i4) - month_start(calendar, year, month)
  end function month_length

  !> Checks a time, rounds it to the millisecond, and turns 24:00 into 00:00 of the next day.
  pure subroutine normalise(calendar, time, status)
    integer(i4), intent(in) :: calendar
    type(mloz_time), intent(inout) :: time
    type(mloz_status), intent(inout) :: status
    logical :: valid

    valid = time%year >= 0 .and. time%year <= max_year .and. time%month >= 1 .and. time%month <= months
    if (valid) valid = time%day >= 1 .and. time%day <= month_length(calendar, time%year, time%month)
    if (valid) valid = lies_within(time%seconds, 0.0_dp, day_seconds)
    if (.not. valid) then
      call fail(status, bad_argument, "year "//text(time%year)//", month "//text(time%month)//", day " &
                //text(time%day)//", second "//text(time%seconds)//" is not on the calendar")
      return
    end if

    time%seconds = to_the_millisecond(time%seconds)
    if (time%seconds < day_seconds) return
    time%seconds = 0.0_dp
    time%day = time%day + 1_i4
    if (time%day > month_length(calendar, time%year, time%month)) then
      time%day = 1
      time%month = time%month + 1_i4
    end if
    if (time%month > months) then
      time%month = 1
      time%year = time%year + 1_i4
    end if
  end subroutine normalise

  pure real(dp) function to_the_millisecond(seconds)
    real(dp), intent(in) :: seconds

    to_the_millisecond = aint(seconds*1000.0_dp + 0.5_dp)/1000.0_dp
  end function to_the_millisecond

  !> Returns whether a step of `dt` seconds that ends at `time` reaches midnight, which may be given as 00:00 or 24:00.
  pure logical function ends_day(time, dt)
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(dp) :: seconds

    seconds = to_the_millisecond(time%seconds)
    if (seconds >= day_seconds) seconds = 0.0_dp
    ends_day = seconds < dt - 0.0005_dp  ! less what the rounding may have taken
  end function ends_day

  !> Returns the days since 1 January of year 0.
  pure integer(i4) function day_number(calendar, time)
    integer(i4), intent(in) :: calendar
    type(mloz_time), intent(in) :: time
    integer(i4) :: earlier_years, leap_days

    select case (calendar)
    case (days_360)
      earlier_years = 360_i4*time%year
    case (days_365)
      earlier_years = 365_i4*time%year
    case default
      leap_days = (time%year + 3_i4)/4_i4 - (time%year + 99_i4)/100_i4 + (time%year + 399_i4)/400_i4
      earlier_years = 365_i4*time%year + leap_days
    end select
    day_number = earlier_years + month_start(calendar, time%year, time%month) + time%day - 1_i4
  end function day_number

  !> Returns the months since January of year 0.
  pure integer(i4) function month_number(time)
    type(mloz_time), intent(in) :: time

    month_number = months*time%year + time%month - 1_i4
  end function month_number

  !> Returns the place in the year of noon on the day of `time`.
  pure type(season) function season_of(calendar, time) result(noon)
    integer(i4), intent(in) :: calendar
    type(mloz_time), intent(in) :: time
    real(dp) :: in_month, in_year, since_middle, between_middles, year_length  ! days
    integer(i4) :: next_month

    in_month = real(time%day, dp) - 0.5_dp
    if (in_month >= half_of(time%month)) then
      noon%month = time%month
      since_middle = in_month - half_of(noon%month)
    else
      noon%month = modulo(time%month - 2_i4, months) + 1_i4
      since_middle = in_month + half_of(noon%month)
    end if
    next_month = mod(noon%month, months) + 1_i4
    between_middles = half_of(noon%month) + half_of(next_month)
    noon%weight = since_middle/between_middles

    in_year = real(month_start(calendar, time%year, time%month), dp) + in_month
    year_length = real(month_start(calendar, time%year, months + 1_i4), dp)
    noon%phase = in_year/year_length
    ! On 1 January, yesterday lay in a year that may have had another length.
    if (in_year < 1.0_dp) year_length = real(month_start(calendar, time%year - 1_i4, months + 1_i4), dp)
    noon%yesterday_phase = (in_year - 1.0_dp)/year_length
  contains
    !> Returns half the days in a month. This year's serve for the last December and the next January too.
    pure real(dp) function half_of(month)
      integer(i4), intent(in) :: month

      half_of = 0.5_dp*real(month_length(calendar, time%year, month), dp)
    end function half_of
  end function season_of

  !> Finds cos(2 pi n phase) and sin(2 pi n phase), in turn, for n = 1, 2 and so on, by the addition theorems.
  pure subroutine harmonics_at(phase, terms)
    real(dp), intent(in) :: phase      !< a fraction of the year
    real(dp), intent(out) :: terms(:)  !< an even number of them
    integer(i4) :: i

    if (size(terms) == 0) return
    terms(1) = cos(two_pi*phase)
    terms(2) = sin(two_pi*phase)
    do i = 3, size(terms, kind=i4), 2
      terms(i) = terms(i - 2)*terms(1) - terms(i - 1)*terms(2)
      terms(i + 1) = terms(i - 1)*terms(1) + terms(i - 2)*terms(2)
    end do
  end subroutine harmonics_at

end module mloz_calendar
