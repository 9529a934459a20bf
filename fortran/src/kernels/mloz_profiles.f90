!> The parts of the formula in docs/file-formats.md that surround the product, for a list of items.
!> An item is a host's column or, before blending, a column of the set. Levels run from the bottom up.
!> Choices are made by factors of 0 and 1, which are exact, because compilers do not vectorise a branch that might trap.
module mloz_profiles
  use mloz_base, only: i2, i4, sp, dp, months, ozone_floor
  implicit none
  private
  public :: mean_ozone, lowest_ozone, highest_ozone, usual_temperature, usual_ozone, standardise, add_response

  integer(i4), parameter :: mean_ozone = 1, lowest_ozone = 2, highest_ozone = 3  !< the parts of `typical`
  real(sp), parameter :: outlier_anomaly = 5.0_sp  !< standard deviations

contains

  !> The mean plus today's annual cycle, in K.
  subroutine usual_temperature(predictors, rows, sources, items, source_of, mean, annual_cycle, usual, on_device)
    integer(i4), intent(in) :: predictors, rows, sources, items, source_of(items)
    real(dp), intent(in) :: mean(predictors, sources)
    real(sp), intent(in) :: annual_cycle(rows, items)
    real(dp), intent(out) :: usual(predictors, items)
    logical, intent(in) :: on_device
    integer(i4) :: item, j

    !$acc parallel loop gang worker default(present) if(on_device)
    do item = 1, items
      !$acc loop vector
      do j = 1, predictors
        usual(j, item) = mean(j, source_of(item)) + real(annual_cycle(j, item), dp)
      end do
    end do
  end subroutine usual_temperature

  !> Today's ozone at the usual temperature, and its bounds, in mol/mol. A point with no regression has the
  !> climatology, as have the two extra levels of `usual`, which repeat that of the end levels.
  subroutine usual_ozone(levels, first_target, targets, cycle_rows, forced_rows, sources, items, source_of, month, &
                         weight, regression, climatology, typical, annual_cycle, forced, usual, todays_bounds, &
                         on_device)
    integer(i4), intent(in) :: levels, first_target, targets, cycle_rows, forced_rows, sources, items, source_of(items)
    integer(i4), intent(in) :: month  !< whose middle came last
    real(dp), intent(in) :: weight  !< of the following month
    logical, intent(in) :: regression  !< else every point has the climatology, and there are no bounds
    real(sp), intent(in) :: climatology(levels, sources, months)
    real(sp), intent(in) :: typical(targets, 3, sources)  !< its bounds are 0 for a point with no regression
    real(sp), intent(in) :: annual_cycle(cycle_rows, items), forced(forced_rows, items)
    real(sp), intent(out) :: usual(0:levels + 1, items), todays_bounds(targets, 2, items)
    logical, intent(in) :: on_device
    integer(i4) :: item, s, k, next_month
    real(sp) :: earlier, later, chosen, fallback

    next_month = mod(month, months) + 1_i4
    earlier = real(1.0_dp - weight, sp)
    later = real(weight, sp)
    !$acc parallel loop gang worker default(present) private(s) if(on_device)
    do item = 1, items
      s = source_of(item)
      !$acc loop vector
      do k = 1, levels
        usual(k, item) = max(ozone_floor, earlier*climatology(k, s, month) + later*climatology(k, s, next_month) &
                             + forced(k, item))
      end do
      usual(0, item) = usual(1, item)
      usual(levels + 1, item) = usual(levels, item)
      if (regression) then
        !$acc loop vector private(chosen, fallback)
        do k = 1, targets
          chosen = 0.5_sp + sign(0.5_sp, typical(k, lowest_ozone, s) - 0.5_sp*ozone_floor)  ! 1 with a regression
          fallback = (1.0_sp - chosen)*usual(first_target + k, item)
          usual(first_target + k, item) = chosen*(typical(k, mean_ozone, s) + annual_cycle(k, item) &
                                                  + forced(first_target + k, item)) + fallback
          todays_bounds(k, 1, item) = typical(k, lowest_ozone, s) + fallback
          todays_bounds(k, 2, item) = typical(k, highest_ozone, s) + fallback
        end do
      end if
    end do
  end subroutine usual_ozone

  !> x = (temperature - usual) / scale. The difference is taken in double precision: a mean that was folded into the
  !> coefficients cost up to 3e-3 standard deviations. Predictors beyond the host's reach repeat the nearest within it.
  subroutine standardise(predictors, inputs, sources, columns, source_of, reach, inverse_scale, temperature, usual, x, &
                         outliers, on_device)
    integer(i4), intent(in) :: predictors, inputs, sources, columns, source_of(columns)
    integer(i2), intent(in) :: reach(2, columns)  !< the lowest and highest predictor within it
    real(sp), intent(in) :: inverse_scale(predictors, sources)  !< 0 for a level that is no predictor
    real(dp), intent(in) :: temperature(predictors, columns), usual(predictors, columns)
    real(sp), intent(out) :: x(inputs, columns)
    integer(i4), intent(out) :: outliers(columns)
    logical, intent(in) :: on_device
    integer(i4) :: c, j, s, lowest, highest, far

    !$acc parallel loop gang worker default(present) private(s, lowest, highest, far) if(on_device)
    do c = 1, columns
      s = source_of(c)
      lowest = reach(1, c)
      highest = reach(2, c)
      !$acc loop vector
      do j = lowest, highest
        x(j, c) = real(temperature(j, c) - usual(j, c), sp)*inverse_scale(j, s)
      end do
      !$acc loop vector
      do j = 1, lowest - 1_i4
        x(j, c) = merge(x(lowest, c), 0.0_sp, inverse_scale(j, s) > 0.0_sp)
      end do
      !$acc loop vector
      do j = highest + 1_i4, inputs
        x(j, c) = merge(x(highest, c), 0.0_sp, j <= predictors .and. inverse_scale(min(j, predictors), s) > 0.0_sp)
      end do
      far = 0
      !$acc loop vector reduction(+:far)
      do j = 1, inputs
        far = far + merge(1_i4, 0_i4, abs(x(j, c)) > outlier_anomaly)
      end do
      outliers(c) = far
    end do
  end subroutine standardise

  !> Adds the response to the usual ozone, and holds the sum within its bounds.
  subroutine add_response(levels, first_target, targets, rows, columns, response, bounds, profile, bounded, on_device)
    integer(i4), intent(in) :: levels, first_target, targets, rows, columns
    real(sp), intent(in) :: response(rows, columns), bounds(targets, 2, columns)
    real(sp), intent(inout) :: profile(0:levels + 1, columns)
    integer(i4), intent(out) :: bounded(columns)  !< how many values were held
    logical, intent(in) :: on_device
    integer(i4) :: c, k, held
    real(sp) :: free, kept

    !$acc parallel loop gang worker default(present) private(held) if(on_device)
    do c = 1, columns
      held = 0
      !$acc loop vector private(free, kept) reduction(+:held)
      do k = 1, targets
        free = response(k, c) + profile(first_target + k, c)
        kept = min(max(free, bounds(k, 1, c)), bounds(k, 2, c))
        held = held + merge(1_i4, 0_i4, abs(kept - free) > 0.0_sp)
        profile(first_target + k, c) = kept
      end do
      bounded(c) = held
    end do
  end subroutine add_response

end module mloz_profiles
