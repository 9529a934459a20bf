!> Between the host's levels and the training levels: a natural cubic spline there, and straight lines back.
!> Coordinates rise with height: they are heights, or minus the logarithm of pressure.
module mloz_vertical
  use mloz_base, only: i2, i4, i8, dp, wp, lanes, max_levels
  implicit none
  private
  public :: spline_table, linear_table, upward, same_levels
  public :: allocate_spline, set_spline, apply_spline, allocate_linear, set_linear, apply_linear

  type :: spline_table
    !> (lane, host level, pack): the tridiagonal system for the second derivatives, factorised
    real(dp), allocatable :: spacing(:, :, :), inverse_pivot(:, :, :)
    !> (lane, training level, pack): the host level below; or, where the host does not reach,
    !> minus the training level whose anomaly stands in
    integer(i2), allocatable :: below(:, :, :)
    real(dp), allocatable :: fraction(:, :, :)
  end type spline_table

  type :: linear_table
    !> (lane, host level, pack): the ozone level below. 0 and the count plus 1 lie outside the ozone levels.
    integer(i2), allocatable :: below(:, :, :)
    real(wp), allocatable :: fraction(:, :, :)
  end type linear_table

contains

  elemental real(dp) function upward(position, pressure)
    real(dp), intent(in) :: position
    logical, intent(in) :: pressure

    upward = position
    if (pressure) upward = -log(position)
  end function upward

  !> Levels this close are the same level: 0.1 m, or about as much in pressure.
  pure real(dp) function tolerance(pressure)
    logical, intent(in) :: pressure
    tolerance = merge(1.0e-5_dp, 0.1_dp, pressure)
  end function tolerance

  !> Whether `wanted` are the lowest of `given`.
  pure logical function same_levels(given, wanted, pressure)
    real(dp), intent(in) :: given(:), wanted(:)
    logical, intent(in) :: pressure

    same_levels = size(wanted) <= size(given)
    if (same_levels) same_levels = all(abs(given(:size(wanted)) - wanted) <= tolerance(pressure))
  end function same_levels

  !> For each wanted level, the given level at or below it (0 if none) and the fraction of the way to the next.
  !> A level that matches gets a fraction of exactly 0, so its value is the same with or without a table.
  pure subroutine locate(given, wanted, pressure, below, fraction)
    real(dp), intent(in) :: given(:), wanted(:)
    logical, intent(in) :: pressure
    integer(i4), intent(out) :: below(:)
    real(dp), intent(out) :: fraction(:)
    integer(i4) :: i, j

    i = 0
    do j = 1, size(wanted, kind=i4)
      do while (i < size(given))
        if (given(i + 1) > wanted(j) + tolerance(pressure)) exit
        i = i + 1_i4
      end do
      below(j) = i
      fraction(j) = 0.0_dp
      if (i == 0) cycle
      if (wanted(j) - given(i) <= tolerance(pressure)) cycle
      if (i == size(given)) then
        below(j) = i + 1_i4
      else
        fraction(j) = (wanted(j) - given(i))/(given(i + 1) - given(i))
      end if
    end do
  end subroutine locate

  !> Every column starts as one whose levels match.
  pure subroutine allocate_spline(table, host_levels, training_levels, packs, stat)
    type(spline_table), intent(out) :: table
    integer(i4), intent(in) :: host_levels, training_levels, packs
    integer(i4), intent(out) :: stat
    integer(i4) :: j

    allocate (table%spacing(lanes, host_levels, packs), table%inverse_pivot(lanes, host_levels, packs), &
              table%below(lanes, training_levels, packs), table%fraction(lanes, training_levels, packs), stat=stat)
    if (stat /= 0) return
    table%spacing = 1.0_dp
    table%inverse_pivot = 0.0_dp
    table%fraction = 0.0_dp
    do j = 1, training_levels
      table%below(:, j, :) = int(min(j, host_levels), i2)
    end do
  end subroutine allocate_spline

  !> Changes nothing unless the host reaches at least one of the `used` training levels.
  pure subroutine set_spline(table, lane, pack, host, training, used, pressure, overlaps)
    type(spline_table), intent(inout) :: table
    integer(i4), intent(in) :: lane, pack
    real(dp), intent(in) :: host(:), training(:)
    logical, intent(in) :: used(:), pressure
    logical, intent(out) :: overlaps
    integer(i4) :: below(max_levels), n, m, i, lowest, highest
    real(dp) :: fraction(max_levels)
    logical :: inside(max_levels)

    n = size(host, kind=i4)
    m = size(training, kind=i4)
    call locate(host, training, pressure, below, fraction)
    inside(:m) = below(:m) >= 1 .and. below(:m) <= n
    lowest = 0
    highest = 0
    do i = 1, m
      if (.not. (inside(i) .and. used(i))) cycle
      if (lowest == 0) lowest = i
      highest = i
    end do
    overlaps = lowest > 0
    if (.not. overlaps) return
    do i = 1, m
      if (.not. inside(i)) below(i) = -merge(lowest, highest, below(i) == 0)
    end do
    table%below(lane, :, pack) = int(below(:m), i2)
    table%fraction(lane, :, pack) = fraction(:m)
    associate (h => table%spacing(lane, :, pack), inverse_pivot => table%inverse_pivot(lane, :, pack))
      h(:n - 1) = host(2:) - host(:n - 1)
      do i = 2, n - 1_i4
        inverse_pivot(i) = 1.0_dp/(2.0_dp*(h(i - 1) + h(i)) - h(i - 1)*h(i - 1)*inverse_pivot(i - 1))
      end do
    end associate
  end subroutine set_spline

  !> Other lanes than `first` to `last` get finite rubbish. Levels that the host does not reach get 0.
  subroutine apply_spline(table, pack, first, last, host, training)
    type(spline_table), intent(in) :: table
    integer(i4), intent(in) :: pack, first, last
    real(dp), intent(in) :: host(lanes, max_levels)
    real(dp), intent(out) :: training(lanes, max_levels)
    real(dp) :: curvature(lanes, max_levels), h(lanes, max_levels), inverse_pivot(lanes, max_levels)
    real(dp) :: fraction(lanes, max_levels)
    integer(i2) :: below(lanes, max_levels)
    integer(i4) :: n, m

    n = size(table%spacing, 2, i4)
    m = size(table%below, 2, i4)
    if (first == 1 .and. last == lanes) then
      call solve(n, table%spacing(:, :, pack), table%inverse_pivot(:, :, pack), host, curvature)
      call evaluate(n, m, table%spacing(:, :, pack), table%below(:, :, pack), table%fraction(:, :, pack), host, &
                    curvature, training)
      return
    end if
    ! Another thread may be moving the other lanes' levels.
    h(:, :n) = 1.0_dp
    inverse_pivot(:, :n) = 0.0_dp
    below(:, :m) = 1_i2
    fraction(:, :m) = 0.0_dp
    h(first:last, :n) = table%spacing(first:last, :, pack)
    inverse_pivot(first:last, :n) = table%inverse_pivot(first:last, :, pack)
    below(first:last, :m) = table%below(first:last, :, pack)
    fraction(first:last, :m) = table%fraction(first:last, :, pack)
    call solve(n, h, inverse_pivot, host, curvature)
    call evaluate(n, m, h, below, fraction, host, curvature, training)
  end subroutine apply_spline

  !> Where the lanes' neighbours differ they are gathered first, so the arithmetic is always a whole vector's.
  subroutine evaluate(n, m, h, below, fraction, y, curvature, training)
    integer(i4), intent(in) :: n, m
    real(dp), intent(in) :: h(lanes, n), fraction(lanes, m), y(lanes, n), curvature(lanes, n)
    integer(i2), intent(in) :: below(lanes, m)
    real(dp), intent(out) :: training(lanes, m)
    integer(i8), parameter :: each_quarter = transfer([1_i2, 1_i2, 1_i2, 1_i2], 0_i8)
    real(dp) :: y0(lanes), y1(lanes), c0(lanes), c1(lanes), step(lanes)
    integer(i4) :: j, lane, i, above

    do j = 1, m
      i = below(1, j)
      if (i > 0 .and. all(transfer(below(:, j), 0_i8, lanes/4) == i*each_quarter)) then
        above = min(i + 1_i4, n)
        call cubic(y(:, i), y(:, above), curvature(:, i), curvature(:, above), h(:, i), fraction(:, j), training(:, j))
        cycle
      end if
      do lane = 1, lanes
        i = max(1_i2, below(lane, j))
        above = min(i + 1_i4, n)
        y0(lane) = merge(y(lane, i), 0.0_dp, below(lane, j) > 0)
        y1(lane) = y(lane, above)
        c0(lane) = curvature(lane, i)
        c1(lane) = curvature(lane, above)
        step(lane) = h(lane, i)
      end do
      call cubic(y0, y1, c0, c1, step, fraction(:, j), training(:, j))
    end do
  end subroutine evaluate

  subroutine cubic(y0, y1, c0, c1, step, b, values)
    real(dp), intent(in) :: y0(lanes), y1(lanes), c0(lanes), c1(lanes), step(lanes), b(lanes)
    real(dp), intent(out) :: values(lanes)
    integer(i4) :: lane

    !$omp simd
    do lane = 1, lanes
      values(lane) = y0(lane) + b(lane)*(y1(lane) - y0(lane) - (1.0_dp - b(lane))*step(lane)*step(lane) &
                                         *((2.0_dp - b(lane))*c0(lane) + (1.0_dp + b(lane))*c1(lane)))
    end do
  end subroutine cubic

  !> A sixth of the second derivatives, which are 0 at both ends.
  subroutine solve(n, h, inverse_pivot, y, curvature)
    integer(i4), intent(in) :: n
    real(dp), intent(in) :: h(lanes, n), inverse_pivot(lanes, n), y(lanes, n)
    real(dp), intent(out) :: curvature(lanes, n)
    real(dp) :: slope(lanes), latest(lanes), next_slope
    integer(i4) :: i, lane

    curvature(:, 1) = 0.0_dp
    curvature(:, n) = 0.0_dp
    if (n < 3) return
    latest = 0.0_dp
    slope = (y(:, 2) - y(:, 1))/h(:, 1)
    do i = 2, n - 1_i4
      !$omp simd private(next_slope)
      do lane = 1, lanes
        next_slope = (y(lane, i + 1) - y(lane, i))/h(lane, i)
        latest(lane) = (next_slope - slope(lane) - h(lane, i - 1)*latest(lane))*inverse_pivot(lane, i)
        curvature(lane, i) = latest(lane)
        slope(lane) = next_slope
      end do
    end do
    latest = 0.0_dp
    do i = n - 1_i4, 2, -1
      !$omp simd
      do lane = 1, lanes
        latest(lane) = curvature(lane, i) - h(lane, i)*inverse_pivot(lane, i)*latest(lane)
        curvature(lane, i) = latest(lane)
      end do
    end do
  end subroutine solve

  !> Every column starts as one whose levels match.
  pure subroutine allocate_linear(table, host_levels, packs, stat)
    type(linear_table), intent(out) :: table
    integer(i4), intent(in) :: host_levels, packs
    integer(i4), intent(out) :: stat
    integer(i4) :: k

    allocate (table%below(lanes, host_levels, packs), table%fraction(lanes, host_levels, packs), stat=stat)
    if (stat /= 0) return
    table%fraction = 0.0_wp
    do k = 1, host_levels
      table%below(:, k, :) = int(k, i2)
    end do
  end subroutine allocate_linear

  pure subroutine set_linear(table, lane, pack, host, ozone, pressure)
    type(linear_table), intent(inout) :: table
    integer(i4), intent(in) :: lane, pack
    real(dp), intent(in) :: host(:), ozone(:)
    logical, intent(in) :: pressure
    integer(i4) :: below(max_levels)
    real(dp) :: fraction(max_levels)

    call locate(ozone, host, pressure, below, fraction)
    table%below(lane, :, pack) = int(below(:size(host)), i2)
    table%fraction(lane, :, pack) = real(fraction(:size(host)), wp)
  end subroutine set_linear

  !> `ozone` must be finite from level 0 to two above the last.
  pure subroutine apply_linear(table, pack, first, last, ozone, host)
    type(linear_table), intent(in) :: table
    integer(i4), intent(in) :: pack, first, last
    real(wp), intent(in) :: ozone(lanes, 0:max_levels + 2)
    real(wp), intent(inout) :: host(lanes, max_levels)
    integer(i4) :: k, lane, i
    real(wp) :: b

    do k = 1, size(table%below, 2, i4)
      do lane = first, last
        i = table%below(lane, k, pack)
        b = table%fraction(lane, k, pack)
        host(lane, k) = (1.0_wp - b)*ozone(lane, i) + b*ozone(lane, i + 1)
      end do
    end do
  end subroutine apply_linear

end module mloz_vertical
