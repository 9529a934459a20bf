!> The functions of include/mloz.h.
module mloz_c
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_null_ptr, c_loc, c_associated, c_f_pointer
  use mloz_base, only: i4, i8, sp, dp, flag, bad_argument, fail, failed, text
  use mloz_c_types, only: c_options, c_domain, c_arrays, c_time, c_range, copy_string, options_from, arrays_from, &
                          reported
  use mloz_domain, only: host_field, column_range
  use mloz_fields, only: step_host_field, get_host_field
  use mo_mloz, only: mloz_state, mloz_arrays, mloz_time, mloz_status, mloz_init, mloz_set_levels, mloz_counters, &
                     mloz_restart_fields, mloz_get_restart, mloz_set_restart
  implicit none
  private
  public :: c_init_from_file, c_init_from_arrays, c_release, c_step, c_get_ozone, c_set_levels
  public :: c_get_restart, c_set_restart, c_counters

  integer(i4), parameter :: longest_path = 4096

contains

  integer(c_int) function c_init_from_file(handle, path, options, domain, message) bind(c, name="mloz_init_from_file")
    type(c_ptr), intent(out) :: handle
    type(c_ptr), value :: path, message
    type(c_options), intent(in) :: options
    type(c_domain), intent(in) :: domain
    character(len=longest_path) :: file

    call copy_string(path, file)
    c_init_from_file = create(handle, options, domain, message, path=file)
  end function c_init_from_file

  integer(c_int) function c_init_from_arrays(handle, arrays, options, domain, message) &
    bind(c, name="mloz_init_from_arrays")
    type(c_ptr), intent(out) :: handle
    type(c_arrays), intent(in) :: arrays
    type(c_options), intent(in) :: options
    type(c_domain), intent(in) :: domain
    type(c_ptr), value :: message
    type(mloz_arrays) :: set

    call arrays_from(arrays, set)
    c_init_from_arrays = create(handle, options, domain, message, set=set)
  end function c_init_from_arrays

  integer(c_int) function create(handle, options, domain, message, path, set)
    type(c_ptr), intent(out) :: handle
    type(c_options), intent(in) :: options
    type(c_domain), intent(in) :: domain
    type(c_ptr), intent(in) :: message
    character(len=*), optional, intent(in) :: path
    type(mloz_arrays), optional, intent(in) :: set
    type(mloz_state), pointer :: self
    type(mloz_status) :: status
    integer(i4), pointer :: from_zero(:, :)
    integer(i4), allocatable :: from_one(:, :)
    real(dp), pointer :: lon(:, :), lat(:, :), levels(:, :, :)

    associate (n => domain%block_length, b => domain%blocks)
      call c_f_pointer(domain%global_index, from_zero, [n, b])
      call c_f_pointer(domain%lon, lon, [n, b])
      call c_f_pointer(domain%lat, lat, [n, b])
      call c_f_pointer(domain%positions, levels, [n, domain%levels, b])
      allocate (self, from_one(n, b))
    end associate
    if (size(from_one) > 0) from_one = from_zero + 1_i4
    if (present(path)) call mloz_init(self, path, options_from(options), from_one, lon, lat, levels, status)
    if (present(set)) call mloz_init(self, set, options_from(options), from_one, lon, lat, levels, status)
    handle = c_loc(self)
    if (failed(status)) then
      deallocate (self)
      handle = c_null_ptr
    end if
    create = reported(status, message)
  end function create

  subroutine c_release(handle) bind(c, name="mloz_release")
    type(c_ptr), value :: handle
    type(mloz_state), pointer :: self

    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, self)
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

    if (.not. c_associated(handle)) then
      call fail(status, bad_argument, "the state is NULL")
      return
    end if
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

  integer(c_int) function c_step(handle, time, dt, temperature, precision, part, changed, message) &
    bind(c, name="mloz_step")
    type(c_ptr), value :: handle, temperature, part, changed, message
    type(c_time), intent(in) :: time
    real(dp), value :: dt
    integer(c_int), value :: precision
    type(mloz_state), pointer :: self
    type(host_field) :: field
    type(column_range), target :: range
    type(column_range), pointer :: chosen
    type(mloz_status) :: status
    logical(flag) :: any_changed
    logical(flag), pointer :: answer

    any_changed = .false.
    call unpack(handle, temperature, precision, part, self, field, range, status)
    nullify (chosen)
    if (c_associated(part)) chosen => range
    if (.not. failed(status)) then
      call step_host_field(self, mloz_time(time%year, time%month, time%day, time%seconds), dt, field, &
                           [self%block_length, self%levels], any_changed, status, chosen)
    end if
    if (c_associated(changed)) then
      call c_f_pointer(changed, answer)
      answer = any_changed
    end if
    c_step = reported(status, message)
  end function c_step

  integer(c_int) function c_get_ozone(handle, ozone, precision, part, message) bind(c, name="mloz_get_ozone")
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
    c_get_ozone = reported(status, message)
  end function c_get_ozone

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
    logical(flag), value :: branch
    type(mloz_state), pointer :: self
    type(host_field) :: held, sums
    type(column_range) :: unused
    real(dp), pointer :: fields(:, :, :)
    type(mloz_status) :: status

    if (c_associated(temperature_sum) .or. c_associated(columns)) then
      call unpack_restart(handle, ozone, temperature_sum, columns, self, held, sums, fields, status)
      if (.not. failed(status)) call mloz_set_restart(self, held%double, sums%double, fields, branch, status)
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
    type(c_ptr), value :: handle
    integer(i8), intent(out) :: floored, outliers
    type(mloz_state), pointer :: self

    floored = 0
    outliers = 0
    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, self)
    call mloz_counters(self, floored, outliers)
  end subroutine c_counters

end module mloz_c
