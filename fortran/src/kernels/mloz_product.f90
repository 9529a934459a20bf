!> The matrix-vector product: most of a prediction's cost, and bound by the memory's bandwidth.
!> A matrix is stored as tiles of 16 rows. A tile's totals stay in registers while its weights are read in one unbroken
!> stream, which is the only order that processors fetch at full speed.
module mloz_product
  use mloz_base, only: i4, sp, dp
  implicit none
  private
  public :: tile_rows, input_multiple, pack_tile, multiply

  !> Matrices are padded with zeros to these, so that every row takes the same path through whole vectors.
  integer(i4), parameter :: tile_rows = 16, input_multiple = 4
  integer(i4), parameter :: upper_half = -65536

contains

  !> Weights of 16 bits, for a tile whose row k is `values(k, :)` times `factor(k)`. Each row is scaled by a power of
  !> two, which loses nothing of values that were rounded in the same way when the set was stored.
  !> A word holds two weights, the first in its lower half. The product reads each as 2^16 times its value.
  pure subroutine pack_tile(inputs, values, factor, pairs)
    integer(i4), intent(in) :: inputs
    real(sp), intent(in) :: values(tile_rows, inputs)
    real(dp), intent(in) :: factor(tile_rows)
    integer(i4), intent(out) :: pairs(tile_rows, 0:inputs/2)
    real(sp) :: largest(tile_rows), inverse_step(tile_rows)
    integer(i4) :: j

    largest = 2.0_sp**(-90)
    do j = 1, inputs
      largest = max(largest, abs(values(:, j)))
    end do
    inverse_step = scale(1.0_sp, 15 - exponent(largest))
    pairs(:, 0) = transfer(real(factor/real(inverse_step, dp)/65536.0_dp, sp), [0_i4])
    do j = 1, inputs/2_i4
      pairs(:, j) = ior(iand(rounded(values(:, 2*j - 1)*inverse_step), not(upper_half)), &
                        shiftl(rounded(values(:, 2*j)*inverse_step), 16))
    end do
  end subroutine pack_tile

  elemental integer(i4) function rounded(value)
    real(sp), intent(in) :: value
    rounded = int(sign(min(abs(value) + 0.5_sp, 32767.0_sp), value), i4)
  end function rounded

  !> y(k, item) = sum over j of w(k, j, s) x(j, item), where s is the item's source.
  !> The brackets fix the order of the additions on any processor.
  subroutine multiply(tiles, inputs, sources, items, vectors, source_of, sixteen_bits, pairs, floats, x, y, on_device)
    integer(i4), intent(in) :: tiles, inputs, sources, items
    integer(i4), intent(in) :: vectors  !< in x: one for each item, or one for all
    integer(i4), intent(in) :: source_of(items)
    logical, intent(in) :: sixteen_bits  !< w is `pairs`, or else `floats`
    !> Word 0 of each row holds the bits of a float, by which its weights are scaled.
    integer(i4), intent(in) :: pairs(tile_rows, 0:inputs/2, tiles, merge(sources, 1_i4, sixteen_bits))
    real(sp), intent(in) :: floats(tile_rows, inputs, tiles, merge(1_i4, sources, sixteen_bits))
    real(sp), intent(in) :: x(inputs, vectors)
    real(sp), intent(out) :: y(tile_rows, tiles, items)
    logical, intent(in) :: on_device
    integer(i4) :: item, t, s, v, p, j, k
    real(sp) :: total(tile_rows)

    !$acc parallel loop gang worker vector collapse(2) default(present) copyin(x) private(s, v, j, total) if(on_device)
    do item = 1, items
      do t = 1, tiles
        s = source_of(item)
        v = min(item, vectors)
        total = 0.0_sp
        if (sixteen_bits) then
          !$acc loop seq
          do p = 1, inputs/2_i4, 2
            j = 2_i4*p - 1_i4
            total = total + ((real(shiftl(pairs(:, p, t, s), 16), sp)*x(j, v) &
                              + real(iand(pairs(:, p, t, s), upper_half), sp)*x(j + 1, v)) &
                             + (real(shiftl(pairs(:, p + 1, t, s), 16), sp)*x(j + 2, v) &
                                + real(iand(pairs(:, p + 1, t, s), upper_half), sp)*x(j + 3, v)))
          end do
          !$acc loop seq
          do k = 1, tile_rows
            y(k, t, item) = total(k)*transfer(pairs(k, 0, t, s), 0.0_sp)
          end do
        else
          !$acc loop seq
          do j = 1, inputs, input_multiple
            total = (((total + floats(:, j, t, s)*x(j, v)) + floats(:, j + 1, t, s)*x(j + 1, v)) &
                     + floats(:, j + 2, t, s)*x(j + 2, v)) + floats(:, j + 3, t, s)*x(j + 3, v)
          end do
          y(:, t, item) = total
        end if
      end do
    end do
  end subroutine multiply

end module mloz_product
