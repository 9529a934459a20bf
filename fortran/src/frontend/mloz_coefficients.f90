!> Some columns of a coefficient file, as the caller holds them. docs/file-formats.md defines each array.
module mloz_coefficients
  use mloz_base, only: i1, i4, i8, sp, dp, months, harmonic_terms, max_levels, mloz_status, bad_argument, &
                       bad_file, fail, failed, text, lies_within
  implicit none
  private
  public :: mloz_arrays, regression, never_observed, check_shapes, check_values, fingerprint

  integer(i1), parameter :: regression = 0_i1, never_observed = 3_i1

  !> Dimensions are the file's, in Fortran order. The last runs over the caller's columns.
  type :: mloz_arrays
    character(len=16) :: vertical = "", time_step = ""
    integer(i4) :: lag = -1
    integer(i4) :: first_target = -1  !< from 0, as in the file
    real(dp), pointer, contiguous :: lon(:) => null(), lat(:) => null()
    real(dp), pointer, contiguous :: temperature_levels(:, :) => null(), ozone_levels(:, :) => null()
    real(sp), pointer, contiguous :: coefficient(:, :, :) => null()  !< (predictor, target, column)
    integer(i1), pointer, contiguous :: predictor_used(:, :) => null(), status(:, :) => null()
    real(dp), pointer, contiguous :: temperature_mean(:, :) => null(), temperature_scale(:, :) => null()
    real(dp), pointer, contiguous :: ozone_mean(:, :) => null(), ozone_scale(:, :) => null()
    real(sp), pointer, contiguous :: climatology(:, :, :) => null()  !< (level, month, column)
    !> (predictor or target, harmonic, column); for seasonal sets only
    real(sp), pointer, contiguous :: temperature_harmonics(:, :, :) => null(), ozone_harmonics(:, :, :) => null()
  end type mloz_arrays

contains

  subroutine check_shapes(set, status)
    type(mloz_arrays), intent(in) :: set
    type(mloz_status), intent(inout) :: status
    integer(i4) :: predictors, targets, levels, columns

    if (.not. (associated(set%lon) .and. associated(set%lat) .and. associated(set%temperature_levels) .and. &
               associated(set%ozone_levels) .and. associated(set%coefficient) .and. associated(set%status) .and. &
               associated(set%predictor_used) .and. associated(set%temperature_mean) .and. &
               associated(set%temperature_scale) .and. associated(set%ozone_mean) .and. &
               associated(set%ozone_scale) .and. associated(set%climatology)) .or. &
        (associated(set%temperature_harmonics) .neqv. associated(set%ozone_harmonics))) then
      call fail(status, bad_argument, "some of the coefficient arrays are not associated")
      return
    end if
    predictors = size(set%coefficient, 1, i4)
    targets = size(set%coefficient, 2, i4)
    columns = size(set%coefficient, 3, i4)
    levels = size(set%ozone_levels, 1, i4)
    call expect("lon", shape(set%lon, i4), [columns])
    call expect("lat", shape(set%lat, i4), [columns])
    call expect("temperature_levels", shape(set%temperature_levels, i4), [predictors, columns])
    call expect("predictor_used", shape(set%predictor_used, i4), [predictors, columns])
    call expect("temperature_mean", shape(set%temperature_mean, i4), [predictors, columns])
    call expect("temperature_scale", shape(set%temperature_scale, i4), [predictors, columns])
    call expect("ozone_levels", shape(set%ozone_levels, i4), [levels, columns])
    call expect("status", shape(set%status, i4), [levels, columns])
    call expect("ozone_mean", shape(set%ozone_mean, i4), [targets, columns])
    call expect("ozone_scale", shape(set%ozone_scale, i4), [targets, columns])
    call expect("climatology", shape(set%climatology, i4), [levels, months, columns])
    if (associated(set%ozone_harmonics)) then
      call expect("temperature_harmonics", shape(set%temperature_harmonics, i4), [predictors, harmonic_terms, columns])
      call expect("ozone_harmonics", shape(set%ozone_harmonics, i4), [targets, harmonic_terms, columns])
    end if
    if (min(predictors, targets) < 1 .or. max(predictors, levels) > max_levels) then
      call fail(status, bad_file, "the set has "//text(predictors)//" predictors and "//text(levels) &
                //" ozone levels, and mo_mloz takes 1 to "//text(max_levels))
    else if (set%first_target < 0 .or. set%first_target > levels - targets) then
      call fail(status, bad_file, "first_target "//text(set%first_target)//" does not fit "//text(levels)//" levels")
    else if (set%vertical /= "height" .and. set%vertical /= "pressure") then
      call fail(status, bad_file, "the set's vertical is '"//trim(set%vertical)//"', not height or pressure")
    end if
  contains
    subroutine expect(name, found, wanted)
      character(len=*), intent(in) :: name
      integer(i4), intent(in) :: found(:), wanted(:)
      if (any(found /= wanted)) call fail(status, bad_argument, name//" does not have the shape of the other arrays")
    end subroutine expect
  end subroutine check_shapes

  !> The limits are generous. They keep damaged numbers from overflowing or reaching the ozone.
  subroutine check_values(set, column, name, status)
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: column, name
    type(mloz_status), intent(inout) :: status
    real(dp) :: lowest

    lowest = merge(1.0e-20_dp, -1.0e4_dp, set%vertical == "pressure")
    call expect("position", lies_within(set%lon(column), -720.0_dp, 720.0_dp) .and. &
                lies_within(set%lat(column), -91.0_dp, 91.0_dp))
    call expect("temperature_levels", all(lies_within(set%temperature_levels(:, column), lowest, 1.0e6_dp)))
    call expect("ozone_levels", all(lies_within(set%ozone_levels(:, column), lowest, 1.0e6_dp)))
    call expect("temperature_mean", all(lies_within(set%temperature_mean(:, column), 0.0_dp, 1.0e3_dp)))
    call expect("temperature_scale", all(lies_within(set%temperature_scale(:, column), 1.0e-9_dp, 1.0e3_dp)))
    call expect("ozone_mean", all(lies_within(set%ozone_mean(:, column), -1.0e-3_dp, 1.0e-3_dp)))
    call expect("ozone_scale", all(lies_within(set%ozone_scale(:, column), 0.0_dp, 1.0e-3_dp)))
    call expect("coefficient", below(set%coefficient(:, :, column), 1.0e9_sp))
    call expect("climatology", below(set%climatology(:, :, column), 1.0e-3_sp))
    if (.not. associated(set%ozone_harmonics)) return
    call expect("temperature_harmonics", below(set%temperature_harmonics(:, :, column), 1.0e3_sp))
    call expect("ozone_harmonics", below(set%ozone_harmonics(:, :, column), 1.0e-3_sp))
  contains
    subroutine expect(variable, sound)
      character(len=*), intent(in) :: variable
      logical, intent(in) :: sound
      if (sound .or. failed(status)) return
      call fail(status, bad_file, variable//" of column "//text(name)//" is missing or impossible")
    end subroutine expect
  end subroutine check_values

  !> Whether all magnitudes are below `limit`. Their bits are ordered as they are, with NaN on top.
  pure logical function below(values, limit)
    real(sp), contiguous, intent(in) :: values(:, :)
    real(sp), intent(in) :: limit
    integer(i4) :: largest, i, j

    largest = 0
    do j = 1, size(values, 2, i4)
      do i = 1, size(values, 1, i4)
        largest = max(largest, iand(transfer(values(i, j), 0_i4), huge(0_i4)))
      end do
    end do
    below = largest < transfer(limit, 0_i4)
  end function below

  !> Tells one set's column from another's. It is below 2**24, so that any real kind stores it exactly.
  pure real(dp) function fingerprint(set, column)
    type(mloz_arrays), intent(in) :: set
    integer(i4), intent(in) :: column
    integer(i8) :: total
    integer(i4) :: i, j

    total = 0
    do j = 1, size(set%coefficient, 2, i4)
      total = total + transfer(real(set%ozone_mean(j, column), sp), 0_i4)
      do i = 1, size(set%coefficient, 1, i4)
        total = total + transfer(set%coefficient(i, j, column), 0_i4)
      end do
    end do
    do i = 1, size(set%coefficient, 1, i4)
      total = total + transfer(real(set%temperature_mean(i, column), sp), 0_i4) &
              + transfer(real(set%temperature_scale(i, column), sp), 0_i4)
    end do
    fingerprint = real(modulo(total, 16777213_i8), dp)
  end function fingerprint

end module mloz_coefficients
