!> A matrix for each column of a set. How they are stored is known only here and in the product's kernel.
module mloz_matrices
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_base, only: i4, i8, sp, dp
  use mloz_device, only: move
  use mloz_product, only: tile_rows, input_multiple, pack_tile, multiply
  implicit none
  private
  public :: matrices, allocate_matrices, load_matrix, apply_matrices, move_matrices

  type :: matrices
    integer(i4) :: rows = 0, inputs = 0  !< with their padding: the lengths of the vectors that go out and in
    integer(i4) :: tiles = 0, sources = 0
    logical :: sixteen_bits = .false.
    !> (row of the tile, input or pair of inputs, tile, source). The one that is not in use holds a single matrix.
    integer(i4), allocatable :: pairs(:, :, :, :)
    real(sp), allocatable :: floats(:, :, :, :)
  end type matrices

contains

  !> With no inputs there are no matrices, and the product is 0.
  subroutine allocate_matrices(self, rows, inputs, sources, sixteen_bits, stat)
    type(matrices), intent(out) :: self
    integer(i4), intent(in) :: rows, inputs, sources
    logical, intent(in) :: sixteen_bits
    integer(i4), intent(inout) :: stat

    self%tiles = (rows + tile_rows - 1_i4)/tile_rows
    self%rows = tile_rows*self%tiles
    self%inputs = (inputs + input_multiple - 1_i4)/input_multiple*input_multiple
    self%sources = sources
    self%sixteen_bits = sixteen_bits
    if (stat /= 0 .or. inputs == 0) return
    allocate (self%pairs(tile_rows, 0:self%inputs/2, self%tiles, merge(sources, 1_i4, sixteen_bits)), &
              self%floats(tile_rows, self%inputs, self%tiles, merge(1_i4, sources, sixteen_bits)), stat=stat)
  end subroutine allocate_matrices

  !> Row k of the matrix is `values(k, :)` times `factor(k)`.
  subroutine load_matrix(self, source, values, factor)
    type(matrices), intent(inout) :: self
    integer(i4), intent(in) :: source
    real(sp), contiguous, intent(in) :: values(:, :)
    real(dp), intent(in) :: factor(:)
    real(sp) :: tile(tile_rows, self%inputs)
    real(dp) :: tile_factor(tile_rows)
    integer(i4) :: t, before, rows, j

    do t = 1, self%tiles
      before = tile_rows*(t - 1_i4)
      rows = min(tile_rows, size(values, 1, i4) - before)
      tile = 0.0_sp
      tile_factor = 0.0_dp
      tile(:rows, :size(values, 2)) = values(before + 1:before + rows, :)
      tile_factor(:rows) = factor(before + 1:before + rows)
      if (self%sixteen_bits) then
        call pack_tile(self%inputs, tile, tile_factor, self%pairs(:, :, t, source))
      else
        do j = 1, self%inputs
          self%floats(:, j, t, source) = real(real(tile(:, j), dp)*tile_factor, sp)
        end do
      end if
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
      call multiply(self%tiles, self%inputs, self%sources, items, vectors, source_of, self%sixteen_bits, &
                    self%pairs, self%floats, x, y, on_device)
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
    call move(action, c_loc(self%pairs), size(self%pairs, kind=i8), 4_i4)
    call move(action, c_loc(self%floats), size(self%floats, kind=i8), 4_i4)
  end subroutine move_matrices

end module mloz_matrices
