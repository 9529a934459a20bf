!> With `regrid`: which of the set's columns a domain needs, and how each of its own columns draws on them.
module mloz_regridding
  use mloz_base, only: i4, sp, dp, mloz_status, mismatch, fail, failed, check_memory, text, lies_within
  use mloz_domain, only: mloz_state, slot_of
  use mloz_neighbours, only: set_grid, describe_grid, find_corners, most_corners
  implicit none
  private
  public :: choose_corners

contains

  !> Fills in the state's `wanted`, and its map's `source`, `corner`, `share` and `listed`.
  subroutine choose_corners(self, set_lon, set_lat, lon, lat, width, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: set_lon(:), set_lat(:)  !< of the whole set
    real(dp), intent(in) :: lon(:, :), lat(:, :)  !< (column, block)
    integer(i4), intent(in) :: width  !< of a strip
    type(mloz_status), intent(inout) :: status
    type(set_grid) :: grid
    integer(i4), allocatable :: source_of(:), last_listed(:), listed(:)  !< the first two for each of the set's columns
    integer(i4) :: corner(most_corners), c, b, slot, i, nearest, sources, length, stat
    real(dp) :: share(most_corners)

    if (size(set_lon) == 0 .or. .not. all(lies_within(set_lon, -720.0_dp, 720.0_dp) .and. &
                                          lies_within(set_lat, -91.0_dp, 91.0_dp))) then
      call fail(status, mismatch, "a position in the set is missing or impossible")
      return
    end if
    call describe_grid(grid, set_lon, set_lat)
    associate (map => self%map, corners => grid%corners, slots => size(self%map%source))
      allocate (source_of(size(set_lon)), last_listed(size(set_lon)), listed(corners*slots), &
                map%corner(corners, slots), source=0_i4, stat=stat)
      if (stat == 0) allocate (map%share(corners, slots), source=0.0_sp, stat=stat)
      call check_memory(stat, status)
      sources = 0
      length = 0
      do b = 1, self%blocks
        do c = 1, self%block_length
          if (self%global_index(c, b) <= 0 .or. failed(status)) cycle
          share = 0.0_dp
          if (lies_within(lon(c, b), -720.0_dp, 720.0_dp) .and. lies_within(lat(c, b), -90.01_dp, 90.01_dp)) then
            call find_corners(grid, lon(c, b), lat(c, b), corner, share)
          end if
          if (sum(share) < 0.5_dp) then
            call fail(status, mismatch, "column "//text(self%global_index(c, b))//", at longitude "//text(lon(c, b)) &
                      //", latitude "//text(lat(c, b))//", lies outside the set's grid")
            cycle
          end if
          ! The first of equal shares, whatever their rounding. A corner with no share need not be read.
          nearest = corner(maxloc(merge(1, 0, share >= (1.0_dp - 1.0e-6_dp)*maxval(share)), 1))
          where (share <= 0.0_dp) corner = nearest
          slot = slot_of(self, c, b)
          do i = 1, corners
            call list(corner(i))
            map%corner(i, slot) = last_listed(corner(i))
          end do
          map%share(:, slot) = real(share(:corners), sp)
          map%source(slot) = source_of(nearest)
        end do
      end do
    end associate
    if (failed(status)) return
    self%map%listed = listed(:max(length, 1_i4))
    allocate (self%wanted(sources))
    do i = 1, size(source_of, kind=i4)
      if (source_of(i) > 0) self%wanted(source_of(i)) = i
    end do
  contains
    !> Lists a column of the set again if it stands too far back for one slot's corners to fit in a strip.
    subroutine list(column)
      integer(i4), intent(in) :: column

      if (source_of(column) == 0) then
        sources = sources + 1_i4
        source_of(column) = sources
      else if (last_listed(column) > length - (width - grid%corners)) then
        return
      end if
      length = length + 1_i4
      listed(length) = source_of(column)
      last_listed(column) = length
    end subroutine list
  end subroutine choose_corners

end module mloz_regridding
