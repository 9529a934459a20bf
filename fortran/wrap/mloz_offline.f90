!> The prediction and the spline applied to whole records, as `mloz predict` and `mloz transfer` need.
!> Fields are (column, level, time). A strip does many steps in a row, while its coefficients are in the cache.
module mloz_offline
  use mloz_base, only: i4, sp, dp
  use mloz_levels, only: level_weights, strip_part, part_from, to_predictors
  use mloz_map, only: column_map
  use mloz_prediction, only: date_terms, predict_ozone
  use mloz_work_arrays, only: work_arrays, stack_space, work_on_stack
  implicit none
  private
  public :: predict_record, spline_record

contains

  !> Predicts ozone for every column and step.
  subroutine predict_record(map, terms, temperature, ozone, anomaly)
    type(column_map), intent(in) :: map
    type(date_terms), intent(in) :: terms(:)                  !< (time)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)  !< K, from the bottom up
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)     !< mol/mol, from the bottom up
    real(dp), contiguous, intent(inout) :: anomaly(:, :)      !< (column, time) K, in the watched layer
    integer(i4) :: first, ncol

    ncol = size(temperature, 1, i4)
    !$omp parallel do schedule(dynamic, 4)
    do first = 1, ncol, map%levels%width
      call predict_strip(map, part_from(map%levels, first, ncol - first + 1_i4), terms, temperature, ozone, anomaly)
    end do
  end subroutine predict_record

  recursive subroutine predict_strip(map, part, terms, temperature, ozone, anomaly)
    type(column_map), intent(in) :: map
    type(strip_part), intent(in) :: part  !< from the strip's first lane on
    type(date_terms), intent(in) :: terms(:)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    real(dp), contiguous, intent(inout) :: anomaly(:, :)
    type(stack_space), target :: stack
    type(work_arrays) :: work
    integer(i4) :: step

    call work_on_stack(work, map, stack)
    do step = 1, size(terms, kind=i4)
      call gather(part, temperature(:, :, step), work%temperature)
      call predict_ozone(map, part, terms(step), work)
      call scatter(part, work%ozone, ozone(:, :, step))
      anomaly(part%first_slot:part%last_slot, step) = work%anomaly(:part%ncol)
    end do
  end subroutine predict_strip

  !> Interpolates temperature to the training levels. Those outside the host's column come out as 0.
  subroutine spline_record(levels, host, training)
    type(level_weights), intent(in) :: levels
    real(sp), contiguous, intent(in) :: host(:, :, :)         !< K, from the bottom up
    real(sp), contiguous, intent(inout) :: training(:, :, :)  !< likewise
    integer(i4) :: first, ncol

    ncol = size(host, 1, i4)
    !$omp parallel do schedule(dynamic, 4)
    do first = 1, ncol, levels%width
      call spline_strip(levels, part_from(levels, first, ncol - first + 1_i4), host, training)
    end do
  end subroutine spline_record

  subroutine spline_strip(levels, part, host, training)
    type(level_weights), intent(in) :: levels
    type(strip_part), intent(in) :: part  !< from the strip's first lane on
    real(sp), contiguous, intent(in) :: host(:, :, :)
    real(sp), contiguous, intent(inout) :: training(:, :, :)
    real(dp) :: temperature(levels%width, levels%nhost), on_predictors(levels%npred, levels%width)
    real(dp) :: slope(levels%width), curvature(levels%width, levels%nhost)
    integer(i4) :: step, lane, column, j

    do step = 1, size(host, 3, i4)
      call gather(part, host(:, :, step), temperature)
      call to_predictors(levels, part, temperature, slope, curvature, on_predictors, on_device=.false.)
      do j = 1, levels%npred
        training(part%first_slot:part%last_slot, j, step) = real(on_predictors(j, :part%ncol), sp)
      end do
      do lane = 1, part%ncol
        column = part%first_slot + lane - 1_i4
        training(column, :levels%covered(1, lane, part%strip) - 1, step) = 0.0_sp
        training(column, levels%covered(2, lane, part%strip) + 1:, step) = 0.0_sp
      end do
    end do
  end subroutine spline_strip

  !> Copies a part's columns from a field, (column, level), to a strip, (lane, level).
  pure subroutine gather(part, field, strip)
    type(strip_part), intent(in) :: part
    real(sp), contiguous, intent(in) :: field(:, :)
    real(dp), contiguous, intent(inout) :: strip(:, :)

    strip(:part%ncol, :) = real(field(part%first_slot:part%last_slot, :), dp)
  end subroutine gather

  !> Copies them the other way.
  pure subroutine scatter(part, strip, field)
    type(strip_part), intent(in) :: part
    real(sp), contiguous, intent(in) :: strip(:, :)
    real(sp), contiguous, intent(inout) :: field(:, :)

    field(part%first_slot:part%last_slot, :) = strip(:part%ncol, :size(field, 2))
  end subroutine scatter

end module mloz_offline
