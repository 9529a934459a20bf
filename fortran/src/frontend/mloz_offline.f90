!> The map and the spline applied to whole records, as `mloz predict` and `mloz transfer` need.
!> Fields are (column, level, time). A strip does many steps in a row, while its coefficients are in the cache.
module mloz_offline
  use mloz_base, only: i4, sp, dp
  use mloz_levels, only: level_tables, to_predictors
  use mloz_map, only: column_map
  use mloz_prediction, only: date_terms, stack_length, double_fields, single_fields, given_field, ozone_field, &
                             anomaly_field, widest_strip, predict_columns
  implicit none
  private
  public :: predict_record, spline_record

contains

  subroutine predict_record(map, terms, temperature, ozone, anomaly)
    type(column_map), intent(in) :: map
    type(date_terms), intent(in) :: terms(:)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    real(dp), contiguous, intent(inout) :: anomaly(:, :)  !< (column, time) K, in the watched layer
    integer(i4) :: first

    !$omp parallel do schedule(dynamic, 4)
    do first = 1, size(temperature, 1, i4), map%tables%width
      call predict_strip(map, first, min(first + map%tables%width - 1_i4, size(temperature, 1, i4)), terms, &
                         temperature, ozone, anomaly)
    end do
  end subroutine predict_record

  recursive subroutine predict_strip(map, first, last, terms, temperature, ozone, anomaly)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: first, last
    type(date_terms), intent(in) :: terms(:)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    real(dp), contiguous, intent(inout) :: anomaly(:, :)  !< (column, time) K, in the watched layer
    real(dp) :: doubles(stack_length, double_fields)
    real(sp) :: singles(stack_length, single_fields)
    integer(i4) :: counts(2*widest_strip), step, k, start

    do step = 1, size(terms, kind=i4)
      call gather(map%tables%width, first, last, temperature(:, :, step), doubles(:, given_field))
      call predict_columns(map, first, last - first + 1_i4, terms(step), .true., stack_length, doubles, singles, counts)
      anomaly(first:last, step) = doubles(:last - first + 1, anomaly_field)
      do k = 1, size(ozone, 2, i4)
        start = (k - 1_i4)*map%tables%width + 1_i4
        ozone(first:last, k, step) = singles(start:start + last - first, ozone_field)
      end do
    end do
  end subroutine predict_strip

  !> Levels that the host does not reach come out as 0.
  subroutine spline_record(tables, host, training)
    type(level_tables), intent(in) :: tables
    real(sp), contiguous, intent(in) :: host(:, :, :)
    real(sp), contiguous, intent(inout) :: training(:, :, :)
    integer(i4) :: first

    !$omp parallel do schedule(dynamic, 4)
    do first = 1, size(host, 1, i4), tables%width
      call spline_strip(tables, first, min(first + tables%width - 1_i4, size(host, 1, i4)), host, training)
    end do
  end subroutine spline_record

  recursive subroutine spline_strip(tables, first, last, host, training)
    type(level_tables), intent(in) :: tables
    integer(i4), intent(in) :: first, last
    real(sp), contiguous, intent(in) :: host(:, :, :)
    real(sp), contiguous, intent(inout) :: training(:, :, :)
    real(dp) :: given(stack_length), slope(stack_length), curvature(stack_length), splined(stack_length)
    integer(i4) :: step, c, j

    do step = 1, size(host, 3, i4)
      call gather(tables%width, first, last, host(:, :, step), given)
      call to_predictors(tables, first, last - first + 1_i4, given, slope, curvature, splined, .false.)
      do j = 1, tables%predictors
        do c = first, last
          training(c, j, step) = merge(real(splined((c - first)*tables%predictors + j), sp), 0.0_sp, &
                                       j >= tables%reach(1, c) .and. j <= tables%reach(2, c))
        end do
      end do
    end do
  end subroutine spline_strip

  pure subroutine gather(width, first, last, field, strip)
    integer(i4), intent(in) :: width, first, last
    real(sp), contiguous, intent(in) :: field(:, :)
    real(dp), intent(inout) :: strip(width, size(field, 2))
    strip(:last - first + 1, :) = real(field(first:last, :), dp)
  end subroutine gather

end module mloz_offline
