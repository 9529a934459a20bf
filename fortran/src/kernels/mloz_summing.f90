!> Adding one step's temperature to the day's sums: most of a model day's cost.
module mloz_summing
  use mloz_base, only: i4, i8, sp, dp, mloz_status, bad_temperature, fail, failed, text
  use mloz_domain, only: mloz_state, host_field, column_range
  implicit none
  private
  public :: add_temperature

  !> Temperatures must lie from 100 K up to 400 K. That is a factor of four, so their bit patterns span a power of
  !> two, and one integer subtraction finds any other value, NaN included, without springing a floating-point trap.
  real(dp), parameter :: coldest = 100.0_dp
  integer(i8), parameter :: coldest_double = transfer(coldest, 0_i8)
  integer(i4), parameter :: coldest_single = transfer(real(coldest, sp), 0_i4)

contains

  !> A column with an impossible temperature is reported, and loses its running day.
  subroutine add_temperature(self, range, seconds, temperature, status)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: range
    real(dp), intent(in) :: seconds
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    integer(i8) :: length, levels, width, strips
    logical :: sound

    length = self%block_length
    levels = self%last_summed - self%first_summed + 1
    width = range%last - range%first + 1
    strips = levels
    if (width == length) then
      width = length*levels
      strips = 1
    end if
    associate (b => range%block, k1 => self%first_summed, k2 => self%last_summed)
      if (associated(temperature%double)) then
        call add_double(length*levels, int(range%first, i8), width, strips, length, seconds, &
                        temperature%double(:, k1:k2, b), self%temperature_sum(:, :, b), sound)
      else
        call add_single(length*levels, int(range%first, i8), width, strips, length, seconds, &
                        temperature%single(:, k1:k2, b), self%temperature_sum(:, :, b), sound)
      end if
      self%summed_seconds(range%first:range%last, b) = self%summed_seconds(range%first:range%last, b) + seconds
    end associate
    if (.not. sound) call discard_impossible(self, range, temperature, status)
  end subroutine add_temperature

  !> Adds `strips` runs of `width` values, `stride` apart, from `start` on.
  subroutine add_double(n, start, width, strips, stride, seconds, values, sums, sound)
    integer(i8), intent(in) :: n, start, width, strips, stride
    real(dp), intent(in) :: seconds, values(n)
    real(dp), intent(inout) :: sums(n)
    logical, intent(out) :: sound
    integer(i8) :: first, i, excess

    excess = 0
    do first = start, start + (strips - 1)*stride, stride
      !$omp simd reduction(ior:excess)
      do i = first, first + width - 1
        sums(i) = sums(i) + seconds*values(i)
        excess = ior(excess, transfer(values(i), 0_i8) - coldest_double)
      end do
    end do
    sound = shiftr(excess, 53) == 0
  end subroutine add_double

  subroutine add_single(n, start, width, strips, stride, seconds, values, sums, sound)
    integer(i8), intent(in) :: n, start, width, strips, stride
    real(dp), intent(in) :: seconds
    real(sp), intent(in) :: values(n)
    real(dp), intent(inout) :: sums(n)
    logical, intent(out) :: sound
    integer(i8) :: first, i
    integer(i4) :: excess

    excess = 0
    do first = start, start + (strips - 1)*stride, stride
      !$omp simd reduction(ior:excess)
      do i = first, first + width - 1
        sums(i) = sums(i) + seconds*real(values(i), dp)
        excess = ior(excess, transfer(values(i), 0_i4) - coldest_single)
      end do
    end do
    sound = shiftr(excess, 24) == 0
  end subroutine add_single

  subroutine discard_impossible(self, range, temperature, status)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: range
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column, k
    real(dp) :: value

    do column = range%first, range%last
      do k = self%first_summed, self%last_summed
        if (associated(temperature%double)) then
          value = temperature%double(column, k, range%block)
        else
          value = real(temperature%single(column, k, range%block), dp)
        end if
        if (shiftr(transfer(value, 0_i8) - coldest_double, 53) == 0) cycle
        self%temperature_sum(column, :, range%block) = 0.0_dp
        self%summed_seconds(column, range%block) = 0.0_dp
        if (failed(status)) exit
        call fail(status, bad_temperature, "column "//text(self%global_index(column, range%block))//" (slot " &
                  //text(column)//" of block "//text(range%block)//") has a temperature of "//text(value) &
                  //" at level "//text(k)//"; it must lie between 100 and 400 K")
        exit
      end do
    end do
  end subroutine discard_impossible

end module mloz_summing
