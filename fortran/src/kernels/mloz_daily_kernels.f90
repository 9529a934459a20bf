!> The kernels that end a day: which columns get new ozone, their daily means, and the ozone's way back to the host.
!>
!> A block is (column, level), in the host's order of levels. A strip is (lane, level), from the bottom up.
module mloz_daily_kernels
  use mloz_base, only: i4, i8, sp, dp, day_seconds
  implicit none
  private
  public :: no_ozone, climatology_ozone, predicted_ozone
  public :: choose_updates, take_daily_means, store_ozone, add_counts, first_without_ozone, copy_double, copy_single

  !> The origins of a column's ozone. Ozone that the host gave at the start counts as predicted. Restarts hold these.
  integer(i4), parameter :: no_ozone = 0, climatology_ozone = 1, predicted_ozone = 2
  real(dp), parameter :: day_tolerance = 1.0_dp  !< s by which the sums may miss a whole day

contains

  !> Decides what new ozone each column gets. At midnight a whole day gives a prediction. Failing that, an earlier
  !> prediction stays, and any other ozone becomes today's climatology.
  subroutine choose_updates(ncol, ends_day, predicts, summed_seconds, origin, host_notified, update, &
                            any_climatology, any_prediction, on_device)
    integer(i4), intent(in) :: ncol                    !< columns
    logical, intent(in) :: ends_day                    !< whether it is midnight
    logical, intent(in) :: predicts                    !< false in mode climatology
    real(dp), intent(in) :: summed_seconds(ncol)       !< s, the time that the day's sums cover
    integer(i4), intent(inout) :: origin(ncol)         !< of the old ozone, and then of the new
    integer(i4), intent(inout) :: host_notified(ncol)  !< becomes 1, since this step reports the ozone
    integer(i4), intent(out) :: update(ncol)           !< the new ozone's origin, or `no_ozone` where the old stays
    logical, intent(out) :: any_climatology            !< whether any update is `climatology_ozone`
    logical, intent(out) :: any_prediction             !< whether any update is `predicted_ozone`
    logical, intent(in) :: on_device                   !< whether to run on the GPU
    integer(i4) :: c, n_climatology, n_predicted

    n_climatology = 0
    n_predicted = 0
    !$acc parallel loop gang worker vector default(present) reduction(+:n_climatology, n_predicted) if(on_device)
    do c = 1, ncol
      if (ends_day .and. predicts .and. abs(summed_seconds(c) - day_seconds) <= day_tolerance) then
        update(c) = predicted_ozone
        n_predicted = n_predicted + 1_i4
      else if (origin(c) == no_ozone .or. (ends_day .and. (origin(c) == climatology_ozone .or. .not. predicts))) then
        update(c) = climatology_ozone
        n_climatology = n_climatology + 1_i4
      else
        update(c) = no_ozone
      end if
      if (update(c) /= no_ozone) origin(c) = update(c)
      host_notified(c) = 1
    end do
    any_climatology = n_climatology > 0
    any_prediction = n_predicted > 0
  end subroutine choose_updates

  !> Puts some columns' daily means into a strip, and starts their sums again from 0:
  !>     means = sums/summed_seconds
  subroutine take_daily_means(block_length, width, nlev, first_summed, last_summed, top_first, first, lane, ncol, &
                              sums, summed_seconds, means, on_device)
    integer(i4), intent(in) :: block_length               !< columns in the block
    integer(i4), intent(in) :: width                      !< lanes in the strip
    integer(i4), intent(in) :: nlev                       !< the host's levels
    integer(i4), intent(in) :: first_summed, last_summed  !< those that have sums, in the host's order
    logical, intent(in) :: top_first                      !< whether the host's levels run from the top down
    integer(i4), intent(in) :: first, lane                !< the first column's place in the block and in the strip
    integer(i4), intent(in) :: ncol                       !< columns to do
    real(dp), intent(inout) :: sums(block_length, first_summed:last_summed)  !< K s
    real(dp), intent(inout) :: summed_seconds(block_length)                  !< s
    real(dp), intent(inout) :: means(width, nlev)                            !< K
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: i, k, from_bottom

    ! Until the last loop `summed_seconds` holds its inverse, which saves a division on every level.
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = first, first + ncol - 1_i4
      summed_seconds(i) = 1.0_dp/max(summed_seconds(i), 1.0_dp)
    end do
    !$acc parallel loop gang worker vector collapse(2) default(present) private(from_bottom) if(on_device)
    do k = first_summed, last_summed
      do i = 0, ncol - 1_i4
        from_bottom = merge(nlev + 1_i4 - k, k, top_first)
        means(lane + i, from_bottom) = sums(first + i, k)*summed_seconds(first + i)
        sums(first + i, k) = 0.0_dp
      end do
    end do
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = first, first + ncol - 1_i4
      summed_seconds(i) = 0.0_dp
    end do
  end subroutine take_daily_means

  !> Copies new ozone from a strip to the block, for the columns whose update is of this `origin`:
  !>     ozone = factor new_ozone
  subroutine store_ozone(block_length, width, nlev, top_first, first, lane, ncol, origin, update, factor, new_ozone, &
                         ozone, on_device)
    integer(i4), intent(in) :: block_length  !< columns in the block
    integer(i4), intent(in) :: width         !< lanes in the strip
    integer(i4), intent(in) :: nlev          !< the host's levels
    logical, intent(in) :: top_first         !< whether they run from the top down
    integer(i4), intent(in) :: first, lane   !< the first column's place in the block and in the strip
    integer(i4), intent(in) :: ncol          !< columns to do
    integer(i4), intent(in) :: origin                     !< of the new ozone
    integer(i4), intent(in) :: update(block_length)       !< from `choose_updates`
    real(sp), intent(in) :: factor                        !< from mol/mol to the host's unit
    real(sp), intent(in) :: new_ozone(width, nlev)        !< mol/mol
    real(sp), intent(inout) :: ozone(block_length, nlev)  !< in the host's unit
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: i, k, from_bottom
    real(sp) :: chosen  ! 1 for a column that takes the new ozone, and otherwise 0

    !$acc parallel loop gang worker vector collapse(2) default(present) private(from_bottom, chosen) if(on_device)
    do k = 1, nlev
      do i = 0, ncol - 1_i4
        from_bottom = merge(nlev + 1_i4 - k, k, top_first)
        ! Factors of 0 and 1 are exact. gfortran would not vectorise an `if` here, since its branch might trap.
        chosen = real(1_i4 - min(abs(update(first + i) - origin), 1_i4), sp)
        ozone(first + i, k) = chosen*factor*new_ozone(lane + i, from_bottom) + (1.0_sp - chosen)*ozone(first + i, k)
      end do
    end do
  end subroutine store_ozone

  !> Adds today's counts to the run's totals, for the columns that got a prediction.
  subroutine add_counts(ncol, update, n_clipped, n_outliers, total_clipped, total_outliers, on_device)
    integer(i4), intent(in) :: ncol                     !< columns
    integer(i4), intent(in) :: update(ncol)             !< from `choose_updates`
    integer(i4), intent(in) :: n_clipped(ncol)          !< today's ozone values that met a bound
    integer(i4), intent(in) :: n_outliers(ncol)         !< today's inputs beyond 5 standard deviations
    integer(i8), intent(inout) :: total_clipped(ncol)   !< since the run began
    integer(i8), intent(inout) :: total_outliers(ncol)  !< since the run began
    logical, intent(in) :: on_device                    !< whether to run on the GPU
    integer(i4) :: c

    !$acc parallel loop gang worker vector default(present) if(on_device)
    do c = 1, ncol
      if (update(c) == predicted_ozone) then
        total_clipped(c) = total_clipped(c) + n_clipped(c)
        total_outliers(c) = total_outliers(c) + n_outliers(c)
      end if
    end do
  end subroutine add_counts

  !> Returns the first column that should give the host ozone but has none yet, or `last + 1` if there is no such.
  integer(i4) function first_without_ozone(block_length, first, last, first_owned, last_owned, origin, on_device)
    integer(i4), intent(in) :: block_length               !< columns in the block
    integer(i4), intent(in) :: first, last                !< the columns to look at
    integer(i4), intent(in) :: first_owned(block_length)  !< the first level whose ozone mloz sets
    integer(i4), intent(in) :: last_owned(block_length)   !< the last; it is 0 in an empty slot
    integer(i4), intent(in) :: origin(block_length)       !< of the present ozone
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: c, found

    found = last + 1_i4
    !$acc parallel loop gang worker vector default(present) reduction(min:found) if(on_device)
    do c = first, last
      if (origin(c) == no_ozone .and. first_owned(c) <= last_owned(c)) found = min(found, c)
    end do
    first_without_ozone = found
  end function first_without_ozone

  !> Copies ozone into a host's block, on the levels that mloz owns.
  subroutine copy_double(block_length, nlev, first, last, first_owned, last_owned, ozone, host, on_device)
    integer(i4), intent(in) :: block_length               !< columns in the block
    integer(i4), intent(in) :: nlev                       !< the host's levels
    integer(i4), intent(in) :: first, last                !< the columns to do
    integer(i4), intent(in) :: first_owned(block_length)  !< the first level whose ozone mloz sets
    integer(i4), intent(in) :: last_owned(block_length)   !< the last; it is 0 in an empty slot
    real(sp), intent(in) :: ozone(block_length, nlev)     !< in the host's unit
    real(dp), intent(inout) :: host(block_length, nlev)   !< likewise
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: c, k

    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = 1, nlev
      do c = first, last
        if (k >= first_owned(c) .and. k <= last_owned(c)) host(c, k) = real(ozone(c, k), dp)
      end do
    end do
  end subroutine copy_double

  !> Does what `copy_double` does, for a host in single precision.
  subroutine copy_single(block_length, nlev, first, last, first_owned, last_owned, ozone, host, on_device)
    integer(i4), intent(in) :: block_length               !< columns in the block
    integer(i4), intent(in) :: nlev                       !< the host's levels
    integer(i4), intent(in) :: first, last                !< the columns to do
    integer(i4), intent(in) :: first_owned(block_length)  !< the first level whose ozone mloz sets
    integer(i4), intent(in) :: last_owned(block_length)   !< the last; it is 0 in an empty slot
    real(sp), intent(in) :: ozone(block_length, nlev)     !< in the host's unit
    real(sp), intent(inout) :: host(block_length, nlev)   !< likewise
    logical, intent(in) :: on_device                      !< whether to run on the GPU
    integer(i4) :: c, k

    !$acc parallel loop gang worker vector collapse(2) default(present) if(on_device)
    do k = 1, nlev
      do c = first, last
        if (k >= first_owned(c) .and. k <= last_owned(c)) host(c, k) = ozone(c, k)
      end do
    end do
  end subroutine copy_single

end module mloz_daily_kernels
