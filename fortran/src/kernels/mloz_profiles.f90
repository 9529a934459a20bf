!> The parts of the formula in docs/file-formats.md that surround the product, for a list of items.
!> An item is a host's column or, before blending, a column of the set. Levels run from the bottom up.
!> Choices are made by factors of 0 and 1, which are exact, because compilers do not vectorise a branch that might trap.
module mloz_profiles
  use mloz_base, only: i1, i2, i4, sp, dp, months, ozone_floor
  implicit none
  private
  public :: usual_temperature, usual_ozone, blend_temperature, blend_ozone, standardise, add_response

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
                         weight, regression, climatology, fitted, mean, bounds, annual_cycle, forced, usual, &
                         todays_bounds, on_device)
    integer(i4), intent(in) :: levels, first_target, targets, cycle_rows, forced_rows, sources, items, source_of(items)
    integer(i4), intent(in) :: month  !< whose middle came last
    real(dp), intent(in) :: weight  !< of the following month
    logical, intent(in) :: regression  !< else every point has the climatology, and there are no bounds
    real(sp), intent(in) :: climatology(levels, sources, months)
    integer(i1), intent(in) :: fitted(targets, sources)
    real(sp), intent(in) :: mean(targets, sources), bounds(targets, 2, sources)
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
          chosen = real(fitted(k, s), sp)
          fallback = (1.0_sp - chosen)*usual(first_target + k, item)
          usual(first_target + k, item) = chosen*(mean(k, s) + annual_cycle(k, item) + forced(first_target + k, item)) &
                                          + fallback
          todays_bounds(k, 1, item) = chosen*bounds(k, 1, s) + fallback
          todays_bounds(k, 2, item) = chosen*bounds(k, 2, s) + fallback
        end do
      end if
    end do
  end subroutine usual_ozone

  !> From the set's columns to the host's. A corner where a level is no predictor gives its share to the others.
  subroutine blend_temperature(predictors, corners, sources, items, columns, first_item, source_of, corner, share, &
                               inverse_scale, of_items, total_share, of_columns, on_device)
    integer(i4), intent(in) :: predictors, corners, sources, items, columns, first_item
    integer(i4), intent(in) :: source_of(first_item:first_item + items - 1)
    integer(i4), intent(in) :: corner(corners, columns)  !< items
    real(sp), intent(in) :: share(corners, columns), inverse_scale(predictors, sources)
    real(dp), intent(in) :: of_items(predictors, first_item:first_item + items - 1)
    real(dp), intent(out) :: total_share(predictors, columns), of_columns(predictors, columns)
    logical, intent(in) :: on_device
    integer(i4) :: c, i, j, item, s
    real(sp) :: offered, taken

    !$acc parallel loop gang worker default(present) private(item, s, offered) if(on_device)
    do c = 1, columns
      !$acc loop vector
      do j = 1, predictors
        of_columns(j, c) = 0.0_dp
        total_share(j, c) = tiny(0.0_sp)
      end do
      !$acc loop seq
      do i = 1, corners
        item = corner(i, c)
        s = source_of(item)
        offered = share(i, c)
        !$acc loop vector private(taken)
        do j = 1, predictors
          taken = offered*real(min(transfer(inverse_scale(j, s), 0_i4), 1_i4), sp)  ! 0 only for a scale of 0
          of_columns(j, c) = of_columns(j, c) + real(taken, dp)*of_items(j, item)
          total_share(j, c) = total_share(j, c) + real(taken, dp)
        end do
      end do
      !$acc loop vector
      do j = 1, predictors
        of_columns(j, c) = of_columns(j, c)/total_share(j, c)
      end do
    end do
  end subroutine blend_temperature

  !> From the set's columns to the host's, for ozone or its bounds.
  subroutine blend_ozone(values, corners, items, columns, first_item, corner, share, of_items, of_columns, on_device)
    integer(i4), intent(in) :: values, corners, items, columns, first_item, corner(corners, columns)
    real(sp), intent(in) :: share(corners, columns), of_items(values, first_item:first_item + items - 1)
    real(sp), intent(out) :: of_columns(values, columns)
    logical, intent(in) :: on_device
    integer(i4) :: c, i, k

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = 1, columns
      !$acc loop vector
      do k = 1, values
        of_columns(k, c) = share(1, c)*of_items(k, corner(1, c))
      end do
      !$acc loop seq
      do i = 2, corners
        !$acc loop vector
        do k = 1, values
          of_columns(k, c) = of_columns(k, c) + share(i, c)*of_items(k, corner(i, c))
        end do
      end do
    end do
  end subroutine blend_ozone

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
