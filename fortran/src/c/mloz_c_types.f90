!> The structures of include/mloz.h, and their Fortran counterparts.
module mloz_c_types
  use, intrinsic :: iso_c_binding, only: c_ptr, c_char, c_null_char, c_associated, c_f_pointer
  use mloz_array_table, only: array_table, predictor, trained, level, month, harmonic, forcing_term, forcing, &
                              scenario_month, column
  use mloz_base, only: i1, i4, dp, months, mloz_status, message_length, failed
  use mloz_domain, only: mloz_options
  use mloz_netcdf, only: copy_string
  use mloz_set, only: mloz_arrays, table_of, attach
  implicit none
  private
  public :: c_options, c_domain, c_arrays, c_time, c_range, options_from, arrays_from, reported, copy_to_c

  !> C's bools are bytes here, because compilers differ in the bits of a true logical.
  type, bind(c) :: c_options
    type(c_ptr) :: calendar, vertical, ozone_units
    real(dp) :: bottom, top
    integer(i1) :: moving_levels, native_levels
    type(c_ptr) :: mode
    integer(i1) :: regrid, on_device, extrapolate, allow_unsafe, in_degrees
  end type c_options

  type, bind(c) :: c_domain
    integer(i4) :: block_length, levels, blocks
    type(c_ptr) :: global_index, lon, lat, positions
  end type c_domain

  type, bind(c) :: c_arrays
    type(c_ptr) :: vertical, time_step
    integer(i4) :: lag, first_target, columns, predictors, targets, levels
    type(c_ptr) :: arrays(21)  !< in the order of mloz_set's list
    integer(i4) :: harmonics, forcing_terms, forcings, scenario_months, scenario_start
    type(c_ptr) :: unseen_months
    type(c_ptr) :: later_arrays(3)  !< the rest of that list
    integer(i1) :: transferred
  end type c_arrays

  type, bind(c) :: c_time
    integer(i4) :: year, month, day
    real(dp) :: seconds
  end type c_time

  type, bind(c) :: c_range
    integer(i4) :: block, first, count
  end type c_range

contains

  type(mloz_options) function options_from(given) result(options)
    type(c_options), intent(in) :: given

    options = mloz_options(bottom=given%bottom, top=given%top, moving_levels=given%moving_levels /= 0, &
                           native_levels=given%native_levels /= 0, regrid=given%regrid /= 0, &
                           on_device=given%on_device /= 0, extrapolate=given%extrapolate /= 0, &
                           allow_unsafe=given%allow_unsafe /= 0, in_degrees=given%in_degrees /= 0)
    call copy_string(given%calendar, options%calendar)
    call copy_string(given%vertical, options%vertical)
    call copy_string(given%ozone_units, options%ozone_units)
    if (c_associated(given%mode)) call copy_string(given%mode, options%mode)
  end function options_from

  !> An array that is NULL stays unassociated, which set-up reports if it is needed.
  subroutine arrays_from(given, set)
    type(c_arrays), intent(in) :: given
    type(mloz_arrays), intent(out) :: set
    type(array_table) :: table

    call copy_string(given%vertical, set%vertical)
    call copy_string(given%time_step, set%time_step)
    call copy_string(given%unseen_months, set%unseen_months)
    set%lag = given%lag
    set%first_target = given%first_target
    set%scenario_start = given%scenario_start
    set%transferred = given%transferred /= 0
    table = table_of(set)
    table%entries(:table%count)%address = [given%arrays, given%later_arrays]
    table%sizes([predictor, trained, level, month, harmonic, forcing_term, forcing, scenario_month, column]) = &
      max(0_i4, [given%predictors, given%targets, given%levels, months, given%harmonics, given%forcing_terms, &
                 given%forcings, given%scenario_months, given%columns])
    if (given%harmonics == 0) table%sizes(harmonic) = 6
    call attach(table, set)
  end subroutine arrays_from

  !> The status's code. A failure's text goes to `message`, unless that is NULL.
  integer(i4) function reported(status, message)
    type(mloz_status), intent(in) :: status
    type(c_ptr), intent(in) :: message

    reported = status%code
    if (failed(status)) call copy_to_c(status%message, message)
  end function reported

  !> Writes a C string at `address`, unless that is NULL.
  subroutine copy_to_c(string, address)
    character(len=message_length), intent(in) :: string
    type(c_ptr), intent(in) :: address
    character(kind=c_char), pointer :: letters(:)
    integer(i4) :: i

    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [message_length + 1])
    do i = 1, message_length
      letters(i) = string(i:i)
    end do
    letters(len_trim(string) + 1) = c_null_char
  end subroutine copy_to_c

end module mloz_c_types
