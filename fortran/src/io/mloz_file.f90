!> Set-up from a coefficient file. A rank reads only the columns that it needs, a few at a time.
module mloz_file
  use, intrinsic :: iso_c_binding, only: c_int, c_loc
  use mloz_array_table, only: most_arrays, dimension_names, column
  use mloz_base, only: i4, dp, mloz_status, bad_file, mismatch, fail, failed, check_memory, text, sort_order
  use mloz_domain, only: mloz_options, mloz_state
  use mloz_netcdf, only: open_file, close_file, text_attribute, integer_attribute, dimension_length, has_variable, &
                         has_attribute, variable, find_variable, read_rows
  use mloz_set, only: mloz_arrays, slab, table_of, attach, make_room
  use mloz_set_checks, only: check_sizes, check_arrays
  use mloz_setup, only: begin_setup, load_column, finish_setup
  implicit none
  private
  public :: init_from_file

  integer(i4), parameter :: newest_version = 3, slab_columns = 64

contains

  !> The arguments are those of `init_from_arrays`. Call it from one thread: netCDF is not thread-safe.
  subroutine init_from_file(self, path, options, global_index, lon, lat, levels, status)
    use, intrinsic :: ieee_exceptions, only: ieee_status_type, ieee_get_status, ieee_set_status, ieee_all, &
                                             ieee_support_halting, ieee_set_halting_mode
    type(mloz_state), intent(inout) :: self
    character(len=*), intent(in) :: path
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(out) :: status
    type(ieee_status_type) :: host_traps
    type(slab), target :: part
    type(variable) :: variables(most_arrays)
    real(dp), allocatable, target :: set_lon(:), set_lat(:)
    integer(c_int) :: file
    integer(i4) :: k, columns, stat

    ! HDF5 1.14.3 raises a floating-point exception when it opens a file.
    call ieee_get_status(host_traps)
    do k = 1, size(ieee_all, kind=i4)
      if (.not. ieee_support_halting(ieee_all(k))) cycle
      ! A literal .false. would have the wrong kind under -fdefault-integer-8.
      call ieee_set_halting_mode(ieee_all(k), .not. ieee_support_halting(ieee_all(k)))
    end do
    call open_file(path, file, status)
    if (.not. failed(status)) then
      call read_attributes(file, path, part%set, status)
      if (.not. failed(status)) call prepare_slab(file, part, variables, status)
      columns = dimension_length(file, "column")
      allocate (set_lon(merge(columns, 0_i4, options%regrid)), set_lat(merge(columns, 0_i4, options%regrid)), stat=stat)
      call check_memory(stat, status)
      if (options%regrid .and. columns > 0 .and. .not. failed(status)) then
        call read_rows(variables(1), 1_i4, columns, c_loc(set_lon), status)
        call read_rows(variables(2), 1_i4, columns, c_loc(set_lat), status)
      else if (any(global_index > columns)) then
        call fail(status, mismatch, "the host has column "//text(maxval(global_index))//", but the set has only " &
                  //text(columns)//"; another grid needs `mloz transfer` or regrid")
      end if
      if (.not. failed(status)) then
        call begin_setup(self, part%set, part%table, set_lon, set_lat, options, global_index, lon, lat, levels, status)
      end if
      if (.not. failed(status)) call read_wanted(self, part, variables, status)
      call close_file(file, status)
    end if
    call finish_setup(self, lon, lat, levels, status)
    call ieee_set_status(host_traps)
  end subroutine init_from_file

  subroutine read_attributes(file, path, set, status)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: path
    type(mloz_arrays), intent(inout) :: set
    type(mloz_status), intent(inout) :: status
    integer(i4) :: version

    version = integer_attribute(file, "format_version")
    if (text_attribute(file, "format") /= "mloz coefficients") then
      call fail(status, bad_file, "not an mloz coefficient file: "//trim(path))
    else if (version < 1 .or. version > newest_version) then
      call fail(status, bad_file, "this library reads formats up to version "//text(newest_version)//", not version " &
                //text(version)//": "//trim(path))
    end if
    set%vertical = trim(text_attribute(file, "vertical"))
    set%time_step = trim(text_attribute(file, "time_step"))
    set%unseen_months = text_attribute(file, "unseen_months")
    set%lag = integer_attribute(file, "lag")
    set%first_target = integer_attribute(file, "first_target")
    set%scenario_start = integer_attribute(file, "scenario_start")
    set%transferred = has_attribute(file, "transferred_from")
  end subroutine read_attributes

  !> Finds each array that the file has, makes room for it, and reads those that hold for all columns.
  subroutine prepare_slab(file, part, variables, status)
    integer(c_int), intent(in) :: file
    type(slab), target, intent(inout) :: part
    type(variable), intent(out) :: variables(most_arrays)
    type(mloz_status), intent(inout) :: status
    integer(i4) :: i, stat

    part%table = table_of(part%set)
    do i = 1, size(dimension_names, kind=i4)
      part%table%sizes(i) = dimension_length(file, trim(dimension_names(i)))
    end do
    part%table%sizes(column) = slab_columns
    call check_sizes(part%set, part%table, status)
    do i = 1, part%table%count
      associate (entry => part%table%entries(i), last => part%table%entries(i)%dimensions(part%table%entries(i)%rank))
        if (failed(status)) return
        if (.not. has_variable(file, trim(entry%name))) cycle
        call find_variable(file, trim(entry%name), entry%bytes, dimension_names(entry%dimensions(entry%rank:1:-1)), &
                           variables(i), status)
        call make_room(part, i, stat)
        call check_memory(stat, status)
        if (last /= column) call read_rows(variables(i), 1_i4, part%table%sizes(last), entry%address, status)
      end associate
    end do
    if (failed(status)) return
    call attach(part%table, part%set)
    call check_arrays(part%set, part%table, bad_file, status)
  end subroutine prepare_slab

  !> In the file's order, so that neighbouring columns are read together.
  subroutine read_wanted(self, part, variables, status)
    type(mloz_state), intent(inout) :: self
    type(slab), target, intent(inout) :: part
    type(variable), intent(in) :: variables(most_arrays)
    type(mloz_status), intent(inout) :: status
    integer(i4), allocatable :: order(:), names(:)
    integer(i4) :: first, last, i

    allocate (order(size(self%wanted)))
    call sort_order(real(self%wanted, dp), order)
    names = self%wanted(order)
    first = 1
    do while (first <= size(names) .and. .not. failed(status))
      last = first
      do while (last < size(names))
        if (names(last + 1) > min(names(last) + 1, names(first) + slab_columns - 1)) exit
        last = last + 1_i4
      end do
      do i = 1, part%table%count
        associate (entry => part%table%entries(i))
          if (.not. entry%exists .or. entry%dimensions(entry%rank) /= column) cycle
          call read_rows(variables(i), names(first), names(last) - names(first) + 1_i4, entry%address, status)
        end associate
      end do
      do i = first, last
        if (failed(status)) exit
        call load_column(self, order(i), part%set, part%table, names(i) - names(first) + 1_i4, status)
      end do
      first = last + 1_i4
    end do
  end subroutine read_wanted

end module mloz_file
