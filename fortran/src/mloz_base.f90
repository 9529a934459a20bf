!> Kinds, limits and error reporting. Every kind is explicit, so promotion flags change nothing.
module mloz_base
  use, intrinsic :: iso_c_binding, only: c_bool, c_int8_t, c_int16_t, c_int32_t, c_int64_t, c_float, c_double
  implicit none
  private
  public :: i1, i2, i4, i8, sp, dp, flag, max_levels, max_harmonics, max_forcing_terms, months, day_seconds
  public :: ozone_floor
  public :: mloz_status, message_length, bad_argument, bad_file, mismatch, bad_temperature, no_memory
  public :: fail, failed, check_memory, text, decimal, lies_within, sort_order

  integer(c_int32_t), parameter :: i1 = c_int8_t, i2 = c_int16_t, i4 = c_int32_t, i8 = c_int64_t
  integer(i4), parameter :: sp = c_float, dp = c_double, flag = c_bool
  !> Work arrays have a fixed size, because compilers put automatic ones on the heap.
  integer(i4), parameter :: max_levels = 256, max_harmonics = 48, max_forcing_terms = 256
  integer(i4), parameter :: months = 12, message_length = 256
  real(dp), parameter :: day_seconds = 86400.0_dp
  real(sp), parameter :: ozone_floor = 1.0e-15_sp  !< mol/mol

  integer(i4), parameter :: bad_argument = 1, bad_file = 2, mismatch = 3, bad_temperature = 4, no_memory = 5

  type :: mloz_status
    integer(i4) :: code = 0  !< 0 means success
    character(len=message_length) :: message = ""
  end type mloz_status

  !> Fixed-length results: gfortran keeps the length of a deferred one in a variable that threads share.
  interface text
    module procedure integer_text, real_text
  end interface text

contains

  !> Keeps the first failure. Runs of blanks, which `text` leaves, are closed up.
  pure subroutine fail(status, code, message)
    type(mloz_status), intent(inout) :: status
    integer(i4), intent(in) :: code
    character(len=*), intent(in) :: message
    integer(i4) :: from, to

    if (failed(status)) return
    status = mloz_status(code, "")
    to = 0
    do from = 1, len_trim(message, i4)
      if (message(from:from) == " ") then
        if (scan(message(from + 1:from + 1), " ,;:)") > 0) cycle
      end if
      if (to == message_length) exit
      to = to + 1
      status%message(to:to) = message(from:from)
    end do
  end subroutine fail

  pure logical function failed(status)
    type(mloz_status), intent(in) :: status
    failed = status%code /= 0
  end function failed

  !> `stat` is that of an `allocate`.
  pure subroutine check_memory(stat, status)
    integer(i4), intent(in) :: stat
    type(mloz_status), intent(inout) :: status
    if (stat /= 0) call fail(status, no_memory, "there is not enough memory for this rank's columns")
  end subroutine check_memory

  pure character(len=24) function integer_text(value)
    integer(i4), intent(in) :: value
    write (integer_text, "(i0)") value
  end function integer_text

  pure character(len=24) function real_text(value)
    real(dp), intent(in) :: value
    write (real_text, "(g0.7)") value
  end function real_text

  !> With so many digits after the point, and a 0 before it if need be.
  pure character(len=24) function decimal(value, digits)
    real(dp), intent(in) :: value
    integer(i4), intent(in) :: digits
    write (decimal, "(f24."//trim(text(digits))//")") value
    decimal = adjustl(decimal)
  end function decimal

  !> False for NaN, which is found by its bits: comparing one would spring a host's floating-point trap.
  elemental logical function lies_within(value, lowest, highest)
    real(dp), intent(in) :: value, lowest, highest
    lies_within = ibits(transfer(value, 0_i8), 52, 11) /= 2047_i8
    if (lies_within) lies_within = value >= lowest .and. value <= highest
  end function lies_within

  !> The order that sorts `keys`, by Shell's method.
  pure subroutine sort_order(keys, order)
    real(dp), intent(in) :: keys(:)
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

end module mloz_base
