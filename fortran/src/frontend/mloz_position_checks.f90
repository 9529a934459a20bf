!> Whether the host's longitudes and latitudes are in degrees, and suit the set.
module mloz_position_checks
  use mloz_base, only: i4, dp, mloz_status, bad_argument, mismatch, fail, text, lies_within
  use mloz_domain, only: mloz_state, slot_of
  implicit none
  private
  public :: check_degrees, check_position

  real(dp), parameter :: same_place = 0.01_dp  !< degrees

contains

  !> Refuses positions that look like radians. Taken for degrees, they all lie in a small box on the equator.
  !> One rank of a fine grid may truly lie there, but its cells are then too many for the whole grid to fit in it.
  subroutine check_degrees(global_index, lon, lat, status)
    integer(i4), intent(in) :: global_index(:, :)
    real(dp), intent(in) :: lon(:, :), lat(:, :)
    type(mloz_status), intent(inout) :: status
    real(dp), parameter :: small_grid = 100.0_dp  !< square degrees; the box has 40
    real(dp), allocatable :: east(:), north(:)
    real(dp) :: width, height, cells, cell_area

    east = pack(lon, global_index > 0)
    north = pack(lat, global_index > 0)
    if (.not. all(lies_within(east, -6.3_dp, 6.3_dp) .and. lies_within(north, -1.58_dp, 1.58_dp))) return
    if (all(abs(east) + abs(north) <= 0.0_dp)) return  ! the same in either unit
    width = maxval(east) - minval(east)
    height = maxval(north) - minval(north)
    cells = real(size(east), dp)
    cell_area = max(width*height/cells, (max(width, height)/cells)**2)  ! of a patch, or of a single row
    if (size(east) == 1) cell_area = 1.0_dp
    if (cell_area*real(maxval(global_index), dp) >= small_grid) return
    call fail(status, bad_argument, "lon and lat look like radians: the latitudes run from "//text(minval(north)) &
              //" to "//text(maxval(north))//". Give degrees; if they are degrees, set in_degrees=.true.")
  end subroutine check_degrees

  !> Without `regrid` a column must lie on the set's. With it, an untransferred set must at least share the host's
  !> latitudes to be coupled: a host on other ones is another model, whose bias would pass into the ozone.
  subroutine check_position(self, c, b, lon, lat, status)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: c, b
    real(dp), intent(in) :: lon, lat
    type(mloz_status), intent(inout) :: status
    logical :: same_latitude

    associate (east => self%source_lon(self%map%source(slot_of(self, c, b))), &
               north => self%source_lat(self%map%source(slot_of(self, c, b))))
      same_latitude = lies_within(lat, north - same_place, north + same_place)
      if (self%options%regrid) then
        if (same_latitude .or. self%transferred .or. self%options%extrapolate) return
        if (self%options%mode /= "coupled") return
        call fail(status, mismatch, "the set was never transferred, and this host is not its source model: column " &
                  //text(self%global_index(c, b))//" is at another latitude. Run in mode climatology, and give " &
                  //"that run to `mloz transfer`; extrapolate=.true. couples it all the same")
        return
      end if
      if (same_latitude .and. lies_within(lon, -720.0_dp, 720.0_dp)) then
        if (abs(modulo(lon - east + 180.0_dp, 360.0_dp) - 180.0_dp) <= same_place) return
      end if
      call fail(status, mismatch, "column "//text(self%global_index(c, b))//" is at longitude "//text(lon) &
                //", latitude "//text(lat)//" in the host, but at "//text(east)//", "//text(north) &
                //" in the set; another grid needs `mloz transfer` or regrid")
    end associate
  end subroutine check_position

end module mloz_position_checks
