!> All of a domain's state as plain arrays, and its counters.
module mloz_restart
  use mloz_base, only: i4, i8, sp, dp, flag, day_seconds, ozone_floor, mloz_status, bad_argument, mismatch, fail, &
                       failed, text, lies_within
  use mloz_device, only: to_device, to_host
  use mloz_domain, only: mloz_state, check_field, slot_of, no_clock, move_columns, move_fields
  use mloz_holding, only: held_ozone, no_ozone
  use mloz_set_checks, only: same_set
  use mloz_summing, only: coldest
  implicit none
  private
  public :: mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_counters

  !> The number of 2-D fields in a restart, and what each holds.
  integer(i4), parameter :: mloz_restart_fields = 6
  integer(i4), parameter :: summed_field = 1, clock_field = 2, source_field = 3, bounded_field = 4, &
                            outliers_field = 5, fingerprint_field = 6
  !> The ozone's source is a whole number. The running anomaly, in units of this many K, is added to it, so that a
  !> host keeps the same six fields in every release. A restart that has no fraction starts the running mean at 0.
  real(dp), parameter :: anomaly_unit = 2.0_dp**14
  real(dp), parameter :: most_ozone = 1.0e-4_dp  !< mol/mol, about ten times the most that is observed

contains

  subroutine mloz_get_restart(self, ozone, temperature_sum, columns, status)
    type(mloz_state), intent(in) :: self
    real(dp), intent(out) :: ozone(:, :, :), temperature_sum(:, :, :)  !< (column, level, block)
    real(dp), intent(out) :: columns(:, :, :)  !< (column, block, mloz_restart_fields)
    type(mloz_status), intent(out) :: status
    integer(i4) :: c, b

    call check_field(self, "ozone", shape(ozone, i4), status)
    call check_shapes(self, shape(temperature_sum, i4), shape(columns, i4), status)
    if (failed(status)) return
    call move_fields(self, to_host)
    ozone = real(self%ozone, dp)
    temperature_sum = 0.0_dp
    columns(:, :, summed_field) = self%summed_seconds
    columns(:, :, clock_field) = self%clock
    columns(:, :, source_field) = real(self%ozone_source, dp) + self%running_anomaly/anomaly_unit
    columns(:, :, bounded_field) = real(self%bounded, dp)
    columns(:, :, outliers_field) = real(self%outliers, dp)
    columns(:, :, fingerprint_field) = 0.0_dp
    do b = 1, self%blocks
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        columns(c, b, fingerprint_field) = own_fingerprint(self, c, b)
        ! What is summed only for other columns' sake would depend on the decomposition.
        associate (k1 => self%first_summed, k2 => self%last_summed)
          where (self%is_read(k1:k2, c, b) /= 0) temperature_sum(c, k1:k2, b) = self%temperature_sum(c, :, b)
        end associate
      end do
    end do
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
          if (failed(status)) return
          if (nint(columns(c, b, source_field)) == no_ozone) cycle
        end if
        if (all(is_ozone(ozone(c, self%owned(c, 1, b):self%owned(c, 2, b), b), self%ozone_factor))) cycle
        call fail(status, bad_argument, "column "//text(self%global_index(c, b))//" has restart ozone that is " &
                  //"missing, not above zero, or too much to be in "//self%options%ozone_units)
      end do
    end do
    if (failed(status)) return

    call move_fields(self, to_host)
    do b = 1, self%blocks
      do c = 1, self%block_length
        if (self%global_index(c, b) <= 0) cycle
        self%ozone(c, :, b) = ozone_floor
        where (is_ozone(ozone(c, :, b), self%ozone_factor)) self%ozone(c, :, b) = real(ozone(c, :, b), sp)
        self%announced(c, b) = 0
        self%ozone_source(c, b) = held_ozone
        if (present(columns)) call restore_column(self, c, b, temperature_sum(c, :, b), columns(c, b, :), branching)
      end do
    end do
    call move_fields(self, to_device)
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
    real(dp), parameter :: highest(*) = [2*day_seconds, 1.0e14_dp, held_ozone + 0.25_dp, 1.0e15_dp, 1.0e15_dp, &
      1.0e16_dp]
    logical :: sound

    sound = all(lies_within(fields, lowest, highest))
    if (sound) then
      if (same_set(fields(fingerprint_field), own_fingerprint(self, c, b))) then
        sound = is_whole_sum(self, c, b, temperature_sum, fields(summed_field))
      else if (.not. branching) then
        call fail(status, mismatch, "column "//text(self%global_index(c, b))//" has restart state from another " &
                  //"coefficient set or column; pass branch=.true. if that is meant")
      end if
    end if
    if (.not. sound) then
      call fail(status, bad_argument, "column "//text(self%global_index(c, b))//" has impossible restart state")
    end if
  end subroutine check_column

  subroutine restore_column(self, c, b, temperature_sum, fields, branching)
    type(mloz_state), intent(inout) :: self
    integer(i4), intent(in) :: c, b
    real(dp), intent(in) :: temperature_sum(:), fields(:)
    logical, intent(in) :: branching

    self%clock(c, b) = merge(no_clock, fields(clock_field), branching .or. fields(clock_field) < 0.0_dp)
    self%ozone_source(c, b) = nint(fields(source_field), i4)
    self%running_anomaly(c, b) = anomaly_unit*(fields(source_field) - real(self%ozone_source(c, b), dp))
    if (.not. same_set(fields(fingerprint_field), own_fingerprint(self, c, b))) self%running_anomaly(c, b) = 0.0_dp
    self%bounded(c, b) = int(fields(bounded_field), i8)
    self%outliers(c, b) = int(fields(outliers_field), i8)
    self%temperature_sum(c, :, b) = 0.0_dp
    self%summed_seconds(c, b) = 0.0_dp
    ! The set that a branch starts from may have read other levels. The running day is then dropped.
    if (.not. is_whole_sum(self, c, b, temperature_sum, fields(summed_field))) return
    associate (k1 => self%first_summed, k2 => self%last_summed)
      where (self%is_read(k1:k2, c, b) /= 0) self%temperature_sum(c, :, b) = temperature_sum(k1:k2)
    end associate
    self%summed_seconds(c, b) = fields(summed_field)
  end subroutine restore_column

  !> Whether every level that the column reads has a possible mean over `seconds`.
  pure logical function is_whole_sum(self, c, b, temperature_sum, seconds)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: c, b
    real(dp), intent(in) :: temperature_sum(:), seconds
    is_whole_sum = all(self%is_read(:, c, b) == 0 .or. &
                       lies_within(temperature_sum, 0.999_dp*coldest*seconds, 4.004_dp*coldest*seconds))
  end function is_whole_sum

  elemental logical function is_ozone(value, factor)
    real(dp), intent(in) :: value, factor
    is_ozone = lies_within(value, real(tiny(0.0_sp), dp), most_ozone*factor)
  end function is_ozone

  pure real(dp) function own_fingerprint(self, c, b)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: c, b
    own_fingerprint = self%fingerprint(self%map%source(slot_of(self, c, b)))
  end function own_fingerprint

  !> Totals since the run began: predictions held at either bound, and inputs beyond 5 standard deviations.
  subroutine mloz_counters(self, floored, outliers)
    type(mloz_state), intent(in) :: self
    integer(i8), intent(out) :: floored, outliers

    floored = 0
    outliers = 0
    if (.not. self%ready) return
    call move_columns(self, to_host)
    floored = sum(self%bounded)
    outliers = sum(self%outliers)
  end subroutine mloz_counters

end module mloz_restart
