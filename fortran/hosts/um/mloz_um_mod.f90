!> mo_mloz in the UM's terms: a rank's rectangle is one block. docs/um.md says where the calls go.
!> Compile this with the UM's flags. mo_mloz itself may be compiled with them or without.
module mloz_um_mod
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int32, real64
  use ereport_mod, only: ereport
  use umPrintMgr, only: umPrint
  use mloz_pressure, only: mloz_follow_pressure
  use mo_mloz, only: mloz_state, mloz_options, mloz_time, mloz_status, mloz_init, mloz_step, mloz_get_ozone, &
                     mloz_get_diagnostic, mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_report, &
                     mloz_get_report, mloz_report_line, mloz_get_options
  implicit none
  private
  public :: mloz_um_init, mloz_um_step, mloz_um_save, mloz_um_restore, mloz_um_log

  real(real64), parameter :: degrees = 45.0_real64/atan(1.0_real64)
  integer, parameter :: mean = 1, in_force = 2  !< the two fields of `kept_pressure`

contains

  !> Sets the state up. Fields are (row_length, rows, ...) without halos.
  !> A set on pressure levels needs `p_theta_levels` and `kept_pressure`.
  subroutine mloz_um_init(state, path, lcal360, global_row_length, datastart, true_longitude, true_latitude, &
                          r_theta_levels, planet_radius, mode, bottom, top, regrid, p_theta_levels, kept_pressure, &
                          extrapolate, allow_unsafe)
    type(mloz_state), intent(out) :: state
    character(len=*), intent(in) :: path  !< of the coefficient file
    logical, intent(in) :: lcal360        !< whether years have 360 days, or else are Gregorian
    integer, intent(in) :: global_row_length
    integer, intent(in) :: datastart(2)  !< the global i and j of the rank's first point
    real(real64), intent(in) :: true_longitude(:, :), true_latitude(:, :)  !< radians
    real(real64), intent(in) :: r_theta_levels(:, :, 0:), planet_radius  !< m from the planet's centre
    character(len=*), optional, intent(in) :: mode  !< climatology, passive or coupled, the default
    real(real64), optional, intent(in) :: bottom, top  !< m or Pa; beyond them the UM's ozone is left alone
    logical, optional, intent(in) :: regrid, extrapolate, allow_unsafe  !< as in `mloz_options`
    real(real64), optional, intent(in) :: p_theta_levels(:, :, :)  !< Pa, from level 1
    !> (row_length, rows, model_levels, 2): two prognostics in the dump, which are zero in a new run
    real(real64), optional, intent(inout) :: kept_pressure(:, :, :, :)
    integer(int32), allocatable :: columns(:, :)
    real(real64), allocatable :: east(:, :), north(:, :), levels(:, :, :)
    type(mloz_options) :: options
    type(mloz_status) :: status
    integer :: i, j, point, points, global_i, global_j

    call check_pair("mloz_um_init", present(p_theta_levels), present(kept_pressure))
    points = size(true_latitude)
    allocate (columns(points, 1), east(points, 1), north(points, 1), levels(points, ubound(r_theta_levels, 3), 1))
    point = 0
    do j = 1, size(true_latitude, 2)
      do i = 1, size(true_latitude, 1)
        point = point + 1
        global_i = datastart(1) + i - 1
        global_j = datastart(2) + j - 1
        columns(point, 1) = int((global_j - 1)*global_row_length + global_i, int32)
        east(point, 1) = degrees*true_longitude(i, j)
        north(point, 1) = degrees*true_latitude(i, j)
        levels(point, :, 1) = r_theta_levels(i, j, 1:) - planet_radius
        if (.not. present(kept_pressure)) cycle
        if (kept_pressure(i, j, 1, in_force) <= 0.0_real64) then  ! a new run
          kept_pressure(i, j, :, mean) = p_theta_levels(i, j, :)
          kept_pressure(i, j, :, in_force) = p_theta_levels(i, j, :)
        end if
        levels(point, :, 1) = kept_pressure(i, j, :, in_force)
      end do
    end do

    options = mloz_options(calendar="proleptic_gregorian", vertical="height", ozone_units="kg/kg")
    if (lcal360) options%calendar = "360_day"
    if (present(mode)) options%mode = mode
    if (present(bottom)) options%bottom = bottom
    if (present(top)) options%top = top
    if (present(regrid)) options%regrid = regrid
    if (present(extrapolate)) options%extrapolate = extrapolate
    if (present(allow_unsafe)) options%allow_unsafe = allow_unsafe
    options%in_degrees = .true.
    if (present(kept_pressure)) options%vertical = "pressure"
    options%moving_levels = present(kept_pressure)
    call mloz_init(state, path, options, columns, east, north, levels, status)
    call check("mloz_um_init", status)
  end subroutine mloz_um_init

  !> Adds a step's temperature, and writes the ozone if it has changed.
  !> Before the first step, call it with a `timestep` of 0 to get ozone.
  subroutine mloz_um_step(state, date, timestep, points, model_levels, t, ozone, diagnostic, p_theta_levels, &
                          kept_pressure)
    type(mloz_state), intent(inout) :: state
    integer, intent(in) :: date(6)        !< the year, month, day, hour, minute and second at the end of the step
    real(real64), intent(in) :: timestep  !< s
    integer, intent(in) :: points         !< row_length times rows
    integer, intent(in) :: model_levels
    real(real64), intent(in) :: t(points, model_levels, 1)  !< K, not potential temperature
    !> kg/kg; written only when it changes, and never in a passive run
    real(real64), intent(inout) :: ozone(points, model_levels, 1)
    real(real64), optional, intent(inout) :: diagnostic(points, model_levels, 1)  !< the same in every mode
    real(real64), optional, intent(in) :: p_theta_levels(points, model_levels, 1)  !< Pa
    real(real64), optional, intent(inout) :: kept_pressure(points, model_levels, 1, 2)  !< as in `mloz_um_init`
    type(mloz_options) :: options
    type(mloz_time) :: time
    type(mloz_status) :: status
    logical(c_bool) :: changed

    time = mloz_time(int(date(1), int32), int(date(2), int32), int(date(3), int32), &
                     real(3600*date(4) + 60*date(5) + date(6), real64))
    options = mloz_get_options(state)
    call check_pair("mloz_um_step", present(p_theta_levels), present(kept_pressure))
    call check_pair("mloz_um_step", present(p_theta_levels), logical(options%moving_levels))
    if (present(kept_pressure)) then
      call mloz_follow_pressure(state, time, timestep, p_theta_levels, kept_pressure(:, :, :, mean), &
                                kept_pressure(:, :, :, in_force), status)
      call check("mloz_um_step", status)
    end if
    call mloz_step(state, time, timestep, t, changed, status)
    if (changed .and. status%code == 0) call mloz_get_ozone(state, ozone, status)
    if (changed .and. status%code == 0 .and. present(diagnostic)) call mloz_get_diagnostic(state, diagnostic, status)
    call check("mloz_um_step", status)
  end subroutine mloz_um_step

  !> Copies the state into three arrays. They go into the dump, unpacked, in 64 bits.
  subroutine mloz_um_save(state, points, model_levels, held_ozone, temperature_sum, fields)
    type(mloz_state), intent(in) :: state
    integer, intent(in) :: points, model_levels
    real(real64), intent(out) :: held_ozone(points, model_levels, 1), temperature_sum(points, model_levels, 1)
    real(real64), intent(out) :: fields(points, 1, mloz_restart_fields)
    type(mloz_status) :: status

    call mloz_get_restart(state, held_ozone, temperature_sum, fields, status)
    call check("mloz_um_save", status)
  end subroutine mloz_um_save

  !> Takes the state back from them. `branch` is for a new run from a dump that was made with another set or date.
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

  !> Reports on this rank's columns. Call it after each month's last step.
  subroutine mloz_um_log(state)
    type(mloz_state), intent(in) :: state
    type(mloz_report) :: report

    call mloz_get_report(state, report)
    call umPrint(trim(mloz_report_line(report)), src="mloz_um_mod")
  end subroutine mloz_um_log

  !> Ends the run unless both or neither of two things that pressure levels need are there.
  subroutine check_pair(routine, one, other)
    character(len=*), intent(in) :: routine
    logical, intent(in) :: one, other

    if (one .eqv. other) return
    call check(routine, mloz_status(1_int32, "a set on pressure levels needs p_theta_levels and kept_pressure, " &
                                    //"in mloz_um_init and in each mloz_um_step"))
  end subroutine check_pair

  !> Ends the run if a call into mloz failed.
  subroutine check(routine, status)
    character(len=*), intent(in) :: routine
    type(mloz_status), intent(in) :: status
    integer :: code

    code = status%code
    if (code /= 0) call ereport(routine, code, trim(status%message))
  end subroutine check

end module mloz_um_mod
