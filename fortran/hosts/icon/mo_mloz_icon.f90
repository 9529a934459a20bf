!> mo_mloz in ICON's terms, block by block, for those who keep the state and the fields themselves.
!> mo_mloz_interface does all of that from a namelist. docs/icon.md describes both.
module mo_mloz_icon
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: real64
  use mo_exception, only: finish, message
  use mo_mloz, only: mloz_state, mloz_options, mloz_time, mloz_status, mloz_init, mloz_step, mloz_get_ozone, &
                     mloz_report, mloz_get_report, mloz_report_line, mloz_needs_attention
  implicit none
  private
  public :: mloz_icon_init, mloz_icon_step, mloz_icon_log, mloz_icon_check

  real(real64), parameter :: degrees = 45.0_real64/atan(1.0_real64)

contains

  subroutine mloz_icon_init(state, path, calendar, glb_index, lon, lat, z_mc, in_use, extrapolate, allow_unsafe)
    type(mloz_state), intent(out) :: state
    character(len=*), intent(in) :: path, calendar
    integer, intent(in) :: glb_index(:)  !< decomp_info%glb_index
    real(real64), intent(in) :: lon(:, :), lat(:, :)  !< (nproma, nblks) radians
    real(real64), intent(in) :: z_mc(:, :, :)
    logical, intent(in) :: in_use(:, :)  !< (nproma, nblks) the cells that physics is called for
    logical, optional, intent(in) :: extrapolate, allow_unsafe  !< as in `mloz_options`
    type(mloz_options) :: options
    integer, allocatable :: columns(:, :)
    real(real64), allocatable :: east(:, :), north(:, :)
    type(mloz_status) :: status
    integer :: cell, jc, jb

    allocate (columns(size(lon, 1), size(lon, 2)), source=0)
    allocate (east(size(lon, 1), size(lon, 2)), north(size(lon, 1), size(lon, 2)), source=0.0_real64)
    do cell = 1, size(glb_index)
      jc = mod(cell - 1, size(lon, 1)) + 1
      jb = (cell - 1)/size(lon, 1) + 1
      if (.not. in_use(jc, jb)) cycle
      columns(jc, jb) = glb_index(cell)
      east(jc, jb) = degrees*lon(jc, jb)
      north(jc, jb) = degrees*lat(jc, jb)
    end do
    options = mloz_options(calendar, "height", "kg/kg")
    if (present(extrapolate)) options%extrapolate = extrapolate
    if (present(allow_unsafe)) options%allow_unsafe = allow_unsafe
    call mloz_init(state, path, options, columns, east, north, z_mc, status)
    call mloz_icon_check("mloz_icon_init", status)
  end subroutine mloz_icon_init

  !> From inside the loop over blocks. `time` is the end of the step; a cold start's extra call has a `dt` of 0.
  subroutine mloz_icon_step(state, time, dt, temp, o3, jb, jcs, jce)
    type(mloz_state), intent(inout) :: state
    type(mloz_time), intent(in) :: time
    real(real64), intent(in) :: dt
    real(real64), contiguous, intent(in) :: temp(:, :)  !< (nproma, nlev) K
    real(real64), contiguous, intent(inout) :: o3(:, :)  !< kg/kg; written only when it changes
    integer, intent(in) :: jb, jcs, jce
    type(mloz_status) :: status
    logical(c_bool) :: changed

    call mloz_step(state, time, dt, temp, jb, jcs, jce, changed, status)
    if (changed .and. status%code == 0) call mloz_get_ozone(state, o3, jb, jcs, jce, status)
    call mloz_icon_check("mloz_icon_step", status)
  end subroutine mloz_icon_step

  !> From outside any parallel loop, after each month's last step.
  subroutine mloz_icon_log(state)
    type(mloz_state), intent(in) :: state
    type(mloz_report) :: report

    call mloz_get_report(state, report)
    call message("mloz", trim(mloz_report_line(report)), all_print=mloz_needs_attention(report))
  end subroutine mloz_icon_log

  !> Ends the run if a call into mo_mloz failed.
  subroutine mloz_icon_check(routine, status)
    character(len=*), intent(in) :: routine
    type(mloz_status), intent(in) :: status
    if (status%code /= 0) call finish(routine, trim(status%message))
  end subroutine mloz_icon_check

end module mo_mloz_icon
