!> The time stepper: each step adds to a daily mean, midnight brings a prediction, and the host copies the ozone out.
module mloz_stepping
  !$ use omp_lib, only: omp_get_max_threads
  use mloz_base, only: i4, i8, sp, dp, flag, day_seconds, mloz_status, bad_argument, bad_temperature, fail, failed, &
                       text, lies_within, divide_up
  use mloz_calendar, only: mloz_time, normalise, ends_day, day_number
  use mloz_daily_kernels, only: first_without_ozone, copy_double, copy_single
  use mloz_daily_update, only: update_ozone, check_forcing
  use mloz_device, only: fetch_columns, fetch_state, send_state, fetch_host_block
  use mloz_domain, only: domain_state, host_field, column_range, check_range, check_field
  use mloz_summing, only: clock_tolerance, is_possible, inspect_columns, add_double, add_single, advance_clocks
  use mloz_vertical_weights, only: check_levels_are_fresh
  implicit none
  private
  public :: step_field, copy_ozone

  integer(i4), parameter :: min_task_columns = 1024  !< fewer are not worth a thread

  type :: time_step
    type(mloz_time) :: end_time
    real(dp) :: end_clock  !< s since year 0
    real(dp) :: length     !< s
    logical :: ends_day    !< whether it reaches midnight
  end type time_step

contains

  !> Adds a step's temperature, for a range of columns or else for the whole domain.
  subroutine step_field(self, time, dt, temperature, extent, changed, status, range)
    type(domain_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time          !< at the end of the step
    real(dp), intent(in) :: dt                   !< s
    type(host_field), intent(in) :: temperature  !< K
    integer(i4), intent(in) :: extent(:)         !< the shape of the host's array
    logical(flag), intent(out) :: changed        !< whether any of the columns has ozone that is new to the host
    type(mloz_status), intent(inout) :: status
    type(column_range), optional, intent(in) :: range
    type(time_step) :: step
    logical :: any_changed

    changed = .false.
    call check_field(self, "temperature", extent, status)
    if (present(range)) call check_range(self, range, status)
    if (.not. failed(status)) call describe_step(self, time, dt, step, status)
    if (failed(status)) return
    any_changed = .false.
    if (present(range)) then
      call step_range(self, step, temperature, range, any_changed, status)
    else
      call step_domain(self, step, temperature, any_changed, status)
    end if
    changed = any_changed
  end subroutine step_field

  !> Checks a step's time and length, and places it on the clock.
  subroutine describe_step(self, time, dt, step, status)
    type(domain_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    real(dp), intent(in) :: dt
    type(time_step), intent(out) :: step
    type(mloz_status), intent(inout) :: status

    step%end_time = time
    call normalise(self%calendar, step%end_time, status)
    if (.not. lies_within(dt, 0.0_dp, day_seconds)) then
      call fail(status, bad_argument, "the time step is "//text(dt)//" s; it must be from 0 to 86400")
    end if
    if (.not. failed(status)) call check_forcing(self, step%end_time, status)
    if (failed(status)) return
    step%length = dt
    step%end_clock = real(day_number(self%calendar, step%end_time), dp)*day_seconds + step%end_time%seconds
    step%ends_day = ends_day(time, dt)
  end subroutine describe_step

  !> Steps all the columns, shared among the threads. Of several failures, that of the first columns is reported.
  subroutine step_domain(self, step, temperature, changed, status)
    type(domain_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    type(mloz_status) :: task_status
    type(column_range) :: range
    integer(i4) :: nthread, task_columns, tasks_per_block, task, first_failed_task

    ! Long rows are summed fastest, so a block is cut only as far as it takes to give every thread a share.
    nthread = 1
    !$ if (.not. self%map%on_device) nthread = int(omp_get_max_threads(), i4)
    task_columns = max(min_task_columns, divide_up(self%block_length, nthread))
    tasks_per_block = divide_up(self%block_length, task_columns)

    first_failed_task = huge(0_i4)
    !$omp parallel do schedule(static) private(task_status, range) reduction(.or.:changed) if(.not. self%map%on_device)
    do task = 0, tasks_per_block*self%nblock - 1_i4
      range%block = task/tasks_per_block + 1_i4
      range%first = mod(task, tasks_per_block)*task_columns + 1_i4
      range%last = min(range%first + task_columns - 1_i4, self%block_length)
      task_status%code = 0
      call step_range(self, step, temperature, range, changed, task_status)
      if (.not. failed(task_status)) cycle
      !$omp critical (mloz_step_failure)
      if (task < first_failed_task) then
        first_failed_task = task
        status = task_status
      end if
      !$omp end critical (mloz_step_failure)
    end do
  end subroutine step_domain

  !> Steps each run of used slots in a range. `changed` is only ever set, never cleared.
  subroutine step_range(self, step, temperature, range, changed, status)
    type(domain_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: range
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    type(column_range) :: run

    run%block = range%block
    run%first = range%first
    do while (run%first <= range%last)
      run%last = min(range%last, self%run_end(run%first, run%block))
      if (self%global_index(run%first, run%block) > 0) call step_run(self, step, temperature, run, changed, status)
      run%first = run%last + 1_i4
    end do
  end subroutine step_range

  !> Steps a run of used slots. A step that crosses midnight is shared between the two days.
  recursive subroutine step_run(self, step, temperature, run, changed, status)
    type(domain_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    real(dp) :: seconds_today
    logical :: clock_mismatch, news_for_host

    call inspect_columns(ncol=run%last - run%first + 1_i4, clock=self%clock(run%first:run%last, run%block), &
                         host_notified=self%host_notified(run%first:run%last, run%block), &
                         start=step%end_clock - step%length, clock_mismatch=clock_mismatch, &
                         news_for_host=news_for_host, on_device=self%map%on_device)
    if (clock_mismatch .and. step%length > 0.0_dp) then
      call step_skipping_bad_clocks(self, step, temperature, run, changed, status)
      return
    end if

    seconds_today = step%length
    if (step%ends_day) then
      seconds_today = step%end_time%seconds
      call add_temperature(self, run, step%length - seconds_today, step%end_clock, temperature, status)
      call check_levels_are_fresh(self, run, status)
    end if
    if (step%ends_day .or. news_for_host) call update_ozone(self, step%end_time, step%ends_day, run, changed, status)
    changed = changed .or. news_for_host
    if (seconds_today > 0.0_dp) call add_temperature(self, run, seconds_today, step%end_clock, temperature, status)
  end subroutine step_run

  !> Steps a run column by column. One whose last step did not end where this one begins is reported and left as it is.
  recursive subroutine step_skipping_bad_clocks(self, step, temperature, run, changed, status)
    type(domain_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column
    real(dp) :: gap  ! s

    call fetch_columns(self)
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
  end subroutine step_skipping_bad_clocks

  !> Adds `seconds` of temperature to a run's sums, and sets its clocks to `now`.
  subroutine add_temperature(self, run, seconds, now, temperature, status)
    type(domain_state), target, intent(inout) :: self
    type(column_range), intent(in) :: run
    real(dp), intent(in) :: seconds, now
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    real(dp), pointer, contiguous :: sums(:, :), doubles(:, :)
    real(sp), pointer, contiguous :: singles(:, :)
    integer(i8) :: ncol, nlev, first, last
    logical :: suspect

    ncol = self%block_length
    nlev = self%last_summed - self%first_summed + 1
    first = run%first
    last = run%last
    if (last - first + 1 == ncol) then
      ! A whole block is seen as one long row, since a loop over a few columns would not fill the processor's vectors.
      ncol = ncol*nlev
      nlev = 1
      last = ncol
    end if

    sums(1:ncol, 1:nlev) => self%temperature_sum(:, :, run%block)
    if (associated(temperature%double)) then
      doubles(1:ncol, 1:nlev) => temperature%double(:, self%first_summed:self%last_summed, run%block)
      call add_double(ncol=ncol, nlev=nlev, first=first, last=last, seconds=seconds, temperature=doubles, sums=sums, &
                      suspect=suspect, on_device=self%map%on_device)
    else
      singles(1:ncol, 1:nlev) => temperature%single(:, self%first_summed:self%last_summed, run%block)
      call add_single(ncol=ncol, nlev=nlev, first=first, last=last, seconds=seconds, temperature=singles, sums=sums, &
                      suspect=suspect, on_device=self%map%on_device)
    end if
    call advance_clocks(ncol=run%last - run%first + 1_i4, seconds=seconds, now=now, &
                        summed_seconds=self%summed_seconds(run%first:run%last, run%block), &
                        clock=self%clock(run%first:run%last, run%block), on_device=self%map%on_device)
    if (suspect) call discard_impossible(self, run, temperature, status)
  end subroutine add_temperature

  !> Takes impossible temperatures out of the sums. A column that has one on a level that its prediction reads is
  !> reported, and loses its day. This is rare, so it is done on the CPU.
  subroutine discard_impossible(self, run, temperature, status)
    type(domain_state), intent(inout) :: self
    type(column_range), intent(in) :: run
    type(host_field), intent(in) :: temperature
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column, k
    real(dp) :: value

    call fetch_state(self)
    call fetch_host_block(self, temperature, run%block)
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
        if (.not. failed(status)) then
          call fail(status, bad_temperature, "column "//text(self%global_index(column, run%block))//" (slot " &
                    //text(column)//" of block "//text(run%block)//") has a temperature of "//text(value) &
                    //" at level "//text(k)//"; it must lie between 100 and 400 K")
        end if
        exit
      end do
    end do
    call send_state(self)
  end subroutine discard_impossible

  !> Copies today's ozone into the host's array, for a range of columns or else for the whole domain.
  subroutine copy_ozone(self, ozone, extent, status, range)
    type(domain_state), intent(in) :: self
    type(host_field), intent(in) :: ozone  !< what it points to is written
    integer(i4), intent(in) :: extent(:)   !< the shape of the host's array
    type(mloz_status), intent(inout) :: status
    type(column_range), optional, intent(in) :: range
    integer(i4) :: block

    call check_field(self, "ozone", extent, status)
    if (present(range)) call check_range(self, range, status)
    if (failed(status)) return
    if (present(range)) then
      call copy_range(self, range, ozone, status)
    else
      do block = 1, self%nblock
        call copy_range(self, column_range(block, 1_i4, self%block_length), ozone, status)
      end do
    end if
  end subroutine copy_ozone

  subroutine copy_range(self, range, ozone, status)
    type(domain_state), intent(in) :: self
    type(column_range), intent(in) :: range
    type(host_field), intent(in) :: ozone
    type(mloz_status), intent(inout) :: status
    integer(i4) :: column

    if (range%last < range%first) return
    associate (b => range%block, on_device => self%map%on_device)
      column = first_without_ozone(block_length=self%block_length, first=range%first, last=range%last, &
                                   first_owned=self%first_owned(:, b), last_owned=self%last_owned(:, b), &
                                   origin=self%ozone_origin(:, b), on_device=on_device)
      if (column <= range%last) then
        call fail(status, bad_argument, "column "//text(self%global_index(column, b)) &
                  //" has no date yet; call mloz_step first, with a dt of 0 before the time loop")
      else if (associated(ozone%double)) then
        call copy_double(block_length=self%block_length, nlev=self%nlev, first=range%first, last=range%last, &
                         first_owned=self%first_owned(:, b), last_owned=self%last_owned(:, b), &
                         ozone=self%ozone(:, :, b), host=ozone%double(:, :, b), on_device=on_device)
      else
        call copy_single(block_length=self%block_length, nlev=self%nlev, first=range%first, last=range%last, &
                         first_owned=self%first_owned(:, b), last_owned=self%last_owned(:, b), &
                         ozone=self%ozone(:, :, b), host=ozone%single(:, :, b), on_device=on_device)
      end if
    end associate
  end subroutine copy_range

end module mloz_stepping
