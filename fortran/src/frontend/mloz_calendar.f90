!> Dates on the three model calendars, and their place in the year.
module mloz_calendar
  use mloz_base, only: i4, dp, day_seconds, mloz_status, bad_argument, fail, text, lies_within
  implicit none
  private
  public :: mloz_time, season, calendar_named, normalise, ends_day, day_number, season_of, harmonics_at

  integer(i4), parameter :: gregorian = 1, days_365 = 2, days_360 = 3
  integer(i4), parameter :: days_before(13) = int([0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365], i4)

  type :: mloz_time
    integer(i4) :: year, month, day
    real(dp) :: seconds  !< since midnight, from 0 to 86400
  end type mloz_time

  type :: season
    integer(i4) :: month  !< whose middle came last
    real(dp) :: weight  !< of the following month, in a series that is linear between the months' middles
    real(dp) :: phase  !< the elapsed fraction of the year
    real(dp) :: yesterday_phase
  end type season

contains

  !> 0 for a name that is none of the calendars.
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
      calendar_named = 0
    end select
  end function calendar_named

  !> Days in the year before a month from 1 to 13.
  pure integer(i4) function month_start(calendar, year, month)
    integer(i4), intent(in) :: calendar, year, month

    month_start = merge(30_i4*(month - 1_i4), days_before(month), calendar == days_360)
    if (calendar /= gregorian .or. month <= 2 .or. mod(year, 4_i4) /= 0) return
    if (mod(year, 100_i4) /= 0 .or. mod(year, 400_i4) == 0) month_start = month_start + 1_i4
  end function month_start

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

    valid = time%year >= 0 .and. time%year <= 999999 .and. time%month >= 1 .and. time%month <= 12
    if (valid) valid = time%day >= 1 .and. time%day <= month_length(calendar, time%year, time%month)
    if (.not. (valid .and. lies_within(time%seconds, 0.0_dp, day_seconds))) then
      call fail(status, bad_argument, "year "//text(time%year)//", month "//text(time%month)//", day " &
                //text(time%day)//", second "//text(time%seconds)//" is not on the calendar")
      return
    end if
    time%seconds = to_the_millisecond(time%seconds)
    if (time%seconds < day_seconds) return
    time = mloz_time(time%year, time%month, time%day + 1_i4, 0.0_dp)
    if (time%day > month_length(calendar, time%year, time%month)) then
      time = mloz_time(time%year + time%month/12_i4, mod(time%month, 12_i4) + 1_i4, 1_i4, 0.0_dp)
    end if
  end subroutine normalise

  pure real(dp) function to_the_millisecond(seconds)
    real(dp), intent(in) :: seconds
    to_the_millisecond = aint(seconds*1000.0_dp + 0.5_dp)/1000.0_dp
  end function to_the_millisecond

  !> Whether a step of `dt` seconds that ends at `time` reaches midnight, which may be given as 00:00 or 24:00.
  pure logical function ends_day(time, dt)
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(dp) :: seconds

    seconds = to_the_millisecond(time%seconds)
    if (seconds >= day_seconds) seconds = 0.0_dp
    ends_day = seconds < dt - 0.0005_dp  ! less what the rounding may have taken
  end function ends_day

  !> Days since 1 January of year 0.
  pure integer(i4) function day_number(calendar, time)
    integer(i4), intent(in) :: calendar
    type(mloz_time), intent(in) :: time

    day_number = merge(360_i4, 365_i4, calendar == days_360)*time%year &
                 + month_start(calendar, time%year, time%month) + time%day - 1_i4
    if (calendar == gregorian) then
      day_number = day_number + (time%year + 3_i4)/4_i4 - (time%year + 99_i4)/100_i4 + (time%year + 399_i4)/400_i4
    end if
  end function day_number

  !> At noon of the given day.
  pure type(season) function season_of(calendar, time)
    integer(i4), intent(in) :: calendar
    type(mloz_time), intent(in) :: time
    real(dp) :: noon, since_middle, span, days, year_length
    integer(i4) :: month

    noon = real(time%day, dp) - 0.5_dp
    month = time%month
    since_middle = noon - 0.5_dp*length(month)
    if (since_middle < 0.0_dp) then
      month = modulo(month - 2_i4, 12_i4) + 1_i4
      since_middle = noon + 0.5_dp*length(month)
    end if
    span = 0.5_dp*(length(month) + length(mod(month, 12_i4) + 1_i4))
    days = real(month_start(calendar, time%year, time%month), dp) + noon
    year_length = real(month_start(calendar, time%year, 13_i4), dp)
    season_of = season(month, since_middle/span, days/year_length, (days - 1.0_dp)/year_length)
    if (days < 1.0_dp) season_of%yesterday_phase = -0.5_dp/real(month_start(calendar, time%year - 1_i4, 13_i4), dp)
  contains
    !> December and January are as long in any year.
    pure real(dp) function length(of_month)
      integer(i4), intent(in) :: of_month
      length = real(month_length(calendar, time%year, of_month), dp)
    end function length
  end function season_of

  !> cos(2 pi n phase) and sin(2 pi n phase) for n = 1, 2 and so on, by the addition theorems.
  pure subroutine harmonics_at(phase, terms)
    real(dp), intent(in) :: phase
    real(dp), intent(out) :: terms(:)  !< an even number of them
    integer(i4) :: i

    if (size(terms) == 0) return
    terms(1) = cos(8.0_dp*atan(1.0_dp)*phase)
    terms(2) = sin(8.0_dp*atan(1.0_dp)*phase)
    do i = 3, size(terms, kind=i4), 2
      terms(i) = terms(i - 2)*terms(1) - terms(i - 1)*terms(2)
      terms(i + 1) = terms(i - 1)*terms(1) + terms(i - 2)*terms(2)
    end do
  end subroutine harmonics_at

end module mloz_calendar
