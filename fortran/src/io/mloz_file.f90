!> Set-up from a coefficient file. A rank reads its own columns only, a few at a time.
module mloz_file
  use, intrinsic :: iso_c_binding, only: c_int, c_loc, c_ptr
  use mloz_base, only: i4, dp, months, harmonic_terms, max_levels, mloz_status, bad_file, mismatch, fail, &
                       failed, text
  use mloz_coefficients, only: mloz_arrays
  use mloz_domain, only: mloz_options, mloz_state
  use mloz_netcdf, only: open_file, close_file, text_attribute, integer_attribute, dimension_length, has_variable, &
                         variable, find_variable, read_columns, nc_byte, nc_float, nc_double
  use mloz_setup, only: begin_setup, load_column, finish_setup
  implicit none
  private
  public :: init_from_file

  integer(i4), parameter :: format_version = 2
  integer(i4), parameter :: slab_columns = 32, most_variables = 14

contains

  !> The arguments are those of `init_from_arrays`. Call it from one thread: netCDF is not thread-safe.
  subroutine init_from_file(self, path, options, global_index, lon, lat, levels, status)
    use, intrinsic :: ieee_exceptions, only: ieee_status_type, ieee_get_status, ieee_set_status, ieee_all, &
                                             ieee_support_halting, ieee_set_halting_mode
    type(mloz_state), intent(out) :: self
    character(len=*), intent(in) :: path
    type(mloz_options), intent(in) :: options
    integer(i4), intent(in) :: global_index(:, :)
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(out) :: status
    type(ieee_status_type) :: host_traps
    type(mloz_arrays) :: set
    integer(c_int) :: file
    integer(i4) :: sizes(4), k

    ! HDF5 1.14.3 raises a floating-point exception when it opens a file.
    call ieee_get_status(host_traps)
    do k = 1, size(ieee_all, kind=i4)
      if (.not. ieee_support_halting(ieee_all(k))) cycle
      ! A literal .false. would have the wrong kind under -fdefault-integer-8.
      call ieee_set_halting_mode(ieee_all(k), .not. ieee_support_halting(ieee_all(k)))
    end do
    call open_file(path, file, status)
    if (.not. failed(status)) then
      call read_header(file, path, set, sizes, status)
      if (.not. failed(status)) then
        call read_domain(self, file, set, sizes, options, global_index, lon, lat, levels, status)
      end if
      call close_file(file, status)
    end if
    call finish_setup(self, status)
    call ieee_set_status(host_traps)
  end subroutine init_from_file

  subroutine read_header(file, path, set, sizes, status)
    integer(c_int), intent(in) :: file
    character(len=*), intent(in) :: path
    type(mloz_arrays), intent(inout) :: set
    integer(i4), intent(out) :: sizes(4)  !< predictors, targets, levels, columns
    type(mloz_status), intent(inout) :: status
    integer(i4) :: version, length

    version = integer_attribute(file, "format_version")
    if (text_attribute(file, "format") /= "mloz coefficients") then
      call fail(status, bad_file, "not an mloz coefficient file: "//trim(path))
    else if (version < 1 .or. version > format_version) then
      call fail(status, bad_file, "this library reads format version "//text(format_version)//", not version " &
                //text(version)//": "//trim(path))
    end if
    set%vertical = trim(text_attribute(file, "vertical"))
    set%time_step = trim(text_attribute(file, "time_step"))
    set%lag = integer_attribute(file, "lag")
    set%first_target = integer_attribute(file, "first_target")
    call dimension_length(file, "predictor", sizes(1), status)
    call dimension_length(file, "target", sizes(2), status)
    call dimension_length(file, "level", sizes(3), status)
    call dimension_length(file, "column", sizes(4), status)
    if (any(sizes(:3) > max_levels .or. sizes(:3) < 1)) then
      call fail(status, bad_file, "the set has "//text(maxval(sizes(:3)))//" levels; the limit is "//text(max_levels))
    end if
    call dimension_length(file, "month", length, status)
    if (length /= months) call fail(status, bad_file, "the climatology has "//text(length)//" months")
    if (.not. has_variable(file, "ozone_harmonics")) return
    call dimension_length(file, "harmonic", length, status)
    if (length /= harmonic_terms) call fail(status, bad_file, "the set has "//text(length)//" harmonic terms, not 6")
  end subroutine read_header

  subroutine read_domain(self, file, set, sizes, options, global_index, lon, lat, levels, status)
    type(mloz_state), intent(inout) :: self
    integer(c_int), intent(in) :: file
    type(mloz_arrays), intent(inout) :: set
    integer(i4), intent(in) :: sizes(4), global_index(:, :)
    type(mloz_options), intent(in) :: options
    real(dp), intent(in) :: lon(:, :), lat(:, :), levels(:, :, :)
    type(mloz_status), intent(inout) :: status
    type(variable) :: variables(most_variables)
    type(c_ptr) :: buffers(most_variables)
    integer(i4), allocatable :: names(:), order(:)
    integer(i4) :: found, first, last, k, slot

    call allocate_slab(set, sizes(1), sizes(2), sizes(3), has_variable(file, "ozone_harmonics"))
    found = 0
    call find("lon", nc_double, "", "", c_loc(set%lon))
    call find("lat", nc_double, "", "", c_loc(set%lat))
    call find("temperature_levels", nc_double, "predictor", "", c_loc(set%temperature_levels))
    call find("ozone_levels", nc_double, "level", "", c_loc(set%ozone_levels))
    call find("coefficient", nc_float, "target", "predictor", c_loc(set%coefficient))
    call find("predictor_used", nc_byte, "predictor", "", c_loc(set%predictor_used))
    call find("status", nc_byte, "level", "", c_loc(set%status))
    call find("temperature_mean", nc_double, "predictor", "", c_loc(set%temperature_mean))
    call find("temperature_scale", nc_double, "predictor", "", c_loc(set%temperature_scale))
    call find("ozone_mean", nc_double, "target", "", c_loc(set%ozone_mean))
    call find("ozone_scale", nc_double, "target", "", c_loc(set%ozone_scale))
    call find("climatology", nc_float, "month", "level", c_loc(set%climatology))
    if (associated(set%ozone_harmonics)) then
      call find("temperature_harmonics", nc_float, "harmonic", "predictor", c_loc(set%temperature_harmonics))
      call find("ozone_harmonics", nc_float, "harmonic", "target", c_loc(set%ozone_harmonics))
    end if
    if (any(global_index > sizes(4))) then
      call fail(status, mismatch, "the host has column "//text(maxval(global_index))//", but the set has only " &
                //text(sizes(4))//"; it is for another grid")
    end if
    if (.not. failed(status)) call begin_setup(self, set, options, global_index, lon, lat, levels, status)

    allocate (names(size(global_index)), order(size(global_index)))
    do k = 1, size(global_index, 2, i4)
      names((k - 1)*size(global_index, 1) + 1:k*size(global_index, 1)) = global_index(:, k)
    end do
    call sort_order(names, order)
    first = count(names <= 0, kind=i4) + 1_i4
    do while (first <= size(names) .and. .not. failed(status))
      last = first
      do while (last < size(names))
        if (names(order(last + 1)) > min(names(order(last)) + 1, names(order(first)) + slab_columns - 1)) exit
        last = last + 1_i4
      end do
      do k = 1, found
        call read_columns(variables(k), names(order(first)), names(order(last)) - names(order(first)) + 1_i4, &
                          buffers(k), status)
      end do
      do k = first, last
        if (failed(status)) exit
        slot = order(k) - 1_i4
        call load_column(self, mod(slot, self%block_length) + 1_i4, slot/self%block_length + 1_i4, set, &
                         names(order(k)) - names(order(first)) + 1_i4, lon, lat, levels, status)
      end do
      first = last + 1_i4
    end do
    call release_slab(set)
  contains
    subroutine find(name, stored_type, second, third, buffer)
      character(len=*), intent(in) :: name, second, third
      integer(c_int), intent(in) :: stored_type
      type(c_ptr), intent(in) :: buffer
      character(len=9) :: dimensions(3)

      dimensions = [character(len=9) :: "column", second, third]
      found = found + 1_i4
      buffers(found) = buffer
      call find_variable(file, name, stored_type, dimensions(:count(dimensions /= "")), variables(found), status)
    end subroutine find
  end subroutine read_domain

  subroutine allocate_slab(set, predictors, targets, levels, seasonal)
    type(mloz_arrays), intent(inout) :: set
    integer(i4), intent(in) :: predictors, targets, levels
    logical, intent(in) :: seasonal

    associate (n => slab_columns)
      allocate (set%lon(n), set%lat(n), set%temperature_levels(predictors, n), set%ozone_levels(levels, n), &
                set%coefficient(predictors, targets, n), set%predictor_used(predictors, n), set%status(levels, n), &
                set%temperature_mean(predictors, n), set%temperature_scale(predictors, n), &
                set%ozone_mean(targets, n), set%ozone_scale(targets, n), set%climatology(levels, months, n))
      if (seasonal) allocate (set%temperature_harmonics(predictors, harmonic_terms, n), &
                              set%ozone_harmonics(targets, harmonic_terms, n))
    end associate
  end subroutine allocate_slab

  subroutine release_slab(set)
    type(mloz_arrays), intent(inout) :: set

    deallocate (set%lon, set%lat, set%temperature_levels, set%ozone_levels, set%coefficient, set%predictor_used, &
                set%status, set%temperature_mean, set%temperature_scale, set%ozone_mean, set%ozone_scale, &
                set%climatology)
    if (associated(set%ozone_harmonics)) deallocate (set%temperature_harmonics, set%ozone_harmonics)
  end subroutine release_slab

  !> The order that sorts `keys`, by Shell's method, so that neighbouring columns are read together.
  pure subroutine sort_order(keys, order)
    integer(i4), intent(in) :: keys(:)
    integer(i4), intent(out) :: order(:)
    integer(i4) :: gap, i, j, moving

    do i = 1, size(keys, kind=i4)
      order(i) = i
    end do
    gap = size(keys, kind=i4)
    do while (gap > 1)
      gap = gap/3_i4 + 1_i4
      do i = gap + 1_i4, size(keys, kind=i4)
        moving = order(i)
        do j = i, gap + 1_i4, -gap
          if (keys(order(j - gap)) <= keys(moving)) exit
          order(j) = order(j - gap)
        end do
        order(j) = moving
      end do
    end do
  end subroutine sort_order

end module mloz_file
