!> Stands in for ICON's errors and log, which are all that mo_mloz_icon uses of it.
module mo_exception
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  implicit none
  private
  public :: finish, message

contains

  subroutine finish(name, text)
    character(len=*), intent(in) :: name, text
    write (error_unit, "(4a)") "FINISH ", name, ": ", text
    error stop 1
  end subroutine finish

  subroutine message(name, text, all_print)
    character(len=*), intent(in) :: name, text
    logical, optional, intent(in) :: all_print
    write (output_unit, "(4a)") name, ": ", text, trim(merge(" (any rank)", "           ", present(all_print)))
  end subroutine message

end module mo_exception
