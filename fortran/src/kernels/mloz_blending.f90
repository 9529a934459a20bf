!> With `regrid`: from the set's columns, called items here, to the host's. Each is a weighted mean of its corners.
module mloz_blending
  use mloz_base, only: i4, sp, dp
  implicit none
  private
  public :: corner_multiple, blend_temperature, blend_ozone

  !> A lattice's cell has so many corners, which are added in one pass. Zonal means give two no share.
  integer(i4), parameter :: corner_multiple = 4

contains

  !> A corner where a level is no predictor gives its share to the others.
  subroutine blend_temperature(predictors, corners, sources, items, columns, first_item, source_of, corner, share, &
                               inverse_scale, of_items, total_share, of_columns, on_device)
    integer(i4), intent(in) :: predictors, corners, sources, items, columns, first_item
    integer(i4), intent(in) :: source_of(first_item:first_item + items - 1)
    integer(i4), intent(in) :: corner(corners, columns)  !< items
    real(sp), intent(in) :: share(corners, columns), inverse_scale(predictors, sources)
    real(dp), intent(in) :: of_items(predictors, first_item:first_item + items - 1)
    real(dp), intent(out) :: total_share(predictors, columns), of_columns(predictors, columns)
    logical, intent(in) :: on_device
    integer(i4) :: c, before, i, j, item
    real(dp) :: taken, shares, total

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = 1, columns
      !$acc loop vector
      do j = 1, predictors
        of_columns(j, c) = 0.0_dp
        total_share(j, c) = tiny(0.0_sp)
      end do
      !$acc loop seq
      do before = 0, corners - 1_i4, corner_multiple
        !$acc loop vector private(item, taken, shares, total)
        do j = 1, predictors
          total = of_columns(j, c)
          shares = total_share(j, c)
          !$acc loop seq
          do i = 1, corner_multiple
            item = corner(before + i, c)
            ! The scale's bits are 0 only for a level that is no predictor.
            taken = share(before + i, c)*real(min(transfer(inverse_scale(j, source_of(item)), 0_i4), 1_i4), sp)
            total = total + taken*of_items(j, item)
            shares = shares + taken
          end do
          of_columns(j, c) = total
          total_share(j, c) = shares
        end do
      end do
      !$acc loop vector
      do j = 1, predictors
        of_columns(j, c) = of_columns(j, c)/total_share(j, c)
      end do
    end do
  end subroutine blend_temperature

  !> For ozone or its bounds.
  subroutine blend_ozone(values, corners, items, columns, first_item, corner, share, of_items, of_columns, on_device)
    integer(i4), intent(in) :: values, corners, items, columns, first_item, corner(corners, columns)
    real(sp), intent(in) :: share(corners, columns), of_items(values, first_item:first_item + items - 1)
    real(sp), intent(out) :: of_columns(values, columns)
    logical, intent(in) :: on_device
    integer(i4) :: c, before, i, k
    real(sp) :: total

    !$acc parallel loop gang worker default(present) if(on_device)
    do c = 1, columns
      !$acc loop seq
      do before = 0, corners - 1_i4, corner_multiple
        !$acc loop vector private(total)
        do k = 1, values
          total = 0.0_sp
          if (before > 0) total = of_columns(k, c)
          !$acc loop seq
          do i = 1, corner_multiple
            total = total + share(before + i, c)*of_items(k, corner(before + i, c))
          end do
          of_columns(k, c) = total
        end do
      end do
    end do
  end subroutine blend_ozone

end module mloz_blending
