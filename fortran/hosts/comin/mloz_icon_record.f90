!> Whether ICON's radiation reads the field o3. ComIn cannot say, but ICON writes every setting to a file as it starts.
module mloz_icon_record
  use mloz_namelist, only: in_lower_case
  implicit none
  private
  public :: record_file, radiation_reads, radiation_ignores, cannot_tell, what_radiation_does

  character(len=*), parameter :: record_file = "NAMELIST_ICON_output_atm"
  integer, parameter :: radiation_reads = 1, radiation_ignores = 2, cannot_tell = 3
  integer, parameter :: aes = 2, nwp = 3  !< values of iforcing
  integer, parameter :: unknown = -1      !< a setting that the file does not show
  !> In NWP physics these values of irad_o3 overwrite the field, or radiate with no ozone whatever it holds.
  integer, parameter :: ignoring_in_nwp(*) = [0, 5, 6, 7, 9, 11, 79, 97]

contains

  !> Returns `radiation_reads`, `radiation_ignores` or `cannot_tell`, for domain `jg`.
  integer function what_radiation_does(jg) result(verdict)
    integer, intent(in) :: jg
    character(len=:), allocatable :: record
    character(len=40) :: name
    integer :: irad_o3

    call read_record(record)
    verdict = cannot_tell
    select case (setting(record, "iforcing"))
    case (aes)
      write (name, "(a, i0, a)") "aes_rad_config(", jg, ")%irad_o3"
      irad_o3 = setting(record, trim(name))
      if (irad_o3 /= unknown) verdict = merge(radiation_reads, radiation_ignores, irad_o3 == 1)
    case (nwp)
      if (any(setting(record, "irad_o3") == ignoring_in_nwp)) verdict = radiation_ignores
    case default
    end select
  end function what_radiation_does

  !> Reads the file in lower case, without the blanks and line ends, which each compiler writes in its own way.
  !> A file that cannot be read gives no text.
  subroutine read_record(record)
    character(len=:), allocatable, intent(out) :: record
    integer :: unit, error, bytes, kept, i

    record = ""
    open (newunit=unit, file=record_file, access="stream", status="old", action="read", iostat=error)
    if (error /= 0) return
    inquire (unit=unit, size=bytes)
    record = repeat(" ", bytes)
    read (unit, iostat=error) record
    close (unit)
    if (error /= 0) record = ""
    kept = 0
    do i = 1, len(record)
      if (lle(record(i:i), " ")) cycle
      kept = kept + 1
      record(kept:kept) = in_lower_case(record(i:i))
    end do
    record = record(:kept)
  end subroutine read_record

  !> Returns the value of an integer setting, or `unknown`.
  integer function setting(record, name)
    character(len=*), intent(in) :: record, name
    integer :: at, error

    setting = unknown
    at = index(record, ","//name//"=")
    if (at == 0) return
    read (record(at + len(name) + 2:), *, iostat=error) setting
    if (error /= 0) setting = unknown
  end function setting

end module mloz_icon_record
