!> A list of arrays by name, type, dimensions and address, so that reading, checking and handing them over from C
!> or Python are loops. `mloz_set` says which arrays there are.
module mloz_array_table
  use, intrinsic :: iso_c_binding, only: c_ptr, c_null_ptr, c_loc, c_associated, c_f_pointer
  use mloz_base, only: i1, i2, i4, i8, sp, dp
  implicit none
  private
  public :: array_table, table_entry, enter, values_in, most_arrays, dimension_names
  public :: predictor, trained, level, month, harmonic, forcing_term, forcing, scenario_month, column

  integer(i4), parameter :: predictor = 1, trained = 2, level = 3, month = 4, harmonic = 5, forcing_term = 6, &
                            forcing = 7, scenario_month = 8, column = 9
  character(len=14), parameter :: dimension_names(column) = [character(len=14) :: "predictor", "target", "level", &
                                  "month", "harmonic", "forcing_term", "forcing", "scenario_month", "column"]
  integer(i4), parameter :: most_arrays = 32

  type :: table_entry
    character(len=24) :: name = ""
    integer(i4) :: bytes = 0  !< in a value: 1 and 2 are integers, 4 and 8 are reals
    integer(i4) :: rank = 0, dimensions(3) = 0  !< in Fortran's order
    real(dp) :: lowest = 0.0_dp, highest = 0.0_dp  !< generous limits; a value beyond them is damage
    logical :: required = .false., exists = .false.
    type(c_ptr) :: address = c_null_ptr
  end type table_entry

  type :: array_table
    type(table_entry) :: entries(most_arrays) = table_entry()
    integer(i4) :: count = 0
    integer(i4) :: sizes(column) = 0  !< of each dimension
    !> Whether `enter` points the array at the entry's address. Otherwise it notes the array's address and shape.
    logical :: attaching = .false.
    logical :: measured(column) = .false.
    character(len=24) :: misshapen = ""  !< an array whose shape contradicts an earlier one's
  end type array_table

  !> enter(table, array, name, dimensions, lowest, highest) makes `array` the table's next entry.
  interface enter
    module procedure enter_doubles_1, enter_doubles_2, enter_singles_2, enter_singles_3, enter_bytes_2, enter_shorts_3
  end interface enter

contains

  !> The product of the entry's first `rank` dimensions.
  pure integer(i8) function values_in(table, entry, rank)
    type(array_table), intent(in) :: table
    type(table_entry), intent(in) :: entry
    integer(i4), intent(in) :: rank
    values_in = product(int(table%sizes(entry%dimensions(:rank)), i8))
  end function values_in

  !> Returns the address to point the array at, if there is one.
  type(c_ptr) function next_entry(table, name, bytes, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: bytes, dimensions(:)
    real(dp), intent(in) :: lowest, highest

    table%count = table%count + 1_i4
    next_entry = table%entries(table%count)%address
    if (table%attaching) return
    table%entries(table%count) = table_entry(name, bytes, size(dimensions, kind=i4), 0_i4, lowest, highest)
    table%entries(table%count)%dimensions(:size(dimensions)) = dimensions
  end function next_entry

  subroutine note(table, address, extent)
    type(array_table), intent(inout) :: table
    type(c_ptr), intent(in) :: address
    integer(i4), intent(in) :: extent(:)

    associate (entry => table%entries(table%count), dims => table%entries(table%count)%dimensions(:size(extent)))
      entry%exists = .true.
      entry%address = address
      if (any(table%measured(dims) .and. table%sizes(dims) /= extent)) table%misshapen = entry%name
      table%sizes(dims) = extent
      table%measured(dims) = .true.
    end associate
  end subroutine note

  subroutine enter_doubles_1(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    real(dp), pointer, contiguous, intent(inout) :: array(:)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(1)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 8_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_doubles_1

  subroutine enter_doubles_2(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    real(dp), pointer, contiguous, intent(inout) :: array(:, :)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(2)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 8_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_doubles_2

  subroutine enter_singles_2(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    real(sp), pointer, contiguous, intent(inout) :: array(:, :)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(2)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 4_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_singles_2

  subroutine enter_singles_3(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    real(sp), pointer, contiguous, intent(inout) :: array(:, :, :)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(3)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 4_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_singles_3

  subroutine enter_bytes_2(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    integer(i1), pointer, contiguous, intent(inout) :: array(:, :)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(2)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 1_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_bytes_2

  subroutine enter_shorts_3(table, array, name, dimensions, lowest, highest)
    type(array_table), intent(inout) :: table
    integer(i2), pointer, contiguous, intent(inout) :: array(:, :, :)
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: dimensions(3)
    real(dp), intent(in) :: lowest, highest
    type(c_ptr) :: address

    address = next_entry(table, name, 2_i4, dimensions, lowest, highest)
    if (c_associated(address)) call c_f_pointer(address, array, table%sizes(dimensions))
    if (associated(array)) call note(table, c_loc(array), shape(array, i4))
  end subroutine enter_shorts_3

end module mloz_array_table
