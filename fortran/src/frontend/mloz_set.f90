!> Some columns of a coefficient file. This is the one list of its arrays in Fortran; docs/file-formats.md defines them.
module mloz_set
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_array_table, only: array_table, enter, values_in, most_arrays, predictor, trained, level, month, harmonic, &
                              forcing_term, forcing, scenario_month, column
  use mloz_base, only: i1, i2, i4, i8, sp, dp, flag
  implicit none
  private
  public :: mloz_arrays, regression, never_observed, table_of, attach, slab, make_room

  integer(i1), parameter :: regression = 0_i1, never_observed = 3_i1

  !> The file's attributes and variables, with the dimensions in Fortran's order. What the file lacks stays as it is.
  type :: mloz_arrays
    character(len=16) :: vertical = "", time_step = ""
    integer(i4) :: lag = -1
    integer(i4) :: first_target = -1  !< from 0, as in the file
    real(dp), pointer, contiguous :: lon(:) => null(), lat(:) => null()
    real(dp), pointer, contiguous :: temperature_levels(:, :) => null(), ozone_levels(:, :) => null()
    real(sp), pointer, contiguous :: coefficient(:, :, :) => null()
    integer(i1), pointer, contiguous :: predictor_used(:, :) => null(), status(:, :) => null()
    real(dp), pointer, contiguous :: temperature_mean(:, :) => null(), temperature_scale(:, :) => null()
    real(dp), pointer, contiguous :: ozone_mean(:, :) => null(), ozone_scale(:, :) => null()
    real(sp), pointer, contiguous :: climatology(:, :, :) => null()
    real(sp), pointer, contiguous :: temperature_harmonics(:, :, :) => null(), ozone_harmonics(:, :, :) => null()
    integer(i2), pointer, contiguous :: packed_coefficient(:, :, :) => null()
    real(sp), pointer, contiguous :: coefficient_scale(:, :) => null()
    real(sp), pointer, contiguous :: ozone_lowest(:, :) => null(), ozone_highest(:, :) => null()
    real(sp), pointer, contiguous :: forcing_effect(:, :, :) => null()
    real(dp), pointer, contiguous :: forcing_reference(:) => null(), scenario(:, :) => null()
    integer(i4) :: scenario_start = -1
    character(len=32) :: unseen_months = ""
    real(dp), pointer, contiguous :: coldest_year(:) => null(), warmest_year(:) => null()
    real(dp), pointer, contiguous :: gain_over_limit(:) => null()
    logical(flag) :: transferred = .false.  !< whether the file has the attribute transferred_from
  end type mloz_arrays

  type :: room
    integer(i8), allocatable :: words(:)
  end type room

  !> Arrays that the library itself holds, to read a few columns at a time into.
  type :: slab
    type(mloz_arrays) :: set = mloz_arrays()
    type(array_table) :: table = array_table()
    type(room) :: rooms(most_arrays) = room()
  end type slab

contains

  !> In the order of the pointers in `mloz_arrays` of mloz.h.
  subroutine enter_all(t, set)
    type(array_table), intent(inout) :: t
    type(mloz_arrays), intent(inout) :: set
    real(dp), parameter :: ozone = 1.0e-3_dp, kelvin = 1.0e3_dp, large = 1.0e9_dp

    t%count = 0
    call enter(t, set%lon, "lon", [column], -720.0_dp, 720.0_dp)
    call enter(t, set%lat, "lat", [column], -91.0_dp, 91.0_dp)
    call enter(t, set%temperature_levels, "temperature_levels", [predictor, column], -1.0e4_dp, 1.0e6_dp)
    call enter(t, set%ozone_levels, "ozone_levels", [level, column], -1.0e4_dp, 1.0e6_dp)
    call enter(t, set%coefficient, "coefficient", [predictor, trained, column], -large, large)
    call enter(t, set%predictor_used, "predictor_used", [predictor, column], 0.0_dp, 1.0_dp)
    call enter(t, set%status, "status", [level, column], 0.0_dp, 3.0_dp)
    call enter(t, set%temperature_mean, "temperature_mean", [predictor, column], 0.0_dp, kelvin)
    call enter(t, set%temperature_scale, "temperature_scale", [predictor, column], 1.0e-9_dp, kelvin)
    call enter(t, set%ozone_mean, "ozone_mean", [trained, column], -ozone, ozone)
    call enter(t, set%ozone_scale, "ozone_scale", [trained, column], 0.0_dp, ozone)
    call enter(t, set%climatology, "climatology", [level, month, column], -ozone, ozone)
    ! Every set has those above, but a stable set has its coefficients packed.
    t%entries(:t%count)%required = t%entries(:t%count)%name /= "coefficient"
    call enter(t, set%temperature_harmonics, "temperature_harmonics", [predictor, harmonic, column], -kelvin, kelvin)
    call enter(t, set%ozone_harmonics, "ozone_harmonics", [trained, harmonic, column], -ozone, ozone)
    call enter(t, set%packed_coefficient, "packed_coefficient", [predictor, trained, column], -32766.0_dp, 32766.0_dp)
    call enter(t, set%coefficient_scale, "coefficient_scale", [trained, column], -large, large)
    call enter(t, set%ozone_lowest, "ozone_lowest", [trained, column], -ozone, ozone)
    call enter(t, set%ozone_highest, "ozone_highest", [trained, column], -ozone, ozone)
    call enter(t, set%forcing_effect, "forcing_effect", [level, forcing_term, column], -large, large)
    call enter(t, set%forcing_reference, "forcing_reference", [forcing], -1.0e30_dp, 1.0e30_dp)
    call enter(t, set%scenario, "scenario", [forcing, scenario_month], -1.0e30_dp, 1.0e30_dp)
    call enter(t, set%coldest_year, "coldest_year", [column], -kelvin, kelvin)
    call enter(t, set%warmest_year, "warmest_year", [column], -kelvin, kelvin)
    call enter(t, set%gain_over_limit, "gain_over_limit", [column], 0.0_dp, 1.0e30_dp)
  end subroutine enter_all

  !> Lists every array, with the addresses and sizes of those that `set` has.
  type(array_table) function table_of(set) result(table)
    type(mloz_arrays), intent(in) :: set
    type(mloz_arrays) :: pointers

    pointers = set
    table = array_table()
    call enter_all(table, pointers)
  end function table_of

  !> Points the arrays of `set` at the table's addresses, in the table's sizes.
  subroutine attach(table, set)
    type(array_table), intent(inout) :: table
    type(mloz_arrays), intent(inout) :: set

    table%attaching = .true.
    call enter_all(table, set)
  end subroutine attach

  !> For one entry of the slab's table, in the table's sizes. `attach` must follow.
  subroutine make_room(part, number, stat)
    type(slab), target, intent(inout) :: part
    integer(i4), intent(in) :: number
    integer(i4), intent(out) :: stat

    associate (entry => part%table%entries(number))
      if (allocated(part%rooms(number)%words)) deallocate (part%rooms(number)%words)
      allocate (part%rooms(number)%words(values_in(part%table, entry, entry%rank)*entry%bytes/8 + 1), stat=stat)
      if (stat /= 0) return
      entry%address = c_loc(part%rooms(number)%words)
      entry%exists = .true.
    end associate
  end subroutine make_room

end module mloz_set
