!> The structures of include/mloz.h, and their Fortran counterparts.
module mloz_c_types
  use, intrinsic :: iso_c_binding, only: c_ptr, c_char, c_null_char, c_associated, c_f_pointer
  use mloz_base, only: i4, dp, flag, months, harmonic_terms, mloz_status, message_length, failed
  use mloz_coefficients, only: mloz_arrays
  use mloz_domain, only: mloz_options
  implicit none
  private
  public :: c_options, c_domain, c_arrays, c_time, c_range, copy_string, options_from, arrays_from, reported

  type, bind(c) :: c_options
    type(c_ptr) :: calendar, vertical, ozone_units
    real(dp) :: bottom, top
    logical(flag) :: moving_levels, native_levels
  end type c_options

  type, bind(c) :: c_domain
    integer(i4) :: block_length, levels, blocks
    type(c_ptr) :: global_index, lon, lat, positions
  end type c_domain

  type, bind(c) :: c_arrays
    type(c_ptr) :: vertical, time_step
    integer(i4) :: lag, first_target, columns, predictors, targets, levels
    type(c_ptr) :: lon, lat, temperature_levels, ozone_levels, coefficient, predictor_used, status
    type(c_ptr) :: temperature_mean, temperature_scale, ozone_mean, ozone_scale, climatology
    type(c_ptr) :: temperature_harmonics, ozone_harmonics
  end type c_arrays

  type, bind(c) :: c_time
    integer(i4) :: year, month, day
    real(dp) :: seconds
  end type c_time

  type, bind(c) :: c_range
    integer(i4) :: block, first, count
  end type c_range

contains

  !> NULL gives blanks.
  subroutine copy_string(address, string)
    type(c_ptr), intent(in) :: address
    character(len=*), intent(out) :: string
    character(kind=c_char), pointer :: letters(:)
    integer(i4) :: i

    string = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [len(string)])
    do i = 1, len(string, i4)
      if (letters(i) == c_null_char) exit
      string(i:i) = letters(i)
    end do
  end subroutine copy_string

  type(mloz_options) function options_from(given) result(options)
    type(c_options), intent(in) :: given

    options = mloz_options("", "", "", given%bottom, given%top, given%moving_levels, given%native_levels)
    call copy_string(given%calendar, options%calendar)
    call copy_string(given%vertical, options%vertical)
    call copy_string(given%ozone_units, options%ozone_units)
  end function options_from

  !> An array that is NULL stays unassociated, which set-up then reports.
  subroutine arrays_from(given, set)
    type(c_arrays), intent(in) :: given
    type(mloz_arrays), intent(out) :: set

    call copy_string(given%vertical, set%vertical)
    call copy_string(given%time_step, set%time_step)
    set%lag = given%lag
    set%first_target = given%first_target
    associate (n => given%columns, p => given%predictors, t => given%targets, k => given%levels)
      call c_f_pointer(given%lon, set%lon, [n])
      call c_f_pointer(given%lat, set%lat, [n])
      call c_f_pointer(given%temperature_levels, set%temperature_levels, [p, n])
      call c_f_pointer(given%ozone_levels, set%ozone_levels, [k, n])
      call c_f_pointer(given%coefficient, set%coefficient, [p, t, n])
      call c_f_pointer(given%predictor_used, set%predictor_used, [p, n])
      call c_f_pointer(given%status, set%status, [k, n])
      call c_f_pointer(given%temperature_mean, set%temperature_mean, [p, n])
      call c_f_pointer(given%temperature_scale, set%temperature_scale, [p, n])
      call c_f_pointer(given%ozone_mean, set%ozone_mean, [t, n])
      call c_f_pointer(given%ozone_scale, set%ozone_scale, [t, n])
      call c_f_pointer(given%climatology, set%climatology, [k, months, n])
      call c_f_pointer(given%temperature_harmonics, set%temperature_harmonics, [p, harmonic_terms, n])
      call c_f_pointer(given%ozone_harmonics, set%ozone_harmonics, [t, harmonic_terms, n])
    end associate
  end subroutine arrays_from

  !> The status's code. A failure's text goes to `message`, unless that is NULL.
  integer(i4) function reported(status, message)
    type(mloz_status), intent(in) :: status
    type(c_ptr), intent(in) :: message
    character(kind=c_char), pointer :: letters(:)
    integer(i4) :: i

    reported = status%code
    if (.not. failed(status) .or. .not. c_associated(message)) return
    call c_f_pointer(message, letters, [message_length + 1])
    do i = 1, message_length
      letters(i) = status%message(i:i)
    end do
    letters(len_trim(status%message) + 1) = c_null_char
  end function reported

end module mloz_c_types
