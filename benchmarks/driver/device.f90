!> Times a model day of 72 steps on an OpenACC device, with one block, and prints the rate at which it moves its bytes.
!> Usage: device SET_ROWS COLUMNS OFFSET. With 0 columns the host has the set's own; an offset in m asks for splines.
program device
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int64, real64, output_unit
  use made_up_host, only: make_set, make_host
  use mloz_base, only: mloz_status
  use mloz_calendar, only: mloz_time
  use mloz_domain, only: mloz_state, mloz_options
  use mloz_fields, only: mloz_step, mloz_get_ozone
  use mloz_set, only: mloz_arrays
  use mloz_setup, only: init_from_arrays
  implicit none
  type(mloz_arrays) :: set
  type(mloz_state) :: state
  type(mloz_status) :: status
  integer, allocatable :: names(:, :)
  real(real64), allocatable :: lon(:, :), lat(:, :), heights(:, :, :), temperature(:, :, :), ozone(:, :, :)
  real(real64) :: step_seconds, midnight_seconds, day_seconds, bytes
  logical(c_bool) :: changed
  integer :: columns, day, step
  integer(int64) :: start, before_midnight, finish, rate

  call make_set(set, argument(1), 76, 85, .false.)
  columns = merge(size(set%lon), argument(2), argument(2) == 0)
  call make_host(set, columns, columns, real(argument(3), real64), names, lon, lat, heights, temperature)
  call init_from_arrays(state, set, mloz_options("360_day", "height", "kg/kg", regrid=argument(2) > 0, &
                        on_device=.true., extrapolate=.true.), &
                        names, lon, lat, heights, status)
  call require()
  ozone = temperature
  day_seconds = huge(0.0_real64)
  !$acc data copyin(temperature, ozone)
  do day = 1, 4
    call system_clock(start, rate)
    do step = 1, 72
      if (step == 72) call system_clock(before_midnight)
      call mloz_step(state, mloz_time(2000, 1, day, 1200.0_real64*step), 1200.0_real64, temperature, changed, status)
      if (changed .and. status%code == 0) call mloz_get_ozone(state, ozone, status)
      call require()
    end do
    call system_clock(finish)
    if (real(finish - start, real64)/rate > day_seconds) cycle
    day_seconds = real(finish - start, real64)/rate
    step_seconds = real(before_midnight - start, real64)/rate/71
    midnight_seconds = real(finish - before_midnight, real64)/rate
  end do
  !$acc end data
  ! Each step reads a temperature and reads and writes a sum. A day reads the weights once and writes the ozone.
  bytes = columns*(72*24.0_real64*size(state%temperature_sum, 2) + 8*85) + 2.0_real64*76*76*state%map%sources
  write (output_unit, "(a, i0, 4(a, es10.3))") "columns ", columns, " day_seconds ", day_seconds, " step_seconds ", &
    step_seconds, " midnight_seconds ", midnight_seconds, " bytes_per_second ", bytes/day_seconds

contains

  integer function argument(place)
    integer, intent(in) :: place
    character(len=20) :: word

    call get_command_argument(place, word)
    read (word, *) argument
  end function argument

  subroutine require()
    if (status%code == 0) return
    write (output_unit, "(a)") trim(status%message)
    error stop "mo_mloz failed"
  end subroutine require

end program device
