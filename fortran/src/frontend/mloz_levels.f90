!> The weights that take each column between the host's levels and the set's, and their use.
!>
!> Levels run from the bottom up, in a coordinate that rises with them: height, or minus the logarithm of pressure.
!> The host's columns are numbered through all its blocks, as slots. Consecutive slots form strips, which are the
!> kernels' unit of work, and a slot's place in its strip is its lane.
module mloz_levels
  use mloz_base, only: i2, i4, sp, dp, max_levels, divide_up
  use mloz_vertical, only: solve_spline, evaluate_spline, pick_levels, interpolate_linearly, copy_levels
  implicit none
  private
  public :: level_weights, strip_part, upward, kilometres, part_from
  public :: allocate_level_weights, allocate_spline_weights, allocate_linear_weights
  public :: set_spline_weights, set_linear_weights, to_predictors, to_host_levels

  !> A level's pull on the spline falls almost fourfold with each level between, so this many make it 1e-7.
  integer(i4), parameter :: spline_margin = 12
  real(dp), parameter :: widest_margin = 50.0_dp  !< km; it keeps a thermosphere out of the spline
  !> Levels that are this close are the same level.
  real(dp), parameter :: same_height = 0.1_dp, same_log_pressure = 1.0e-5_dp

  type :: level_weights
    integer(i4) :: nhost = 0   !< the host's levels
    integer(i4) :: npred = 0   !< the set's predictor levels
    integer(i4) :: nlev = 0    !< the set's ozone levels
    integer(i4) :: width = 0   !< lanes in a strip
    integer(i4) :: nstrip = 0  !< strips
    logical :: pressure = .false.                     !< whether levels are pressures, or else heights
    integer(i4) :: lowest_read = 1, highest_read = 0  !< the host's levels whose temperature any column needs

    ! For temperature.
    integer(i2), allocatable :: covered(:, :, :)  !< (2, lane, strip) the lowest and highest predictor in the column
    integer(i2), allocatable :: below(:, :, :)    !< (predictor, lane, strip) the host's level at or below it
    ! The spline's, which exist only if some predictor lies between the host's levels.
    real(dp), allocatable :: fraction(:, :, :)       !< (predictor, lane, strip) of the way to the host's next level
    real(dp), allocatable :: spacing(:, :, :)        !< (lane, host level, strip) up to the next level
    real(dp), allocatable :: inverse_pivot(:, :, :)  !< (lane, host level, strip) of the spline's elimination
    ! For ozone. They exist only if some column has other levels than the set's ozone.
    integer(i2), allocatable :: ozone_below(:, :, :)  !< (host level, lane, strip) the set's level at or below it
    real(sp), allocatable :: ozone_fraction(:, :, :)  !< (host level, lane, strip) of the way to the set's next level
  end type level_weights

  !> Consecutive slots within one strip.
  type :: strip_part
    integer(i4) :: ncol                   !< how many
    integer(i4) :: first_slot, last_slot
    integer(i4) :: strip
    integer(i4) :: first_lane, last_lane
  end type strip_part

contains

  !> Returns the coordinate that rises with height, for a position in m or in Pa.
  elemental real(dp) function upward(position, pressure)
    real(dp), intent(in) :: position
    logical, intent(in) :: pressure

    upward = position
    if (pressure) upward = -log(position)
  end function upward

  !> Returns a distance in km as one in the coordinate. 5 km is a factor of two in pressure.
  pure real(dp) function kilometres(distance, pressure)
    real(dp), intent(in) :: distance
    logical, intent(in) :: pressure

    kilometres = distance*merge(0.14_dp, 1000.0_dp, pressure)
  end function kilometres

  !> Returns `ncol` slots from `slot` on, or fewer if their strip ends first.
  pure type(strip_part) function part_from(self, slot, ncol) result(part)
    type(level_weights), intent(in) :: self
    integer(i4), intent(in) :: slot, ncol

    part%strip = (slot - 1_i4)/self%width + 1_i4
    part%first_lane = mod(slot - 1_i4, self%width) + 1_i4
    part%last_lane = min(part%first_lane + ncol - 1_i4, self%width)
    part%ncol = part%last_lane - part%first_lane + 1_i4
    part%first_slot = slot
    part%last_slot = slot + part%ncol - 1_i4
  end function part_from

  !> Makes weights for columns that are on the set's own levels. The `set_` routines change them column by column.
  subroutine allocate_level_weights(self, nhost, npred, nlev, nslot, width, pressure, stat)
    type(level_weights), intent(out) :: self
    integer(i4), intent(in) :: nhost, npred, nlev, nslot, width
    logical, intent(in) :: pressure
    integer(i4), intent(out) :: stat
    integer(i4) :: j, lane, strip

    self = level_weights(nhost=nhost, npred=npred, nlev=nlev, width=width, nstrip=max(1_i4, divide_up(nslot, width)), &
                         pressure=pressure, lowest_read=1_i4, highest_read=nhost)
    allocate (self%covered(2, width, self%nstrip), self%below(npred, width, self%nstrip), stat=stat)
    if (stat /= 0) return
    self%covered(1, :, :) = 1_i2
    self%covered(2, :, :) = int(npred, i2)
    do strip = 1, self%nstrip
      do lane = 1, width
        do j = 1, npred
          self%below(j, lane, strip) = int(min(j, nhost), i2)
        end do
      end do
    end do
  end subroutine allocate_level_weights

  !> Adds the spline's arrays if they are absent, with values that change no column's temperature.
  subroutine allocate_spline_weights(self, stat)
    type(level_weights), intent(inout) :: self
    integer(i4), intent(inout) :: stat

    if (stat /= 0 .or. allocated(self%fraction)) return
    allocate (self%fraction(self%npred, self%width, self%nstrip), &
              self%inverse_pivot(self%width, self%nhost, self%nstrip), source=0.0_dp, stat=stat)
    if (stat /= 0) return
    allocate (self%spacing(self%width, self%nhost, self%nstrip), source=1.0_dp, stat=stat)
  end subroutine allocate_spline_weights

  !> Adds ozone's arrays if they are absent, with values that change no column's ozone.
  subroutine allocate_linear_weights(self, stat)
    type(level_weights), intent(inout) :: self
    integer(i4), intent(inout) :: stat
    integer(i4) :: k, lane, strip

    if (stat /= 0 .or. allocated(self%ozone_below)) return
    allocate (self%ozone_below(self%nhost, self%width, self%nstrip), &
              self%ozone_fraction(self%nhost, self%width, self%nstrip), stat=stat)
    if (stat /= 0) return
    self%ozone_fraction = 0.0_sp
    do strip = 1, self%nstrip
      do lane = 1, self%width
        do k = 1, self%nhost
          self%ozone_below(k, lane, strip) = int(min(k, self%nlev), i2)
        end do
      end do
    end do
  end subroutine allocate_linear_weights

  !> Finds each wanted level among the given ones. One that is the same as a given level gets a fraction of exactly 0,
  !> so that its value does not depend on whether other columns need interpolation.
  pure subroutine locate(given, wanted, pressure, below, fraction)
    real(dp), intent(in) :: given(:), wanted(:)  !< both rise
    logical, intent(in) :: pressure
    integer(i4), intent(out) :: below(:)  !< the given level at or below it; 0 below them all, size(given) + 1 above
    real(dp), intent(out) :: fraction(:)  !< of the way from there to the next
    integer(i4) :: i, j
    real(dp) :: tolerance

    tolerance = merge(same_log_pressure, same_height, pressure)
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

  !> Sets the weights that take one slot's temperature to the predictor levels.
  subroutine set_spline_weights(self, slot, host, predictors, used, is_read, stat)
    type(level_weights), intent(inout) :: self
    integer(i4), intent(in) :: slot
    real(dp), intent(in) :: host(:), predictors(:)  !< in the rising coordinate
    logical, intent(in) :: used(:)                  !< (predictor) whether the regression uses it
    !> (host level) whether its temperature matters. If none does, the column holds no predictor and nothing is set.
    logical, intent(out) :: is_read(:)
    integer(i4), intent(inout) :: stat
    integer(i4) :: below(max_levels), j
    integer(i4) :: lowest, highest  ! predictors
    integer(i4) :: bottom, top      ! the host's levels at the spline's ends
    real(dp) :: fraction(max_levels)
    logical :: inside(max_levels)
    type(strip_part) :: at

    call locate(host, predictors, self%pressure, below, fraction)
    is_read = .false.
    lowest = self%npred + 1_i4
    highest = 0
    do j = 1, self%npred
      inside(j) = used(j) .and. below(j) >= 1 .and. below(j) <= self%nhost
      if (.not. inside(j)) cycle
      lowest = min(lowest, j)
      highest = j
      is_read(below(j)) = .true.
    end do
    if (highest == 0) return

    ! The other predictors' values are never used, but the kernels need a level that is safe to read.
    do j = 1, self%npred
      if (inside(j)) cycle
      below(j) = below(lowest)
      fraction(j) = 0.0_dp
    end do

    bottom = below(lowest)
    top = bottom
    if (any(fraction(:self%npred) > 0.0_dp)) then
      bottom = max(1_i4, below(lowest) - spline_margin)
      top = count(host <= predictors(highest) + kilometres(widest_margin, self%pressure), kind=i4)
      top = max(top, below(highest) + 1_i4)
      top = min(top, below(highest) + 1_i4 + spline_margin, self%nhost)
      is_read(bottom:top) = .true.
      call allocate_spline_weights(self, stat)
    end if

    at = part_from(self, slot, 1_i4)
    self%covered(1, at%first_lane, at%strip) = int(lowest, i2)
    self%covered(2, at%first_lane, at%strip) = int(highest, i2)
    self%below(:, at%first_lane, at%strip) = int(below(:self%npred), i2)
    if (stat /= 0 .or. .not. allocated(self%fraction)) return
    self%fraction(:, at%first_lane, at%strip) = fraction(:self%npred)
    call factorise_spline(host, bottom, top, self%spacing(at%first_lane, :, at%strip), &
                          self%inverse_pivot(at%first_lane, :, at%strip))
  end subroutine set_spline_weights

  !> Does the part of `solve_spline` that depends on the levels alone, for a spline from level `bottom` to `top`.
  pure subroutine factorise_spline(host, bottom, top, h, inverse_pivot)
    real(dp), intent(in) :: host(:)
    integer(i4), intent(in) :: bottom, top
    real(dp), intent(inout) :: h(:)  !< the spacings; the last level has none, and keeps its value
    real(dp), intent(out) :: inverse_pivot(:)
    integer(i4) :: k

    do k = 1, size(host, kind=i4) - 1_i4
      h(k) = host(k + 1) - host(k)
    end do
    inverse_pivot = 0.0_dp
    do k = bottom + 1_i4, top - 1_i4
      inverse_pivot(k) = 1.0_dp/(2.0_dp*(h(k - 1) + h(k)) - h(k - 1)*h(k - 1)*inverse_pivot(k - 1))
    end do
  end subroutine factorise_spline

  !> Sets the weights that take one slot's ozone to the host's levels.
  subroutine set_linear_weights(self, slot, host, ozone_levels, stat)
    type(level_weights), intent(inout) :: self
    integer(i4), intent(in) :: slot
    real(dp), intent(in) :: host(:), ozone_levels(:)  !< in the rising coordinate
    integer(i4), intent(inout) :: stat
    integer(i4) :: below(max_levels), k
    real(dp) :: fraction(max_levels)
    logical :: same_levels
    type(strip_part) :: at

    call locate(ozone_levels, host, self%pressure, below, fraction)
    same_levels = self%nhost == self%nlev
    do k = 1, self%nhost
      if (below(k) /= k .or. fraction(k) > 0.0_dp) same_levels = .false.
    end do
    if (.not. same_levels) call allocate_linear_weights(self, stat)
    if (stat /= 0 .or. .not. allocated(self%ozone_below)) return
    at = part_from(self, slot, 1_i4)
    self%ozone_below(:, at%first_lane, at%strip) = int(below(:self%nhost), i2)
    self%ozone_fraction(:, at%first_lane, at%strip) = real(fraction(:self%nhost), sp)
  end subroutine set_linear_weights

  !> Interpolates temperature to the predictor levels. Those outside the host's column get finite but meaningless
  !> values, which `standardise` does not read.
  subroutine to_predictors(self, part, temperature, slope, curvature, on_predictors, on_device)
    type(level_weights), intent(in) :: self
    type(strip_part), intent(in) :: part
    real(dp), contiguous, intent(in) :: temperature(:, :)     !< (lane, host level) K
    real(dp), contiguous, intent(inout) :: slope(:)           !< (lane) scratch
    real(dp), contiguous, intent(inout) :: curvature(:, :)    !< (lane, host level) scratch
    real(dp), contiguous, intent(out) :: on_predictors(:, :)  !< (predictor, column of the part) K
    logical, intent(in) :: on_device

    if (allocated(self%fraction)) then
      call solve_spline(width=self%width, nhost=self%nhost, first=part%first_lane, last=part%last_lane, &
                        lowest=self%lowest_read, highest=self%highest_read, &
                        spacing=self%spacing(:, :, part%strip), inverse_pivot=self%inverse_pivot(:, :, part%strip), &
                        temperature=temperature, slope=slope, curvature=curvature, on_device=on_device)
      call evaluate_spline(width=self%width, nhost=self%nhost, npred=self%npred, &
                           first=part%first_lane, last=part%last_lane, highest=self%highest_read, &
                           below=self%below(:, :, part%strip), fraction=self%fraction(:, :, part%strip), &
                           spacing=self%spacing(:, :, part%strip), temperature=temperature, curvature=curvature, &
                           on_predictors=on_predictors, on_device=on_device)
    else
      call pick_levels(width=self%width, nhost=self%nhost, npred=self%npred, &
                       first=part%first_lane, last=part%last_lane, below=self%below(:, :, part%strip), &
                       temperature=temperature, on_predictors=on_predictors, on_device=on_device)
    end if
  end subroutine to_predictors

  !> Interpolates ozone to the host's levels.
  subroutine to_host_levels(self, part, profile, ozone, on_device)
    type(level_weights), intent(in) :: self
    type(strip_part), intent(in) :: part
    real(sp), contiguous, intent(in) :: profile(0:, :)  !< (0 to ozone level + 1, column of the part) mol/mol
    real(sp), contiguous, intent(inout) :: ozone(:, :)  !< (lane, host level) mol/mol
    logical, intent(in) :: on_device

    if (allocated(self%ozone_below)) then
      call interpolate_linearly(width=self%width, nlev=self%nlev, nhost=self%nhost, &
                                first=part%first_lane, last=part%last_lane, &
                                below=self%ozone_below(:, :, part%strip), &
                                fraction=self%ozone_fraction(:, :, part%strip), &
                                profile=profile, ozone=ozone, on_device=on_device)
    else
      call copy_levels(width=self%width, nlev=self%nlev, first=part%first_lane, last=part%last_lane, &
                       profile=profile, ozone=ozone, on_device=on_device)
    end if
  end subroutine to_host_levels

end module mloz_levels
