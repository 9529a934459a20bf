!> The matrix-vector product: most of a prediction's cost, and bound by the memory's bandwidth.
module mloz_product
  use mloz_base, only: i2, i4, sp
  implicit none
  private
  public :: row_multiple, input_multiple, multiply

  !> Matrices are padded with zeros to these, so that every row takes the same path through whole vectors.
  integer(i4), parameter :: row_multiple = 16, input_multiple = 4

contains

  !> y(k, item) = scale(k, s) sum over j of w(k, j, s) x(j, item), where s is the item's source.
  !> The terms are added in the order of j, on any processor.
  subroutine multiply(rows, inputs, sources, items, vectors, source_of, sixteen_bits, integers, floats, scale, x, y, &
                      on_device)
    integer(i4), intent(in) :: rows, inputs, sources, items
    integer(i4), intent(in) :: vectors  !< in x: one for each item, or one for all
    integer(i4), intent(in) :: source_of(items)
    logical, intent(in) :: sixteen_bits  !< w is `integers`, or else `floats`
    integer(i2), intent(in) :: integers(rows, inputs, merge(sources, 1_i4, sixteen_bits))
    real(sp), intent(in) :: floats(rows, inputs, merge(1_i4, sources, sixteen_bits))
    real(sp), intent(in) :: scale(rows, sources), x(inputs, vectors)
    real(sp), intent(out) :: y(rows, items)
    logical, intent(in) :: on_device
    integer(i4) :: item, s, v, before, j, k
    real(sp) :: total, weight

    !$acc parallel loop gang worker default(present) copyin(x) private(s, v) if(on_device)
    do item = 1, items
      s = source_of(item)
      v = min(item, vectors)
      !$acc loop vector
      do k = 1, rows
        y(k, item) = 0.0_sp
      end do
      !$acc loop seq
      do before = 0, inputs - 1_i4, input_multiple
        !$acc loop vector private(total, weight)
        do k = 1, rows
          total = y(k, item)
          !$acc loop seq
          do j = 1, input_multiple
            if (sixteen_bits) then
              weight = real(integers(k, before + j, s), sp)
            else
              weight = floats(k, before + j, s)
            end if
            total = total + weight*x(before + j, v)
          end do
          y(k, item) = total
        end do
      end do
      !$acc loop vector
      do k = 1, rows
        y(k, item) = y(k, item)*scale(k, s)
      end do
    end do
  end subroutine multiply

end module mloz_product
