!> The number by which a restart knows its column of its set. docs/file-formats.md defines it, and it must never
!> change. It is a checksum of the stored bits, which is why this module, and no other, uses `transfer`.
module mloz_fingerprint
  use mloz_base, only: i2, i4, i8, sp, dp
  use mloz_set, only: mloz_arrays
  implicit none
  private
  public :: fingerprint, same_fingerprint

  !> A fingerprint is short + short_range (long + 1). Restarts of format 1 hold only the short part.
  real(dp), parameter :: short_range = 2.0_dp**24
  integer(i8), parameter :: short_prime = 16777213_i8, long_prime = 268435399_i8
  integer(i4), parameter :: words(1) = 0  !< tells `transfer` to give an array of 32-bit words

contains

  !> Returns a whole number below 2**53 that depends on every array of column `c`.
  pure real(dp) function fingerprint(set, c)
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: c

    fingerprint = real(short_part(set, c), dp) + short_range*real(long_part(set, c) + 1, dp)
  end function fingerprint

  !> Returns whether a restart's fingerprint, of either length, is the column's `own`.
  elemental logical function same_fingerprint(stored, own)
    real(dp), intent(in) :: stored, own

    if (stored < short_range) then
      same_fingerprint = abs(stored - modulo(own, short_range)) < 0.5_dp
    else
      same_fingerprint = abs(stored - own) < 0.5_dp
    end if
  end function same_fingerprint

  !> Returns the sum of the single-precision bits of four arrays, modulo a prime.
  pure integer(i8) function short_part(set, c) result(total)
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: c

    total = sum(int(transfer(real(set%ozone_mean(:, c), sp), words), i8))
    total = total + sum(int(transfer(real(set%temperature_mean(:, c), sp), words), i8))
    total = total + sum(int(transfer(real(set%temperature_scale(:, c), sp), words), i8))
    if (allocated(set%coefficient)) total = total + sum(int(transfer(set%coefficient(:, :, c), words), i8))
    total = modulo(total, short_prime)
  end function short_part

  !> Returns the sum of the checksums of all the arrays, modulo a prime. An integer is a word by itself.
  pure integer(i8) function long_part(set, c) result(total)
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: c

    total = checksum(transfer(set%lon(c), words))
    total = total + checksum(transfer(set%lat(c), words))
    total = total + checksum(transfer(set%temperature_levels(:, c), words))
    total = total + checksum(transfer(set%ozone_levels(:, c), words))
    total = total + checksum(int(set%predictor_used(:, c), i4))
    total = total + checksum(int(set%status(:, c), i4))
    total = total + checksum(transfer(set%temperature_mean(:, c), words))
    total = total + checksum(transfer(set%temperature_scale(:, c), words))
    total = total + checksum(transfer(set%ozone_mean(:, c), words))
    total = total + checksum(transfer(set%ozone_scale(:, c), words))
    total = total + checksum(transfer(set%climatology(:, :, c), words))
    if (allocated(set%coefficient)) total = total + checksum(transfer(set%coefficient(:, :, c), words))
    if (allocated(set%packed_coefficient)) total = total + packed_checksum(set%packed_coefficient(:, :, c))
    if (allocated(set%coefficient_scale)) total = total + checksum(transfer(set%coefficient_scale(:, c), words))
    if (allocated(set%temperature_harmonics)) then
      total = total + checksum(transfer(set%temperature_harmonics(:, :, c), words))
      total = total + checksum(transfer(set%ozone_harmonics(:, :, c), words))
    end if
    if (allocated(set%ozone_lowest)) then
      total = total + checksum(transfer(set%ozone_lowest(:, c), words))
      total = total + checksum(transfer(set%ozone_highest(:, c), words))
    end if
    if (allocated(set%forcing_effect)) total = total + checksum(transfer(set%forcing_effect(:, :, c), words))
    if (allocated(set%coldest_year)) then
      total = total + checksum(transfer(set%coldest_year(c), words))
      total = total + checksum(transfer(set%warmest_year(c), words))
    end if
    if (allocated(set%gain_over_limit)) total = total + checksum(transfer(set%gain_over_limit(c), words))
    total = modulo(total, long_prime)
  end function long_part

  !> Returns the sum of each word times its place, modulo a prime.
  pure integer(i8) function checksum(values)
    integer(i4), contiguous, intent(in) :: values(:)
    integer(i4) :: i

    checksum = 0
    do i = 1, size(values, kind=i4)
      checksum = checksum + int(i, i8)*int(values(i), i8)
    end do
    checksum = modulo(checksum, long_prime)
  end function checksum

  !> Returns the `checksum` of a matrix of 16-bit integers, taken in the order of storage.
  pure integer(i8) function packed_checksum(matrix)
    integer(i2), contiguous, intent(in) :: matrix(:, :)
    integer(i4) :: flat(size(matrix)), rows, j

    rows = size(matrix, 1, i4)
    do j = 1, size(matrix, 2, i4)
      flat((j - 1)*rows + 1:j*rows) = matrix(:, j)
    end do
    packed_checksum = checksum(flat)
  end function packed_checksum

end module mloz_fingerprint
