!> The matrix-vector product for one pack of columns.
module mloz_kernel
  use mloz_base, only: i4, wp, lanes
  implicit none
  private
  public :: rows, multiply

  !> Targets that are summed side by side, which hides the latency of addition and of memory.
  integer(i4), parameter :: rows = 4

contains

  !> Several steps share each group's weights while they are in the first-level cache.
  subroutine multiply(predictors, groups, steps, weights, x, y)
    integer(i4), intent(in) :: predictors, groups, steps
    real(wp), intent(in) :: weights(lanes, predictors, groups, rows), x(lanes, predictors, steps)
    real(wp), intent(out) :: y(lanes, groups, rows, steps)
    real(wp) :: y1(lanes), y2(lanes), y3(lanes), y4(lanes)
    integer(i4) :: group, step, j, lane

    do group = 1, groups
      do step = 1, steps
        y1 = 0.0_wp
        y2 = 0.0_wp
        y3 = 0.0_wp
        y4 = 0.0_wp
        do j = 1, predictors
          !$omp simd
          do lane = 1, lanes
            y1(lane) = y1(lane) + weights(lane, j, group, 1)*x(lane, j, step)
            y2(lane) = y2(lane) + weights(lane, j, group, 2)*x(lane, j, step)
            y3(lane) = y3(lane) + weights(lane, j, group, 3)*x(lane, j, step)
            y4(lane) = y4(lane) + weights(lane, j, group, 4)*x(lane, j, step)
          end do
        end do
        !$omp simd
        do lane = 1, lanes
          y(lane, group, 1, step) = y1(lane)
          y(lane, group, 2, step) = y2(lane)
          y(lane, group, 3, step) = y3(lane)
          y(lane, group, 4, step) = y4(lane)
        end do
      end do
    end do
  end subroutine multiply

end module mloz_kernel
