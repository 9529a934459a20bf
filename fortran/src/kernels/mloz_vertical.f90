!> Between the host's levels and the set's: a natural cubic spline there, and straight lines back.
!> Levels run from the bottom up. Each kernel does columns `first` to `last` of a strip that is `width` wide.
module mloz_vertical
  use mloz_base, only: i2, i4, sp, dp
  implicit none
  private
  public :: solve_spline, evaluate_spline, pick_levels, interpolate_linearly, copy_levels

contains

  !> The curvatures c, a sixth of the second derivatives, of the spline through `values`. With spacings h they obey
  !>     h(k-1) c(k-1) + 2 (h(k-1) + h(k)) c(k) + h(k) c(k+1) = slope(k) - slope(k-1)
  !> which is solved by elimination, up and then down. An `inverse_pivot` of 0 makes c 0, as at a spline's ends.
  subroutine solve_spline(width, levels, first, last, lowest, highest, spacing, inverse_pivot, values, slope, &
                          curvature, on_device)
    integer(i4), intent(in) :: width, levels, first, last
    integer(i4), intent(in) :: lowest, highest  !< the levels that hold values
    real(dp), intent(in) :: spacing(width, levels), inverse_pivot(width, levels), values(width, levels)
    real(dp), intent(out) :: slope(width, levels), curvature(width, levels)
    logical, intent(in) :: on_device
    integer(i4) :: c, k

    !$acc parallel default(present) if(on_device)
    !$acc loop gang(static:1) vector
    do c = first, last
      curvature(c, lowest) = 0.0_dp
      curvature(c, highest) = 0.0_dp
      slope(c, lowest) = (values(c, min(lowest + 1_i4, highest)) - values(c, lowest))/spacing(c, lowest)
    end do
    !$acc loop seq
    do k = lowest + 1_i4, highest - 1_i4
      !$acc loop gang(static:1) vector
      do c = first, last
        slope(c, k) = (values(c, k + 1) - values(c, k))/spacing(c, k)
        curvature(c, k) = (slope(c, k) - slope(c, k - 1) - spacing(c, k - 1)*curvature(c, k - 1))*inverse_pivot(c, k)
      end do
    end do
    !$acc loop seq
    do k = highest - 1_i4, lowest + 1_i4, -1
      !$acc loop gang(static:1) vector
      do c = first, last
        curvature(c, k) = curvature(c, k) - spacing(c, k)*inverse_pivot(c, k)*curvature(c, k + 1)
      end do
    end do
    !$acc end parallel
  end subroutine solve_spline

  !> At the fraction b of the way from level k to the next, the spline is
  !>     y(k) + b (y(k+1) - y(k) - (1 - b) h(k)^2 ((2 - b) c(k) + (1 + b) c(k+1)))
  subroutine evaluate_spline(width, levels, wanted, first, last, highest, below, fraction, spacing, values, &
                             curvature, splined, on_device)
    integer(i4), intent(in) :: width, levels, wanted, first, last, highest
    integer(i2), intent(in) :: below(wanted, width)  !< k
    real(dp), intent(in) :: fraction(wanted, width)  !< b
    real(dp), intent(in) :: spacing(width, levels), values(width, levels), curvature(width, levels)
    real(dp), intent(out) :: splined(wanted, first:last)
    logical, intent(in) :: on_device
    integer(i4) :: c, j, k, above
    real(dp) :: b, bend

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector private(k, above, b, bend)
      do j = 1, wanted
        k = below(j, c)
        above = min(k + 1_i4, highest)
        b = fraction(j, c)
        bend = (1.0_dp - b)*spacing(c, k)*spacing(c, k) &
               *((2.0_dp - b)*curvature(c, k) + (1.0_dp + b)*curvature(c, above))
        splined(j, c) = values(c, k) + b*(values(c, above) - values(c, k) - bend)
      end do
    end do
  end subroutine evaluate_spline

  !> What the spline comes to where every wanted level is one of the host's.
  subroutine pick_levels(width, levels, wanted, first, last, below, values, picked, on_device)
    integer(i4), intent(in) :: width, levels, wanted, first, last
    integer(i2), intent(in) :: below(wanted, width)
    real(dp), intent(in) :: values(width, levels)
    real(dp), intent(out) :: picked(wanted, first:last)
    logical, intent(in) :: on_device
    integer(i4) :: c, j

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector
      do j = 1, wanted
        picked(j, c) = values(c, below(j, c))
      end do
    end do
  end subroutine pick_levels

  !> Levels 0 and `levels + 1` of `profile` serve the host's levels that lie beyond the set's.
  subroutine interpolate_linearly(width, levels, host_levels, first, last, below, fraction, profile, ozone, on_device)
    integer(i4), intent(in) :: width, levels, host_levels, first, last
    integer(i2), intent(in) :: below(host_levels, width)
    real(sp), intent(in) :: fraction(host_levels, width), profile(0:levels + 1, first:last)
    real(sp), intent(inout) :: ozone(width, host_levels)
    logical, intent(in) :: on_device
    integer(i4) :: c, k, i

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector private(i)
      do k = 1, host_levels
        i = below(k, c)
        ozone(c, k) = (1.0_sp - fraction(k, c))*profile(i, c) + fraction(k, c)*profile(min(i, levels) + 1, c)
      end do
    end do
  end subroutine interpolate_linearly

  !> What the straight lines come to where the host has the set's own levels.
  subroutine copy_levels(width, levels, first, last, profile, ozone, on_device)
    integer(i4), intent(in) :: width, levels, first, last
    real(sp), intent(in) :: profile(0:levels + 1, first:last)
    real(sp), intent(inout) :: ozone(width, levels)
    logical, intent(in) :: on_device
    integer(i4) :: c, k

    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = 1, levels
      do c = first, last
        ozone(c, k) = profile(k, c)
      end do
    end do
  end subroutine copy_levels

end module mloz_vertical
