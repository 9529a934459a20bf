!> The calls that a host makes each step, for a block or a whole field, in single or double precision.
module mloz_fields
  use mloz_base, only: i4, sp, dp, flag, mloz_status, bad_argument, fail, failed, text
  use mloz_calendar, only: mloz_time
  use mloz_domain, only: mloz_state, host_field, column_range, check_range, check_field
  use mloz_holding, only: first_without_ozone, copy_double, copy_single
  use mloz_stepping, only: time_step, describe_step, step_range, step_domain
  implicit none
  private
  public :: mloz_step, mloz_get_ozone, mloz_get_diagnostic, step_host_field, get_host_field

  !> Adds the temperature (K) of the step of `dt` seconds that ends at `time`. A `dt` of 0 adds nothing.
  !> `changed` says whether any of these columns has ozone that the host has not yet been told of.
  interface mloz_step
    module procedure step_block_double, step_block_single, step_field_double, step_field_single
  end interface mloz_step

  !> Copies out the ozone. Levels beyond the host's top and bottom, and empty slots, are left alone.
  !> In passive mode, so is everything else.
  interface mloz_get_ozone
    module procedure get_block_double, get_block_single, get_field_double, get_field_single
  end interface mloz_get_ozone

  !> The same in every mode, for output that radiation does not read.
  interface mloz_get_diagnostic
    module procedure diagnose_block_double, diagnose_block_single, diagnose_field_double, diagnose_field_single
  end interface mloz_get_diagnostic

contains

  subroutine step_block_double(self, time, dt, temperature, block, first, last, changed, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(dp), contiguous, target, intent(in) :: temperature(:, :)
    integer(i4), intent(in) :: block, first, last
    logical(flag), intent(out) :: changed
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%double(1:size(temperature, 1), 1:size(temperature, 2), block:block) => temperature
    call step_host_field(self, time, dt, field, shape(temperature, i4), changed, status, &
                         column_range(block, first, last))
  end subroutine step_block_double

  subroutine step_field_double(self, time, dt, temperature, changed, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(dp), contiguous, target, intent(in) :: temperature(:, :, :)
    logical(flag), intent(out) :: changed
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%double => temperature
    call step_host_field(self, time, dt, field, shape(temperature, i4), changed, status)
  end subroutine step_field_double

  subroutine get_block_double(self, ozone, block, first, last, status)
    type(mloz_state), intent(in) :: self
    real(dp), contiguous, intent(inout) :: ozone(:, :)
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    if (self%options%mode /= "passive") call mloz_get_diagnostic(self, ozone, block, first, last, status)
  end subroutine get_block_double

  subroutine diagnose_block_double(self, ozone, block, first, last, status)
    type(mloz_state), intent(in) :: self
    real(dp), contiguous, target, intent(inout) :: ozone(:, :)
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%double(1:size(ozone, 1), 1:size(ozone, 2), block:block) => ozone
    call get_host_field(self, field, shape(ozone, i4), status, column_range(block, first, last))
  end subroutine diagnose_block_double

  subroutine get_field_double(self, ozone, status)
    type(mloz_state), intent(in) :: self
    real(dp), contiguous, intent(inout) :: ozone(:, :, :)
    type(mloz_status), intent(out) :: status
    if (self%options%mode /= "passive") call mloz_get_diagnostic(self, ozone, status)
  end subroutine get_field_double

  subroutine diagnose_field_double(self, ozone, status)
    type(mloz_state), intent(in) :: self
    real(dp), contiguous, target, intent(inout) :: ozone(:, :, :)
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%double => ozone
    call get_host_field(self, field, shape(ozone, i4), status)
  end subroutine diagnose_field_double

  subroutine step_block_single(self, time, dt, temperature, block, first, last, changed, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(sp), contiguous, target, intent(in) :: temperature(:, :)
    integer(i4), intent(in) :: block, first, last
    logical(flag), intent(out) :: changed
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%single(1:size(temperature, 1), 1:size(temperature, 2), block:block) => temperature
    call step_host_field(self, time, dt, field, shape(temperature, i4), changed, status, &
                         column_range(block, first, last))
  end subroutine step_block_single

  subroutine step_field_single(self, time, dt, temperature, changed, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    real(sp), contiguous, target, intent(in) :: temperature(:, :, :)
    logical(flag), intent(out) :: changed
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%single => temperature
    call step_host_field(self, time, dt, field, shape(temperature, i4), changed, status)
  end subroutine step_field_single

  subroutine get_block_single(self, ozone, block, first, last, status)
    type(mloz_state), intent(in) :: self
    real(sp), contiguous, intent(inout) :: ozone(:, :)
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    if (self%options%mode /= "passive") call mloz_get_diagnostic(self, ozone, block, first, last, status)
  end subroutine get_block_single

  subroutine diagnose_block_single(self, ozone, block, first, last, status)
    type(mloz_state), intent(in) :: self
    real(sp), contiguous, target, intent(inout) :: ozone(:, :)
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%single(1:size(ozone, 1), 1:size(ozone, 2), block:block) => ozone
    call get_host_field(self, field, shape(ozone, i4), status, column_range(block, first, last))
  end subroutine diagnose_block_single

  subroutine get_field_single(self, ozone, status)
    type(mloz_state), intent(in) :: self
    real(sp), contiguous, intent(inout) :: ozone(:, :, :)
    type(mloz_status), intent(out) :: status
    if (self%options%mode /= "passive") call mloz_get_diagnostic(self, ozone, status)
  end subroutine get_field_single

  subroutine diagnose_field_single(self, ozone, status)
    type(mloz_state), intent(in) :: self
    real(sp), contiguous, target, intent(inout) :: ozone(:, :, :)
    type(mloz_status), intent(out) :: status
    type(host_field) :: field

    field%single => ozone
    call get_host_field(self, field, shape(ozone, i4), status)
  end subroutine diagnose_field_single

  subroutine step_host_field(self, time, dt, temperature, extent, changed, status, range)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    type(host_field), intent(in) :: temperature
    integer(i4), intent(in) :: extent(:)
    logical(flag), intent(out) :: changed
    type(mloz_status), intent(inout) :: status
    type(column_range), optional, intent(in) :: range
    type(time_step) :: this_step
    logical :: any_changed

    changed = .false.
    call check_field(self, "temperature", extent, status)
    if (present(range)) call check_range(self, range, status)
    if (.not. failed(status)) call describe_step(self, time, dt, this_step, status)
    if (failed(status)) return
    any_changed = .false.
    if (present(range)) then
      call step_range(self, this_step, temperature, range, any_changed, status)
    else
      call step_domain(self, this_step, temperature, any_changed, status)
    end if
    changed = any_changed
  end subroutine step_host_field

  subroutine get_host_field(self, ozone, extent, status, range)
    type(mloz_state), intent(in) :: self
    type(host_field), intent(inout) :: ozone
    integer(i4), intent(in) :: extent(:)
    type(mloz_status), intent(inout) :: status
    type(column_range), optional, intent(in) :: range
    integer(i4) :: block

    call check_field(self, "ozone", extent, status)
    if (present(range)) call check_range(self, range, status)
    if (failed(status)) return
    if (present(range)) then
      call copy_ozone(self, range, ozone, status)
      return
    end if
    do block = 1, self%blocks
      call copy_ozone(self, column_range(block, 1_i4, self%block_length), ozone, status)
    end do
  end subroutine get_host_field

  subroutine copy_ozone(self, range, ozone, status)
    type(mloz_state), intent(in) :: self
    type(column_range), intent(in) :: range
    type(host_field), intent(inout) :: ozone
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column

    if (range%last < range%first) return
    associate (n => self%block_length, b => range%block, on_device => self%map%on_device)
      column = first_without_ozone(n, range%first, range%last, self%owned(:, :, b), self%ozone_source(:, b), on_device)
      if (column <= range%last) then
        call fail(status, bad_argument, "column "//text(self%global_index(column, b)) &
                  //" has no date yet; call mloz_step first, with a dt of 0 before the time loop")
      else if (associated(ozone%double)) then
        call copy_double(n, self%levels, range%first, range%last, self%owned(:, :, b), self%ozone(:, :, b), &
                         ozone%double(:, :, b), on_device)
      else
        call copy_single(n, self%levels, range%first, range%last, self%owned(:, :, b), self%ozone(:, :, b), &
                         ozone%single(:, :, b), on_device)
      end if
    end associate
  end subroutine copy_ozone

end module mloz_fields
