!> A matrix for each column of a set. How they are stored is known only here and in the product's kernel.
module mloz_matrices
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_base, only: i2, i4, i8, sp, dp
  use mloz_device, only: move
  use mloz_product, only: row_multiple, input_multiple, multiply
  implicit none
  private
  public :: matrices, allocate_matrices, load_matrix, apply_matrices, move_matrices

  type :: matrices
    integer(i4) :: rows = 0, inputs = 0  !< with their padding: the lengths of the vectors that go out and in
    integer(i4) :: sources = 0
    logical :: sixteen_bits = .false.
    !> (row, input, source). The one that is not in use holds a single matrix.
    integer(i2), allocatable :: integers(:, :, :)
    real(sp), allocatable :: floats(:, :, :)
    real(sp), allocatable :: scale(:, :)  !< (row, source)
  end type matrices

contains

  !> With no inputs there are no matrices, and the product is 0.
  subroutine allocate_matrices(self, rows, inputs, sources, sixteen_bits, stat)
    type(matrices), intent(out) :: self
    integer(i4), intent(in) :: rows, inputs, sources
    logical, intent(in) :: sixteen_bits
    integer(i4), intent(inout) :: stat

    self%rows = (rows + row_multiple - 1_i4)/row_multiple*row_multiple
    self%inputs = (inputs + input_multiple - 1_i4)/input_multiple*input_multiple
    self%sources = sources
    self%sixteen_bits = sixteen_bits
    if (stat /= 0 .or. inputs == 0) return
    allocate (self%integers(self%rows, self%inputs, merge(sources, 1_i4, sixteen_bits)), &
              self%floats(self%rows, self%inputs, merge(1_i4, sources, sixteen_bits)), &
              self%scale(self%rows, sources), stat=stat)
  end subroutine allocate_matrices

  !> Row k of the matrix is `values(k, :)` times `factor(k)`. In 16 bits, each row is scaled by a power of two, which
  !> loses nothing of values that were rounded in the same way when the set was stored.
  subroutine load_matrix(self, source, values, factor)
    type(matrices), intent(inout) :: self
    integer(i4), intent(in) :: source
    real(sp), contiguous, intent(in) :: values(:, :)
    real(dp), intent(in) :: factor(:)
    real(sp) :: largest(size(values, 1)), inverse_step(size(values, 1))
    integer(i4) :: rows, j

    rows = size(values, 1, i4)
    self%scale(:, source) = 1.0_sp
    if (.not. self%sixteen_bits) then
      self%floats(:, :, source) = 0.0_sp
      do j = 1, size(values, 2, i4)
        self%floats(:rows, j, source) = real(real(values(:, j), dp)*factor, sp)
      end do
      return
    end if
    largest = 2.0_sp**(-100)
    do j = 1, size(values, 2, i4)
      largest = max(largest, abs(values(:, j)))
    end do
    inverse_step = scale(1.0_sp, 15 - exponent(largest))
    self%scale(:rows, source) = real(factor/real(inverse_step, dp), sp)
    self%integers(:, :, source) = 0_i2
    do j = 1, size(values, 2, i4)
      self%integers(:rows, j, source) = int(sign(min(abs(values(:, j))*inverse_step + 0.5_sp, 32767.0_sp), &
                                                 values(:, j)), i2)
    end do
  end subroutine load_matrix

  !> y(:, item) is the matrix of `source_of(item)` times x(:, item), or times x(:, 1) if there is only one vector.
  subroutine apply_matrices(self, items, vectors, source_of, x, y, on_device)
    type(matrices), intent(in) :: self
    integer(i4), intent(in) :: items, vectors, source_of(items)
    real(sp), intent(in) :: x(self%inputs, vectors)
    real(sp), intent(out) :: y(self%rows*items)
    logical, intent(in) :: on_device
    integer(i4) :: i, count

    if (self%inputs > 0) then
      call multiply(self%rows, self%inputs, self%sources, items, vectors, source_of, self%sixteen_bits, &
                    self%integers, self%floats, self%scale, x, y, on_device)
      return
    end if
    count = self%rows*items
    !$acc parallel loop gang worker vector default(present) if(on_device)
    do i = 1, count
      y(i) = 0.0_sp
    end do
  end subroutine apply_matrices

  subroutine move_matrices(self, action)
    type(matrices), target, intent(in) :: self
    integer(i4), intent(in) :: action

    if (self%inputs == 0) return
    call move(action, c_loc(self%integers), size(self%integers, kind=i8), 2_i4)
    call move(action, c_loc(self%floats), size(self%floats, kind=i8), 4_i4)
    call move(action, c_loc(self%scale), size(self%scale, kind=i8), 4_i4)
  end subroutine move_matrices

end module mloz_matrices
