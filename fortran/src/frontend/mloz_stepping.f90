!> The time stepper: a daily mean, a prediction at midnight, and ozone held through the next day.
module mloz_stepping
  use, intrinsic :: iso_c_binding, only: c_loc
  !$ use omp_lib, only: omp_get_max_threads
  use mloz_base, only: i4, i8, dp, day_seconds, mloz_status, bad_argument, bad_temperature, fail, failed, text, &
                       lies_within
  use mloz_calendar, only: mloz_time, normalise, ends_day, day_number
  use mloz_device, only: move, to_device, to_host
  use mloz_domain, only: mloz_state, host_field, column_range, move_columns, move_fields
  use mloz_placing, only: check_levels_are_fresh
  use mloz_renewal, only: check_forcing, renew_ozone
  use mloz_summing, only: clock_tolerance, is_possible, inspect_columns, add_double, add_single, advance_clocks
  implicit none
  private
  public :: time_step, describe_step, step_range, step_domain

  integer(i4), parameter :: least_task_columns = 1024

  type :: time_step
    type(mloz_time) :: end_time
    real(dp) :: end_clock, length
    logical :: ends_day
  end type time_step

contains

  subroutine describe_step(self, time, dt, step, status)
    type(mloz_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    type(time_step), intent(out) :: step
    type(mloz_status), intent(inout) :: status

    step%end_time = time
    call normalise(self%calendar, step%end_time, status)
    if (.not. lies_within(dt, 0.0_dp, day_seconds)) then
      call fail(status, bad_argument, "the time step is "//text(dt)//" s; it must be from 0 to 86400")
    end if
    if (allocated(self%forcing) .and. .not. failed(status)) call check_forcing(self, step%end_time, status)
    if (failed(status)) return
    step%length = dt
    step%end_clock = real(day_number(self%calendar, step%end_time), dp)*day_seconds + step%end_time%seconds
    step%ends_day = ends_day(time, dt)
  end subroutine describe_step

  subroutine step_domain(self, step, temperature, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    type(mloz_status) :: own
    integer(i4) :: threads, width, parts, task, first, earliest_failure

    ! Long rows are summed fastest, so a block is cut only as far as it takes to give every thread a share.
    threads = 1
    !$ if (.not. self%map%on_device) threads = int(omp_get_max_threads(), i4)
    width = max(least_task_columns, (self%block_length + threads - 1_i4)/threads)
    parts = (self%block_length + width - 1_i4)/width
    earliest_failure = huge(0_i4)
    !$omp parallel do schedule(static) private(own, first) reduction(.or.:changed) if(.not. self%map%on_device)
    do task = 0, parts*self%blocks - 1_i4
      own%code = 0
      first = mod(task, parts)*width + 1_i4
      call step_range(self, step, temperature, &
                      column_range(task/parts + 1_i4, first, min(first + width - 1_i4, self%block_length)), &
                      changed, own)
      if (.not. failed(own)) cycle
      !$omp critical (mloz_report)
      if (task < earliest_failure) then
        earliest_failure = task
        status = own
      end if
      !$omp end critical (mloz_report)
    end do
  end subroutine step_domain

  !> Steps each run of slots that hold columns. `changed` is only ever set, never cleared.
  subroutine step_range(self, step, temperature, range, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: range
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    type(column_range) :: run

    run = column_range(range%block, range%first, range%first - 1_i4)
    do while (run%last < range%last)
      run%first = run%last + 1_i4
      run%last = min(range%last, self%run_end(run%first, run%block))
      if (self%global_index(run%first, run%block) > 0) call step_run(self, step, temperature, run, changed, status)
    end do
  end subroutine step_range

  recursive subroutine step_run(self, step, temperature, run, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    real(dp) :: today
    logical :: astray, unannounced

    call inspect_columns(run%last - run%first + 1_i4, self%clock(run%first, run%block), &
                         self%announced(run%first, run%block), step%end_clock - step%length, astray, unannounced, &
                         self%map%on_device)
    if (astray .and. step%length > 0.0_dp) then
      call step_round_strays(self, step, temperature, run, changed, status)
      return
    end if
    today = step%length
    if (step%ends_day) then
      today = step%end_time%seconds
      call add_temperature(self, run, step%length - today, step%end_clock, temperature, status)
    end if
    if (step%ends_day) call check_levels_are_fresh(self, run, status)
    if (step%ends_day .or. unannounced) call renew_ozone(self, step%end_time, step%ends_day, run, changed, status)
    changed = changed .or. unannounced
    if (today > 0.0_dp) call add_temperature(self, run, today, step%end_clock, temperature, status)
  end subroutine step_run

  !> A column whose last step did not end where this one begins is reported and left as it is. The others are stepped.
  recursive subroutine step_round_strays(self, step, temperature, run, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column
    real(dp) :: gap

    call move_columns(self, to_host)
    do column = run%first, run%last
      gap = step%end_clock - step%length - self%clock(column, run%block)
      if (abs(gap) <= clock_tolerance .or. self%clock(column, run%block) < 0.0_dp) then
        call step_run(self, step, temperature, column_range(run%block, column, column), changed, status)
      else if (.not. failed(status)) then
        call fail(status, bad_argument, "column "//text(self%global_index(column, run%block))//": this step of " &
                  //text(step%length)//" s begins "//text(gap)//" s after the last one ended; pass each step once, " &
                  //"with the time at its end")
      end if
    end do
  end subroutine step_round_strays

  subroutine add_temperature(self, run, seconds, now, temperature, status)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: run
    real(dp), intent(in) :: seconds, now
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    integer(i8) :: length, levels, last
    logical :: possible

    length = self%block_length
    levels = self%last_summed - self%first_summed + 1
    last = run%last
    if (run%last - run%first + 1 == length) then  ! a whole block is one long row, however short its own rows are
      length = length*levels
      last = length
      levels = 1
    end if
    associate (b => run%block, k1 => self%first_summed, k2 => self%last_summed, on_device => self%map%on_device)
      if (associated(temperature%double)) then
        call add_double(length, levels, int(run%first, i8), last, seconds, temperature%double(:, k1:k2, b), &
                        self%temperature_sum(:, :, b), possible, on_device)
      else
        call add_single(length, levels, int(run%first, i8), last, seconds, temperature%single(:, k1:k2, b), &
                        self%temperature_sum(:, :, b), possible, on_device)
      end if
      call advance_clocks(run%last - run%first + 1_i4, seconds, now, self%summed_seconds(run%first, b), &
                          self%clock(run%first, b), on_device)
    end associate
    if (.not. possible) call discard_impossible(self, run, temperature, status)
  end subroutine add_temperature

  !> A column with an impossible temperature on a level that its prediction reads is reported, and loses its day.
  !> This is rare, so it is done on the CPU.
  subroutine discard_impossible(self, run, temperature, status)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: run
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column, k
    integer(i8) :: values
    real(dp) :: value

    call move_fields(self, to_host)
    values = merge(int(self%block_length, i8)*self%levels, 0_i8, self%map%on_device)
    if (associated(temperature%double) .and. values > 0) then
      call move(to_host, c_loc(temperature%double(1, 1, run%block)), values, 8_i4)
    else if (values > 0) then
      call move(to_host, c_loc(temperature%single(1, 1, run%block)), values, 4_i4)
    end if
    do column = run%first, run%last
      do k = self%first_summed, self%last_summed
        if (associated(temperature%double)) then
          value = temperature%double(column, k, run%block)
        else
          value = real(temperature%single(column, k, run%block), dp)
        end if
        if (is_possible(value)) cycle
        self%temperature_sum(column, k, run%block) = 0.0_dp
        if (self%is_read(k, column, run%block) == 0) cycle
        self%temperature_sum(column, :, run%block) = 0.0_dp
        self%summed_seconds(column, run%block) = 0.0_dp
        if (failed(status)) exit
        call fail(status, bad_temperature, "column "//text(self%global_index(column, run%block))//" (slot " &
                  //text(column)//" of block "//text(run%block)//") has a temperature of "//text(value) &
                  //" at level "//text(k)//"; it must lie between 100 and 400 K")
        exit
      end do
    end do
    call move_fields(self, to_device)
  end subroutine discard_impossible

end module mloz_stepping
