!> The kernels of every time step, which add its temperature to the day's sums. They are most of a model day's cost.
module mloz_summing
  use mloz_base, only: i4, i8, sp, dp, lies_within
  implicit none
  private
  public :: no_clock, clock_tolerance, min_temperature, max_temperature
  public :: is_possible, inspect_columns, add_double, add_single, advance_clocks

  real(dp), parameter :: no_clock = -1.0_dp         !< the clock of a column that has not yet been stepped
  real(dp), parameter :: clock_tolerance = 0.01_dp  !< s

  !> K. A possible temperature lies from the first up to, but not at, the second.
  real(dp), parameter :: min_temperature = 100.0_dp, max_temperature = 400.0_dp

  !> Adding one of these rounds a temperature to a multiple of 256 K, which is the spacing of the numbers there.
  real(dp), parameter :: double_rounder = 2.0_dp**60
  real(sp), parameter :: single_rounder = 2.0_sp**31

contains

  !> Returns whether a temperature, in K, is one that mloz accepts.
  elemental logical function is_possible(temperature)
    real(dp), intent(in) :: temperature

    is_possible = lies_within(temperature, min_temperature, nearest(max_temperature, -1.0_dp))
  end function is_possible

  !> Finds whether any column's last step ended at another time than this one starts, and whether any has ozone that
  !> the host has not been told of.
  subroutine inspect_columns(ncol, clock, host_notified, start, clock_mismatch, news_for_host, on_device)
    integer(i4), intent(in) :: ncol                 !< columns
    real(dp), intent(in) :: clock(ncol)             !< s since year 0, at the end of the last step; or `no_clock`
    integer(i4), intent(in) :: host_notified(ncol)  !< 1 if the host has been told of the present ozone, or else 0
    real(dp), intent(in) :: start                   !< s since year 0, at the start of this step
    logical, intent(out) :: clock_mismatch          !< whether any clock is set, and is not at `start`
    logical, intent(out) :: news_for_host           !< whether any `host_notified` is 0
    logical, intent(in) :: on_device                !< whether to run on the GPU
    integer(i4) :: c, n_mismatched, n_notified

    n_mismatched = 0
    n_notified = 0
    !$acc parallel loop gang worker vector default(present) reduction(+:n_mismatched, n_notified) if(on_device)
    do c = 1, ncol
      ! The first argument of `min` is 0 for a clock that is not set.
      n_mismatched = n_mismatched + merge(1_i4, 0_i4, min(clock(c) - no_clock, abs(clock(c) - start)) > clock_tolerance)
      n_notified = n_notified + host_notified(c)
    end do
    clock_mismatch = n_mismatched > 0
    news_for_host = n_notified < ncol
  end subroutine inspect_columns

  !> Adds a step to the sums, and screens its temperatures in the same pass through memory:
  !>     sums = sums + seconds temperature
  !>
  !> A temperature passes if it rounds to 256 K, that is if it lies from 128 to 384 K. The caller looks closer at any
  !> other. Comparisons with the limits themselves would spring a host's floating-point trap on a NaN, which /= does
  !> not, and every further operation in this loop slows a model day by about 5%.
  subroutine add_double(ncol, nlev, first, last, seconds, temperature, sums, suspect, on_device)
    integer(i8), intent(in) :: ncol         !< columns in the arrays
    integer(i8), intent(in) :: nlev         !< levels
    integer(i8), intent(in) :: first, last  !< the columns to do
    real(dp), intent(in) :: seconds                  !< s, the step's weight
    real(dp), intent(in) :: temperature(ncol, nlev)  !< K
    real(dp), intent(inout) :: sums(ncol, nlev)      !< K s
    logical, intent(out) :: suspect                  !< false only if every temperature `is_possible`
    logical, intent(in) :: on_device                 !< whether to run on the GPU
    integer(i8) :: c, k, n_suspect

    n_suspect = 0
    !$acc parallel loop gang worker vector collapse(2) default(present) reduction(+:n_suspect) if(on_device)
    do k = 1, nlev
      ! Unrolled, the loop has the memory fetched further ahead, which saves up to a third of its time.
      !GCC$ unroll 4
      do c = first, last
        sums(c, k) = sums(c, k) + seconds*temperature(c, k)
        if ((temperature(c, k) + double_rounder) /= double_rounder + 256.0_dp) n_suspect = n_suspect + 1_i8
      end do
    end do
    suspect = n_suspect > 0
  end subroutine add_double

  !> Does what `add_double` does, for a host in single precision.
  subroutine add_single(ncol, nlev, first, last, seconds, temperature, sums, suspect, on_device)
    integer(i8), intent(in) :: ncol         !< columns in the arrays
    integer(i8), intent(in) :: nlev         !< levels
    integer(i8), intent(in) :: first, last  !< the columns to do
    real(dp), intent(in) :: seconds                  !< s, the step's weight
    real(sp), intent(in) :: temperature(ncol, nlev)  !< K
    real(dp), intent(inout) :: sums(ncol, nlev)      !< K s
    logical, intent(out) :: suspect                  !< false only if every temperature `is_possible`
    logical, intent(in) :: on_device                 !< whether to run on the GPU
    integer(i8) :: c, k
    integer(i4) :: n_suspect

    n_suspect = 0
    !$acc parallel loop gang worker vector collapse(2) default(present) reduction(+:n_suspect) if(on_device)
    do k = 1, nlev
      !GCC$ unroll 4
      do c = first, last
        sums(c, k) = sums(c, k) + seconds*real(temperature(c, k), dp)
        if ((temperature(c, k) + single_rounder) /= single_rounder + 256.0_sp) n_suspect = n_suspect + 1_i4
      end do
    end do
    suspect = n_suspect > 0
  end subroutine add_single

  !> Records that the columns' sums have grown by `seconds`, in the step that ends at `now`.
  subroutine advance_clocks(ncol, seconds, now, summed_seconds, clock, on_device)
    integer(i4), intent(in) :: ncol                  !< columns
    real(dp), intent(in) :: seconds                  !< s
    real(dp), intent(in) :: now                      !< s since year 0
    real(dp), intent(inout) :: summed_seconds(ncol)  !< s, the time that the day's sums cover
    real(dp), intent(inout) :: clock(ncol)           !< s since year 0
    logical, intent(in) :: on_device                 !< whether to run on the GPU
    integer(i4) :: c

    !$acc parallel loop gang worker vector default(present) if(on_device)
    do c = 1, ncol
      summed_seconds(c) = summed_seconds(c) + seconds
      clock(c) = now
    end do
  end subroutine advance_clocks

end module mloz_summing
