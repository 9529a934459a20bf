!> The weights that take each column between the host's levels and the set's, and their use.
!> Coordinates rise with height: they are heights, or minus the logarithm of pressure. Levels run from the bottom up.
!> Columns are numbered by their slots, which are grouped into strips: the kernels' unit of work.
module mloz_levels
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_base, only: i2, i4, i8, sp, dp, max_levels
  use mloz_device, only: move
  use mloz_vertical, only: solve_spline, evaluate_spline, pick_levels, interpolate_linearly, copy_levels
  implicit none
  private
  public :: level_tables, upward, kilometres, lane_of, allocate_tables, allow_spline, allow_lines
  public :: set_spline, set_lines, to_predictors, to_host_levels, move_tables

  !> A level's pull on the spline falls almost fourfold with each level between, so this many make it 1e-7.
  integer(i4), parameter :: spline_margin = 12
  real(dp), parameter :: widest_margin = 50.0_dp  !< km; it keeps a thermosphere out

  type :: level_tables
    integer(i4) :: host_levels = 0, predictors = 0, ozone_levels = 0, width = 0, strips = 0
    logical :: pressure = .false.
    integer(i4) :: lowest_read = 1, highest_read = 0  !< the host's levels that any column needs
    integer(i2), allocatable :: reach(:, :)  !< (2, slot) the lowest and highest predictor within the host's column
    integer(i2), allocatable :: below(:, :)  !< (predictor, slot) the host's level at or below it
    !> These exist once a column needs a spline.
    real(dp), allocatable :: fraction(:, :)  !< (predictor, slot) of the way to the host's next level
    real(dp), allocatable :: spacing(:, :, :), inverse_pivot(:, :, :)  !< (lane, host level, strip)
    !> These exist once a column has other levels than the set's ozone. Both are (host level, slot).
    integer(i2), allocatable :: ozone_below(:, :)
    real(sp), allocatable :: ozone_fraction(:, :)
  end type level_tables

contains

  elemental real(dp) function upward(position, pressure)
    real(dp), intent(in) :: position
    logical, intent(in) :: pressure

    upward = position
    if (pressure) upward = -log(position)
  end function upward

  !> A distance in the coordinate. 5 km is a factor of two in pressure.
  pure real(dp) function kilometres(distance, pressure)
    real(dp), intent(in) :: distance
    logical, intent(in) :: pressure
    kilometres = distance*merge(0.14_dp, 1000.0_dp, pressure)
  end function kilometres

  !> A slot's place in its strip.
  pure integer(i4) function lane_of(self, slot)
    type(level_tables), intent(in) :: self
    integer(i4), intent(in) :: slot
    lane_of = mod(slot - 1_i4, self%width) + 1_i4
  end function lane_of

  !> Every column starts as one whose lowest levels are the predictors, and whose levels are the set's ozone levels.
  subroutine allocate_tables(self, host_levels, predictors, ozone_levels, slots, width, pressure, stat)
    type(level_tables), intent(out) :: self
    integer(i4), intent(in) :: host_levels, predictors, ozone_levels, slots, width
    logical, intent(in) :: pressure
    integer(i4), intent(out) :: stat
    integer(i4) :: j, slot

    self = level_tables(host_levels, predictors, ozone_levels, width, max(1_i4, (slots + width - 1_i4)/width), &
                        pressure, 1_i4, host_levels)
    allocate (self%reach(2, width*self%strips), self%below(predictors, width*self%strips), stat=stat)
    if (stat /= 0) return
    do slot = 1, width*self%strips
      self%reach(:, slot) = int([1_i4, predictors], i2)
      self%below(:, slot) = [(int(min(j, host_levels), i2), j=1, predictors)]
    end do
  end subroutine allocate_tables

  subroutine allow_spline(self, stat)
    type(level_tables), intent(inout) :: self
    integer(i4), intent(inout) :: stat

    if (stat /= 0 .or. allocated(self%fraction)) return
    allocate (self%fraction(self%predictors, self%width*self%strips), &
              self%inverse_pivot(self%width, self%host_levels, self%strips), source=0.0_dp, stat=stat)
    if (stat == 0) allocate (self%spacing(self%width, self%host_levels, self%strips), source=1.0_dp, stat=stat)
  end subroutine allow_spline

  subroutine allow_lines(self, stat)
    type(level_tables), intent(inout) :: self
    integer(i4), intent(inout) :: stat
    integer(i4) :: k, slot

    if (stat /= 0 .or. allocated(self%ozone_below)) return
    allocate (self%ozone_below(self%host_levels, self%width*self%strips), &
              self%ozone_fraction(self%host_levels, self%width*self%strips), stat=stat)
    if (stat /= 0) return
    self%ozone_fraction = 0.0_sp
    do slot = 1, self%width*self%strips
      do k = 1, self%host_levels
        self%ozone_below(k, slot) = int(min(k, self%ozone_levels), i2)
      end do
    end do
  end subroutine allow_lines

  !> For each wanted level, the given level at or below it and the fraction of the way to the next. It is 0 for one
  !> below them all, and their count plus 1 for one above. Levels within 0.1 m, or about as much in pressure, are the
  !> same level and get a fraction of exactly 0, so their values do not depend on whether other columns need weights.
  pure subroutine locate(given, wanted, pressure, below, fraction)
    real(dp), intent(in) :: given(:), wanted(:)
    logical, intent(in) :: pressure
    integer(i4), intent(out) :: below(:)
    real(dp), intent(out) :: fraction(:)
    integer(i4) :: i, j
    real(dp) :: tolerance

    tolerance = merge(1.0e-5_dp, 0.1_dp, pressure)
    i = 0
    do j = 1, size(wanted, kind=i4)
      do while (i < size(given))
        if (given(i + 1) > wanted(j) + tolerance) exit
        i = i + 1_i4
      end do
      below(j) = i
      fraction(j) = 0.0_dp
      if (i == 0) cycle
      if (wanted(j) - given(i) <= tolerance) cycle
      if (i == size(given)) then
        below(j) = i + 1_i4
      else
        fraction(j) = (wanted(j) - given(i))/(given(i + 1) - given(i))
      end if
    end do
  end subroutine locate

  !> Weights for the `used` predictors. `is_read` marks the host's levels that they draw on; if it marks none, the
  !> host reaches no predictor and nothing has changed.
  subroutine set_spline(self, slot, host, predictors, used, is_read, stat)
    type(level_tables), intent(inout) :: self
    integer(i4), intent(in) :: slot
    real(dp), intent(in) :: host(:), predictors(:)
    logical, intent(in) :: used(:)
    logical, intent(out) :: is_read(:)
    integer(i4), intent(inout) :: stat
    integer(i4) :: below(max_levels), n, m, j, lowest, highest, bottom, top
    real(dp) :: fraction(max_levels)
    logical :: served(max_levels)

    n = self%host_levels
    m = self%predictors
    call locate(host, predictors, self%pressure, below, fraction)
    served(:m) = used .and. below(:m) >= 1 .and. below(:m) <= n
    is_read = .false.
    lowest = m + 1_i4
    highest = 0
    do j = 1, m
      if (.not. served(j)) cycle
      lowest = min(lowest, j)
      highest = j
      is_read(below(j)) = .true.
    end do
    if (highest == 0) return
    do j = 1, m
      if (served(j)) cycle
      below(j) = below(lowest)
      fraction(j) = 0.0_dp
    end do
    bottom = below(lowest)
    top = bottom
    if (any(fraction(:m) > 0.0_dp)) then
      bottom = max(1_i4, below(lowest) - spline_margin)
      top = count(host <= predictors(highest) + kilometres(widest_margin, self%pressure), kind=i4)
      top = min(n, below(highest) + 1_i4 + spline_margin, max(top, below(highest) + 1_i4))
      is_read(bottom:top) = .true.
      call allow_spline(self, stat)
    end if
    self%reach(:, slot) = int([lowest, highest], i2)
    self%below(:, slot) = int(below(:m), i2)
    if (stat /= 0 .or. .not. allocated(self%fraction)) return
    self%fraction(:, slot) = fraction(:m)
    associate (h => self%spacing(lane_of(self, slot), :, (slot - 1)/self%width + 1), &
               inverse_pivot => self%inverse_pivot(lane_of(self, slot), :, (slot - 1)/self%width + 1))
      h(:n - 1) = host(2:) - host(:n - 1)
      inverse_pivot = 0.0_dp
      do j = bottom + 1_i4, top - 1_i4
        inverse_pivot(j) = 1.0_dp/(2.0_dp*(h(j - 1) + h(j)) - h(j - 1)*h(j - 1)*inverse_pivot(j - 1))
      end do
    end associate
  end subroutine set_spline

  subroutine set_lines(self, slot, host, ozone_levels, stat)
    type(level_tables), intent(inout) :: self
    integer(i4), intent(in) :: slot
    real(dp), intent(in) :: host(:), ozone_levels(:)
    integer(i4), intent(inout) :: stat
    integer(i4) :: below(max_levels), k
    real(dp) :: fraction(max_levels)

    call locate(ozone_levels, host, self%pressure, below, fraction)
    do k = 1, self%host_levels
      if (below(k) /= k .or. fraction(k) > 0.0_dp .or. size(host) /= size(ozone_levels)) call allow_lines(self, stat)
    end do
    if (stat /= 0 .or. .not. allocated(self%ozone_below)) return
    self%ozone_below(:, slot) = int(below(:size(host)), i2)
    self%ozone_fraction(:, slot) = real(fraction(:size(host)), sp)
  end subroutine set_lines

  !> For `columns` slots from `slot` on, all in one strip. Predictors beyond a column's reach get finite rubbish.
  subroutine to_predictors(self, slot, columns, host_values, slope, curvature, values, on_device)
    type(level_tables), intent(in) :: self
    integer(i4), intent(in) :: slot, columns
    real(dp), intent(in) :: host_values(self%width, self%host_levels)
    real(dp), intent(out) :: slope(self%width, self%host_levels), curvature(self%width, self%host_levels)  !< scratch
    real(dp), intent(out) :: values(self%predictors, columns)
    logical, intent(in) :: on_device
    integer(i4) :: first, last, strip, start

    first = lane_of(self, slot)
    last = first + columns - 1_i4
    strip = (slot - 1_i4)/self%width + 1_i4
    start = slot - first + 1_i4
    if (.not. allocated(self%fraction)) then
      call pick_levels(self%width, self%host_levels, self%predictors, first, last, self%below(1, start), host_values, &
                       values, on_device)
      return
    end if
    call solve_spline(self%width, self%host_levels, first, last, self%lowest_read, self%highest_read, &
                      self%spacing(1, 1, strip), self%inverse_pivot(1, 1, strip), host_values, slope, curvature, &
                      on_device)
    call evaluate_spline(self%width, self%host_levels, self%predictors, first, last, self%highest_read, &
                         self%below(1, start), self%fraction(1, start), self%spacing(1, 1, strip), host_values, &
                         curvature, values, on_device)
  end subroutine to_predictors

  subroutine to_host_levels(self, slot, columns, profile, ozone, on_device)
    type(level_tables), intent(in) :: self
    integer(i4), intent(in) :: slot, columns
    real(sp), intent(in) :: profile(0:self%ozone_levels + 1, columns)
    real(sp), intent(inout) :: ozone(self%width, *)
    logical, intent(in) :: on_device
    integer(i4) :: first, last, start

    first = lane_of(self, slot)
    last = first + columns - 1_i4
    start = slot - first + 1_i4
    if (allocated(self%ozone_below)) then
      call interpolate_linearly(self%width, self%ozone_levels, self%host_levels, first, last, &
                                self%ozone_below(1, start), self%ozone_fraction(1, start), profile, ozone, on_device)
    else
      call copy_levels(self%width, self%ozone_levels, first, last, profile, ozone, on_device)
    end if
  end subroutine to_host_levels

  subroutine move_tables(self, action)
    type(level_tables), target, intent(in) :: self
    integer(i4), intent(in) :: action

    call move(action, c_loc(self%reach), size(self%reach, kind=i8), 2_i4)
    call move(action, c_loc(self%below), size(self%below, kind=i8), 2_i4)
    if (allocated(self%fraction)) then
      call move(action, c_loc(self%fraction), size(self%fraction, kind=i8), 8_i4)
      call move(action, c_loc(self%spacing), size(self%spacing, kind=i8), 8_i4)
      call move(action, c_loc(self%inverse_pivot), size(self%inverse_pivot, kind=i8), 8_i4)
    end if
    if (allocated(self%ozone_below)) then
      call move(action, c_loc(self%ozone_below), size(self%ozone_below, kind=i8), 2_i4)
      call move(action, c_loc(self%ozone_fraction), size(self%ozone_fraction, kind=i8), 4_i4)
    end if
  end subroutine move_tables

end module mloz_levels
