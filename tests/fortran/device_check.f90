!> Steps one domain in several ways, with a bad temperature, a repeated step, moving levels and a restart.
!> Any block length must give the same errors and bits. With the argument "device", so must OpenACC, but for rounding.
program device_check
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64, output_unit
  use made_up_host, only: make_set, make_host
  use mloz_base, only: mloz_status
  use mloz_calendar, only: mloz_time
  use mloz_domain, only: mloz_state, mloz_options
  use mloz_fields, only: mloz_step, mloz_get_ozone
  use mloz_placing, only: mloz_set_levels
  use mloz_restart, only: mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_counters
  use mloz_set, only: mloz_arrays
  use mloz_setup, only: init_from_arrays, mloz_release
  implicit none
  integer, parameter :: steps = 8, lengths(3) = [1, 16, 37]
  type(mloz_arrays) :: set
  type(mloz_options) :: options
  character(len=8) :: argument
  real(real64), allocatable :: expected(:, :), ozone(:, :)
  integer(int64) :: expected_events(steps + 2), events(steps + 2)
  integer :: variant, columns, i
  real(real64) :: offset, worst

  call get_command_argument(1, argument)
  call make_set(set, 10, 30, 34, .true.)
  worst = 0
  do variant = 0, 3
    options = mloz_options("360_day", "height", "kg/kg", top=54.0e3_real64, regrid=btest(variant, 1), &
                           moving_levels=variant == 1, extrapolate=btest(variant, 1))
    columns = merge(1500, size(set%lon), btest(variant, 1))
    offset = merge(90, 0, btest(variant, 0))
    call run(columns + 3, expected, expected_events)
    if (any(expected_events(:steps) /= [0, 4, 0, 1, 0, 0, 0, merge(4, 0, btest(variant, 0))])) error stop "wrong errors"
    if (expected_events(steps + 1) == 0) error stop "no bound was reached"
    do i = 1, size(lengths)
      call run(lengths(i), ozone, events)
      if (any(events /= expected_events) .or. any(abs(ozone - expected) > 0)) error stop "the block length matters"
    end do
    if (argument /= "device") cycle
    options%on_device = .true.
    call run(columns + 3, ozone, events)
    if (any(events(:steps) /= expected_events(:steps))) error stop "the device gives other errors"
    if (any(abs(events - expected_events) > 2)) error stop "the device counts otherwise"
    worst = max(worst, maxval(abs(ozone - expected))/(1.657_real64*set%ozone_scale(1, 1)))
    expected = ozone
    call run(columns/3, ozone, events)
    if (any(abs(ozone - expected) > 0)) error stop "the block length matters on the device"
  end do
  write (output_unit, "(a, es9.2)") "largest difference from the CPU, in standard deviations:", worst
  if (.not. worst < 1.0e-4_real64) error stop "the device gives other ozone"

contains

  !> `events` are each step's code, and then the two counters.
  subroutine run(length, final_ozone, events)
    integer, intent(in) :: length
    real(real64), allocatable, intent(out) :: final_ozone(:, :)
    integer(int64), intent(out) :: events(steps + 2)
    type(mloz_state) :: state
    type(mloz_status) :: status
    integer, allocatable :: names(:, :)
    real(real64), allocatable :: lon(:, :), lat(:, :), heights(:, :, :), usual(:, :, :), field(:, :, :)
    real(real64), allocatable :: sums(:, :, :), saved(:, :, :)
    real(real32), allocatable :: singles(:, :, :)
    logical(c_bool) :: changed
    type(mloz_time) :: time
    integer :: step, b, c

    call make_host(set, columns, length, offset, names, lon, lat, heights, usual)
    allocate (field, sums, mold=usual)
    allocate (singles(length, size(usual, 2), size(usual, 3)), saved(length, size(usual, 3), mloz_restart_fields))
    call init_from_arrays(state, set, options, names, lon, lat, heights, status)
    call require(status)
    do step = 1, steps
      field = usual + step
      if (step == 2) field(mod(70, length) + 1, 5, 70/length + 1) = 99
      if (step == steps) field(1, 34, 1) = 500  ! only a spline reads the top level
      singles = real(field, real32)
      c = 10*(step - merge(1, 0, step >= 4))
      time = mloz_time(2000, 1, 1 + c/24, 3600.0_real64*mod(c, 24))
      !$acc data copyin(field, singles) if(options%on_device)
      if (mod(step, 3) == 0) call mloz_step(state, time, 36000.0_real64, singles, changed, status)
      if (mod(step, 3) /= 0) call mloz_step(state, time, 36000.0_real64, field, changed, status)
      !$acc end data
      events(step) = status%code
      if (step /= 5) cycle
      call mloz_get_restart(state, field, sums, saved, status)
      call init_from_arrays(state, set, options, names, lon, lat, heights, status)
      call mloz_set_restart(state, field, sums, saved, status=status)
      call require(status)
      do b = 1, merge(size(names, 2), 0, options%moving_levels)
        call mloz_set_levels(state, heights(:, :, b) + 200, b, 1, length, status)
        call require(status)
      end do
    end do
    field = 0
    !$acc data copy(field) if(options%on_device)
    call mloz_get_ozone(state, field, status)
    !$acc end data
    call require(status)
    call mloz_counters(state, events(steps + 1), events(steps + 2))
    call mloz_release(state)
    allocate (final_ozone(size(field, 2), columns))
    do c = 1, columns
      final_ozone(:, c) = field(mod(c - 1, length) + 1, :, (c - 1)/length + 1)
    end do
  end subroutine run

  subroutine require(status)
    type(mloz_status), intent(in) :: status
    if (status%code == 0) return
    write (output_unit, "(a)") trim(status%message)
    error stop "mloz failed"
  end subroutine require

end program device_check
