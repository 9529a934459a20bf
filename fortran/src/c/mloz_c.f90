!> The functions of include/mloz.h.
module mloz_c
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_null_ptr, c_loc, c_associated, c_f_pointer
  use mloz_base, only: i1, i4, i8, sp, dp, flag, bad_argument, fail, failed, text
  use mloz_c_types, only: c_options, c_domain, c_arrays, c_time, c_range, options_from, arrays_from, reported, copy_to_c
  use mloz_domain, only: host_field, column_range
  use mloz_fields, only: step_host_field, get_host_field
  use mloz_netcdf, only: copy_string
  use mo_mloz, only: mloz_state, mloz_arrays, mloz_time, mloz_status, mloz_init, mloz_set_levels, mloz_counters, &
                     mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_release, mloz_report, &
                     mloz_get_report, mloz_report_line
  implicit none
  private
  public :: c_init_from_file, c_init_from_arrays, c_release, c_step, c_get_ozone, c_set_levels
  public :: c_get_diagnostic, c_get_restart, c_set_restart, c_counters, c_get_report, c_report_line

  integer(i4), parameter :: longest_path = 4096

contains

  integer(c_int) function c_init_from_file(handle, path, options, domain, message) bind(c, name="mloz_init_from_file")
    type(c_ptr), value :: handle, path, options, domain, message
    character(len=longest_path) :: file

    call copy_string(path, file)
    c_init_from_file = create(handle, options, domain, message, path=file)
  end function c_init_from_file

  integer(c_int) function c_init_from_arrays(handle, arrays, options, domain, message) &
    bind(c, name="mloz_init_from_arrays")
    type(c_ptr), value :: handle, arrays, options, domain, message
    type(c_arrays), pointer :: given
    type(mloz_arrays) :: set

    if (c_associated(arrays)) then
      call c_f_pointer(arrays, given)
      call arrays_from(given, set)
    end if
    c_init_from_arrays = create(handle, options, domain, message, set=set)
  end function c_init_from_arrays

  subroutine require(address, name, status)
    type(c_ptr), intent(in) :: address
    character(len=*), intent(in) :: name
    type(mloz_status), intent(inout) :: status
    if (.not. c_associated(address)) call fail(status, bad_argument, name//" is NULL")
  end subroutine require

  integer(c_int) function create(handle_address, options_address, domain_address, message, path, set)
    type(c_ptr), intent(in) :: handle_address, options_address, domain_address, message
    character(len=*), optional, intent(in) :: path
    type(mloz_arrays), optional, intent(in) :: set
    type(c_ptr), pointer :: handle
    type(c_options), pointer :: options
    type(c_domain), pointer :: domain
    type(mloz_state), pointer :: self
    type(mloz_status) :: status

    call require(handle_address, "the place for the state", status)
    if (.not. failed(status)) then
      call c_f_pointer(handle_address, handle)
      handle = c_null_ptr
    end if
    call require(options_address, "options", status)
    call require(domain_address, "domain", status)
    if (.not. failed(status)) then
      call c_f_pointer(options_address, options)
      call c_f_pointer(domain_address, domain)
      allocate (self)
      call set_up(self, options, domain, status, path, set)
      if (failed(status)) deallocate (self)
      if (.not. failed(status)) handle = c_loc(self)
    end if
    create = reported(status, message)
  end function create

  subroutine set_up(self, options, domain, status, path, set)
    type(mloz_state), intent(inout) :: self
    type(c_options), intent(in) :: options
    type(c_domain), intent(in) :: domain
    type(mloz_status), intent(inout) :: status
    character(len=*), optional, intent(in) :: path
    type(mloz_arrays), optional, intent(in) :: set
    integer(i4), pointer :: from_zero(:, :)
    integer(i4), allocatable :: from_one(:, :)
    real(dp), pointer :: lon(:, :), lat(:, :), levels(:, :, :)

    associate (n => domain%block_length, b => domain%blocks)
      if (min(n, b, domain%levels) < 0) call fail(status, bad_argument, "a size of the domain is negative")
      if (min(n, b) > 0) then
        call require(domain%global_index, "global_index", status)
        call require(domain%lon, "lon", status)
        call require(domain%lat, "lat", status)
        call require(domain%positions, "positions", status)
      end if
      if (failed(status)) return
      call c_f_pointer(domain%global_index, from_zero, [n, b])
      call c_f_pointer(domain%lon, lon, [n, b])
      call c_f_pointer(domain%lat, lat, [n, b])
      call c_f_pointer(domain%positions, levels, [n, domain%levels, b])
      allocate (from_one(n, b))
    end associate
    if (size(from_one) > 0) from_one = from_zero + 1_i4
    if (present(path)) call mloz_init(self, path, options_from(options), from_one, lon, lat, levels, status)
    if (present(set)) call mloz_init(self, set, options_from(options), from_one, lon, lat, levels, status)
  end subroutine set_up

  subroutine c_release(handle) bind(c, name="mloz_release")
    type(c_ptr), value :: handle
    type(mloz_state), pointer :: self

    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, self)
    call mloz_release(self)
    deallocate (self)
  end subroutine c_release

  !> The state behind a handle, and a C array as a field or, with a range, as one block of it.
  subroutine unpack(handle, values, precision, range_address, self, field, range, status)
    type(c_ptr), intent(in) :: handle, values, range_address
    integer(c_int), intent(in) :: precision
    type(mloz_state), pointer, intent(out) :: self
    type(host_field), intent(out) :: field
    type(column_range), intent(out) :: range
    type(mloz_status), intent(inout) :: status
    type(c_range), pointer :: given
    real(dp), pointer, contiguous :: doubles(:)
    real(sp), pointer, contiguous :: singles(:)
    integer(i4) :: first, last
    integer(i8) :: count

    call require(handle, "the state", status)
    if (failed(status)) return
    call c_f_pointer(handle, self)
    first = 1
    last = self%blocks
    if (c_associated(range_address)) then
      call c_f_pointer(range_address, given)
      range = column_range(given%block + 1_i4, given%first + 1_i4, given%first + given%count)
      first = range%block
      last = first
    end if
    count = int(self%block_length, i8)*self%levels*(last - first + 1)
    if (count > 0 .and. .not. c_associated(values)) then
      call fail(status, bad_argument, "an array is NULL")
    else if (precision == 8) then
      call c_f_pointer(values, doubles, [count])
      field%double(1:self%block_length, 1:self%levels, first:last) => doubles
    else if (precision == 4) then
      call c_f_pointer(values, singles, [count])
      field%single(1:self%block_length, 1:self%levels, first:last) => singles
    else
      call fail(status, bad_argument, "the precision is "//text(precision)//", not MLOZ_FLOAT or MLOZ_DOUBLE")
    end if
  end subroutine unpack

  integer(c_int) function c_step(handle, time_address, dt, temperature, precision, part, changed, message) &
    bind(c, name="mloz_step")
    type(c_ptr), value :: handle, time_address, temperature, part, changed, message
    real(dp), value :: dt
    integer(c_int), value :: precision
    type(mloz_state), pointer :: self
    type(host_field) :: field
    type(column_range), target :: range
    type(column_range), pointer :: chosen
    type(mloz_status) :: status
    logical(flag) :: any_changed
    integer(i1), pointer :: answer
    type(c_time), pointer :: time

    any_changed = .false.
    call require(time_address, "the time", status)
    call unpack(handle, temperature, precision, part, self, field, range, status)
    nullify (chosen)
    if (c_associated(part)) chosen => range
    if (.not. failed(status)) then
      call c_f_pointer(time_address, time)
      call step_host_field(self, mloz_time(time%year, time%month, time%day, time%seconds), dt, field, &
                           [self%block_length, self%levels], any_changed, status, chosen)
    end if
    if (c_associated(changed)) then
      call c_f_pointer(changed, answer)
      answer = merge(1_i1, 0_i1, any_changed)
    end if
    c_step = reported(status, message)
  end function c_step

  integer(c_int) function c_get_ozone(handle, ozone, precision, part, message) bind(c, name="mloz_get_ozone")
    type(c_ptr), value :: handle, ozone, part, message
    integer(c_int), value :: precision
    type(mloz_state), pointer :: self

    c_get_ozone = 0
    if (c_associated(handle)) then
      call c_f_pointer(handle, self)
      if (self%options%mode == "passive") return
    end if
    c_get_ozone = c_get_diagnostic(handle, ozone, precision, part, message)
  end function c_get_ozone

  integer(c_int) function c_get_diagnostic(handle, ozone, precision, part, message) bind(c, name="mloz_get_diagnostic")
    type(c_ptr), value :: handle, ozone, part, message
    integer(c_int), value :: precision
    type(mloz_state), pointer :: self
    type(host_field) :: field
    type(column_range), target :: range
    type(column_range), pointer :: chosen
    type(mloz_status) :: status

    call unpack(handle, ozone, precision, part, self, field, range, status)
    nullify (chosen)
    if (c_associated(part)) chosen => range
    if (.not. failed(status)) call get_host_field(self, field, [self%block_length, self%levels], status, chosen)
    c_get_diagnostic = reported(status, message)
  end function c_get_diagnostic

  integer(c_int) function c_set_levels(handle, positions, part, message) bind(c, name="mloz_set_levels")
    type(c_ptr), value :: handle, positions, part, message
    type(mloz_state), pointer :: self
    type(host_field) :: field
    type(column_range) :: range
    type(mloz_status) :: status
    integer(i4) :: block

    call unpack(handle, positions, 8_c_int, part, self, field, range, status)
    if (.not. failed(status)) then
      do block = lbound(field%double, 3, i4), ubound(field%double, 3, i4)
        if (.not. c_associated(part)) range = column_range(block, 1_i4, self%block_length)
        call mloz_set_levels(self, field%double(:, :, block), block, range%first, range%last, status)
        if (failed(status)) exit
      end do
    end if
    c_set_levels = reported(status, message)
  end function c_set_levels

  integer(c_int) function c_get_restart(handle, ozone, temperature_sum, columns, message) &
    bind(c, name="mloz_get_restart")
    type(c_ptr), value :: handle, ozone, temperature_sum, columns, message
    type(mloz_state), pointer :: self
    type(host_field) :: held, sums
    real(dp), pointer :: fields(:, :, :)
    type(mloz_status) :: status

    call unpack_restart(handle, ozone, temperature_sum, columns, self, held, sums, fields, status)
    if (.not. failed(status)) call mloz_get_restart(self, held%double, sums%double, fields, status)
    c_get_restart = reported(status, message)
  end function c_get_restart

  integer(c_int) function c_set_restart(handle, ozone, temperature_sum, columns, branch, message) &
    bind(c, name="mloz_set_restart")
    type(c_ptr), value :: handle, ozone, temperature_sum, columns, message
    integer(i1), value :: branch
    type(mloz_state), pointer :: self
    type(host_field) :: held, sums
    type(column_range) :: unused
    real(dp), pointer :: fields(:, :, :)
    type(mloz_status) :: status

    if (c_associated(temperature_sum) .or. c_associated(columns)) then
      call unpack_restart(handle, ozone, temperature_sum, columns, self, held, sums, fields, status)
      if (.not. failed(status)) then
        call mloz_set_restart(self, held%double, sums%double, fields, logical(branch /= 0, flag), status)
      end if
    else
      call unpack(handle, ozone, 8_c_int, c_null_ptr, self, held, unused, status)
      if (.not. failed(status)) call mloz_set_restart(self, held%double, status=status)
    end if
    c_set_restart = reported(status, message)
  end function c_set_restart

  subroutine unpack_restart(handle, ozone, temperature_sum, columns, self, held, sums, fields, status)
    type(c_ptr), intent(in) :: handle, ozone, temperature_sum, columns
    type(mloz_state), pointer, intent(out) :: self
    type(host_field), intent(out) :: held, sums
    real(dp), pointer, intent(out) :: fields(:, :, :)
    type(mloz_status), intent(inout) :: status
    type(column_range) :: unused

    call unpack(handle, ozone, 8_c_int, c_null_ptr, self, held, unused, status)
    call unpack(handle, temperature_sum, 8_c_int, c_null_ptr, self, sums, unused, status)
    if (failed(status)) return
    if (size(held%double) > 0 .and. .not. c_associated(columns)) call fail(status, bad_argument, "columns is NULL")
    call c_f_pointer(columns, fields, [self%block_length, self%blocks, mloz_restart_fields])
  end subroutine unpack_restart

  subroutine c_counters(handle, floored, outliers) bind(c, name="mloz_counters")
    type(c_ptr), value :: handle, floored, outliers
    type(mloz_state), pointer :: self
    integer(i8) :: totals(2)
    integer(i8), pointer :: answer
    type(c_ptr) :: places(2)
    integer(i4) :: i

    totals = 0
    if (c_associated(handle)) then
      call c_f_pointer(handle, self)
      call mloz_counters(self, totals(1), totals(2))
    end if
    places = [floored, outliers]
    do i = 1, 2
      if (.not. c_associated(places(i))) cycle
      call c_f_pointer(places(i), answer)
      answer = totals(i)
    end do
  end subroutine c_counters

  subroutine c_get_report(handle, address) bind(c, name="mloz_get_report")
    type(c_ptr), value :: handle, address
    type(mloz_state), pointer :: self
    type(mloz_report), pointer :: report

    if (.not. c_associated(address)) return
    call c_f_pointer(address, report)
    report = mloz_report()
    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, self)
    call mloz_get_report(self, report)
  end subroutine c_get_report

  subroutine c_report_line(address, line) bind(c, name="mloz_report_line")
    type(c_ptr), value :: address, line
    type(mloz_report), pointer :: report

    if (.not. c_associated(address)) return
    call c_f_pointer(address, report)
    call copy_to_c(mloz_report_line(report), line)
  end subroutine c_report_line

end module mloz_c
