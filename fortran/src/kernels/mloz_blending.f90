!> Horizontal interpolation, for the option `regrid`. A host's column is a weighted mean of the set's columns around
!> it, which are called its corners. The corners of neighbouring columns stand close together in one list, and the
!> kernels get the stretch of it from `first` to `last`.
module mloz_blending
  use mloz_base, only: i4, sp, dp
  implicit none
  private
  public :: corner_multiple, blend_temperature, blend_ozone

  !> Corners are added so many at a time, which is all of them on a rectilinear grid. Spare ones have no share.
  integer(i4), parameter :: corner_multiple = 4

contains

  !> Blends the baseline temperature. On each level, only the corners whose regression uses that level count:
  !>     blended = sum(share at_corners)/sum(share)
  subroutine blend_temperature(npred, ncorner, nset, ncol, first, last, set_column, corner, share, inverse_scale, &
                               at_corners, total_share, blended, on_device)
    integer(i4), intent(in) :: npred        !< predictor levels
    integer(i4), intent(in) :: ncorner      !< corners of a column; a multiple of `corner_multiple`
    integer(i4), intent(in) :: nset         !< the set's columns
    integer(i4), intent(in) :: ncol         !< columns to do
    integer(i4), intent(in) :: first, last  !< the stretch of the list that holds their corners
    integer(i4), intent(in) :: set_column(first:last)      !< the set's column at each place in the list
    integer(i4), intent(in) :: corner(ncorner, ncol)       !< places in the list
    real(sp), intent(in) :: share(ncorner, ncol)           !< the corners' weights, which add up to 1
    real(sp), intent(in) :: inverse_scale(npred, nset)     !< 1/K; 0 on a level that the regression does not use
    real(dp), intent(in) :: at_corners(npred, first:last)  !< K
    real(dp), intent(out) :: total_share(npred, ncol)      !< scratch, for the denominator
    real(dp), intent(out) :: blended(npred, ncol)          !< K
    logical, intent(in) :: on_device                       !< whether to run on the GPU
    integer(i4) :: c, done, i, j, place
    real(sp) :: weight
    real(dp) :: numerator, denominator

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = 1, ncol
      !$acc loop vector
      do j = 1, npred
        blended(j, c) = 0.0_dp
        total_share(j, c) = tiny(0.0_sp)  ! not 0, since no corner may use the level
      end do
      !$acc loop seq
      do done = 0, ncorner - 1_i4, corner_multiple
        !$acc loop vector private(place, weight, numerator, denominator)
        do j = 1, npred
          numerator = blended(j, c)
          denominator = total_share(j, c)
          !$acc loop seq
          do i = 1, corner_multiple
            place = corner(done + i, c)
            ! The share, times 1 if the level is used and 0 if not. gfortran would not vectorise an `if` here.
            weight = share(done + i, c)*(0.5_sp + sign(0.5_sp, inverse_scale(j, set_column(place)) - tiny(0.0_sp)))
            numerator = numerator + real(weight, dp)*at_corners(j, place)
            denominator = denominator + real(weight, dp)
          end do
          blended(j, c) = numerator
          total_share(j, c) = denominator
        end do
      end do
      !$acc loop vector
      do j = 1, npred
        blended(j, c) = blended(j, c)/total_share(j, c)
      end do
    end do
  end subroutine blend_temperature

  !> Blends a profile of ozone, or of one of its bounds:
  !>     blended = sum(share at_corners)
  subroutine blend_ozone(nlev, ncorner, ncol, first, last, corner, share, at_corners, blended, on_device)
    integer(i4), intent(in) :: nlev         !< values in a profile
    integer(i4), intent(in) :: ncorner      !< corners of a column; a multiple of `corner_multiple`
    integer(i4), intent(in) :: ncol         !< columns to do
    integer(i4), intent(in) :: first, last  !< the stretch of the list that holds their corners
    integer(i4), intent(in) :: corner(ncorner, ncol)      !< places in the list
    real(sp), intent(in) :: share(ncorner, ncol)          !< the corners' weights, which add up to 1
    real(sp), intent(in) :: at_corners(nlev, first:last)  !< mol/mol
    real(sp), intent(out) :: blended(nlev, ncol)          !< mol/mol
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: c, done, i, k
    real(sp) :: total

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = 1, ncol
      !$acc loop seq
      do done = 0, ncorner - 1_i4, corner_multiple
        !$acc loop vector private(total)
        do k = 1, nlev
          total = 0.0_sp
          if (done > 0) total = blended(k, c)
          !$acc loop seq
          do i = 1, corner_multiple
            total = total + share(done + i, c)*at_corners(k, corner(done + i, c))
          end do
          blended(k, c) = total
        end do
      end do
    end do
  end subroutine blend_ozone

end module mloz_blending
