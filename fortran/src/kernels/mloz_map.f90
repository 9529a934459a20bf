!> The stateless map from a pack's temperatures to its ozone. Levels run from the bottom up.
module mloz_map
  use mloz_base, only: i1, i4, dp, wp, lanes, max_levels, harmonic_terms
  use mloz_calendar, only: season
  use mloz_kernel, only: multiply, rows
  use mloz_vertical, only: spline_table, linear_table, apply_spline, apply_linear
  implicit none
  private
  public :: column_map, pack_of, lane_of, predict_pack, climatology_pack, idle_temperature
  public :: to_anomalies, apply_weights, to_ozone

  real(wp), parameter :: ozone_floor = 1.0e-15_wp  !< mol/mol
  real(wp), parameter :: outlier_anomaly = 5.0_wp  !< standard deviations
  real(dp), parameter :: idle_temperature = 250.0_dp  !< K, for the lanes of a pack that are not wanted

  !> Arrays lead with the lane and end with the pack.
  type :: column_map
    integer(i4) :: predictors = 0, targets = 0, levels = 0, first_target = 0
    integer(i4) :: host_levels = 0  !< 0 where the fields come on the training levels
    logical :: pressure = .false.
    real(wp), allocatable :: weights(:, :, :, :)  !< (lane, predictor, target, pack) coefficient times ozone scale
    real(dp), allocatable :: temperature_mean(:, :, :)
    real(wp), allocatable :: inverse_scale(:, :, :)  !< 0 for a level that is no predictor
    real(wp), allocatable :: ozone_mean(:, :, :)
    real(wp), allocatable :: temperature_harmonics(:, :, :, :), ozone_harmonics(:, :, :, :)
    real(wp), allocatable :: climatology(:, :, :, :)  !< (lane, level, month, pack)
    integer(i1), allocatable :: falls_back(:, :, :)  !< (lane, target, pack) 1 where there is no regression
    logical, allocatable :: any_falls_back(:)
    !> Each is allocated only once a column needs it.
    type(spline_table) :: spline
    type(linear_table) :: linear
  end type column_map

contains

  elemental integer(i4) function pack_of(slot)
    integer(i4), intent(in) :: slot
    pack_of = (slot - 1_i4)/lanes + 1_i4
  end function pack_of

  elemental integer(i4) function lane_of(slot)
    integer(i4), intent(in) :: slot
    lane_of = mod(slot - 1_i4, lanes) + 1_i4
  end function lane_of

  !> Results hold for lanes `first` to `last`. The other lanes of `temperature` must be finite.
  subroutine predict_pack(map, pack, first, last, when, temperature, ozone, floored, outliers)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, first, last
    type(season), intent(in) :: when
    real(dp), intent(in) :: temperature(lanes, max_levels)  !< K
    real(wp), intent(inout) :: ozone(lanes, max_levels)  !< mol/mol
    integer(i4), intent(out) :: floored(lanes), outliers(lanes)
    real(wp) :: x(lanes, max_levels), y(lanes, max_levels)
    integer(i4) :: j, lane

    call to_anomalies(map, pack, first, last, when, temperature, x)
    outliers = 0
    do j = 1, map%predictors
      !$omp simd
      do lane = 1, lanes
        outliers(lane) = outliers(lane) + merge(1_i4, 0_i4, abs(x(lane, j)) > outlier_anomaly)
      end do
    end do
    call apply_weights(map, pack, 1_i4, x, y)
    call to_ozone(map, pack, first, last, when, y, ozone, floored)
  end subroutine predict_pack

  !> The first of a prediction's three stages: standardised temperature on the training levels.
  subroutine to_anomalies(map, pack, first, last, when, temperature, x)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, first, last
    type(season), intent(in) :: when
    real(dp), intent(in) :: temperature(lanes, max_levels)
    real(wp), intent(out) :: x(lanes, map%predictors)
    real(dp) :: training(lanes, max_levels)
    integer(i4) :: j, k, lane

    if (.not. allocated(map%spline%below)) then
      call standardise(map, pack, when, temperature, x)
      return
    end if
    call apply_spline(map%spline, pack, first, last, temperature, training)
    call standardise(map, pack, when, training, x)
    do j = 1, map%predictors
      do lane = first, last
        k = map%spline%below(lane, j, pack)
        if (k < 0 .and. map%inverse_scale(lane, j, pack) > 0.0_wp) x(lane, j) = x(lane, -k)
      end do
    end do
  end subroutine to_anomalies

  subroutine apply_weights(map, pack, steps, x, y)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, steps
    real(wp), intent(in) :: x(lanes, map%predictors, steps)
    real(wp), intent(out) :: y(lanes, size(map%weights, 3), steps)
    call multiply(map%predictors, size(map%weights, 3, i4)/rows, steps, map%weights(:, :, :, pack), x, y)
  end subroutine apply_weights

  !> The last stage: from the targets' anomalies to a whole profile on the host's levels.
  subroutine to_ozone(map, pack, first, last, when, y, ozone, floored)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, first, last
    type(season), intent(in) :: when
    real(wp), intent(inout) :: y(lanes, map%targets), ozone(lanes, max_levels)
    integer(i4), intent(out) :: floored(lanes)
    real(wp) :: profile(lanes, 0:max_levels + 2), value
    integer(i4) :: k, lane, base

    if (allocated(map%ozone_harmonics)) then
      call add_harmonics(map%targets, map%ozone_harmonics(:, :, :, pack), when, y)
    end if
    base = map%first_target
    floored = 0
    do k = 1, map%targets
      !$omp simd private(value)
      do lane = 1, lanes
        value = y(lane, k) + map%ozone_mean(lane, k, pack)
        floored(lane) = floored(lane) + merge(1_i4, 0_i4, value < ozone_floor)
        profile(lane, base + k) = max(value, ozone_floor)
      end do
    end do
    call blend(map, pack, when, 1_i4, base, profile(:, 1:))
    call blend(map, pack, when, base + map%targets + 1_i4, map%levels, profile(:, 1:))
    if (map%any_falls_back(pack)) then
      call blend(map, pack, when, base + 1_i4, base + map%targets, ozone)
      do k = 1, map%targets
        where (map%falls_back(:, k, pack) /= 0) profile(:, base + k) = ozone(:, base + k)
      end do
    end if
    call to_host(map, pack, first, last, when, profile, ozone)
  end subroutine to_ozone

  subroutine climatology_pack(map, pack, first, last, when, ozone)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, first, last
    type(season), intent(in) :: when
    real(wp), intent(inout) :: ozone(lanes, max_levels)
    real(wp) :: profile(lanes, 0:max_levels + 2)

    call blend(map, pack, when, 1_i4, map%levels, profile(:, 1:))
    call to_host(map, pack, first, last, when, profile, ozone)
  end subroutine climatology_pack

  !> The mean is removed in double precision: folded into the coefficients, it cost up to 3e-3 standard deviations.
  subroutine standardise(map, pack, when, temperature, x)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack
    type(season), intent(in) :: when
    real(dp), intent(in) :: temperature(lanes, map%predictors)
    real(wp), intent(out) :: x(lanes, map%predictors)
    integer(i4) :: j, lane

    x = 0.0_wp
    if (allocated(map%temperature_harmonics)) then
      call add_harmonics(map%predictors, map%temperature_harmonics(:, :, :, pack), when, x)
    end if
    do j = 1, map%predictors
      !$omp simd
      do lane = 1, lanes
        x(lane, j) = (real(temperature(lane, j) - map%temperature_mean(lane, j, pack), wp) - x(lane, j)) &
                     *map%inverse_scale(lane, j, pack)
      end do
    end do
  end subroutine standardise

  subroutine add_harmonics(levels, amplitudes, when, values)
    integer(i4), intent(in) :: levels
    real(wp), intent(in) :: amplitudes(lanes, levels, harmonic_terms)
    type(season), intent(in) :: when
    real(wp), intent(inout) :: values(lanes, levels)
    integer(i4) :: term, k, lane

    do term = 1, harmonic_terms
      do k = 1, levels
        !$omp simd
        do lane = 1, lanes
          values(lane, k) = values(lane, k) + amplitudes(lane, k, term)*real(when%harmonics(term), wp)
        end do
      end do
    end do
  end subroutine add_harmonics

  !> The climatology on levels `lowest` to `highest`.
  subroutine blend(map, pack, when, lowest, highest, profile)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, lowest, highest
    type(season), intent(in) :: when
    real(wp), intent(inout) :: profile(lanes, max_levels)
    integer(i4) :: k, lane

    do k = lowest, highest
      !$omp simd
      do lane = 1, lanes
        profile(lane, k) = max(ozone_floor, real(1.0_dp - when%weight, wp)*map%climatology(lane, k, when%month, pack) &
                               + real(when%weight, wp)*map%climatology(lane, k, when%next_month, pack))
      end do
    end do
  end subroutine blend

  subroutine to_host(map, pack, first, last, when, profile, ozone)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, first, last
    type(season), intent(in) :: when
    real(wp), intent(inout) :: profile(lanes, 0:max_levels + 2), ozone(lanes, max_levels)

    if (.not. allocated(map%linear%below)) then
      ozone(:, :map%levels) = profile(:, 1:map%levels)
      return
    end if
    ! Host levels beyond the ozone levels take the climatology of the end level.
    call blend(map, pack, when, 1_i4, 1_i4, ozone)
    call blend(map, pack, when, map%levels, map%levels, ozone)
    profile(:, 0) = ozone(:, 1)
    profile(:, map%levels + 1) = ozone(:, map%levels)
    profile(:, map%levels + 2) = ozone(:, map%levels)
    call apply_linear(map%linear, pack, first, last, profile, ozone)
  end subroutine to_host

end module mloz_map
