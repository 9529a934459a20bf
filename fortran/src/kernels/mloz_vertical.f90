!> Interpolation between the host's levels and the set's: a natural cubic spline there, and straight lines back.
!>
!> Levels run from the bottom up. Fields on the host's levels are (lane, level), for a strip of `width` columns, and
!> each kernel does the lanes from `first` to `last`. Fields on the set's levels are (level, lane).
module mloz_vertical
  use mloz_base, only: i2, i4, sp, dp
  implicit none
  private
  public :: solve_spline, evaluate_spline, pick_levels, interpolate_linearly, copy_levels

contains

  !> Finds the curvatures c, a sixth of the second derivatives, of the spline through y. With spacings h they obey
  !>     h(k-1) c(k-1) + 2 (h(k-1) + h(k)) c(k) + h(k) c(k+1) = slope(k) - slope(k-1)
  !> where slope(k) = (y(k+1) - y(k))/h(k). This is solved by elimination, up and then down.
  subroutine solve_spline(width, nhost, first, last, lowest, highest, spacing, inverse_pivot, temperature, slope, &
                          curvature, on_device)
    integer(i4), intent(in) :: width            !< lanes in the strip
    integer(i4), intent(in) :: nhost            !< the host's levels
    integer(i4), intent(in) :: first, last      !< the lanes to do
    integer(i4), intent(in) :: lowest, highest  !< the levels that hold a temperature
    real(dp), intent(in) :: spacing(width, nhost)        !< h, up to the next level; m, or in log pressure
    real(dp), intent(in) :: inverse_pivot(width, nhost)  !< 1/[h]; 0 makes c 0, as at and beyond a spline's ends
    real(dp), intent(in) :: temperature(width, nhost)    !< y, K
    real(dp), intent(inout) :: slope(width)              !< K/[h]; scratch, for the slope below the present level
    real(dp), intent(inout) :: curvature(width, nhost)   !< c, K/[h]^2
    logical, intent(in) :: on_device                     !< whether to run on the GPU
    integer(i4) :: c, k
    real(dp) :: slope_above

    ! On a GPU, gang(static:1) gives a column to the same thread in every loop.
    !$acc parallel default(present) if(on_device)
    !$acc loop gang(static:1) vector
    do c = first, last
      curvature(c, lowest) = 0.0_dp
      curvature(c, highest) = 0.0_dp
      slope(c) = (temperature(c, min(lowest + 1_i4, highest)) - temperature(c, lowest))/spacing(c, lowest)
    end do
    !$acc loop seq
    do k = lowest + 1_i4, highest - 1_i4
      !$acc loop gang(static:1) vector private(slope_above)
      do c = first, last
        slope_above = (temperature(c, k + 1) - temperature(c, k))/spacing(c, k)
        curvature(c, k) = (slope_above - slope(c) - spacing(c, k - 1)*curvature(c, k - 1))*inverse_pivot(c, k)
        slope(c) = slope_above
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

  !> Evaluates the spline on the predictor levels. At the fraction b of the way from level k to the next, it is
  !>     y(k) + b (y(k+1) - y(k) - (1 - b) h(k)^2 ((2 - b) c(k) + (1 + b) c(k+1)))
  subroutine evaluate_spline(width, nhost, npred, first, last, highest, below, fraction, spacing, temperature, &
                             curvature, on_predictors, on_device)
    integer(i4), intent(in) :: width        !< lanes in the strip
    integer(i4), intent(in) :: nhost        !< the host's levels
    integer(i4), intent(in) :: npred        !< predictor levels
    integer(i4), intent(in) :: first, last  !< the lanes to do
    integer(i4), intent(in) :: highest      !< the last level that holds a temperature
    integer(i2), intent(in) :: below(npred, width)             !< k, the host's level at or below each predictor
    real(dp), intent(in) :: fraction(npred, width)             !< b, from 0 to 1
    real(dp), intent(in) :: spacing(width, nhost)              !< h; m, or in log pressure
    real(dp), intent(in) :: temperature(width, nhost)          !< y, K
    real(dp), intent(in) :: curvature(width, nhost)            !< c, K/[h]^2
    real(dp), intent(out) :: on_predictors(npred, first:last)  !< K
    logical, intent(in) :: on_device                           !< whether to run on the GPU
    integer(i4) :: c, j, k, above
    real(dp) :: b, bend

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector private(k, above, b, bend)
      do j = 1, npred
        k = below(j, c)
        above = min(k + 1_i4, highest)
        b = fraction(j, c)
        bend = (1.0_dp - b)*spacing(c, k)*spacing(c, k) &
               *((2.0_dp - b)*curvature(c, k) + (1.0_dp + b)*curvature(c, above))
        on_predictors(j, c) = temperature(c, k) + b*(temperature(c, above) - temperature(c, k) - bend)
      end do
    end do
  end subroutine evaluate_spline

  !> Copies the temperature to the predictor levels, where each is one of the host's. The spline would give the same.
  subroutine pick_levels(width, nhost, npred, first, last, below, temperature, on_predictors, on_device)
    integer(i4), intent(in) :: width        !< lanes in the strip
    integer(i4), intent(in) :: nhost        !< the host's levels
    integer(i4), intent(in) :: npred        !< predictor levels
    integer(i4), intent(in) :: first, last  !< the lanes to do
    integer(i2), intent(in) :: below(npred, width)             !< the host's level of each predictor
    real(dp), intent(in) :: temperature(width, nhost)          !< K
    real(dp), intent(out) :: on_predictors(npred, first:last)  !< K
    logical, intent(in) :: on_device                           !< whether to run on the GPU
    integer(i4) :: c, j

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector
      do j = 1, npred
        on_predictors(j, c) = temperature(c, below(j, c))
      end do
    end do
  end subroutine pick_levels

  !> Interpolates ozone to the host's levels. At the fraction b of the way from the set's level i to the next,
  !>     ozone = (1 - b) profile(i) + b profile(i+1)
  subroutine interpolate_linearly(width, nlev, nhost, first, last, below, fraction, profile, ozone, on_device)
    integer(i4), intent(in) :: width        !< lanes in the strip
    integer(i4), intent(in) :: nlev         !< the set's ozone levels
    integer(i4), intent(in) :: nhost        !< the host's levels
    integer(i4), intent(in) :: first, last  !< the lanes to do
    integer(i2), intent(in) :: below(nhost, width)           !< i; 0 below the set's levels, and nlev + 1 above them
    real(sp), intent(in) :: fraction(nhost, width)           !< b, from 0 to 1
    real(sp), intent(in) :: profile(0:nlev + 1, first:last)  !< mol/mol; the two ends serve beyond the set's levels
    real(sp), intent(inout) :: ozone(width, nhost)           !< mol/mol
    logical, intent(in) :: on_device                         !< whether to run on the GPU
    integer(i4) :: c, k, i

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = first, last
      !$acc loop vector private(i)
      do k = 1, nhost
        i = below(k, c)
        ozone(c, k) = (1.0_sp - fraction(k, c))*profile(i, c) + fraction(k, c)*profile(min(i, nlev) + 1, c)
      end do
    end do
  end subroutine interpolate_linearly

  !> Copies ozone to a host that has the set's own levels. Interpolation would give the same.
  subroutine copy_levels(width, nlev, first, last, profile, ozone, on_device)
    integer(i4), intent(in) :: width        !< lanes in the strip
    integer(i4), intent(in) :: nlev         !< levels
    integer(i4), intent(in) :: first, last  !< the lanes to do
    real(sp), intent(in) :: profile(0:nlev + 1, first:last)  !< mol/mol
    real(sp), intent(inout) :: ozone(width, nlev)            !< mol/mol
    logical, intent(in) :: on_device                         !< whether to run on the GPU
    integer(i4) :: c, k

    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = 1, nlev
      do c = first, last
        ozone(c, k) = profile(k, c)
      end do
    end do
  end subroutine copy_levels

end module mloz_vertical
