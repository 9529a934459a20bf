!> All that a prediction needs: the set's columns, called sources, and how the host's columns draw on them.
module mloz_map
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_array_table, only: array_table, predictor, trained, level, harmonic, forcing_term
  use mloz_base, only: i1, i4, i8, sp, dp, months, max_levels, ozone_floor, mloz_status, bad_argument, fail, failed, &
                       check_memory, text
  use mloz_climate, only: climate_limits
  use mloz_device, only: move
  use mloz_levels, only: level_tables, allocate_tables, move_tables, upward
  use mloz_matrices, only: matrices, allocate_matrices, load_matrix, move_matrices
  use mloz_profiles, only: mean_ozone, lowest_ozone, highest_ozone
  use mloz_set, only: mloz_arrays, regression, never_observed
  use mloz_set_checks, only: check_column
  implicit none
  private
  public :: column_map, allocate_map, load_source, move_map

  type :: column_map
    integer(i4) :: predictors = 0, targets = 0, levels = 0, first_target = 0, harmonics = 0, forcing_terms = 0
    integer(i4) :: sources = 0
    logical :: on_device = .false.

    !> The weights are the coefficients times ozone's scale. These arrays all end with the source.
    type(matrices) :: weights, temperature_harmonics, ozone_harmonics, forcing_effect
    real(dp), allocatable :: temperature_mean(:, :)
    real(sp), allocatable :: inverse_scale(:, :)  !< 0 for a level that is no predictor
    !> (target, 3, source) the mean and the bounds, which are 0 without a regression. They share an array because each
    !> one that a strip reads costs a wait for the memory.
    real(sp), allocatable :: typical_ozone(:, :, :)
    real(sp), allocatable :: climatology(:, :, :)  !< but this is (level, source, month), since a day reads two months
    real(dp), allocatable :: temperature_levels(:, :), ozone_levels(:, :)  !< freed once they are not needed
    integer(i4), allocatable :: watched(:, :)  !< (2, source) the lowest and highest predictor that show the climate
    real(dp), allocatable :: climate_limits(:, :)  !< (2, source) K, for the running mean of their anomaly

    type(level_tables) :: tables
    integer(i4), allocatable :: source(:)  !< (slot) whose weights serve it
    !> With `regrid`, the means of a slot are a blend of its corners'. Those are places in `listed`, which holds
    !> sources in the order in which the slots need them, so that neighbouring slots need a short stretch of it.
    integer(i4), allocatable :: corner(:, :), listed(:)
    real(sp), allocatable :: share(:, :)
  end type column_map

contains

  !> `set` and `table` give the kind and the sizes only.
  subroutine allocate_map(map, set, table, sources, slots, host_levels, width, status)
    type(column_map), intent(inout) :: map
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    integer(i4), intent(in) :: sources, slots, host_levels, width
    type(mloz_status), intent(inout) :: status
    integer(i4) :: stat
    logical :: stable

    if (host_levels > max_levels) then
      call fail(status, bad_argument, "the host has "//text(host_levels)//" levels; the limit is "//text(max_levels))
    end if
    if (failed(status)) return
    map%predictors = table%sizes(predictor)
    map%targets = table%sizes(trained)
    map%levels = table%sizes(level)
    map%harmonics = table%sizes(harmonic)
    map%forcing_terms = table%sizes(forcing_term)
    map%first_target = set%first_target
    map%sources = max(sources, 1_i4)
    stable = associated(set%packed_coefficient)
    associate (n => map%sources, predictors => map%predictors, targets => map%targets, levels => map%levels)
      call allocate_tables(map%tables, host_levels, predictors, levels, slots, width, set%vertical == "pressure", stat)
      call allocate_matrices(map%weights, targets, predictors, n, stable, stat)
      call allocate_matrices(map%temperature_harmonics, predictors, map%harmonics, n, stable, stat)
      call allocate_matrices(map%ozone_harmonics, targets, map%harmonics, n, stable, stat)
      ! The forcings have units of their own, so their effects cannot share a scale.
      call allocate_matrices(map%forcing_effect, levels, map%forcing_terms, n, .false., stat)
      if (stat == 0) then
        allocate (map%temperature_mean(predictors, n), map%inverse_scale(predictors, n), &
                  map%typical_ozone(targets, 3, n), map%climatology(levels, n, months), &
                  map%temperature_levels(predictors, n), map%ozone_levels(levels, n), &
                  map%watched(2, n), map%climate_limits(2, n), stat=stat)
      end if
    end associate
    call check_memory(stat, status)
  end subroutine allocate_map

  !> Checks column `place` of `set`, which messages call `name`, and makes it the map's `source`.
  subroutine load_source(map, source, set, table, place, name, status)
    type(column_map), intent(inout) :: map
    integer(i4), intent(in) :: source, place, name
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    type(mloz_status), intent(inout) :: status
    real(dp), parameter :: ones(max_levels) = 1.0_dp
    real(dp) :: factor(map%targets)
    logical :: fitted(map%targets)
    integer(i4) :: k

    call check_column(table, place, name, status)
    if (failed(status)) return
    map%temperature_levels(:, source) = set%temperature_levels(:, place)
    map%ozone_levels(:, source) = set%ozone_levels(:, place)
    map%temperature_mean(:, source) = set%temperature_mean(:, place)
    map%inverse_scale(:, source) = real(real(set%predictor_used(:, place), dp)/set%temperature_scale(:, place), sp)
    call load_climate(map, source, set, place)
    fitted = set%status(map%first_target + 1:map%first_target + map%targets, place) == regression
    associate (typical => map%typical_ozone(:, :, source))
      typical(:, mean_ozone) = real(set%ozone_mean(:, place), sp)
      typical(:, lowest_ozone) = ozone_floor
      typical(:, highest_ozone) = 1.0e30_sp
      if (associated(set%ozone_lowest)) then
        typical(:, lowest_ozone) = max(set%ozone_lowest(:, place), ozone_floor)
        typical(:, highest_ozone) = max(set%ozone_highest(:, place), ozone_floor)
      end if
      where (.not. fitted) typical(:, lowest_ozone) = 0.0_sp
      where (.not. fitted) typical(:, highest_ozone) = 0.0_sp
    end associate

    factor = merge(set%ozone_scale(:, place), 0.0_dp, fitted)
    if (associated(set%packed_coefficient)) then
      call load_matrix(map%weights, source, real(transpose(set%packed_coefficient(:, :, place)), sp), &
                       factor*real(set%coefficient_scale(:, place), dp))
    else
      call load_matrix(map%weights, source, transpose(set%coefficient(:, :, place)), factor)
    end if
    if (map%harmonics > 0) then
      call load_matrix(map%temperature_harmonics, source, set%temperature_harmonics(:, :, place), ones(:map%predictors))
      call load_matrix(map%ozone_harmonics, source, set%ozone_harmonics(:, :, place), ones(:map%targets))
    end if
    associate (observed => [(nearest_observed(set%status(:, place), k), k=1, map%levels)])
      map%climatology(:, source, :) = set%climatology(observed, :, place)
      if (map%forcing_terms > 0) then
        call load_matrix(map%forcing_effect, source, set%forcing_effect(observed, :, place), ones(:map%levels))
      end if
    end associate
  end subroutine load_source

  !> Chooses the watched layer, and the limits of its anomaly. It is the predictors from 32 to 50 km, or else the
  !> nearest below.
  subroutine load_climate(map, source, set, place)
    type(column_map), intent(inout) :: map
    integer(i4), intent(in) :: source, place
    type(mloz_arrays), intent(in) :: set
    real(dp), parameter :: in_metres(3) = [32.0e3_dp, 40.0e3_dp, 50.0e3_dp]
    real(dp), parameter :: in_pascals(3) = [1000.0_dp, 300.0_dp, 79.0_dp]
    real(dp) :: height(map%predictors), edges(3), years(2), deviation
    integer(i4) :: first, last

    associate (pressure => map%tables%pressure)
      ! Impossible pressures are refused later, but must not reach the logarithm.
      height = upward(max(set%temperature_levels(:, place), tiny(0.0_dp)), pressure)
      edges = upward(merge(in_pascals, in_metres, pressure), pressure)
    end associate
    last = max(count(height <= edges(3), kind=i4), 1_i4)
    first = min(count(height < edges(1), kind=i4) + 1_i4, last)
    map%watched(:, source) = [first, last]

    years = 0.0_dp
    if (associated(set%coldest_year)) years = [set%coldest_year(place), set%warmest_year(place)]
    deviation = sum(set%temperature_scale(first:last, place))/real(last - first + 1, dp)
    map%climate_limits(:, source) = climate_limits(set%lat(place), height(last) >= edges(2), deviation, years(1), &
                                                   years(2))
  end subroutine load_climate

  !> A host needs ozone on every level. Of two that are as near, the lower serves.
  pure integer(i4) function nearest_observed(point_status, wanted)
    integer(i1), intent(in) :: point_status(:)
    integer(i4), intent(in) :: wanted
    integer(i4) :: distance, side

    do distance = 0, size(point_status, kind=i4)
      do side = -1, 1, 2
        nearest_observed = wanted + side*distance
        if (nearest_observed < 1 .or. nearest_observed > size(point_status)) cycle
        if (point_status(nearest_observed) /= never_observed) return
      end do
    end do
    nearest_observed = wanted
  end function nearest_observed

  subroutine move_map(map, action)
    type(column_map), target, intent(in) :: map
    integer(i4), intent(in) :: action

    call move_matrices(map%weights, action)
    call move_matrices(map%temperature_harmonics, action)
    call move_matrices(map%ozone_harmonics, action)
    call move_matrices(map%forcing_effect, action)
    call move_tables(map%tables, action)
    call move(action, c_loc(map%temperature_mean), size(map%temperature_mean, kind=i8), 8_i4)
    call move(action, c_loc(map%inverse_scale), size(map%inverse_scale, kind=i8), 4_i4)
    call move(action, c_loc(map%typical_ozone), size(map%typical_ozone, kind=i8), 4_i4)
    call move(action, c_loc(map%climatology), size(map%climatology, kind=i8), 4_i4)
    call move(action, c_loc(map%watched), size(map%watched, kind=i8), 4_i4)
    call move(action, c_loc(map%climate_limits), size(map%climate_limits, kind=i8), 8_i4)
    call move(action, c_loc(map%source), size(map%source, kind=i8), 4_i4)
    if (.not. allocated(map%corner)) return
    call move(action, c_loc(map%corner), size(map%corner, kind=i8), 4_i4)
    call move(action, c_loc(map%listed), size(map%listed, kind=i8), 4_i4)
    call move(action, c_loc(map%share), size(map%share, kind=i8), 4_i4)
  end subroutine move_map

end module mloz_map
