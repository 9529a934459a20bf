!> For `regrid`: the set's columns that surround a place, and their shares. Positions are degrees.
module mloz_neighbours
  use mloz_base, only: i4, dp, sort_order
  use mloz_blending, only: corner_multiple
  implicit none
  private
  public :: set_grid, describe_grid, find_corners, most_corners

  !> Six of ICON's triangles meet in a point, so fewer corners would change abruptly there.
  integer(i4), parameter :: most_corners = 2*corner_multiple
  real(dp), parameter :: radian = atan(1.0_dp)/45.0_dp, same_place = 1.0e-3_dp

  type :: set_grid
    integer(i4) :: corners = 0
    real(dp), allocatable :: row_lat(:), row_lon(:)  !< of a lattice; both rise
    real(dp), allocatable :: points(:, :)  !< (3, cell) of any other grid, on the unit sphere, from the south
    integer(i4), allocatable :: cell(:)  !< each point's column in the set
  end type set_grid

contains

  !> A lattice is stored row by row from the south, each eastward. Zonal means are one with rows of one column.
  subroutine describe_grid(self, lon, lat)
    type(set_grid), intent(out) :: self
    real(dp), intent(in) :: lon(:), lat(:)
    integer(i4) :: n, length, i
    logical :: lattice

    n = size(lat, kind=i4)
    length = count(abs(lat - lat(1)) < same_place, kind=i4)
    lattice = mod(n, length) == 0 .and. n > length .and. all(lon(2:length) > lon(:length - 1))
    do i = length + 1_i4, n
      lattice = lattice .and. abs(lon(i) - lon(i - length)) < same_place .and. lat(i) > lat(i - length) .and. &
                abs(lat(i) - lat(i - mod(i - 1_i4, length))) < same_place
    end do
    if (lattice) then
      self%corners = corner_multiple
      self%row_lat = lat(::length)
      self%row_lon = lon(:length)
      return
    end if
    self%corners = most_corners
    allocate (self%cell(n), self%points(3, n))
    call sort_order(lat, self%cell)
    do i = 1, n
      self%points(:, i) = on_sphere(lon(self%cell(i)), lat(self%cell(i)))
    end do
  end subroutine describe_grid

  !> The shares add up to 1, and change continuously from place to place. Beyond the set's reach they are all 0.
  pure subroutine find_corners(self, lon, lat, column, share)
    type(set_grid), intent(in) :: self
    real(dp), intent(in) :: lon, lat
    integer(i4), intent(out) :: column(most_corners)
    real(dp), intent(out) :: share(most_corners)

    column = 1
    share = 0.0_dp
    if (allocated(self%row_lat)) then
      call bilinear(self%row_lon, self%row_lat, lon, lat, column, share)
    else if (size(self%cell) > most_corners) then
      call inverse_distance(self, on_sphere(lon, lat), column, share)
    else
      call own_place(self, on_sphere(lon, lat), column, share)
    end if
  end subroutine find_corners

  !> A few columns form no mesh, so each serves its own place alone, to within 0.01 degrees.
  pure subroutine own_place(self, point, column, share)
    type(set_grid), intent(in) :: self
    real(dp), intent(in) :: point(3)
    integer(i4), intent(inout) :: column(most_corners)
    real(dp), intent(inout) :: share(most_corners)
    integer(i4) :: i

    do i = 1, size(self%cell, kind=i4)
      if (norm2(self%points(:, i) - point) > 0.01_dp*radian) cycle
      column(1) = self%cell(i)
      share(1) = 1.0_dp
    end do
  end subroutine own_place

  !> A lattice reaches half a spacing beyond its edges, and to a pole within one spacing, with the values of the edge.
  pure subroutine bilinear(row_lon, row_lat, lon, lat, column, share)
    real(dp), intent(in) :: row_lon(:), row_lat(:), lon, lat
    integer(i4), intent(inout) :: column(most_corners)
    real(dp), intent(inout) :: share(most_corners)
    integer(i4) :: n, m, south, west, east
    real(dp) :: northward, eastward, offset, gap, neighbouring_gap

    n = size(row_lon, kind=i4)
    m = size(row_lat, kind=i4)
    south = min(max(count(row_lat <= lat, kind=i4), 1_i4), m - 1_i4)
    gap = row_lat(south + 1) - row_lat(south)
    northward = (lat - row_lat(south))/gap
    if (northward < -0.5_dp - same_place .and. row_lat(1) - gap > same_place - 90.0_dp) return
    if (northward > 1.5_dp + same_place .and. row_lat(m) + gap < 90.0_dp - same_place) return
    northward = min(max(northward, 0.0_dp), 1.0_dp)
    west = modulo(count(row_lon <= row_lon(1) + modulo(lon - row_lon(1), 360.0_dp), kind=i4) - 1_i4, n) + 1_i4
    east = mod(west, n) + 1_i4
    eastward = 0.0_dp
    if (n > 1) then
      offset = modulo(lon - row_lon(west), 360.0_dp)
      gap = modulo(row_lon(east) - row_lon(west), 360.0_dp)
      neighbouring_gap = modulo(row_lon(mod(east, n) + 1) - row_lon(east), 360.0_dp)
      eastward = offset/gap
      if (gap > 1.5_dp*neighbouring_gap) then  ! the outside of a region
        if (min(offset, gap - offset) > 0.5_dp*neighbouring_gap + same_place) return
        eastward = anint(eastward)
      end if
    end if
    column(:4) = [(south - 1_i4)*n + west, south*n + west, (south - 1_i4)*n + east, south*n + east]
    share(:4) = [(1.0_dp - eastward)*[1.0_dp - northward, northward], eastward*[1.0_dp - northward, northward]]
  end subroutine bilinear

  !> Each of the nearest cells weighs 1/d - 1/D, where D is the distance of the nearest that is left out.
  pure subroutine inverse_distance(self, point, column, share)
    type(set_grid), intent(in) :: self
    real(dp), intent(in) :: point(3)
    integer(i4), intent(inout) :: column(most_corners)
    real(dp), intent(inout) :: share(most_corners)
    !> Among cells, the nearest is at most about half as far as that. Far outside them, all are as far.
    real(dp), parameter :: reach = 0.65_dp
    integer(i4) :: nearest(most_corners + 1), start, high, direction, i, place
    real(dp) :: squares(most_corners + 1), square

    start = 1
    high = size(self%cell, kind=i4)
    do while (start < high)
      i = (start + high)/2_i4
      if (self%points(3, i) < point(3)) start = i + 1_i4
      if (self%points(3, i) >= point(3)) high = i
    end do
    squares = huge(0.0_dp)
    nearest = 1
    do direction = -1, 1, 2
      do i = merge(start, start - 1_i4, direction > 0), merge(size(self%cell, kind=i4), 1_i4, direction > 0), direction
        if ((self%points(3, i) - point(3))**2 > squares(most_corners + 1)) exit
        square = sum((self%points(:, i) - point)**2)
        if (square >= squares(most_corners + 1)) cycle
        ! Of cells that are as near but for rounding, the first in the set comes first.
        place = count(squares < square - 1.0e-14_dp .or. &
                      (squares <= square + 1.0e-14_dp .and. nearest < self%cell(i)), kind=i4) + 1_i4
        if (place > most_corners + 1) cycle
        squares(place:) = [square, squares(place:most_corners)]
        nearest(place:) = [self%cell(i), nearest(place:most_corners)]
      end do
    end do
    if (squares(1) > reach**2*squares(most_corners + 1)) return
    column = nearest(:most_corners)
    squares = max(squares, 1.0e-24_dp)
    share = max(1.0_dp/sqrt(squares(:most_corners)) - 1.0_dp/sqrt(squares(most_corners + 1)), 0.0_dp)
    share = share/max(sum(share), tiny(0.0_dp))
  end subroutine inverse_distance

  pure function on_sphere(lon, lat) result(point)
    real(dp), intent(in) :: lon, lat
    real(dp) :: point(3)
    point = [cos(radian*lat)*cos(radian*lon), cos(radian*lat)*sin(radian*lon), sin(radian*lat)]
  end function on_sphere

end module mloz_neighbours
