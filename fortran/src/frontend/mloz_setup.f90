!> Setting a domain up: begin, load each of the set's columns that is `wanted`, in any order, and finish.
module mloz_setup
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_array_table, only: array_table, predictor, level, column
  use mloz_base, only: i1, i4, i8, sp, dp, mloz_status, bad_argument, mismatch, fail, failed, check_memory, text, &
                       lies_within
  use mloz_calendar, only: calendar_named
  use mloz_climate, only: month_fields
  use mloz_device, only: move, create_on_device, delete_on_device
  use mloz_domain, only: mloz_options, mloz_state, slot_of, host_level, no_clock, move_fields
  use mloz_holding, only: no_ozone
  use mloz_levels, only: allow_spline, allow_lines
  use mloz_map, only: allocate_map, load_source, move_map
  use mloz_options_check, only: check_options
  use mloz_placing, only: place_column
  use mloz_position_checks, only: check_degrees, check_position
  use mloz_prediction, only: strip_width, work_length, double_fields, single_fields
  use mloz_regridding, only: choose_corners
  use mloz_set, only: mloz_arrays, never_observed, table_of
  use mloz_set_checks, only: check_arrays, fingerprint
  implicit none
  private
  public :: begin_setup, load_column, finish_setup, init_from_arrays, mloz_release

  real(dp), parameter :: ozone_to_air_molar_mass = 47.9982_dp/28.970_dp

contains

  !> For hosts that read and scatter the file by themselves. `set` holds the used slots' columns, in their order;
  !> with `regrid`, it is the whole set.
  subroutine init_from_arrays(self, set, options, global_index, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_arrays), intent(in) :: set
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)  !< (column, block) from 1; 0 in a slot that holds no column
    real(dp), intent(in) :: lon(:, :), lat(:, :)  !< (column, block) degrees
    real(dp), intent(in) :: levels(:, :, :)  !< (column, level, block) m or Pa, in either order
    type(mloz_status), intent(out) :: status
    type(array_table) :: table
    integer(i4) :: source

    table = table_of(set)
    call check_arrays(set, table, bad_argument, status)
    if (table%sizes(column) /= count(global_index > 0) .and. .not. options%regrid) then
      call fail(status, bad_argument, "the arrays hold "//text(table%sizes(column)) &
                //" columns, but global_index names "//text(count(global_index > 0, kind=i4)))
    end if
    if (.not. failed(status)) then
      call begin_setup(self, set, table, set%lon, set%lat, options, global_index, lon, lat, levels, status)
    end if
    if (.not. failed(status)) then
      do source = 1, size(self%wanted, kind=i4)
        call load_column(self, source, set, table, merge(self%wanted(source), source, options%regrid), status)
        if (failed(status)) exit
      end do
    end if
    call finish_setup(self, lon, lat, levels, status)
  end subroutine init_from_arrays

  !> Of `set`, which has been checked, it uses only what holds for all columns.
  subroutine begin_setup(self, set, table, set_lon, set_lat, options, global_index, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    real(dp), intent(in) :: set_lon(:), set_lat(:)  !< of the whole set; only `regrid` uses them
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status
    integer(i4) :: n, b, slots, width, sources, stat

    call mloz_release(self)
    n = size(levels, 1, i4)
    b = size(levels, 3, i4)
    call check_options(options, size(levels, 2, i4), set, table, status)
    if (any(shape(global_index, i4) /= [n, b] .or. shape(lon, i4) /= [n, b] .or. shape(lat, i4) /= [n, b])) then
      call fail(status, bad_argument, "global_index, lon and lat must be "//text(n)//" columns by "//text(b) &
                //" blocks, as levels is")
    end if
    if (failed(status)) return
    self%options = options
    self%calendar = calendar_named(options%calendar)
    self%ozone_factor = merge(ozone_to_air_molar_mass, 1.0_dp, options%ozone_units == "kg/kg")
    self%lag = set%lag
    self%transferred = set%transferred
    self%block_length = n
    self%levels = size(levels, 2, i4)
    self%blocks = b
    self%global_index = global_index
    if (associated(set%scenario) .and. associated(set%forcing_reference)) then
      self%forcing = set%scenario - spread(set%forcing_reference, 2, size(set%scenario, 2))
      self%first_forced_month = set%scenario_start
    end if

    call survey_slots(self, levels, slots)
    width = strip_width(max(self%levels, maxval(table%sizes([predictor, level]))), slots, logical(options%on_device))
    if (options%regrid) then
      if (.not. options%in_degrees) call check_degrees(global_index, lon, lat, status)
      call choose_corners(self, set_lon, set_lat, lon, lat, width, status)
    else
      self%wanted = pack(global_index, global_index > 0)
    end if
    if (failed(status)) return
    sources = size(self%wanted, kind=i4)
    call allocate_map(self%map, set, table, sources, slots, self%levels, width, status)
    allocate (self%source_lon(sources), self%source_lat(sources), self%fingerprint(sources), &
              self%observed(2, sources), stat=stat)
    call check_memory(stat, status)
  end subroutine begin_setup

  !> Finds the runs of used slots, the last of them, and the order of the levels. Each gets a source of its own.
  subroutine survey_slots(self, levels, slots)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: levels(:, :, :)
    integer(i4), intent(out) :: slots
    integer(i4) :: c, b, sources

    associate (n => self%block_length, used => self%global_index > 0)
      allocate (self%run_end(n, self%blocks), source=n)
      allocate (self%map%source(max(1_i4, n*self%blocks)), source=1_i4)
      slots = 0
      sources = 0
      do b = 1, self%blocks
        do c = n - 1_i4, 1, -1
          self%run_end(c, b) = merge(self%run_end(c + 1, b), c, used(c, b) .eqv. used(c + 1, b))
        end do
        do c = 1, n
          if (.not. used(c, b)) cycle
          slots = slot_of(self, c, b)
          sources = sources + 1_i4
          self%map%source(slots) = sources
          ! Any column will do: one in the other order, or with impossible levels, is refused when it is placed.
          if (.not. all(lies_within(levels(c, [1_i4, self%levels], b), -huge(0.0_dp), huge(0.0_dp)))) cycle
          self%top_first = levels(c, 1, b) > levels(c, self%levels, b) .neqv. self%options%vertical == "pressure"
        end do
      end do
    end associate
  end subroutine survey_slots

  !> Column `place` of `set` is the one that `source` wants.
  subroutine load_column(self, source, set, table, place, status)
    type(mloz_state), intent(inout) :: self
    integer(i4), intent(in) :: source, place
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    type(mloz_status), intent(inout) :: status
    integer(i4) :: k

    call load_source(self%map, source, set, table, place, self%wanted(source), status)
    if (failed(status)) return
    self%source_lon(source) = set%lon(place)
    self%source_lat(source) = set%lat(place)
    self%fingerprint(source) = fingerprint(set, table, place)
    if (associated(set%gain_over_limit) .and. self%options%mode == "coupled" .and. .not. self%options%allow_unsafe) then
      if (set%gain_over_limit(place) >= 1.0_dp) then
        call fail(status, mismatch, "the set is not safe to couple: in its column "//text(self%wanted(source)) &
                  //", ozone's feedback may run away. `mloz check` says why. Train with the default scheme; " &
                  //"allow_unsafe=.true. couples it all the same")
      end if
    end if
    associate (observed => pack([(k, k=1, self%map%levels)], set%status(:, place) /= never_observed))
      if (size(observed) > 0) then
        self%observed(:, source) = observed([1, size(observed)])
      else
        call fail(status, mismatch, "column "//text(self%wanted(source))//" has no ozone to give: it was " &
                  //"never observed")
      end if
    end associate
  end subroutine load_column

  !> After a failure it releases everything.
  subroutine finish_setup(self, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status

    if (.not. failed(status)) call place_columns(self, lon, lat, levels, status)
    if (.not. failed(status)) call allocate_state(self, status)
    if (failed(status)) then
      call mloz_release(self)
      return
    end if
    self%ready = .true.
    self%map%on_device = self%options%on_device .and. size(self%wanted) > 0
    call move_everything(self, create_on_device)
  end subroutine finish_setup

  subroutine place_columns(self, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status
    integer(i4) :: c, b, k, stat

    allocate (self%owned(self%block_length, 2, self%blocks), &
              self%is_read(self%levels, self%block_length, self%blocks), stat=stat)
    if (self%options%moving_levels .and. .not. self%options%native_levels) then
      ! Now, because threads will later move levels side by side.
      call allow_spline(self%map%tables, stat)
      call allow_lines(self%map%tables, stat)
    end if
    call check_memory(stat, status)
    if (failed(status)) return
    self%owned(:, 1, :) = 1
    self%owned(:, 2, :) = 0
    self%is_read = 0_i1
    do b = 1, self%blocks
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        call check_position(self, c, b, lon(c, b), lat(c, b), status)
        if (.not. failed(status)) call place_column(self, c, b, levels(c, :, b), status)
        if (failed(status)) return
      end do
    end do
    if (.not. self%options%moving_levels) deallocate (self%map%temperature_levels, self%map%ozone_levels)

    self%first_summed = self%levels
    self%last_summed = 1
    do k = 1, self%levels
      if (all(self%is_read(k, :, :) == 0)) cycle
      self%first_summed = min(self%first_summed, k)
      self%last_summed = k
    end do
    self%map%tables%lowest_read = host_level(self, merge(self%last_summed, self%first_summed, self%top_first))
    self%map%tables%highest_read = host_level(self, merge(self%first_summed, self%last_summed, self%top_first))
  end subroutine place_columns

  subroutine allocate_state(self, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_status), intent(inout) :: status
    integer(i4) :: length, stat

    associate (n => self%block_length, b => self%blocks, map => self%map)
      allocate (self%temperature_sum(n, self%first_summed:self%last_summed, b), self%summed_seconds(n, b), &
                self%clock(n, b), self%ozone(n, self%levels, b), self%ozone_source(n, b), self%renewal(n, b), &
                self%announced(n, b), self%bounded(n, b), self%outliers(n, b), self%running_anomaly(n, b), &
                self%month(month_fields, n, b), self%days_on_levels(n, b), stat=stat)
      if (stat == 0 .and. self%options%on_device) then
        length = work_length(map%tables%width, max(self%levels, map%predictors, map%levels))
        allocate (self%doubles(length, double_fields), self%singles(length, single_fields), &
                  self%counts(map%tables%width, 2), stat=stat)
      end if
    end associate
    call check_memory(stat, status)
    if (failed(status)) return
    self%temperature_sum = 0.0_dp
    self%summed_seconds = 0.0_dp
    self%clock = no_clock
    self%ozone = 0.0_sp
    self%ozone_source = no_ozone
    self%renewal = no_ozone
    self%announced = 0
    self%bounded = 0_i8
    self%outliers = 0_i8
    self%running_anomaly = 0.0_dp
    self%month = 0.0_dp
    self%days_on_levels = 0
  end subroutine allocate_state

  subroutine move_everything(self, action)
    type(mloz_state), target, intent(in) :: self
    integer(i4), intent(in) :: action

    if (.not. self%map%on_device) return
    call move_map(self%map, action)
    call move_fields(self, action)
    call move(action, c_loc(self%doubles), size(self%doubles, kind=i8), 8_i4)
    call move(action, c_loc(self%singles), size(self%singles, kind=i8), 4_i4)
    call move(action, c_loc(self%counts), size(self%counts, kind=i8), 4_i4)
  end subroutine move_everything

  !> Frees all memory, on the device too. The state can then be set up again.
  subroutine mloz_release(self)
    type(mloz_state), intent(inout) :: self

    call move_everything(self, delete_on_device)
    call clear(self)
  contains
    subroutine clear(state)
      type(mloz_state), intent(out) :: state
      state%ready = .false.
    end subroutine clear
  end subroutine mloz_release

end module mloz_setup
