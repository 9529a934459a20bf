!> Filling a map, one column at a time.
module mloz_packing
  use mloz_base, only: i1, i4, dp, wp, lanes, max_levels, months, harmonic_terms, mloz_status, bad_argument, &
                       bad_file, mismatch, no_memory, fail, failed, text, lies_within
  use mloz_coefficients, only: mloz_arrays, regression, never_observed
  use mloz_kernel, only: rows
  use mloz_map, only: column_map, pack_of, lane_of, idle_temperature
  use mloz_vertical, only: upward, same_levels, allocate_spline, set_spline, allocate_linear, set_linear
  implicit none
  private
  public :: allocate_map, pack_column, allocate_tables, place_column, check_memory

contains

  subroutine check_memory(stat, status)
    integer(i4), intent(in) :: stat
    type(mloz_status), intent(inout) :: status
    if (stat /= 0) call fail(status, no_memory, "there is not enough memory for this rank's columns")
  end subroutine check_memory

  !> `set` gives the sizes only. Slots that are never filled predict a harmless constant.
  subroutine allocate_map(map, set, slots, host_levels, status)
    type(column_map), intent(out) :: map
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: slots, host_levels
    type(mloz_status), intent(inout) :: status
    integer(i4) :: packs, stat

    if (host_levels > max_levels) then
      call fail(status, bad_argument, "the host has "//text(host_levels)//" levels; the limit is "//text(max_levels))
      return
    end if
    map%predictors = size(set%coefficient, 1, i4)
    map%targets = size(set%coefficient, 2, i4)
    map%levels = size(set%ozone_levels, 1, i4)
    map%first_target = set%first_target
    map%host_levels = host_levels
    map%pressure = set%vertical == "pressure"
    packs = (slots + lanes - 1_i4)/lanes
    allocate (map%weights(lanes, map%predictors, (map%targets + rows - 1)/rows*rows, packs), &
              map%temperature_mean(lanes, map%predictors, packs), map%inverse_scale(lanes, map%predictors, packs), &
              map%ozone_mean(lanes, map%targets, packs), map%climatology(lanes, map%levels, months, packs), &
              map%falls_back(lanes, map%targets, packs), map%any_falls_back(packs), stat=stat)
    if (stat == 0 .and. associated(set%ozone_harmonics)) then
      allocate (map%temperature_harmonics(lanes, map%predictors, harmonic_terms, packs), &
                map%ozone_harmonics(lanes, map%targets, harmonic_terms, packs), source=0.0_wp, stat=stat)
    end if
    call check_memory(stat, status)
    if (failed(status)) return
    map%weights = 0.0_wp
    map%temperature_mean = idle_temperature
    map%inverse_scale = 0.0_wp
    map%ozone_mean = 1.0_wp
    map%climatology = 0.0_wp
    map%falls_back = 0_i1
    map%any_falls_back = .false.
  end subroutine allocate_map

  subroutine pack_column(map, slot, set, column)
    type(column_map), intent(inout) :: map
    integer(i4), intent(in) :: slot, column
    type(mloz_arrays), intent(in) :: set
    integer(i4) :: lane, pack, k

    lane = lane_of(slot)
    pack = pack_of(slot)
    map%temperature_mean(lane, :, pack) = set%temperature_mean(:, column)
    where (set%predictor_used(:, column) /= 0)
      map%inverse_scale(lane, :, pack) = real(1.0_dp/set%temperature_scale(:, column), wp)
    end where
    if (allocated(map%temperature_harmonics)) then
      map%temperature_harmonics(lane, :, :, pack) = real(set%temperature_harmonics(:, :, column), wp)
    end if
    do k = 1, map%targets
      if (set%status(map%first_target + k, column) /= regression) then
        map%falls_back(lane, k, pack) = 1_i1
        map%any_falls_back(pack) = .true.
        cycle
      end if
      map%weights(lane, :, k, pack) = real(real(set%coefficient(:, k, column), dp)*set%ozone_scale(k, column), wp)
      map%ozone_mean(lane, k, pack) = real(set%ozone_mean(k, column), wp)
      if (allocated(map%ozone_harmonics)) then
        map%ozone_harmonics(lane, k, :, pack) = real(set%ozone_harmonics(k, :, column), wp)
      end if
    end do
    do k = 1, map%levels
      map%climatology(lane, k, :, pack) = &
        real(set%climatology(nearest_observed(set%status(:, column), k), :, column), wp)
    end do
  end subroutine pack_column

  !> A host needs ozone on every level. Of two that are as near, the lower serves.
  pure integer(i4) function nearest_observed(point_status, level)
    integer(i1), intent(in) :: point_status(:)
    integer(i4), intent(in) :: level
    integer(i4) :: distance, side

    do distance = 0, size(point_status, kind=i4)
      do side = -1, 1, 2
        nearest_observed = level + side*distance
        if (nearest_observed < 1 .or. nearest_observed > size(point_status)) cycle
        if (point_status(nearest_observed) /= never_observed) return
      end do
    end do
    nearest_observed = level
  end function nearest_observed

  subroutine allocate_tables(map, spline, linear, status)
    type(column_map), intent(inout) :: map
    logical, intent(in) :: spline, linear
    type(mloz_status), intent(inout) :: status
    integer(i4) :: stat, packs

    packs = size(map%any_falls_back, kind=i4)
    stat = 0
    if (spline .and. .not. allocated(map%spline%below)) then
      call allocate_spline(map%spline, map%host_levels, map%predictors, packs, stat)
    end if
    if (stat == 0 .and. linear .and. .not. allocated(map%linear%below)) then
      call allocate_linear(map%linear, map%host_levels, packs, stat)
    end if
    call check_memory(stat, status)
  end subroutine allocate_tables

  !> Computes a packed column's interpolation weights. All levels are in m or Pa, from the bottom up.
  subroutine place_column(map, slot, name, host_levels, temperature_levels, ozone_levels, status)
    type(column_map), intent(inout) :: map
    integer(i4), intent(in) :: slot, name
    real(dp), intent(in) :: host_levels(:), temperature_levels(:), ozone_levels(:)
    type(mloz_status), intent(inout) :: status
    real(dp) :: host(max_levels), predictors(max_levels), ozone(max_levels)
    logical :: used(max_levels), overlaps
    integer(i4) :: n, m, k

    n = map%host_levels
    m = map%predictors
    call rising(host_levels, "the host's", bad_argument, host)
    call rising(temperature_levels, "the set's temperature", bad_file, predictors)
    call rising(ozone_levels, "the set's ozone", bad_file, ozone)
    if (failed(status)) return
    ! 5 km, or a factor of two in pressure.
    if (host(n) < predictors(m) - merge(0.7_dp, 5000.0_dp, map%pressure)) then
      call fail(status, mismatch, "column "//text(name)//": the host's top, "//text(host_levels(n)) &
                //", lies well below the top predictor, "//text(temperature_levels(m))//"; train with --top")
      return
    end if
    call allocate_tables(map, .not. same_levels(host(:n), predictors(:m), map%pressure), &
                         n /= map%levels .or. .not. same_levels(host(:n), ozone(:map%levels), map%pressure), status)
    if (failed(status)) return
    if (allocated(map%spline%below)) then
      used(:m) = map%inverse_scale(lane_of(slot), :, pack_of(slot)) > 0.0_wp
      if (.not. any(used(:m))) used(:m) = .true.
      call set_spline(map%spline, lane_of(slot), pack_of(slot), host(:n), predictors(:m), used(:m), map%pressure, &
                      overlaps)
      if (.not. overlaps) then
        call fail(status, mismatch, "column "//text(name)//": the host's levels, from "//text(host_levels(1)) &
                  //" to "//text(host_levels(n))//", enclose no predictor; check their units")
        return
      end if
    end if
    if (allocated(map%linear%below)) then
      call set_linear(map%linear, lane_of(slot), pack_of(slot), host(:n), ozone(:map%levels), map%pressure)
    end if
  contains
    subroutine rising(levels, owner, code, coordinate)
      real(dp), intent(in) :: levels(:)
      character(len=*), intent(in) :: owner
      integer(i4), intent(in) :: code
      real(dp), intent(out) :: coordinate(:)
      logical :: sound

      do k = 1, size(levels, kind=i4)
        sound = lies_within(levels(k), merge(1.0e-20_dp, -1.0e4_dp, map%pressure), 1.0e6_dp)
        if (sound) coordinate(k) = upward(levels(k), map%pressure)
        if (sound .and. k > 1) sound = coordinate(k) > coordinate(max(k - 1, 1))
        if (sound) cycle
        call fail(status, code, "column "//text(name)//": "//owner//" level "//text(k)//" from the bottom is at " &
                  //text(levels(k))//"; levels must be in order, in m above sea level or in Pa")
        return
      end do
    end subroutine rising
  end subroutine place_column

end module mloz_packing
