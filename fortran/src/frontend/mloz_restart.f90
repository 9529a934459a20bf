!> All of a domain's state as plain arrays, and its counters.
module mloz_restart
  use mloz_base, only: i1, i4, i8, sp, dp, flag, day_seconds, mloz_status, bad_argument, mismatch, fail, failed, &
                       text, lies_within
  use mloz_domain, only: mloz_state, check_field, held_ozone, no_ozone, no_clock
  implicit none
  private
  public :: mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_counters

  !> The number of 2-D fields in a restart, and what each holds.
  integer(i4), parameter :: mloz_restart_fields = 6
  integer(i4), parameter :: summed_field = 1, clock_field = 2, source_field = 3, floored_field = 4, &
                            outliers_field = 5, fingerprint_field = 6

contains

  subroutine mloz_get_restart(self, ozone, temperature_sum, columns, status)
    type(mloz_state), intent(in) :: self
    real(dp), intent(out) :: ozone(:, :, :), temperature_sum(:, :, :)  !< (column, level, block)
    real(dp), intent(out) :: columns(:, :, :)  !< (column, block, mloz_restart_fields)
    type(mloz_status), intent(out) :: status

    call check_field(self, "ozone", shape(ozone, i4), status)
    call check_shapes(self, shape(temperature_sum, i4), shape(columns, i4), status)
    if (failed(status)) return
    ozone = real(self%ozone, dp)
    temperature_sum = 0.0_dp
    temperature_sum(:, self%first_summed:self%last_summed, :) = self%temperature_sum
    columns(:, :, summed_field) = self%summed_seconds
    columns(:, :, clock_field) = self%clock
    columns(:, :, source_field) = real(self%ozone_source, dp)
    columns(:, :, floored_field) = real(self%floored, dp)
    columns(:, :, outliers_field) = real(self%outliers, dp)
    columns(:, :, fingerprint_field) = self%fingerprint
  end subroutine mloz_get_restart

  !> With `ozone` alone, the run starts from the host's own ozone, which is held until the first whole day.
  !> `branch` accepts state from another coefficient set, and lets the date jump. A refusal changes nothing.
  subroutine mloz_set_restart(self, ozone, temperature_sum, columns, branch, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: ozone(:, :, :)
    real(dp), optional, intent(in) :: temperature_sum(:, :, :), columns(:, :, :)
    logical(flag), optional, intent(in) :: branch
    type(mloz_status), intent(out) :: status
    integer(i4) :: c, b
    logical :: branching

    branching = .false.
    if (present(branch)) branching = branch
    call check_field(self, "ozone", shape(ozone, i4), status)
    if (present(temperature_sum) .neqv. present(columns)) then
      call fail(status, bad_argument, "temperature_sum and columns must be given together")
    else if (present(columns)) then
      call check_shapes(self, shape(temperature_sum, i4), shape(columns, i4), status)
    end if
    do b = 1, self%blocks
      do c = 1, self%block_length
        if (failed(status)) return
        if (self%global_index(c, b) <= 0) cycle
        if (present(columns)) then
          call check_column(self, c, b, temperature_sum(c, :, b), columns(c, b, :), branching, status)
        end if
        if (.not. all(lies_within(ozone(c, :, b), 0.0_dp, 1.0e-2_dp))) then
          call fail(status, bad_argument, "column "//text(self%global_index(c, b)) &
                    //" has restart ozone that is missing, negative or not in "//self%options%ozone_units)
        end if
      end do
    end do
    if (failed(status)) return

    do b = 1, self%blocks
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        self%ozone(c, :, b) = real(ozone(c, :, b), sp)
        self%announced(c, b) = .false.
        self%ozone_source(c, b) = held_ozone
        if (.not. present(columns)) cycle
        self%temperature_sum(c, :, b) = temperature_sum(c, self%first_summed:self%last_summed, b)
        self%summed_seconds(c, b) = columns(c, b, summed_field)
        self%clock(c, b) = merge(no_clock, columns(c, b, clock_field), branching)
        self%ozone_source(c, b) = int(columns(c, b, source_field), i1)
        self%floored(c, b) = int(columns(c, b, floored_field), i8)
        self%outliers(c, b) = int(columns(c, b, outliers_field), i8)
        ! The other set may have read fewer levels, and so have summed fewer.
        if (any(self%temperature_sum(c, :, b) <= 0.0_dp) .and. &
            nint(columns(c, b, fingerprint_field)) /= nint(self%fingerprint(c, b))) then
          self%temperature_sum(c, :, b) = 0.0_dp
          self%summed_seconds(c, b) = 0.0_dp
        end if
      end do
    end do
  end subroutine mloz_set_restart

  subroutine check_shapes(self, sum_extent, columns_extent, status)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: sum_extent(3), columns_extent(3)
    type(mloz_status), intent(inout) :: status

    call check_field(self, "temperature_sum", sum_extent, status)
    if (all(columns_extent == [self%block_length, self%blocks, mloz_restart_fields])) return
    call fail(status, bad_argument, "the restart's 2-D fields must be "//text(self%block_length)//" columns by " &
              //text(self%blocks)//" blocks by "//text(mloz_restart_fields))
  end subroutine check_shapes

  subroutine check_column(self, c, b, temperature_sum, fields, branching, status)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: c, b
    real(dp), intent(in) :: temperature_sum(:), fields(:)
    logical, intent(in) :: branching
    type(mloz_status), intent(inout) :: status
    real(dp), parameter :: lowest(*) = [0.0_dp, no_clock, real(no_ozone, dp), 0.0_dp, 0.0_dp, 0.0_dp]
    real(dp), parameter :: highest(*) = [2*day_seconds, 1.0e14_dp, real(held_ozone, dp), 1.0e15_dp, 1.0e15_dp, 2.0e7_dp]
    logical :: sound

    sound = all(lies_within(fields, lowest, highest))
    if (sound) sound = all(lies_within(temperature_sum, 0.0_dp, 401.0_dp*fields(summed_field)))
    if (.not. sound) then
      call fail(status, bad_argument, "column "//text(self%global_index(c, b))//" has impossible restart state")
    else if (nint(fields(fingerprint_field)) /= nint(self%fingerprint(c, b)) .and. .not. branching) then
      call fail(status, mismatch, "column "//text(self%global_index(c, b))//" has restart state from another " &
                //"coefficient set or column ("//text(nint(fields(fingerprint_field), i4))//", not " &
                //text(nint(self%fingerprint(c, b), i4))//"); pass branch=.true. if that is meant")
    end if
  end subroutine check_column

  !> Totals since the run began: predictions raised to the floor, and inputs beyond 5 standard deviations.
  subroutine mloz_counters(self, floored, outliers)
    type(mloz_state), intent(in) :: self
    integer(i8), intent(out) :: floored, outliers

    floored = 0
    outliers = 0
    if (.not. self%ready) return
    floored = sum(self%floored)
    outliers = sum(self%outliers)
  end subroutine mloz_counters

end module mloz_restart
