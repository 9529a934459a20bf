!> The ozone that a domain holds from one midnight to the next: when it is renewed, from what, and its copy out.
!> Fields are one block, (column, level), in the host's order of levels.
module mloz_holding
  use mloz_base, only: i4, i8, sp, dp, day_seconds
  implicit none
  private
  public :: no_ozone, climatology_ozone, held_ozone
  public :: choose_renewal, take_means, store_ozone, first_without_ozone, copy_double, copy_single

  !> Where a column's ozone came from. Held ozone is a prediction, or the host's own.
  integer(i4), parameter :: no_ozone = 0, climatology_ozone = 1, held_ozone = 2
  real(dp), parameter :: day_tolerance = 1.0_dp  !< s

contains

  !> At midnight a whole day gives a prediction. Otherwise held ozone stays, and any other becomes the climatology.
  subroutine choose_renewal(columns, ends_day, predicts, summed_seconds, source, announced, renewal, kinds, on_device)
    integer(i4), intent(in) :: columns
    logical, intent(in) :: ends_day, predicts
    real(dp), intent(in) :: summed_seconds(columns)
    integer(i4), intent(inout) :: source(columns), announced(columns)
    integer(i4), intent(out) :: renewal(columns)  !< the new ozone's source, or `no_ozone` where the old stays
    integer(i4), intent(out) :: kinds  !< all the renewals, combined by `ior`
    logical, intent(in) :: on_device
    integer(i4) :: c, found

    found = 0
    !$acc parallel loop gang worker vector default(present) reduction(ior:found) if(on_device)
    do c = 1, columns
      if (ends_day .and. predicts .and. abs(summed_seconds(c) - day_seconds) <= day_tolerance) then
        renewal(c) = held_ozone
      else if (source(c) == no_ozone .or. (ends_day .and. (source(c) == climatology_ozone .or. .not. predicts))) then
        renewal(c) = climatology_ozone
      else
        renewal(c) = no_ozone
      end if
      if (renewal(c) /= no_ozone) source(c) = renewal(c)
      announced(c) = 1
      found = ior(found, renewal(c))
    end do
    kinds = found
  end subroutine choose_renewal

  !> Ends the day for `columns` columns from `first` on. Their means go into a strip, bottom first, from its column
  !> `lane` on, and their sums begin again.
  subroutine take_means(length, levels, first_summed, last_summed, top_first, first, columns, width, lane, sums, &
                        summed_seconds, means, on_device)
    integer(i4), intent(in) :: length, levels, first_summed, last_summed, first, columns, width, lane
    logical, intent(in) :: top_first
    real(dp), intent(inout) :: sums(length, first_summed:last_summed), summed_seconds(length)
    real(dp), intent(inout) :: means(width, levels)
    logical, intent(in) :: on_device
    integer(i4) :: i, k

    ! For now `summed_seconds` holds its inverse, which saves a division on every level.
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = first, first + columns - 1_i4
      summed_seconds(i) = 1.0_dp/max(summed_seconds(i), 1.0_dp)
    end do
    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = first_summed, last_summed
      do i = 0, columns - 1_i4
        means(lane + i, merge(levels + 1_i4 - k, k, top_first)) = sums(first + i, k)*summed_seconds(first + i)
        sums(first + i, k) = 0.0_dp
      end do
    end do
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = first, first + columns - 1_i4
      summed_seconds(i) = 0.0_dp
    end do
  end subroutine take_means

  !> From a strip to the block, for the columns whose renewal is of this `kind`.
  subroutine store_ozone(length, levels, top_first, first, columns, width, lane, kind, renewal, factor, fresh, &
                         counts, ozone, bounded, outliers, on_device)
    integer(i4), intent(in) :: length, levels, first, columns, width, lane
    logical, intent(in) :: top_first
    integer(i4), intent(in) :: kind, renewal(length)
    real(sp), intent(in) :: factor, fresh(width, levels)
    integer(i4), intent(in) :: counts(width, 2)  !< of a prediction's bounded values and outliers
    real(sp), intent(inout) :: ozone(length, levels)
    integer(i8), intent(inout) :: bounded(length), outliers(length)
    logical, intent(in) :: on_device
    integer(i4) :: i, k
    real(sp) :: chosen  !< 0 or 1

    !$acc parallel loop gang worker vector collapse(2) default(present) private(chosen) if(on_device)
    do k = 1, levels
      do i = 0, columns - 1_i4
        chosen = real(1_i4 - min(abs(renewal(first + i) - kind), 1_i4), sp)
        ozone(first + i, k) = chosen*factor*fresh(lane + i, merge(levels + 1_i4 - k, k, top_first)) &
                              + (1.0_sp - chosen)*ozone(first + i, k)
      end do
    end do
    if (kind /= held_ozone) return
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = 0, columns - 1_i4
      if (renewal(first + i) == kind) then
        bounded(first + i) = bounded(first + i) + counts(lane + i, 1)
        outliers(first + i) = outliers(first + i) + counts(lane + i, 2)
      end if
    end do
  end subroutine store_ozone

  !> Above `last` if every column that owns levels has ozone.
  integer(i4) function first_without_ozone(length, first, last, owned, source, on_device)
    integer(i4), intent(in) :: length, first, last
    integer(i4), intent(in) :: owned(length, 2)
    integer(i4), intent(in) :: source(length)
    logical, intent(in) :: on_device
    integer(i4) :: c, found

    found = last + 1_i4
    !$acc parallel loop gang worker vector default(present) reduction(min:found) if(on_device)
    do c = first, last
      found = min(found, merge(c, last + 1_i4, source(c) == no_ozone .and. owned(c, 1) <= owned(c, 2)))
    end do
    first_without_ozone = found
  end function first_without_ozone

  !> Each column's levels from `owned(c, 1)` to `owned(c, 2)`.
  subroutine copy_double(length, levels, first, last, owned, ozone, host, on_device)
    integer(i4), intent(in) :: length, levels, first, last, owned(length, 2)
    real(sp), intent(in) :: ozone(length, levels)
    real(dp), intent(inout) :: host(length, levels)
    logical, intent(in) :: on_device
    integer(i4) :: c, k
    integer(i8) :: keep  !< all ones where the host's value stays: a branch round the conversion is not vectorised

    !$acc parallel loop gang worker vector collapse(2) default(present) private(keep) if(on_device)
    do k = 1, levels
      do c = first, last
        keep = shifta(min(k - owned(c, 1), owned(c, 2) - k), 31)
        host(c, k) = transfer(merge_bits(transfer(host(c, k), keep), transfer(real(ozone(c, k), dp), keep), keep), &
                              0.0_dp)
      end do
    end do
  end subroutine copy_double

  subroutine copy_single(length, levels, first, last, owned, ozone, host, on_device)
    integer(i4), intent(in) :: length, levels, first, last, owned(length, 2)
    real(sp), intent(in) :: ozone(length, levels)
    real(sp), intent(inout) :: host(length, levels)
    logical, intent(in) :: on_device
    integer(i4) :: c, k

    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = 1, levels
      do c = first, last
        if (min(k - owned(c, 1), owned(c, 2) - k) >= 0) host(c, k) = ozone(c, k)
      end do
    end do
  end subroutine copy_single

end module mloz_holding
