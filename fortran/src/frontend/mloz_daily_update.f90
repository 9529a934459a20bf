!> New ozone for a run of columns, at midnight and on the first call.
module mloz_daily_update
  use mloz_base, only: i4, sp, dp, months, max_harmonics, mloz_status, mismatch, fail, failed, text, decimal
  use mloz_calendar, only: mloz_time, season, season_of, month_number, harmonics_at
  use mloz_climate, only: follow_climate, add_to_month
  use mloz_daily_kernels, only: climatology_ozone, predicted_ozone, choose_updates, take_daily_means, store_ozone, &
                                add_counts
  use mloz_device, only: fetch_columns
  use mloz_domain, only: domain_state, column_range, slot_of
  use mloz_levels, only: strip_part
  use mloz_prediction, only: date_terms, next_part, predict_ozone, find_climatology
  use mloz_work_arrays, only: work_arrays, stack_space, work_on_stack, work_on_device
  implicit none
  private
  public :: update_ozone, check_forcing

contains

  !> Gives new ozone to those columns of a run that are due for it, and at midnight starts their sums again.
  !> A column that has left the set's climate is reported.
  recursive subroutine update_ozone(self, time, ends_day, run, changed, status)
    type(domain_state), target, intent(inout) :: self
    type(mloz_time), intent(in) :: time    !< the end of the step, which lies in the ozone's day
    logical, intent(in) :: ends_day        !< whether the step reaches midnight
    type(column_range), intent(in) :: run  !< slots that are all used
    logical, intent(inout) :: changed      !< set if any column has new ozone, and never cleared
    type(mloz_status), intent(inout) :: status
    type(stack_space), target :: stack
    type(work_arrays) :: work
    type(date_terms) :: terms
    type(strip_part) :: part
    type(column_range) :: columns  ! the part's, in the block
    logical :: any_climatology, any_prediction

    associate (first => run%first, last => run%last, b => run%block)
      call choose_updates(ncol=last - first + 1_i4, ends_day=ends_day, predicts=self%options%mode /= "climatology", &
                          summed_seconds=self%summed_seconds(first:last, b), origin=self%ozone_origin(first:last, b), &
                          host_notified=self%host_notified(first:last, b), update=self%update(first:last, b), &
                          any_climatology=any_climatology, any_prediction=any_prediction, on_device=self%map%on_device)
    end associate
    changed = changed .or. any_climatology .or. any_prediction
    call find_terms(self, time, terms)
    if (self%map%on_device) then
      call work_on_device(work, self%map, self%work_space)
    else
      call work_on_stack(work, self%map, stack)
    end if

    columns = run
    do while (columns%first <= run%last)
      part = next_part(self%map, slot_of(self, columns%first, run%block), run%last - columns%first + 1_i4)
      columns%last = columns%first + part%ncol - 1_i4
      if (ends_day) call end_day(self, columns, part, work)
      if (any_climatology) then
        call find_climatology(self%map, part, terms, work)
        call store(self, columns, part, climatology_ozone, work)
      end if
      if (any_prediction) then
        call predict_ozone(self%map, part, terms, work)
        call store(self, columns, part, predicted_ozone, work)
        ! The ozone of the 2nd comes from the month's first day of temperature.
        call record_prediction(self, columns, part, work, new_month=time%day == 2, status=status)
      end if
      columns%first = columns%last + 1_i4
    end do
  end subroutine update_ozone

  !> Moves the columns' daily means into `work%temperature`.
  subroutine end_day(self, columns, part, work)
    type(domain_state), intent(inout) :: self
    type(column_range), intent(in) :: columns
    type(strip_part), intent(in) :: part
    type(work_arrays), intent(inout) :: work

    call take_daily_means(block_length=self%block_length, width=self%map%levels%width, nlev=self%nlev, &
                          first_summed=self%first_summed, last_summed=self%last_summed, top_first=self%top_first, &
                          first=columns%first, lane=part%first_lane, ncol=part%ncol, &
                          sums=self%temperature_sum(:, :, columns%block), &
                          summed_seconds=self%summed_seconds(:, columns%block), &
                          means=work%temperature, on_device=self%map%on_device)
  end subroutine end_day

  !> Keeps `work%ozone` for the columns whose update is of this `origin`.
  subroutine store(self, columns, part, origin, work)
    type(domain_state), intent(inout) :: self
    type(column_range), intent(in) :: columns
    type(strip_part), intent(in) :: part
    integer(i4), intent(in) :: origin
    type(work_arrays), intent(in) :: work

    call store_ozone(block_length=self%block_length, width=self%map%levels%width, nlev=self%nlev, &
                     top_first=self%top_first, first=columns%first, lane=part%first_lane, ncol=part%ncol, &
                     origin=origin, update=self%update(:, columns%block), factor=real(self%ozone_factor, sp), &
                     new_ozone=work%ozone, ozone=self%ozone(:, :, columns%block), on_device=self%map%on_device)
  end subroutine store

  !> Adds a prediction to the run's counters, the month's sums and the running anomaly, which must keep to its limits.
  subroutine record_prediction(self, columns, part, work, new_month, status)
    type(domain_state), intent(inout) :: self
    type(column_range), intent(in) :: columns
    type(strip_part), intent(in) :: part
    type(work_arrays), intent(in) :: work
    logical, intent(in) :: new_month
    type(mloz_status), intent(inout) :: status
    integer(i4) :: first_outside

    associate (first => columns%first, last => columns%last, b => columns%block, on_device => self%map%on_device)
      call add_counts(ncol=part%ncol, update=self%update(first:last, b), n_clipped=work%n_clipped, &
                      n_outliers=work%n_outliers, total_clipped=self%n_clipped(first:last, b), &
                      total_outliers=self%n_outliers(first:last, b), on_device=on_device)
      call add_to_month(ncol=part%ncol, update=self%update(first:last, b), new_month=new_month, anomaly=work%anomaly, &
                        n_clipped=work%n_clipped, month_days=self%month_days(first:last, b), &
                        month_anomaly=self%month_anomaly(first:last, b), &
                        month_clipped=self%month_clipped(first:last, b), on_device=on_device)
      call follow_climate(nset=self%map%nset, ncol=part%ncol, &
                          set_column=self%map%set_column(part%first_slot:part%last_slot), &
                          limits=self%map%climate_limits, update=self%update(first:last, b), anomaly=work%anomaly, &
                          running=self%running_anomaly(first:last, b), first_outside=first_outside, on_device=on_device)
      if (first_outside <= part%ncol) call refuse_climate(self, first + first_outside - 1_i4, b, status)
    end associate
  end subroutine record_prediction

  subroutine refuse_climate(self, column, block, status)
    type(domain_state), intent(inout) :: self
    integer(i4), intent(in) :: column, block
    type(mloz_status), intent(inout) :: status
    real(dp) :: anomaly

    if (self%options%extrapolate .or. failed(status)) return
    call fetch_columns(self)
    anomaly = self%running_anomaly(column, block)
    call fail(status, mismatch, "column "//text(self%global_index(column, block))//" is outside the climate of the " &
              //"set: for months its upper stratosphere has been over "//decimal(abs(anomaly), 1_i4)//" K " &
              //merge("warmer", "colder", anomaly > 0.0_dp)//". Train on runs that span this climate, or take " &
              //"out the host's bias with `mloz transfer`; extrapolate=.true. runs on")
  end subroutine refuse_climate

  !> Finds the terms for the ozone at noon on the day of `time`, from the temperature of the day before.
  subroutine find_terms(self, time, terms)
    type(domain_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    type(date_terms), intent(out) :: terms
    type(season) :: noon
    real(dp) :: waves(max_harmonics)

    noon = season_of(self%calendar, time)
    terms%month = noon%month
    terms%weight = noon%weight
    terms%temperature = 0.0_sp
    terms%ozone = 0.0_sp
    associate (nharmonic => self%map%nharmonic)
      call harmonics_at(noon%phase, waves(:nharmonic))
      terms%ozone(:nharmonic) = real(waves(:nharmonic), sp)
      ! A set with a lag has dated its temperature's harmonics by the ozone, and one without by the temperature.
      if (self%lag /= 1) call harmonics_at(noon%yesterday_phase, waves(:nharmonic))
      terms%temperature(:nharmonic) = real(waves(:nharmonic), sp)
    end associate
    if (allocated(self%forcing)) call find_forcing_terms(self, time, noon, terms%forcing)
  end subroutine find_terms

  !> Finds each forcing's departure at noon, linear between the months' middles, times 1, cos, sin and so on.
  subroutine find_forcing_terms(self, time, noon, terms)
    type(domain_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    type(season), intent(in) :: noon
    real(sp), intent(out) :: terms(:)
    real(dp) :: waves(max_harmonics + 1), departure
    integer(i4) :: nforcing, nmonth, nwave, f
    integer(i4) :: before, after  ! the months of the series whose middles enclose noon

    nforcing = size(self%forcing, 1, i4)
    nmonth = size(self%forcing, 2, i4)
    nwave = self%map%nforcing_term/nforcing
    waves(1) = 1.0_dp
    call harmonics_at(noon%phase, waves(2:nwave))

    before = month_number(time) - self%first_forced_month + 1_i4
    if (noon%month /= time%month) before = before - 1_i4
    after = min(before + 1_i4, nmonth)
    before = min(max(before, 1_i4), nmonth)
    terms = 0.0_sp
    do f = 1, nforcing
      departure = (1.0_dp - noon%weight)*self%forcing(f, before) + noon%weight*self%forcing(f, after)
      terms((f - 1)*nwave + 1:f*nwave) = real(departure*waves(:nwave), sp)
    end do
  end subroutine find_forcing_terms

  !> Checks that the set's forcings cover a date. A run that ends with the series still asks for the ozone of the day
  !> after, so that day counts as covered.
  subroutine check_forcing(self, time, status)
    type(domain_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    type(mloz_status), intent(inout) :: status
    integer(i4) :: first, last, now  ! months since year 0

    if (.not. allocated(self%forcing)) return
    first = self%first_forced_month
    last = first + size(self%forcing, 2, i4) - 1_i4
    now = month_number(time)
    if (now >= first .and. now <= last) return
    if (now == last + 1 .and. time%day == 1) return
    call fail(status, mismatch, "the forcings cover month "//text(modulo(first, months) + 1_i4)//" of " &
              //text(first/months)//" to month "//text(modulo(last, months) + 1_i4)//" of "//text(last/months) &
              //", but not month "//text(time%month)//" of "//text(time%year) &
              //"; give the set a longer series with `mloz scenario`")
  end subroutine check_forcing

end module mloz_daily_update
