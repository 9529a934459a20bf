!> Moving arrays to and from a GPU. Built without OpenACC, it does nothing.
module mloz_device
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mloz_base, only: i1, i4, i8
  implicit none
  private
  public :: create_on_device, to_device, to_host, delete_on_device, move, has_openacc

  integer(i4), parameter :: create_on_device = 1, to_device = 2, to_host = 3, delete_on_device = 4

contains

  !> An array of any type is known to OpenACC by its address and length alone.
  subroutine move(action, address, values, kind_of_values)
    integer(i4), intent(in) :: action
    type(c_ptr), intent(in) :: address
    integer(i8), intent(in) :: values
    integer(i4), intent(in) :: kind_of_values  !< bytes in each
    integer(i1), pointer, contiguous :: bytes(:)

    call c_f_pointer(address, bytes, [values*kind_of_values])
    call move_bytes(action, size(bytes, kind=i8), bytes)
  end subroutine move

  subroutine move_bytes(action, count, bytes)
    integer(i4), intent(in) :: action
    integer(i8), intent(in) :: count
    integer(i1), intent(inout) :: bytes(count)

    !$acc enter data copyin(bytes) if(action == create_on_device)
    !$acc update device(bytes) if(action == to_device)
    !$acc update host(bytes) if(action == to_host)
    !$acc exit data delete(bytes) if(action == delete_on_device)
  end subroutine move_bytes

  !> Whether the directives were compiled: only then is the assignment made to a private copy.
  logical function has_openacc()
    integer(i4) :: mark

    mark = 0
    !$acc serial firstprivate(mark)
    mark = 1
    !$acc end serial
    has_openacc = mark == 0
  end function has_openacc

end module mloz_device
