!> What f90wrap turns into Python: plain arrays and no generics. Python's columns are one block.
!> Every routine that can fail returns a message, which is blank on success.
!> A set comes a part at a time: `describe_set`, then `set_size` and `hand_over` for each dimension and array.
module mloz_facade
  use, intrinsic :: iso_c_binding, only: c_f_pointer
  use mloz_array_table, only: dimension_names, values_in, predictor, level, column
  use mloz_base, only: i1, i4, i8, sp, dp, flag, max_levels, mloz_status, bad_argument, bad_file, fail, failed, &
                       check_memory
  use mloz_calendar, only: mloz_time
  use mloz_domain, only: mloz_state, mloz_options, host_field
  use mloz_fields, only: step_host_field, mloz_get_diagnostic
  use mloz_levels, only: allocate_tables, set_spline, upward
  use mloz_map, only: allocate_map, load_source
  use mloz_offline, only: predict_record, spline_record
  use mloz_placing, only: place_slot, mloz_set_levels
  use mloz_prediction, only: date_terms, strip_width
  use mloz_reporting, only: mloz_report, mloz_get_report
  use mloz_restart, only: mloz_get_restart, mloz_set_restart, mloz_counters
  use mloz_set, only: mloz_arrays, slab, table_of, attach, make_room
  use mloz_set_checks, only: check_arrays
  use mloz_setup, only: begin_setup, load_column, finish_setup
  implicit none
  private
  public :: engine, describe_set, set_size, hand_over, check_part, load_part
  public :: begin_map, place_map, predict, prepare_spline, interpolate, begin_stepper, get_wanted, finish_stepper
  public :: step_double, step_single, get_diagnostic, set_levels, get_restart, set_restart, counters, get_report

  type :: engine
    private
    type(mloz_state) :: state
    type(slab) :: part
  end type engine

contains

  subroutine describe_set(self, vertical, time_step, lag, first_target, unseen_months, scenario_start, transferred)
    type(engine), intent(inout) :: self
    character(len=*), intent(in) :: vertical, time_step, unseen_months
    integer(i4), intent(in) :: lag, first_target, scenario_start
    logical, intent(in) :: transferred

    self%part%set = mloz_arrays(vertical, time_step, lag, first_target, scenario_start=scenario_start, &
                                unseen_months=unseen_months, transferred=transferred)
    self%part%table = table_of(self%part%set)
  end subroutine describe_set

  subroutine set_size(self, name, length)
    type(engine), intent(inout) :: self
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: length
    where (dimension_names == name) self%part%table%sizes = length
  end subroutine set_size

  !> An array that the library has no use for is passed over.
  subroutine hand_over(self, name, bytes, message)
    type(engine), intent(inout) :: self
    character(len=*), intent(in) :: name
    integer(i1), intent(in) :: bytes(:)
    character(len=256), intent(out) :: message
    integer(i1), pointer, contiguous :: room(:)
    type(mloz_status) :: status
    integer(i4) :: i, stat

    do i = 1, self%part%table%count
      associate (entry => self%part%table%entries(i))
        if (entry%name /= name) cycle
        call make_room(self%part, i, stat)
        call check_memory(stat, status)
        if (size(bytes, kind=i8) /= values_in(self%part%table, entry, entry%rank)*entry%bytes) then
          call fail(status, bad_file, name//" does not have the type and dimensions of an mloz coefficient file")
        end if
        if (failed(status)) exit
        call c_f_pointer(entry%address, room, shape(bytes))
        room = bytes
      end associate
    end do
    message = status%message
  end subroutine hand_over

  !> After all of a part's arrays.
  subroutine check_part(self, message)
    type(engine), intent(inout) :: self
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    call attach(self%part%table, self%part%set)
    call check_arrays(self%part%set, self%part%table, bad_argument, status)
    message = status%message
  end subroutine check_part

  !> The part's columns are the sources that follow the first `before`.
  subroutine load_part(self, before, message)
    type(engine), intent(inout) :: self
    integer(i4), intent(in) :: before
    character(len=256), intent(out) :: message
    type(mloz_status) :: status
    integer(i4) :: place

    do place = 1, self%part%table%sizes(column)
      if (allocated(self%state%wanted)) then
        call load_column(self%state, before + place, self%part%set, self%part%table, place, status)
      else
        call load_source(self%state%map, before + place, self%part%set, self%part%table, place, before + place, status)
      end if
      if (failed(status)) exit
    end do
    message = status%message
  end subroutine load_part

  !> After any part has been checked, for its sizes. Temperature will come on `host_levels` levels.
  subroutine begin_map(self, columns, host_levels, message)
    type(engine), intent(inout) :: self
    integer(i4), intent(in) :: columns, host_levels
    character(len=256), intent(out) :: message
    type(mloz_status) :: status
    integer(i4) :: i, width

    self%state%map%source = [(i, i=1, columns)]
    width = strip_width(max(host_levels, maxval(self%part%table%sizes([predictor, level]))), columns, .false.)
    call allocate_map(self%state%map, self%part%set, self%part%table, columns, columns, host_levels, width, status)
    message = status%message
  end subroutine begin_map

  !> After all parts, if the fields are not on the set's levels. `levels` is (level, column), from the bottom up.
  subroutine place_map(self, levels, message)
    type(engine), intent(inout) :: self
    real(dp), intent(in) :: levels(:, :)
    character(len=256), intent(out) :: message
    type(mloz_status) :: status
    logical :: is_read(max_levels)
    integer(i4) :: slot

    do slot = 1, size(levels, 2)
      call place_slot(self%state%map, slot, slot, levels(:, slot), is_read(:size(levels, 1)), status)
      if (failed(status)) exit
    end do
    message = status%message
  end subroutine place_map

  !> The terms are (term, time), padded to at least one.
  subroutine predict(self, month, weight, temperature_terms, ozone_terms, forcing_terms, temperature, ozone, anomaly)
    type(engine), intent(in) :: self
    integer(i4), intent(in) :: month(:)
    real(dp), intent(in) :: weight(:)
    real(sp), intent(in) :: temperature_terms(:, :), ozone_terms(:, :), forcing_terms(:, :)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    real(dp), contiguous, intent(inout) :: anomaly(:, :)  !< (column, time) K, in the watched layer
    type(date_terms), allocatable :: terms(:)
    integer(i4) :: step

    allocate (terms(size(month)))
    do step = 1, size(month)
      terms(step) = date_terms(month(step), weight(step))
      terms(step)%temperature(:size(temperature_terms, 1)) = temperature_terms(:, step)
      terms(step)%ozone(:size(ozone_terms, 1)) = ozone_terms(:, step)
      terms(step)%forcing(:size(forcing_terms, 1)) = forcing_terms(:, step)
    end do
    call predict_record(self%state%map, terms, temperature, ozone, anomaly)
  end subroutine predict

  !> Both are (level, column), from the bottom up, and overlap in every column.
  subroutine prepare_spline(self, host, training, pressure, message)
    type(engine), intent(inout) :: self
    real(dp), intent(in) :: host(:, :), training(:, :)
    logical, intent(in) :: pressure
    character(len=256), intent(out) :: message
    type(mloz_status) :: status
    integer(i4) :: n, m, slot, stat
    logical :: used(max_levels), is_read(max_levels)

    n = size(host, 1)
    m = size(training, 1)
    call allocate_tables(self%state%map%tables, n, m, m, size(host, 2), strip_width(max(n, m), 1, .false.), &
                         pressure, stat)
    used = .true.
    do slot = 1, size(host, 2)
      if (stat /= 0) exit
      call set_spline(self%state%map%tables, slot, upward(host(:, slot), pressure), &
                      upward(training(:, slot), pressure), used(:m), is_read(:n), stat)
    end do
    call check_memory(stat, status)
    message = status%message
  end subroutine prepare_spline

  subroutine interpolate(self, host, training)
    type(engine), intent(in) :: self
    real(sp), contiguous, intent(in) :: host(:, :, :)
    real(sp), contiguous, intent(inout) :: training(:, :, :)
    call spline_record(self%state%map%tables, host, training)
  end subroutine interpolate

  !> After any part has been checked, for its sizes. `sources` is the number of the set's columns that it wants.
  subroutine begin_stepper(self, calendar, vertical, ozone_units, bottom, top, moving, native, mode, regrid, &
                           extrapolate, allow_unsafe, in_degrees, &
                           set_lon, set_lat, global_index, lon, lat, levels, sources, message)
    type(engine), intent(inout) :: self
    character(len=*), intent(in) :: calendar, vertical, ozone_units, mode
    real(dp), intent(in) :: bottom, top, set_lon(:), set_lat(:), lon(:, :), lat(:, :), levels(:, :, :)
    logical, intent(in) :: moving, native, regrid, extrapolate, allow_unsafe, in_degrees
    integer(i4), intent(in) :: global_index(:, :)
    integer(i4), intent(out) :: sources
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    call begin_setup(self%state, self%part%set, self%part%table, set_lon, set_lat, &
                     mloz_options(calendar, vertical, ozone_units, bottom, top, moving, native, mode, regrid, &
                                  extrapolate=extrapolate, allow_unsafe=allow_unsafe, in_degrees=in_degrees), &
                     global_index, lon, lat, levels, status)
    sources = 0
    if (.not. failed(status)) sources = size(self%state%wanted)
    message = status%message
  end subroutine begin_stepper

  subroutine get_wanted(self, wanted)
    type(engine), intent(in) :: self
    integer(i4), intent(inout) :: wanted(:)
    wanted = self%state%wanted
  end subroutine get_wanted

  subroutine finish_stepper(self, lon, lat, levels, message)
    type(engine), intent(inout) :: self
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    self%part = slab()
    call finish_setup(self%state, lon, lat, levels, status)
    message = status%message
  end subroutine finish_stepper

  subroutine step_double(self, date, seconds, dt, temperature, changed, message)
    type(engine), intent(inout) :: self
    integer(i4), intent(in) :: date(3)
    real(dp), intent(in) :: seconds, dt
    real(dp), contiguous, target, intent(in) :: temperature(:, :, :)
    logical, intent(out) :: changed
    character(len=256), intent(out) :: message
    call step(self, date, seconds, dt, host_field(double=temperature), shape(temperature), changed, message)
  end subroutine step_double

  subroutine step_single(self, date, seconds, dt, temperature, changed, message)
    type(engine), intent(inout) :: self
    integer(i4), intent(in) :: date(3)
    real(dp), intent(in) :: seconds, dt
    real(sp), contiguous, target, intent(in) :: temperature(:, :, :)
    logical, intent(out) :: changed
    character(len=256), intent(out) :: message
    call step(self, date, seconds, dt, host_field(single=temperature), shape(temperature), changed, message)
  end subroutine step_single

  subroutine step(self, date, seconds, dt, temperature, extent, changed, message)
    type(engine), intent(inout) :: self
    integer(i4), intent(in) :: date(3), extent(3)
    real(dp), intent(in) :: seconds, dt
    type(host_field), intent(in) :: temperature
    logical, intent(out) :: changed
    character(len=256), intent(out) :: message
    type(mloz_status) :: status
    logical(flag) :: answer

    call step_host_field(self%state, mloz_time(date(1), date(2), date(3), seconds), dt, temperature, extent, answer, &
                         status)
    changed = answer
    message = status%message
  end subroutine step

  subroutine get_diagnostic(self, ozone, message)
    type(engine), intent(in) :: self
    real(dp), contiguous, intent(inout) :: ozone(:, :, :)
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    call mloz_get_diagnostic(self%state, ozone, status)
    message = status%message
  end subroutine get_diagnostic

  subroutine set_levels(self, levels, message)
    type(engine), intent(inout) :: self
    real(dp), intent(in) :: levels(:, :)
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    call mloz_set_levels(self%state, levels, 1, 1, size(levels, 1), status)
    message = status%message
  end subroutine set_levels

  subroutine get_restart(self, ozone, temperature_sum, columns, message)
    type(engine), intent(in) :: self
    real(dp), intent(inout) :: ozone(:, :, :), temperature_sum(:, :, :), columns(:, :, :)
    character(len=256), intent(out) :: message
    type(mloz_status) :: status

    call mloz_get_restart(self%state, ozone, temperature_sum, columns, status)
    message = status%message
  end subroutine get_restart

  !> An empty array stands for an absent one, which f2py cannot pass.
  subroutine set_restart(self, ozone, temperature_sum, columns, branch, message)
    type(engine), intent(inout) :: self
    real(dp), intent(in) :: ozone(:, :, :), temperature_sum(:, :, :), columns(:, :, :)
    logical, intent(in) :: branch
    character(len=256), intent(out) :: message
    real(dp), allocatable :: given_sum(:, :, :), given_columns(:, :, :)
    type(mloz_status) :: status

    if (size(temperature_sum) > 0) given_sum = temperature_sum
    if (size(columns) > 0) given_columns = columns
    call mloz_set_restart(self%state, ozone, given_sum, given_columns, logical(branch, flag), status)
    message = status%message
  end subroutine set_restart

  subroutine counters(self, floored, outliers)
    type(engine), intent(in) :: self
    integer(i8), intent(out) :: floored, outliers
    call mloz_counters(self%state, floored, outliers)
  end subroutine counters

  subroutine get_report(self, predicted, clipped, tropical_days, tropical_anomaly, room)
    type(engine), intent(in) :: self
    real(dp), intent(out) :: predicted, clipped, tropical_days, tropical_anomaly, room
    type(mloz_report) :: report

    call mloz_get_report(self%state, report)
    predicted = report%predicted
    clipped = report%clipped
    tropical_days = report%tropical_days
    tropical_anomaly = report%tropical_anomaly
    room = report%room
  end subroutine get_report

end module mloz_facade
