!> The time stepper: a daily mean, a prediction at midnight, and ozone held through the next day.
module mloz_stepping
  use mloz_base, only: i4, i8, sp, dp, wp, lanes, max_levels, day_seconds, mloz_status, bad_argument, fail, failed, &
                       text, lies_within
  use mloz_calendar, only: mloz_time, season, normalise, day_number, season_of
  use mloz_domain, only: mloz_state, host_field, column_range, slot_of, no_ozone, climatology_ozone, &
                         held_ozone
  use mloz_map, only: pack_of, lane_of, predict_pack, climatology_pack, idle_temperature
  use mloz_summing, only: add_temperature
  implicit none
  private
  public :: time_step, describe_step, step_range, step_domain

  real(dp), parameter :: clock_tolerance = 0.01_dp, day_tolerance = 1.0_dp  !< s
  integer(i4), parameter :: task_columns = 1024  !< so that threads share even a single long block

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
    if (failed(status)) return
    step%length = dt
    step%end_clock = real(day_number(self%calendar, step%end_time), dp)*day_seconds + step%end_time%seconds
    ! Less half a millisecond, to which the time is rounded.
    step%ends_day = step%end_time%seconds < dt - 0.0005_dp
  end subroutine describe_step

  subroutine step_domain(self, step, temperature, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    type(mloz_status) :: own
    integer(i4) :: parts, task, first, earliest_failure

    parts = (self%block_length + task_columns - 1_i4)/task_columns
    earliest_failure = huge(0_i4)
    !$omp parallel do schedule(static) private(own, first) reduction(.or.:changed)
    do task = 0, parts*self%blocks - 1_i4
      own%code = 0
      first = mod(task, parts)*task_columns + 1_i4
      call step_range(self, step, temperature, &
                      column_range(task/parts + 1_i4, first, min(first + task_columns - 1_i4, self%block_length)), &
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
    integer(i4) :: first, column
    real(dp) :: gap

    if (range%last < range%first) return
    if (all_follow_on(range%last - range%first + 1_i4, self%clock(range%first:range%last, range%block), &
                      step%end_clock - step%length)) then
      call step_run(self, step, temperature, range, changed, status)
      return
    end if
    first = range%first
    do column = range%first, range%last
      if (self%global_index(column, range%block) > 0) then
        gap = step%end_clock - step%length - self%clock(column, range%block)
        if (abs(gap) <= clock_tolerance .or. self%clock(column, range%block) < 0.0_dp .or. step%length <= 0.0_dp) cycle
        call fail(status, bad_argument, "column "//text(self%global_index(column, range%block))//": this step of " &
                  //text(step%length)//" s begins "//text(gap)//" s after the last one ended; pass each step once, " &
                  //"with the time at its end")
      end if
      if (column > first) call step_run(self, step, temperature, column_range(range%block, first, column - 1_i4), &
                                        changed, status)
      first = column + 1_i4
    end do
    if (range%last >= first) call step_run(self, step, temperature, column_range(range%block, first, range%last), &
                                           changed, status)
  end subroutine step_range

  !> The usual case, in one vector pass: every slot has a clock, which only a column can have, and it reads `start`.
  pure logical function all_follow_on(n, clock, start)
    integer(i4), intent(in) :: n
    real(dp), intent(in) :: clock(n), start
    integer(i8) :: difference
    integer(i4) :: i

    difference = 0
    do i = 1, n
      difference = ior(difference, ieor(transfer(clock(i), 0_i8), transfer(start, 0_i8)))
    end do
    all_follow_on = difference == 0 .and. start >= 0.0_dp
  end function all_follow_on

  subroutine step_run(self, step, temperature, run, changed, status)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(host_field), intent(in) :: temperature
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    real(dp) :: today

    today = step%length
    if (step%ends_day) then
      today = step%end_time%seconds
      call add_temperature(self, run, step%length - today, temperature, status)
    end if
    if (step%ends_day .or. .not. all(self%announced(run%first:run%last, run%block))) then
      call renew_ozone(self, step, run, changed)
    end if
    if (today > 0.0_dp) call add_temperature(self, run, today, temperature, status)
    if (step%length > 0.0_dp) self%clock(run%first:run%last, run%block) = step%end_clock
  end subroutine step_run

  !> At midnight, and on the first call: a prediction if the day is whole; else the last one; else the climatology.
  subroutine renew_ozone(self, step, run, changed)
    type(mloz_state), intent(inout) :: self
    type(time_step), intent(in) :: step
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(season) :: when
    integer(i4) :: first, last, source

    when = season_of(self%calendar, step%end_time)
    first = run%first
    do while (first <= run%last)
      source = next_source(first)
      last = first
      do while (last < run%last .and. lane_of(slot_of(self, last, run%block)) < lanes)
        if (next_source(last + 1_i4) /= source) exit
        last = last + 1_i4
      end do
      if (source /= no_ozone) call set_ozone(self, column_range(run%block, first, last), when, source == held_ozone)
      changed = changed .or. source /= no_ozone .or. .not. all(self%announced(first:last, run%block))
      first = last + 1_i4
    end do
    self%announced(run%first:run%last, run%block) = .true.
    if (.not. step%ends_day) return
    self%temperature_sum(run%first:run%last, :, run%block) = 0.0_dp
    self%summed_seconds(run%first:run%last, run%block) = 0.0_dp
  contains
    !> `no_ozone` where the present ozone stays.
    pure integer(i4) function next_source(column)
      integer(i4), intent(in) :: column

      associate (present_source => self%ozone_source(column, run%block))
        if (step%ends_day .and. abs(self%summed_seconds(column, run%block) - day_seconds) <= day_tolerance) then
          next_source = held_ozone
        else if (present_source == no_ozone .or. (step%ends_day .and. present_source == climatology_ozone)) then
          next_source = climatology_ozone
        else
          next_source = no_ozone
        end if
      end associate
    end function next_source
  end subroutine renew_ozone

  !> `part` lies within one pack.
  subroutine set_ozone(self, part, when, predict)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: part
    type(season), intent(in) :: when
    logical, intent(in) :: predict
    real(dp) :: mean(lanes, max_levels), inverse_seconds(lanes)
    real(wp) :: ozone(lanes, max_levels)
    real(sp) :: factor
    integer(i4) :: pack, first, last, shift, k, host_k, lane, floored(lanes), outliers(lanes)

    pack = pack_of(slot_of(self, part%first, part%block))
    first = lane_of(slot_of(self, part%first, part%block))
    shift = part%first - first
    last = part%last - shift
    factor = real(self%ozone_factor, sp)
    associate (b => part%block, c1 => part%first, c2 => part%last, n => self%levels)
      if (predict) then
        inverse_seconds(first:last) = 1.0_dp/self%summed_seconds(c1:c2, b)
        if (last - first + 1 < lanes) mean(:, :n) = idle_temperature
        do host_k = self%first_summed, self%last_summed
          k = merge(n + 1_i4 - host_k, host_k, self%top_first)
          !$omp simd
          do lane = first, last
            mean(lane, k) = self%temperature_sum(shift + lane, host_k, b)*inverse_seconds(lane)
          end do
        end do
        call predict_pack(self%map, pack, first, last, when, mean, ozone, floored, outliers)
        self%floored(c1:c2, b) = self%floored(c1:c2, b) + floored(first:last)
        self%outliers(c1:c2, b) = self%outliers(c1:c2, b) + outliers(first:last)
      else
        call climatology_pack(self%map, pack, first, last, when, ozone)
      end if
      do host_k = 1, n
        k = merge(n + 1_i4 - host_k, host_k, self%top_first)
        !$omp simd
        do lane = first, last
          self%ozone(shift + lane, host_k, b) = real(ozone(lane, k), sp)*factor
        end do
      end do
      self%ozone_source(c1:c2, b) = merge(held_ozone, climatology_ozone, predict)
    end associate
  end subroutine set_ozone

end module mloz_stepping
