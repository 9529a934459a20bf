!> mo_mloz in the UM's terms: a rank's rectangle is one block. docs/um.md says where the calls go.
!> Compile this with the UM's flags. mo_mloz itself may be compiled with them or without.
module mloz_um_mod
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use ereport_mod, only: ereport
  use umPrintMgr, only: umPrint
  use mo_mloz, only: mloz_state, mloz_options, mloz_time, mloz_status, mloz_init, mloz_step, mloz_get_ozone, &
                     mloz_counters, mloz_restart_fields, mloz_get_restart, mloz_set_restart
  implicit none
  private
  public :: mloz_um_init, mloz_um_step, mloz_um_save, mloz_um_restore, mloz_um_log

  real(real64), parameter :: degrees = 45.0_real64/atan(1.0_real64)

contains

  !> Fields are (row_length, rows, ...) without halos.
  subroutine mloz_um_init(state, path, lcal360, global_row_length, datastart, true_longitude, true_latitude, &
                          r_theta_levels, planet_radius)
    type(mloz_state), intent(out) :: state
    character(len=*), intent(in) :: path
    logical, intent(in) :: lcal360
    integer, intent(in) :: global_row_length, datastart(2)  !< the global i and j of the rank's first point
    real(real64), intent(in) :: true_longitude(:, :), true_latitude(:, :)  !< radians
    real(real64), intent(in) :: r_theta_levels(:, :, 0:), planet_radius
    integer(int32), allocatable :: columns(:, :)
    real(real64), allocatable :: east(:, :), north(:, :), heights(:, :, :)
    type(mloz_options) :: options
    type(mloz_status) :: status
    integer :: i, j, point

    allocate (columns(size(true_latitude), 1), east(size(true_latitude), 1), north(size(true_latitude), 1), &
              heights(size(true_latitude), ubound(r_theta_levels, 3), 1))
    point = 0
    do j = 1, size(true_latitude, 2)
      do i = 1, size(true_latitude, 1)
        point = point + 1
        columns(point, 1) = int((datastart(2) + j - 2)*global_row_length + datastart(1) + i - 1, int32)
        east(point, 1) = degrees*true_longitude(i, j)
        north(point, 1) = degrees*true_latitude(i, j)
        heights(point, :, 1) = r_theta_levels(i, j, 1:) - planet_radius
      end do
    end do
    options = mloz_options("proleptic_gregorian", "height", "kg/kg")
    if (lcal360) options%calendar = "360_day"
    call mloz_init(state, path, options, columns, east, north, heights, status)
    call check("mloz_um_init", status)
  end subroutine mloz_um_init

  !> `date` is the year, month, day, hour, minute and second at the end of the step.
  !> Before the first step, call it with a `timestep` of 0 to get ozone.
  subroutine mloz_um_step(state, date, timestep, points, model_levels, t, ozone)
    type(mloz_state), intent(inout) :: state
    integer, intent(in) :: date(6), points, model_levels
    real(real64), intent(in) :: timestep
    real(real64), intent(in) :: t(points, model_levels, 1)  !< K, not potential temperature
    real(real64), intent(inout) :: ozone(points, model_levels, 1)  !< kg/kg; written only when it changes
    type(mloz_status) :: status
    logical(c_bool) :: changed

    call mloz_step(state, mloz_time(int(date(1), int32), int(date(2), int32), int(date(3), int32), &
                                    real(3600*date(4) + 60*date(5) + date(6), real64)), timestep, t, changed, status)
    if (changed .and. status%code == 0) call mloz_get_ozone(state, ozone, status)
    call check("mloz_um_step", status)
  end subroutine mloz_um_step

  !> The three arrays go into the dump, unpacked, in 64 bits.
  subroutine mloz_um_save(state, points, model_levels, held_ozone, temperature_sum, fields)
    type(mloz_state), intent(in) :: state
    integer, intent(in) :: points, model_levels
    real(real64), intent(out) :: held_ozone(points, model_levels, 1), temperature_sum(points, model_levels, 1)
    real(real64), intent(out) :: fields(points, 1, mloz_restart_fields)
    type(mloz_status) :: status

    call mloz_get_restart(state, held_ozone, temperature_sum, fields, status)
    call check("mloz_um_save", status)
  end subroutine mloz_um_save

  !> `branch` is for a new run that starts from a dump made with another set or date.
  subroutine mloz_um_restore(state, points, model_levels, held_ozone, temperature_sum, fields, branch)
    type(mloz_state), intent(inout) :: state
    integer, intent(in) :: points, model_levels
    real(real64), intent(in) :: held_ozone(points, model_levels, 1), temperature_sum(points, model_levels, 1)
    real(real64), intent(in) :: fields(points, 1, mloz_restart_fields)
    logical, intent(in) :: branch
    type(mloz_status) :: status

    call mloz_set_restart(state, held_ozone, temperature_sum, fields, logical(branch, c_bool), status)
    call check("mloz_um_restore", status)
  end subroutine mloz_um_restore

  subroutine mloz_um_log(state)
    type(mloz_state), intent(in) :: state
    integer(int64) :: floored, outliers
    character(len=120) :: line

    call mloz_counters(state, floored, outliers)
    write (line, "(i0, a, i0, a)") floored, " ozone values floored, ", outliers, " temperatures beyond 5 sigma"
    call umPrint(trim(line), src="mloz_um_mod")
  end subroutine mloz_um_log

  subroutine check(routine, status)
    character(len=*), intent(in) :: routine
    type(mloz_status), intent(in) :: status
    integer :: code

    code = status%code
    if (code /= 0) call ereport(routine, code, trim(status%message))
  end subroutine check

end module mloz_um_mod
