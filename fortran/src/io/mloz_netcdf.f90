!> The few calls into netCDF-C that the reader needs. They spare a host the netcdf.mod of its own compiler.
module mloz_netcdf
  use, intrinsic :: iso_c_binding, only: c_int, c_size_t, c_char, c_ptr, c_float, c_null_char, c_null_ptr, &
                                         c_associated, c_f_pointer
  use mloz_base, only: i4, mloz_status, bad_file, fail, failed, text
  implicit none
  private
  public :: open_file, close_file, text_attribute, integer_attribute, dimension_length, has_variable
  public :: has_attribute, variable, find_variable, read_rows, copy_string

  integer(c_int), parameter :: nc_global = -1, nc_char = 2, nc_string = 12, hdf_error = -101
  !> netCDF's types byte, short, float and double, by their bytes.
  integer(c_int), parameter :: stored_types(8) = int([1, 3, 0, 5, 0, 0, 0, 6], c_int)
  integer(i4), parameter :: most_dimensions = 3

  type :: variable
    character(len=24) :: name = ""
    integer(c_int) :: file = -1, id = -1
    integer(c_size_t) :: extent(most_dimensions) = 1  !< in C order: the column comes first
  end type variable

  interface
    integer(c_int) function nc_open(path, mode, file) bind(c)
      import :: c_int, c_char
      implicit none
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: mode
      integer(c_int), intent(out) :: file
    end function nc_open
    integer(c_int) function nc_close(file) bind(c)
      import :: c_int
      implicit none
      integer(c_int), value :: file
    end function nc_close
    type(c_ptr) function nc_strerror(code) bind(c)
      import :: c_int, c_ptr
      implicit none
      integer(c_int), value :: code
    end function nc_strerror
    integer(c_int) function nc_inq_att(file, id, name, stored_type, length) bind(c)
      import :: c_int, c_char, c_size_t
      implicit none
      integer(c_int), value :: file, id
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: stored_type
      integer(c_size_t), intent(out) :: length
    end function nc_inq_att
    integer(c_int) function nc_get_att_text(file, id, name, value) bind(c)
      import :: c_int, c_char
      implicit none
      integer(c_int), value :: file, id
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(inout) :: value(*)
    end function nc_get_att_text
    integer(c_int) function nc_get_att_string(file, id, name, value) bind(c)
      import :: c_int, c_char, c_ptr
      implicit none
      integer(c_int), value :: file, id
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: value
    end function nc_get_att_string
    integer(c_int) function nc_free_string(count, value) bind(c)
      import :: c_int, c_size_t, c_ptr
      implicit none
      integer(c_size_t), value :: count
      type(c_ptr), intent(inout) :: value
    end function nc_free_string
    integer(c_int) function nc_get_att_int(file, id, name, value) bind(c)
      import :: c_int, c_char
      implicit none
      integer(c_int), value :: file, id
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(inout) :: value
    end function nc_get_att_int
    integer(c_int) function nc_inq_dimid(file, name, id) bind(c)
      import :: c_int, c_char
      implicit none
      integer(c_int), value :: file
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: id
    end function nc_inq_dimid
    integer(c_int) function nc_inq_dimlen(file, id, length) bind(c)
      import :: c_int, c_size_t
      implicit none
      integer(c_int), value :: file, id
      integer(c_size_t), intent(out) :: length
    end function nc_inq_dimlen
    integer(c_int) function nc_inq_varid(file, name, id) bind(c)
      import :: c_int, c_char
      implicit none
      integer(c_int), value :: file
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: id
    end function nc_inq_varid
    integer(c_int) function nc_inq_vartype(file, id, stored_type) bind(c)
      import :: c_int
      implicit none
      integer(c_int), value :: file, id
      integer(c_int), intent(out) :: stored_type
    end function nc_inq_vartype
    integer(c_int) function nc_inq_vardimid(file, id, dimensions) bind(c)
      import :: c_int
      implicit none
      integer(c_int), value :: file, id
      integer(c_int), intent(inout) :: dimensions(*)
    end function nc_inq_vardimid
    integer(c_int) function nc_set_var_chunk_cache(file, id, bytes, slots, preemption) bind(c)
      import :: c_int, c_size_t, c_float
      implicit none
      integer(c_int), value :: file, id
      integer(c_size_t), value :: bytes, slots
      real(c_float), value :: preemption
    end function nc_set_var_chunk_cache
    integer(c_int) function nc_get_vara(file, id, start, extent, values) bind(c)
      import :: c_int, c_size_t, c_ptr
      implicit none
      integer(c_int), value :: file, id
      integer(c_size_t), intent(in) :: start(*), extent(*)
      type(c_ptr), value :: values
    end function nc_get_vara
  end interface

contains

  subroutine check(code, action, status)
    integer(c_int), intent(in) :: code
    character(len=*), intent(in) :: action
    type(mloz_status), intent(inout) :: status
    character(len=80) :: reason

    if (code == 0) return
    call copy_string(nc_strerror(code), reason)
    call fail(status, bad_file, trim(reason)//": cannot "//action)
  end subroutine check

  !> From C to Fortran. NULL gives blanks.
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

  subroutine open_file(path, file, status)
    character(len=*), intent(in) :: path
    integer(c_int), intent(out) :: file
    type(mloz_status), intent(inout) :: status
    integer(c_int) :: code

    code = nc_open(trim(path)//c_null_char, 0_c_int, file)
    ! HDF5 says no more than this where a file system cannot lock files.
    if (code == hdf_error) call check(code, "open the coefficient file (if it is whole, set " &
                                      //"HDF5_USE_FILE_LOCKING=FALSE) "//trim(path), status)
    call check(code, "open the coefficient file "//trim(path), status)
  end subroutine open_file

  subroutine close_file(file, status)
    integer(c_int), intent(in) :: file
    type(mloz_status), intent(inout) :: status
    call check(nc_close(file), "close the coefficient file", status)
  end subroutine close_file

  !> Blank where it is absent, too long or not text. Some writers store characters, and others one string.
  character(len=32) function text_attribute(file, name) result(value)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name
    integer(c_int) :: stored_type
    integer(c_size_t) :: length
    type(c_ptr) :: string

    value = ""
    if (nc_inq_att(file, nc_global, name//c_null_char, stored_type, length) /= 0) return
    if (stored_type == nc_char .and. length <= len(value)) then
      if (nc_get_att_text(file, nc_global, name//c_null_char, value) /= 0) value = ""
    else if (stored_type == nc_string .and. length == 1) then
      string = c_null_ptr
      if (nc_get_att_string(file, nc_global, name//c_null_char, string) /= 0) return
      call copy_string(string, value)
      if (nc_free_string(1_c_size_t, string) /= 0) value = ""
    end if
  end function text_attribute

  !> -1 where it is absent or not one number.
  integer(i4) function integer_attribute(file, name) result(value)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name
    integer(c_int) :: stored_type
    integer(c_size_t) :: length

    value = -1
    if (nc_inq_att(file, nc_global, name//c_null_char, stored_type, length) /= 0) return
    if (length /= 1) return
    if (nc_get_att_int(file, nc_global, name//c_null_char, value) /= 0) value = -1
  end function integer_attribute

  logical function has_attribute(file, name)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name
    integer(c_int) :: stored_type
    integer(c_size_t) :: length
    has_attribute = nc_inq_att(file, nc_global, name//c_null_char, stored_type, length) == 0
  end function has_attribute

  !> 0 where it is absent.
  integer(i4) function dimension_length(file, name)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name
    integer(c_int) :: id
    integer(c_size_t) :: found

    dimension_length = 0
    if (nc_inq_dimid(file, name//c_null_char, id) /= 0) return
    if (nc_inq_dimlen(file, id, found) == 0) dimension_length = int(min(found, int(huge(0_i4), c_size_t)), i4)
  end function dimension_length

  logical function has_variable(file, name)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name
    integer(c_int) :: id
    has_variable = nc_inq_varid(file, name//c_null_char, id) == 0
  end function has_variable

  !> Its type and dimensions must be the documented ones, since it is read into memory as stored.
  subroutine find_variable(file, name, bytes, dimensions, found, status)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: name, dimensions(:)  !< in C order
    integer(i4), intent(in) :: bytes  !< in a value
    type(variable), intent(out) :: found
    type(mloz_status), intent(inout) :: status
    integer(c_int) :: stored_type, stored(1024), wanted(most_dimensions + 1), ignored  ! netCDF allows 1,024
    integer(i4) :: k

    found%file = file
    found%name = name
    call check(nc_inq_varid(file, name//c_null_char, found%id), "find the variable "//name, status)
    if (failed(status)) return
    stored = -1
    wanted = -1
    call check(nc_inq_vartype(file, found%id, stored_type), "inspect "//name, status)
    call check(nc_inq_vardimid(file, found%id, stored), "inspect "//name, status)
    do k = 1, size(dimensions, kind=i4)
      call check(nc_inq_dimid(file, trim(dimensions(k))//c_null_char, wanted(k)), "find "//dimensions(k), status)
      if (.not. failed(status)) call check(nc_inq_dimlen(file, wanted(k), found%extent(k)), "inspect "//name, status)
    end do
    if (failed(status)) return
    if (stored_type /= stored_types(bytes) .or. any(stored(:size(wanted)) /= wanted)) then
      call fail(status, bad_file, name//" does not have the type and dimensions of an mloz coefficient file")
    end if
    ! No chunk is wanted twice, so a cache would only take memory. A classic file has none, and refuses harmlessly.
    ignored = nc_set_var_chunk_cache(file, found%id, 0_c_size_t, 1_c_size_t, 0.0_c_float)
  end subroutine find_variable

  !> Along the first dimension in C order. A chunk whose checksum is wrong gives an error.
  subroutine read_rows(source, first, count, destination, status)
    type(variable), intent(in) :: source
    integer(i4), intent(in) :: first, count
    type(c_ptr), intent(in) :: destination
    type(mloz_status), intent(inout) :: status
    integer(c_int) :: code

    if (failed(status)) return
    code = nc_get_vara(source%file, source%id, int([first - 1_i4, 0_i4, 0_i4], c_size_t), &
                       [int(count, c_size_t), source%extent(2:)], destination)
    if (code /= 0) call check(code, "read "//source%name//" from row "//text(first)//"; the file is damaged", status)
  end subroutine read_rows

end module mloz_netcdf
