!> Setting a domain up: begin, then load each column, in any order, then finish.
module mloz_setup
  use mloz_base, only: i2, i4, i8, sp, dp, max_levels, mloz_status, bad_argument, mismatch, fail, failed, text, &
                       lies_within
  use mloz_calendar, only: calendar_named
  use mloz_coefficients, only: mloz_arrays, never_observed, check_shapes, check_values, fingerprint
  use mloz_domain, only: mloz_options, mloz_state, column_range, check_range, check_field, slot_of, host_level, &
                         no_ozone, no_clock
  use mloz_packing, only: allocate_map, pack_column, allocate_tables, place_column, check_memory
  implicit none
  private
  public :: begin_setup, load_column, finish_setup, init_from_arrays, mloz_set_levels, mloz_release

  real(dp), parameter :: ozone_to_air_molar_mass = 47.9982_dp/28.970_dp
  integer(i4), parameter :: least_skipped_values = 1024
  real(dp), parameter :: same_place = 0.01_dp  !< degrees

contains

  !> For hosts that read and scatter the file by themselves. `set` holds the used slots' columns, in their order.
  subroutine init_from_arrays(self, set, options, global_index, lon, lat, levels, status)
    type(mloz_state), intent(out) :: self
    type(mloz_arrays), intent(in) :: set
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)  !< (column, block) from 1; 0 in a slot that holds no column
    real(dp), intent(in) :: lon(:, :), lat(:, :)  !< (column, block) degrees
    real(dp), intent(in) :: levels(:, :, :)  !< (column, level, block) m or Pa, in either order
    type(mloz_status), intent(out) :: status
    integer(i4) :: column, block, loaded

    call begin_setup(self, set, options, global_index, lon, lat, levels, status)
    if (.not. failed(status)) then
      if (size(set%lon) /= count(global_index > 0)) then
        call fail(status, bad_argument, "the arrays hold "//text(size(set%lon, kind=i4)) &
                  //" columns, but global_index names "//text(count(global_index > 0, kind=i4)))
      end if
    end if
    loaded = 0
    do block = 1, self%blocks
      do column = 1, self%block_length
        if (global_index(column, block) <= 0 .or. failed(status)) cycle
        loaded = loaded + 1_i4
        call load_column(self, column, block, set, loaded, lon, lat, levels, status)
      end do
    end do
    call finish_setup(self, status)
  end subroutine init_from_arrays

  !> Only the attributes and sizes of `set` are used.
  subroutine begin_setup(self, set, options, global_index, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_arrays), intent(in) :: set
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status
    integer(i4) :: n, m, b, stat, column, block, slots

    n = size(levels, 1, i4)
    m = size(levels, 2, i4)
    b = size(levels, 3, i4)
    call check_shapes(set, status)
    if (failed(status)) return
    call check_options(set, options, m, status)
    if (any(shape(global_index, i4) /= [n, b] .or. shape(lon, i4) /= [n, b] .or. shape(lat, i4) /= [n, b])) then
      call fail(status, bad_argument, "global_index, lon and lat must be "//text(n)//" columns by "//text(b) &
                //" blocks, as levels is")
    end if
    if (failed(status)) return
    self%options = options
    self%calendar = calendar_named(options%calendar)
    self%ozone_factor = merge(ozone_to_air_molar_mass, 1.0_dp, options%ozone_units == "kg/kg")
    self%block_length = n
    self%levels = m
    self%blocks = b

    slots = 0
    do block = 1, b
      do column = 1, n
        if (global_index(column, block) <= 0) cycle
        slots = slot_of(self, column, block)
        ! Any column will do: one in the other order, or with impossible levels, is refused when it is loaded.
        if (.not. all(lies_within(levels(column, [1_i4, m], block), -huge(0.0_dp), huge(0.0_dp)))) cycle
        self%top_first = levels(column, 1, block) > levels(column, m, block) .neqv. options%vertical == "pressure"
      end do
    end do
    call allocate_map(self%map, set, slots, m, status)
    if (failed(status)) return
    allocate (self%global_index(n, b), self%first_owned(n, b), self%last_owned(n, b), &
              self%summed_seconds(n, b), self%clock(n, b), self%ozone(n, m, b), self%ozone_source(n, b), &
              self%announced(n, b), self%floored(n, b), self%outliers(n, b), self%fingerprint(n, b), stat=stat)
    if (stat == 0 .and. options%moving_levels) then
      allocate (self%temperature_levels(self%map%predictors, slots), self%ozone_levels(self%map%levels, slots), &
                stat=stat)
      ! Now, because threads will later move levels side by side.
      call allocate_tables(self%map, .not. logical(options%native_levels), .not. logical(options%native_levels), status)
    end if
    call check_memory(stat, status)
    if (failed(status)) return
    self%global_index = global_index
    self%first_owned = 1_i2
    self%last_owned = 0_i2
    self%summed_seconds = 0.0_dp
    self%clock = no_clock
    self%ozone = 0.0_sp
    self%ozone_source = no_ozone
    self%announced = .false.
    self%floored = 0_i8
    self%outliers = 0_i8
    self%fingerprint = 0.0_dp
  end subroutine begin_setup

  subroutine check_options(set, options, host_levels, status)
    type(mloz_arrays), intent(in) :: set
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: host_levels
    type(mloz_status), intent(inout) :: status

    if (calendar_named(options%calendar) == 0) then
      call fail(status, bad_argument, "the calendar '"//trim(options%calendar) &
                //"' is not proleptic_gregorian, 365_day or 360_day")
    else if (options%ozone_units /= "mol/mol" .and. options%ozone_units /= "kg/kg") then
      call fail(status, bad_argument, "ozone_units '"//trim(options%ozone_units)//"' is not mol/mol or kg/kg")
    else if (options%vertical /= set%vertical) then
      call fail(status, mismatch, "the host's levels are given as '"//trim(options%vertical) &
                //"', but the set was trained on "//trim(set%vertical))
    else if (set%time_step /= "day" .or. set%lag /= 1) then
      call fail(status, mismatch, "the set has a time step of one "//trim(set%time_step)//" and a lag of " &
                //text(set%lag)//", but a host needs a day and a lag of 1")
    else if (host_levels < 2) then
      call fail(status, bad_argument, "the host has "//text(host_levels)//" levels, and needs at least 2")
    else if (.not. all(lies_within([options%bottom, options%top], -1.0e4_dp, huge(0.0_dp)))) then
      call fail(status, bad_argument, "bottom "//text(options%bottom)//" or top "//text(options%top)//" is impossible")
    else if (options%native_levels .and. host_levels /= size(set%ozone_levels, 1)) then
      call fail(status, mismatch, "native_levels is set, but the host has "//text(host_levels) &
                //" levels and the set "//text(size(set%ozone_levels, 1, i4)))
    else if (max(options%bottom, options%top) < huge(0.0_dp)) then
      if (options%bottom > options%top .neqv. options%vertical == "pressure") then
        call fail(status, bad_argument, "bottom "//text(options%bottom)//" lies above top "//text(options%top))
      end if
    end if
  end subroutine check_options

  !> Column `source` of `set` becomes the host's (`column`, `block`).
  subroutine load_column(self, column, block, set, source, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    integer(i4), intent(in) :: column, block, source
    type(mloz_arrays), intent(in) :: set
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status
    integer(i4) :: name, slot
    logical :: in_place

    name = self%global_index(column, block)
    slot = slot_of(self, column, block)
    call check_values(set, source, name, status)
    if (failed(status)) return
    associate (east => lon(column, block), north => lat(column, block))
      in_place = lies_within(east, -720.0_dp, 720.0_dp) .and. &
                 lies_within(north, set%lat(source) - same_place, set%lat(source) + same_place)
      if (in_place) in_place = abs(modulo(east - set%lon(source) + 180.0_dp, 360.0_dp) - 180.0_dp) <= same_place
      if (.not. in_place) then
        call fail(status, mismatch, "column "//text(name)//" is at longitude "//text(east)//", latitude "//text(north) &
                  //" in the host, but at "//text(set%lon(source))//", "//text(set%lat(source))//" in the set")
      else if (all(set%status(:, source) == never_observed)) then
        call fail(status, mismatch, "column "//text(name)//" has no ozone to give: it was never observed")
      end if
    end associate
    if (failed(status)) return
    call pack_column(self%map, slot, set, source)
    self%fingerprint(column, block) = fingerprint(set, source)
    if (self%options%moving_levels) then
      self%temperature_levels(:, slot) = set%temperature_levels(:, source)
      self%ozone_levels(:, slot) = set%ozone_levels(:, source)
    end if
    call place(self, column, block, levels(column, :, block), set%temperature_levels(:, source), &
               set%ozone_levels(:, source), status)
  end subroutine load_column

  subroutine place(self, column, block, levels, temperature_levels, ozone_levels, status)
    type(mloz_state), intent(inout) :: self
    integer(i4), intent(in) :: column, block
    real(dp), intent(in) :: levels(:), temperature_levels(:), ozone_levels(:)
    type(mloz_status), intent(inout) :: status
    real(dp) :: host(max_levels), up
    integer(i4) :: k, n, lowest, highest

    n = self%levels
    do k = 1, n
      host(k) = levels(host_level(self, k))
    end do
    if (self%options%native_levels) host(:n) = ozone_levels
    call place_column(self%map, slot_of(self, column, block), self%global_index(column, block), host(:n), &
                      temperature_levels, ozone_levels, status)
    if (failed(status)) return
    up = merge(-1.0_dp, 1.0_dp, self%map%pressure)
    lowest = 1
    highest = n
    if (self%options%bottom < huge(0.0_dp)) lowest = 1_i4 + count(up*host(:n) < up*self%options%bottom, kind=i4)
    if (self%options%top < huge(0.0_dp)) highest = count(up*host(:n) <= up*self%options%top, kind=i4)
    self%first_owned(column, block) = int(host_level(self, merge(highest, lowest, self%top_first)), i2)
    self%last_owned(column, block) = int(host_level(self, merge(lowest, highest, self%top_first)), i2)
  end subroutine place

  !> After a failure it releases everything.
  subroutine finish_setup(self, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_status), intent(inout) :: status
    integer(i4) :: summed, stat

    if (.not. failed(status)) then
      summed = merge(self%levels, min(self%levels, self%map%predictors), allocated(self%map%spline%below))
      ! Skipping a few levels of a short block stalls the prefetcher for longer than adding them takes.
      if (self%block_length*(self%levels - summed) < least_skipped_values) summed = self%levels
      self%first_summed = merge(self%levels - summed + 1_i4, 1_i4, self%top_first)
      self%last_summed = self%first_summed + summed - 1_i4
      allocate (self%temperature_sum(self%block_length, self%first_summed:self%last_summed, self%blocks), &
                source=0.0_dp, stat=stat)
      call check_memory(stat, status)
    end if
    self%ready = .true.
    if (failed(status)) call mloz_release(self)
  end subroutine finish_setup

  !> New positions for the levels of some columns. They take effect at the next prediction.
  subroutine mloz_set_levels(self, levels, block, first, last, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: levels(:, :)  !< (column, level) m or Pa, in the order that set-up had
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    integer(i4) :: column, slot

    call check_field(self, "levels", shape(levels, i4), status)
    call check_range(self, column_range(block, first, last), status)
    if (.not. self%options%moving_levels) call fail(status, bad_argument, "set-up did not have moving_levels")
    do column = first, last
      if (failed(status)) return
      if (self%global_index(column, block) <= 0) cycle
      slot = slot_of(self, column, block)
      call place(self, column, block, levels(column, :), self%temperature_levels(:, slot), &
                 self%ozone_levels(:, slot), status)
    end do
  end subroutine mloz_set_levels

  !> Frees all memory. The state can then be set up again.
  subroutine mloz_release(self)
    type(mloz_state), intent(out) :: self
    self%ready = .false.
  end subroutine mloz_release

end module mloz_setup
