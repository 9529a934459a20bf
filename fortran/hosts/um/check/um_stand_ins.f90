!> Stand in for the two UM modules that the adapter uses, so that it can be built outside the UM.
module ereport_mod
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: ereport

contains

  subroutine ereport(routine, code, text)
    character(len=*), intent(in) :: routine, text
    integer, intent(inout) :: code
    write (error_unit, "(a, i0, 4a)") "EREPORT ", code, " in ", routine, ": ", text
    error stop 1
  end subroutine ereport

end module ereport_mod

module umPrintMgr
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  private
  public :: umPrint

contains

  subroutine umPrint(line, src)
    character(len=*), intent(in) :: line, src
    write (output_unit, "(3a)") src, ": ", line
  end subroutine umPrint

end module umPrintMgr
