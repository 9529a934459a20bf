!> The map and the spline applied to whole records, as `mloz predict` and `mloz transfer` need.
!> Fields are (column, level, time). They are copied a tile at a time into pack order, so that memory is read in
!> long runs, and a pack does all the tile's steps while its coefficients are in the cache.
module mloz_offline
  use mloz_base, only: i4, sp, dp, wp, lanes, max_levels
  use mloz_calendar, only: season
  use mloz_map, only: column_map, to_anomalies, apply_weights, to_ozone, idle_temperature
  use mloz_vertical, only: spline_table, apply_spline
  implicit none
  private
  public :: predict_record, spline_record

  integer(i4), parameter :: tile_packs = 16, tile_columns = tile_packs*lanes, tile_steps = 32
  integer(i4), parameter :: kernel_steps = 8  !< whose anomalies fit in the first-level cache

contains

  subroutine predict_record(map, when, temperature, ozone)
    type(column_map), intent(in) :: map
    type(season), intent(in) :: when(:)
    real(sp), contiguous, intent(in) :: temperature(:, :, :)
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    call transform(temperature, ozone, map=map, when=when)
  end subroutine predict_record

  !> Levels that the host does not reach come out as 0.
  subroutine spline_record(table, host, training)
    type(spline_table), intent(in) :: table
    real(sp), contiguous, intent(in) :: host(:, :, :)
    real(sp), contiguous, intent(inout) :: training(:, :, :)
    call transform(host, training, table=table)
  end subroutine spline_record

  subroutine transform(input, output, map, when, table)
    real(sp), contiguous, intent(in) :: input(:, :, :)
    real(sp), contiguous, intent(inout) :: output(:, :, :)
    type(column_map), optional, intent(in) :: map
    type(season), optional, intent(in) :: when(:)
    type(spline_table), optional, intent(in) :: table
    real(sp), allocatable :: tile(:, :, :, :)  !< (lane, level, pack, step): first the input, then the output
    integer(i4) :: n, m, before, width, earlier, steps, step, p, pack, used

    n = size(input, 2, i4)
    m = size(output, 2, i4)
    !$omp parallel private(tile, width, earlier, steps, step, p, pack, used)
    allocate (tile(lanes, max(n, m), tile_packs, min(tile_steps, size(input, 3, i4))))
    !$omp do schedule(dynamic)
    do before = 0, size(input, 1, i4) - 1_i4, tile_columns
      width = min(tile_columns, size(input, 1, i4) - before)
      do earlier = 0, size(input, 3, i4) - 1_i4, tile_steps
        steps = min(tile_steps, size(input, 3, i4) - earlier)
        do step = 1, steps
          call gather(input(:, :, earlier + step), before, width, max(n, m), tile(:, :, :, step))
        end do
        do p = 1, (width + lanes - 1_i4)/lanes
          pack = before/lanes + p
          used = min(lanes, width - (p - 1_i4)*lanes)
          if (present(table)) then
            call spline_steps(table, pack, used, n, m, tile(:, :, :, :steps), p)
          else
            call predict_steps(map, pack, used, when(earlier + 1:earlier + steps), n, m, tile(:, :, :, :steps), p)
          end if
        end do
        do step = 1, steps
          call scatter(max(n, m), tile(:, :, :, step), before, width, output(:, :, earlier + step))
        end do
      end do
    end do
    deallocate (tile)
    !$omp end parallel
  end subroutine transform

  !> Turns the `n` levels of the tile's pack `p` into `m`, for every step.
  subroutine spline_steps(table, pack, used, n, m, tile, p)
    type(spline_table), intent(in) :: table
    integer(i4), intent(in) :: pack, used, n, m, p
    real(sp), contiguous, intent(inout) :: tile(:, :, :, :)
    real(dp) :: given(lanes, max_levels), splined(lanes, max_levels)
    integer(i4) :: step

    do step = 1, size(tile, 4, i4)
      call widen(lanes*n, tile(:, :, p, step), given)
      call apply_spline(table, pack, 1_i4, used, given, splined)
      tile(:lanes, :m, p, step) = real(splined(:, :m), sp)
    end do
  end subroutine spline_steps

  subroutine predict_steps(map, pack, used, when, n, m, tile, p)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: pack, used, n, m, p
    type(season), intent(in) :: when(:)
    real(sp), contiguous, intent(inout) :: tile(:, :, :, :)
    real(dp) :: given(lanes, max_levels)
    real(wp) :: x(lanes*max_levels*kernel_steps), y(lanes*max_levels*kernel_steps), ozone(lanes, max_levels)
    integer(i4) :: first, last, step, floored(lanes)

    do first = 1, size(when, kind=i4), kernel_steps
      last = min(first + kernel_steps - 1_i4, size(when, kind=i4))
      do step = first, last
        call widen(lanes*n, tile(:, :, p, step), given)
        call to_anomalies(map, pack, 1_i4, used, when(step), given, x((step - first)*lanes*map%predictors + 1:))
      end do
      call apply_weights(map, pack, last - first + 1_i4, x, y)
      do step = first, last
        call to_ozone(map, pack, 1_i4, used, when(step), y((step - first)*lanes*size(map%weights, 3) + 1:), ozone, &
                      floored)
        tile(:lanes, :m, p, step) = real(ozone(:, :m), sp)
      end do
    end do
  end subroutine predict_steps

  pure subroutine widen(count, singles, doubles)
    integer(i4), intent(in) :: count
    real(sp), intent(in) :: singles(count)
    real(dp), intent(out) :: doubles(count)
    doubles = real(singles, dp)
  end subroutine widen

  pure subroutine gather(field, before, width, levels, tile)
    real(sp), contiguous, intent(in) :: field(:, :)
    integer(i4), intent(in) :: before, width, levels
    real(sp), intent(inout) :: tile(lanes, levels, tile_packs)
    integer(i4) :: k, p, whole

    whole = width/lanes
    do k = 1, size(field, 2, i4)
      do p = 1, whole
        tile(:, k, p) = field(before + (p - 1)*lanes + 1:before + p*lanes, k)
      end do
      if (whole*lanes == width) cycle
      tile(:, k, whole + 1) = real(idle_temperature, sp)
      tile(:width - whole*lanes, k, whole + 1) = field(before + whole*lanes + 1:before + width, k)
    end do
  end subroutine gather

  pure subroutine scatter(levels, tile, before, width, field)
    integer(i4), intent(in) :: levels, before, width
    real(sp), intent(in) :: tile(lanes, levels, tile_packs)
    real(sp), contiguous, intent(inout) :: field(:, :)
    integer(i4) :: k, p, lane, whole

    whole = width/lanes
    do k = 1, size(field, 2, i4)
      do p = 1, whole
        do lane = 1, lanes
          field(before + (p - 1)*lanes + lane, k) = tile(lane, k, p)
        end do
      end do
      if (whole*lanes == width) cycle
      field(before + whole*lanes + 1:before + width, k) = tile(:width - whole*lanes, k, whole + 1)
    end do
  end subroutine scatter

end module mloz_offline
