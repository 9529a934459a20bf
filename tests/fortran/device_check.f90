!> Steps one domain in several ways, with a bad temperature, a repeated step, moving levels and a restart.
!> Any block length must give the same errors and bits. With the argument "device", so must OpenACC, but for rounding.
!> It calls the modules behind mo_mloz, so that it can be built on a machine without netCDF.
program device_check
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64, output_unit
  use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
  use made_up_host, only: make_set, make_host
  use mloz_base, only: mloz_status, bad_argument, bad_temperature
  use mloz_calendar, only: mloz_time
  use mloz_domain, only: domain_state, mloz_options, host_field, column_range
  use mloz_reporting, only: mloz_report, get_counters, get_report
  use mloz_restart, only: mloz_restart_fields, get_restart, set_restart
  use mloz_set, only: mloz_arrays
  use mloz_setup, only: setup_from_arrays, release
  use mloz_stepping, only: step_field, copy_ozone
  use mloz_vertical_weights, only: set_levels
  implicit none
  integer, parameter :: steps = 8, block_lengths(3) = [1, 16, 37]
  integer, parameter :: cold_step = 2, repeated_step = 4, restart_step = 5
  real(real64), parameter :: dt = 36000.0_real64

  !> What a run gives.
  type :: outcome
    integer :: codes(steps)        !< each step's
    integer(int64) :: counters(3)  !< the run's clipped values and outliers, and the report's predicted values
    real(real64), allocatable :: ozone(:, :)  !< (level, column)
  end type outcome

  type(mloz_arrays) :: set
  type(mloz_options) :: options
  character(len=8) :: argument
  integer :: columns
  real(real64) :: offset, worst

  call get_command_argument(1, argument)
  call make_set(set, rows=10, predictors=30, levels=34, forced=.true.)
  worst = 0
  call check(regrid=.false., spline=.false.)
  call check(regrid=.false., spline=.true.)
  call check(regrid=.true., spline=.false.)
  call check(regrid=.true., spline=.true.)
  write (output_unit, "(a, es9.2)") "largest difference from the CPU, in standard deviations:", worst
  if (.not. worst < 1.0e-4_real64) error stop "the device gives other ozone"

contains

  !> Compares the runs of one kind of host.
  subroutine check(regrid, spline)
    logical, intent(in) :: regrid, spline
    type(outcome) :: expected, other, on_device
    integer :: codes(steps), i

    options = mloz_options("360_day", "height", "kg/kg", top=54.0e3_real64, regrid=regrid, extrapolate=regrid, &
                           moving_levels=spline .and. .not. regrid)
    columns = merge(1500, size(set%lon), regrid)
    offset = merge(90, 0, spline)
    codes = 0
    codes(cold_step) = bad_temperature
    codes(repeated_step) = bad_argument
    if (spline) codes(steps) = bad_temperature

    call run(columns + 3, expected)
    if (any(expected%codes /= codes)) error stop "wrong errors"
    if (expected%counters(1) == 0) error stop "no bound was reached"
    do i = 1, size(block_lengths)
      call run(block_lengths(i), other)
      if (.not. is_same(other, expected)) error stop "the block length matters"
    end do
    if (argument /= "device") return

    options%on_device = .true.
    call run(columns + 3, on_device)
    if (any(on_device%codes /= expected%codes)) error stop "the device gives other errors"
    if (any(abs(on_device%counters - expected%counters) > 2)) error stop "the device counts otherwise"
    worst = max(worst, maxval(abs(on_device%ozone - expected%ozone))/(1.657_real64*set%ozone_scale(1, 1)))
    call run(columns/3, other)
    if (.not. is_same(other, on_device)) error stop "the block length matters on the device"
  end subroutine check

  logical function is_same(one, other)
    type(outcome), intent(in) :: one, other

    is_same = all(one%codes == other%codes) .and. all(one%counters == other%counters) &
              .and. all(abs(one%ozone - other%ozone) <= 0)
  end function is_same

  !> Makes all the steps, in blocks of `length` slots.
  subroutine run(length, found)
    integer, intent(in) :: length
    type(outcome), intent(out) :: found
    type(domain_state) :: state
    type(mloz_status) :: status
    type(mloz_report) :: report
    integer, allocatable :: global_index(:, :)
    real(real64), allocatable :: lon(:, :), lat(:, :), heights(:, :, :), usual(:, :, :), sums(:, :, :), saved(:, :, :)
    real(real64), allocatable, target :: field(:, :, :)
    integer :: step, b, c

    call make_host(set, columns, length, offset, global_index, lon, lat, heights, usual)
    allocate (field, sums, mold=usual)
    allocate (saved(length, size(usual, 3), mloz_restart_fields))
    call setup_from_arrays(state, set, options, global_index, lon, lat, heights, status)
    call require(status)
    do step = 1, steps
      field = usual + step
      if (step == cold_step) field(mod(70, length) + 1, 5, 70/length + 1) = 99
      if (step == steps) field(1, 34, 1) = ieee_value(dt, ieee_quiet_nan)  ! only a spline reads the top level
      call make_step(state, step, field, found%codes(step))
      if (step /= restart_step) cycle

      call get_restart(state, field, sums, saved, status)
      call setup_from_arrays(state, set, options, global_index, lon, lat, heights, status)
      call set_restart(state, field, sums, saved, branch=.false., status=status)
      if (options%moving_levels) then
        do b = 1, size(global_index, 2)
          call set_levels(state, heights(:, :, b) + 200, column_range(b, 1, length), status)
        end do
      end if
      call require(status)
    end do

    field = 0
    !$acc data copy(field) if(options%on_device)
    call copy_ozone(state, host_field(double=field), shape(field), status)
    !$acc end data
    call require(status)
    call get_counters(state, found%counters(1), found%counters(2))
    call get_report(state, report)
    found%counters(3) = nint(report%predicted, int64)
    call release(state)
    allocate (found%ozone(size(field, 2), columns))
    do c = 1, columns
      found%ozone(:, c) = field(mod(c - 1, length) + 1, :, (c - 1)/length + 1)
    end do
  end subroutine run

  !> Makes one step. Every third is in single precision.
  subroutine make_step(state, step, temperature, code)
    type(domain_state), intent(inout) :: state
    integer, intent(in) :: step
    real(real64), intent(in) :: temperature(:, :, :)
    integer, intent(out) :: code
    real(real64), allocatable, target :: doubles(:, :, :)
    real(real32), allocatable, target :: singles(:, :, :)
    type(host_field) :: field
    type(mloz_time) :: time
    type(mloz_status) :: status
    logical(c_bool) :: changed
    integer :: hours

    hours = 10*step
    if (step >= repeated_step) hours = hours - 10
    time = mloz_time(2000, 1, 1 + hours/24, 3600.0_real64*mod(hours, 24))
    allocate (doubles, source=temperature)
    allocate (singles, source=real(temperature, real32))
    if (mod(step, 3) == 0) then
      field%single => singles
    else
      field%double => doubles
    end if
    !$acc data copyin(doubles, singles) if(options%on_device)
    call step_field(state, time, dt, field, shape(temperature), changed, status)
    !$acc end data
    code = status%code
  end subroutine make_step

  subroutine require(status)
    type(mloz_status), intent(in) :: status

    if (status%code == 0) return
    write (output_unit, "(a)") trim(status%message)
    error stop "mloz failed"
  end subroutine require

end program device_check
