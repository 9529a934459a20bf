!> Adding one step to the day's sums: most of a model day's cost.
module mloz_summing
  use mloz_base, only: i4, i8, sp, dp
  implicit none
  private
  public :: clock_tolerance, coldest, is_possible, inspect_columns, add_double, add_single, advance_clocks

  real(dp), parameter :: clock_tolerance = 0.01_dp  !< s
  !> Temperatures must lie from 100 K up to 400 K. That is a factor of four, so their bit patterns span a power of
  !> two, and one integer subtraction finds any other value, NaN included, without springing a floating-point trap.
  real(dp), parameter :: coldest = 100.0_dp
  integer(i8), parameter :: coldest_double = transfer(coldest, 0_i8)
  integer(i4), parameter :: coldest_single = transfer(real(coldest, sp), 0_i4)

contains

  elemental logical function is_possible(temperature)
    real(dp), intent(in) :: temperature
    is_possible = shiftr(transfer(temperature, 0_i8) - coldest_double, 53) == 0
  end function is_possible

  !> Whether any column's last step ended at another time than `start`, and whether any has ozone to announce.
  subroutine inspect_columns(columns, clock, announced, start, astray, unannounced, on_device)
    integer(i4), intent(in) :: columns
    real(dp), intent(in) :: clock(columns), start  !< s; a clock at -1 is not yet set
    integer(i4), intent(in) :: announced(columns)  !< 0 or 1
    logical, intent(out) :: astray, unannounced
    logical, intent(in) :: on_device
    integer(i4) :: c, found

    found = 0
    !$acc parallel loop gang worker vector default(present) reduction(ior:found) if(on_device)
    do c = 1, columns
      found = ior(found, merge(1_i4, 0_i4, min(clock(c) + 0.5_dp, abs(clock(c) - start)) > clock_tolerance))
      found = ior(found, 2_i4 - 2_i4*announced(c))
    end do
    astray = btest(found, 0)
    unannounced = btest(found, 1)
  end subroutine inspect_columns

  !> Adds `seconds` times columns `first` to `last` of every level, and says whether all were possible.
  !> Unrolled, the loop has the memory fetched further ahead, which saves up to a third of its time.
  subroutine add_double(length, levels, first, last, seconds, temperature, sums, possible, on_device)
    integer(i8), intent(in) :: length, levels, first, last
    real(dp), intent(in) :: seconds, temperature(length, levels)
    real(dp), intent(inout) :: sums(length, levels)
    logical, intent(out) :: possible
    logical, intent(in) :: on_device
    integer(i8) :: c, k, excess

    excess = 0
    !$acc parallel loop gang worker vector collapse(2) default(present) reduction(ior:excess) if(on_device)
    do k = 1, levels
      !GCC$ unroll 4
      do c = first, last
        sums(c, k) = sums(c, k) + seconds*temperature(c, k)
        excess = ior(excess, transfer(temperature(c, k), 0_i8) - coldest_double)
      end do
    end do
    possible = shiftr(excess, 53) == 0
  end subroutine add_double

  subroutine add_single(length, levels, first, last, seconds, temperature, sums, possible, on_device)
    integer(i8), intent(in) :: length, levels, first, last
    real(dp), intent(in) :: seconds
    real(sp), intent(in) :: temperature(length, levels)
    real(dp), intent(inout) :: sums(length, levels)
    logical, intent(out) :: possible
    logical, intent(in) :: on_device
    integer(i8) :: c, k
    integer(i4) :: excess

    excess = 0
    !$acc parallel loop gang worker vector collapse(2) default(present) reduction(ior:excess) if(on_device)
    do k = 1, levels
      !GCC$ unroll 4
      do c = first, last
        sums(c, k) = sums(c, k) + seconds*real(temperature(c, k), dp)
        excess = ior(excess, transfer(temperature(c, k), 0_i4) - coldest_single)
      end do
    end do
    possible = shiftr(excess, 24) == 0
  end subroutine add_single

  subroutine advance_clocks(columns, seconds, now, summed_seconds, clock, on_device)
    integer(i4), intent(in) :: columns
    real(dp), intent(in) :: seconds, now
    real(dp), intent(inout) :: summed_seconds(columns), clock(columns)
    logical, intent(in) :: on_device
    integer(i4) :: c

    !$acc parallel loop gang worker vector default(present) if(on_device)
    do c = 1, columns
      summed_seconds(c) = summed_seconds(c) + seconds
      clock(c) = now
    end do
  end subroutine advance_clocks

end module mloz_summing
