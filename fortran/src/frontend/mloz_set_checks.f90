!> Whether a set's arrays are whole and sound, and the fingerprint that tells one set from another.
module mloz_set_checks
  use, intrinsic :: iso_c_binding, only: c_f_pointer
  use mloz_array_table, only: array_table, table_entry, values_in, predictor, trained, level, month, harmonic, &
                              forcing_term, forcing, column
  use mloz_base, only: i1, i2, i4, i8, sp, dp, months, max_levels, max_harmonics, max_forcing_terms, mloz_status, &
                       bad_argument, bad_file, fail, failed, text, lies_within
  use mloz_set, only: mloz_arrays
  implicit none
  private
  public :: check_sizes, check_arrays, check_column, fingerprint, same_set

  !> Format 1's restarts hold only the part of a fingerprint that lies below this.
  real(dp), parameter :: short_fingerprints = 2.0_dp**24

contains

  !> Needs only the attributes of `set`, and the table's sizes.
  subroutine check_sizes(set, table, status)
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    type(mloz_status), intent(inout) :: status

    associate (n => table%sizes)
      if (minval(n([predictor, trained, level])) < 1 .or. maxval(n([predictor, trained, level])) > max_levels) then
        call fail(status, bad_file, "the set has "//text(n(predictor))//" predictors and "//text(n(level)) &
                  //" ozone levels, and mo_mloz takes 1 to "//text(max_levels))
      else if (n(month) /= months) then
        call fail(status, bad_file, "the climatology has "//text(n(month))//" months")
      else if (n(harmonic) > max_harmonics .or. mod(n(harmonic), 2_i4) /= 0) then
        call fail(status, bad_file, "the set has "//text(n(harmonic))//" harmonic terms, and mo_mloz takes an even " &
                  //"number up to "//text(max_harmonics))
      else if (n(forcing_term) > min(max_forcing_terms, (max_harmonics + 1_i4)*min(n(forcing), max_forcing_terms)) &
               .or. mod(n(forcing_term), 2_i4*max(1_i4, min(n(forcing), max_forcing_terms))) /= n(forcing)) then
        call fail(status, bad_file, "the set has "//text(n(forcing_term))//" terms for "//text(n(forcing)) &
                  //" forcings; each needs the same odd number, up to "//text(max_forcing_terms)//" in all")
      else if (set%first_target < 0 .or. set%first_target > n(level) - n(trained)) then
        call fail(status, bad_file, "first_target "//text(set%first_target)//" does not fit "//text(n(level)) &
                  //" levels")
      else if (set%vertical /= "height" .and. set%vertical /= "pressure") then
        call fail(status, bad_file, "the set's vertical is '"//trim(set%vertical)//"', not height or pressure")
      end if
    end associate
  end subroutine check_sizes

  !> That the arrays belong together. `code` is the error for one that is absent.
  subroutine check_arrays(set, table, code, status)
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    integer(i4), intent(in) :: code
    type(mloz_status), intent(inout) :: status
    integer(i4) :: i

    do i = 1, table%count
      call need(table%entries(i)%name, table%entries(i)%exists .or. .not. table%entries(i)%required)
    end do
    call need("coefficient", associated(set%coefficient) .or. associated(set%packed_coefficient))
    call need("coefficient_scale", associated(set%coefficient_scale) .or. .not. associated(set%packed_coefficient))
    call need("pair of harmonics", associated(set%temperature_harmonics) .eqv. associated(set%ozone_harmonics))
    call need("pair of bounds", associated(set%ozone_lowest) .eqv. associated(set%ozone_highest))
    call need("pair of extreme years", associated(set%coldest_year) .eqv. associated(set%warmest_year))
    call need("forcing_reference", associated(set%forcing_effect) .eqv. associated(set%forcing_reference))
    if (table%misshapen /= "") then
      call fail(status, bad_argument, trim(table%misshapen)//" does not have the shape of the other arrays")
    end if
    call check_sizes(set, table, status)
    do i = 1, table%count
      associate (entry => table%entries(i))
        if (failed(status) .or. .not. entry%exists .or. entry%dimensions(entry%rank) == column) cycle
        if (is_sound(entry, values_in(table, entry, entry%rank), 1_i4)) cycle
        call fail(status, bad_file, trim(entry%name)//" has a missing or impossible value")
      end associate
    end do
  contains
    subroutine need(name, there)
      character(len=*), intent(in) :: name
      logical, intent(in) :: there
      if (.not. there) call fail(status, code, "the set has no "//trim(name))
    end subroutine need
  end subroutine check_arrays

  !> Keeps damaged numbers from overflowing or reaching the ozone.
  subroutine check_column(table, place, name, status)
    type(array_table), intent(in) :: table
    integer(i4), intent(in) :: place, name  !< the column's, in the arrays and in messages
    type(mloz_status), intent(inout) :: status
    integer(i4) :: i

    do i = 1, table%count
      associate (entry => table%entries(i))
        if (.not. entry%exists .or. entry%dimensions(entry%rank) /= column) cycle
        if (is_sound(entry, values_in(table, entry, entry%rank - 1_i4), place)) cycle
        call fail(status, bad_file, trim(entry%name)//" of column "//text(name)//" is missing or impossible")
      end associate
    end do
  end subroutine check_column

  !> Whether the `place`-th run of `length` values lies within the entry's limits.
  logical function is_sound(entry, length, place)
    type(table_entry), intent(in) :: entry
    integer(i8), intent(in) :: length
    integer(i4), intent(in) :: place
    real(dp), pointer, contiguous :: doubles(:, :)
    integer(i4), allocatable :: words(:)

    if (entry%bytes == 8) then
      call c_f_pointer(entry%address, doubles, [length, int(place, i8)])
      is_sound = all(lies_within(doubles(:, place), entry%lowest, entry%highest))
      return
    end if
    call read_words(entry, length, place, words)
    if (entry%bytes == 4) then
      ! The bits of magnitudes are ordered as they are, with NaN on top.
      is_sound = maxval(iand(words, huge(0_i4))) <= transfer(real(entry%highest, sp), 0_i4)
    else
      is_sound = real(minval(words), dp) >= entry%lowest .and. real(maxval(words), dp) <= entry%highest
    end if
  end function is_sound

  !> The `place`-th run of `length` values, taken as integers of at most four bytes.
  subroutine read_words(entry, length, place, words)
    type(table_entry), intent(in) :: entry
    integer(i8), intent(in) :: length
    integer(i4), intent(in) :: place
    integer(i4), allocatable, intent(out) :: words(:)
    integer(i1), pointer, contiguous :: bytes(:, :)
    integer(i2), pointer, contiguous :: shorts(:, :)
    integer(i4), pointer, contiguous :: longs(:, :)

    select case (entry%bytes)
    case (1)
      call c_f_pointer(entry%address, bytes, [length, int(place, i8)])
      words = int(bytes(:, place), i4)
    case (2)
      call c_f_pointer(entry%address, shorts, [length, int(place, i8)])
      words = int(shorts(:, place), i4)
    case default
      call c_f_pointer(entry%address, longs, [length*entry%bytes/4, int(place, i8)])
      words = longs(:, place)
    end select
  end subroutine read_words

  !> A whole number below 2**53 that depends on each of the column's arrays.
  real(dp) function fingerprint(set, table, place)
    type(mloz_arrays), intent(in) :: set
    type(array_table), intent(in) :: table
    integer(i4), intent(in) :: place
    integer(i8), parameter :: short_prime = 16777213_i8, long_prime = 268435399_i8
    integer(i8) :: short, long, weighted
    integer(i4), allocatable :: words(:)
    integer(i4) :: i, k

    long = 0
    do i = 1, table%count
      associate (entry => table%entries(i))
        if (.not. entry%exists .or. entry%dimensions(entry%rank) /= column) cycle
        call read_words(entry, values_in(table, entry, entry%rank - 1_i4), place, words)
        weighted = 0
        do k = 1, size(words, kind=i4)
          weighted = weighted + int(k, i8)*int(words(k), i8)
        end do
        long = modulo(long + modulo(weighted, long_prime), long_prime)
      end associate
    end do
    short = bit_sum(real(set%ozone_mean(:, place), sp)) + bit_sum(real(set%temperature_mean(:, place), sp)) &
            + bit_sum(real(set%temperature_scale(:, place), sp))
    do i = 1, merge(table%sizes(trained), 0_i4, associated(set%coefficient))
      short = short + bit_sum(set%coefficient(:, i, place))
    end do
    fingerprint = real(modulo(short, short_prime), dp) + short_fingerprints*real(long + 1, dp)
  end function fingerprint

  pure integer(i8) function bit_sum(values)
    real(sp), intent(in) :: values(:)
    integer(i4) :: i

    bit_sum = 0
    do i = 1, size(values, kind=i4)
      bit_sum = bit_sum + transfer(values(i), 0_i4)
    end do
  end function bit_sum

  !> Whether a restart's fingerprint, of either length, is this column's.
  elemental logical function same_set(stored, own)
    real(dp), intent(in) :: stored, own
    same_set = abs(stored - merge(modulo(own, short_fingerprints), own, stored < short_fingerprints)) < 0.5_dp
  end function same_set

end module mloz_set_checks
