!> The stateless map from temperature to ozone, as a chain of kernels over some columns of one strip.
module mloz_prediction
  use mloz_base, only: i4, sp, dp, max_levels, max_harmonics, max_forcing_terms
  use mloz_blending, only: blend_temperature, blend_ozone
  use mloz_climate, only: layer_anomaly
  use mloz_levels, only: lane_of, to_predictors, to_host_levels
  use mloz_map, only: column_map
  use mloz_matrices, only: apply_matrices
  use mloz_product, only: tile_rows
  use mloz_profiles, only: usual_temperature, usual_ozone, standardise, add_response
  implicit none
  private
  public :: date_terms, strip_width, work_length, stack_length, double_fields, single_fields, given_field, ozone_field
  public :: anomaly_field, widest_strip, columns_at_once, predict_columns

  !> Work space is some fields of one length, on the stack or on the device. These are their uses.
  integer(i4), parameter :: given_field = 1, first_scratch = 2, second_scratch = 3, splined = 4, usual_kelvin = 5
  integer(i4), parameter :: anomaly_field = first_scratch  !< once the spline is done with it
  integer(i4), parameter :: double_fields = 5
  integer(i4), parameter :: ozone_field = 1, first_product = 2, second_product = 3, profile = 4, bounds = 5, &
                            set_profile = 7, set_bounds = 8  ! bounds take two fields
  integer(i4), parameter :: single_fields = 9
  integer(i4), parameter :: widest_strip = 32  !< on a CPU
  integer(i4), parameter :: stack_length = widest_strip/2*(max_levels + tile_rows)  !< 330 kB in all

  !> Everything in a prediction that depends on the date alone. The terms are padded with zeros.
  type :: date_terms
    integer(i4) :: month  !< whose middle came last
    real(dp) :: weight  !< of the following month
    real(sp) :: temperature(max_harmonics) = 0.0_sp, ozone(max_harmonics) = 0.0_sp
    real(sp) :: forcing(max_forcing_terms) = 0.0_sp
  end type date_terms

contains

  !> On a CPU, a strip's work stays in the cache. On a GPU it must fill the device.
  pure integer(i4) function strip_width(most_levels, slots, on_device)
    integer(i4), intent(in) :: most_levels, slots
    logical, intent(in) :: on_device

    strip_width = merge(widest_strip, widest_strip/2_i4, work_length(widest_strip, most_levels) <= stack_length)
    if (on_device) strip_width = min(max(slots, strip_width), 65536_i4)
  end function strip_width

  pure integer(i4) function work_length(width, most_levels)
    integer(i4), intent(in) :: width, most_levels
    work_length = width*(most_levels + tile_rows)
  end function work_length

  !> How many of the `wanted` slots from `slot` on one call can take: they must lie in one strip, and their corners in
  !> a stretch of the list that is no longer than a strip.
  pure integer(i4) function columns_at_once(map, slot, wanted) result(columns)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: slot, wanted

    columns = min(wanted, map%tables%width - lane_of(map%tables, slot) + 1_i4)
    if (.not. allocated(map%corner)) return
    do while (maxval(map%corner(:, slot:slot + columns - 1)) - minval(map%corner(:, slot:slot + columns - 1)) &
              >= map%tables%width)
      columns = (columns + 1_i4)/2_i4
    end do
  end function columns_at_once

  !> From the `given_field`, in K, to the `ozone_field`, in mol/mol. Both are (lane, host level), bottom first.
  !> The `anomaly_field` gets each column's anomaly in the watched layer, in K, from its first element on.
  !> Without `regression` it gives the climatology, and needs no temperature.
  subroutine predict_columns(map, slot, columns, terms, regression, length, doubles, singles, counts)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: slot, columns, length
    type(date_terms), intent(in) :: terms
    logical, intent(in) :: regression
    real(dp), intent(inout) :: doubles(length, double_fields)
    real(sp), intent(inout) :: singles(length, single_fields)
    integer(i4), intent(inout) :: counts(map%tables%width, 2)  !< of each lane's bounded values and outliers
    integer(i4) :: lane

    if (allocated(map%corner)) then
      call blend_usual_state(map, slot, columns, terms, regression, length, doubles, singles)
    else
      call usual_state(map, columns, map%source(slot), terms, regression, singles(1, first_product), &
                       singles(1, second_product), doubles(1, usual_kelvin), singles(1, profile), singles(1, bounds))
    end if
    if (regression) then
      lane = lane_of(map%tables, slot)
      call to_predictors(map%tables, slot, columns, doubles(1, given_field), doubles(1, first_scratch), &
                         doubles(1, second_scratch), doubles(1, splined), map%on_device)
      call standardise(map%predictors, map%weights%inputs, map%sources, columns, map%source(slot), &
                       map%tables%reach(1, slot), map%inverse_scale, doubles(1, splined), doubles(1, usual_kelvin), &
                       singles(1, first_product), counts(lane, 2), map%on_device)
      call layer_anomaly(map%predictors, map%sources, columns, map%source(slot), map%tables%reach(1, slot), &
                         map%watched, map%inverse_scale, doubles(1, splined), doubles(1, usual_kelvin), &
                         doubles(1, anomaly_field), map%on_device)
      call apply_matrices(map%weights, columns, columns, map%source(slot), singles(1, first_product), &
                          singles(1, second_product), map%on_device)
      call add_response(map%levels, map%first_target, map%targets, map%weights%rows, columns, &
                        singles(1, second_product), singles(1, bounds), singles(1, profile), counts(lane, 1), &
                        map%on_device)
    end if
    call to_host_levels(map%tables, slot, columns, singles(1, profile), singles(1, ozone_field), map%on_device)
  end subroutine predict_columns

  !> What is usual for this date in some of the set's columns: temperature, ozone, and ozone's bounds.
  subroutine usual_state(map, items, source_of, terms, regression, annual_cycle, forced, kelvin, ozone, ozone_bounds)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: items, source_of(items)
    type(date_terms), intent(in) :: terms
    logical, intent(in) :: regression
    real(sp), intent(out) :: annual_cycle(*), forced(*)  !< scratch
    real(dp), intent(out) :: kelvin(*)
    real(sp), intent(out) :: ozone(*), ozone_bounds(*)

    if (regression) then
      call apply_matrices(map%temperature_harmonics, items, 1_i4, source_of, terms%temperature, annual_cycle, &
                          map%on_device)
      call usual_temperature(map%predictors, map%temperature_harmonics%rows, map%sources, items, source_of, &
                             map%temperature_mean, annual_cycle, kelvin, map%on_device)
      call apply_matrices(map%ozone_harmonics, items, 1_i4, source_of, terms%ozone, annual_cycle, map%on_device)
    end if
    call apply_matrices(map%forcing_effect, items, 1_i4, source_of, terms%forcing, forced, map%on_device)
    call usual_ozone(map%levels, map%first_target, map%targets, map%ozone_harmonics%rows, map%forcing_effect%rows, &
                     map%sources, items, source_of, terms%month, terms%weight, regression, map%climatology, &
                     map%typical_ozone, annual_cycle, forced, ozone, ozone_bounds, map%on_device)
  end subroutine usual_state

  !> With `regrid`: the usual state of all the columns' corners, and then of the columns.
  subroutine blend_usual_state(map, slot, columns, terms, regression, length, doubles, singles)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: slot, columns, length
    type(date_terms), intent(in) :: terms
    logical, intent(in) :: regression
    real(dp), intent(inout) :: doubles(length, double_fields)
    real(sp), intent(inout) :: singles(length, single_fields)
    integer(i4) :: corners, first, items

    corners = size(map%corner, 1, i4)
    first = minval(map%corner(:, slot:slot + columns - 1))
    items = maxval(map%corner(:, slot:slot + columns - 1)) - first + 1_i4
    call usual_state(map, items, map%listed(first), terms, regression, singles(1, first_product), &
                     singles(1, second_product), doubles(1, first_scratch), singles(1, set_profile), &
                     singles(1, set_bounds))
    call blend_ozone(map%levels + 2_i4, corners, items, columns, first, map%corner(1, slot), map%share(1, slot), &
                     singles(1, set_profile), singles(1, profile), map%on_device)
    if (.not. regression) return
    call blend_ozone(2_i4*map%targets, corners, items, columns, first, map%corner(1, slot), map%share(1, slot), &
                     singles(1, set_bounds), singles(1, bounds), map%on_device)
    call blend_temperature(map%predictors, corners, map%sources, items, columns, first, map%listed(first), &
                           map%corner(1, slot), map%share(1, slot), map%inverse_scale, doubles(1, first_scratch), &
                           doubles(1, second_scratch), doubles(1, usual_kelvin), map%on_device)
  end subroutine blend_usual_state

end module mloz_prediction
