!> New ozone for a run of columns, at midnight and on the first call.
module mloz_renewal
  use mloz_base, only: i4, sp, dp, max_harmonics, mloz_status, mismatch, fail, failed, text, decimal
  use mloz_calendar, only: mloz_time, season, season_of, harmonics_at
  use mloz_climate, only: follow_climate
  use mloz_device, only: to_host
  use mloz_domain, only: mloz_state, column_range, slot_of, move_columns
  use mloz_holding, only: climatology_ozone, held_ozone, choose_renewal, take_means, store_ozone
  use mloz_levels, only: lane_of
  use mloz_prediction, only: date_terms, stack_length, double_fields, single_fields, given_field, ozone_field, &
                             anomaly_field, widest_strip, columns_at_once, predict_columns
  implicit none
  private
  public :: check_forcing, renew_ozone

contains

  !> A run that ends with the series still asks for the ozone of the day after, so that day counts as covered.
  subroutine check_forcing(self, time, status)
    type(mloz_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    type(mloz_status), intent(inout) :: status
    integer(i4) :: first, last

    first = self%first_forced_month
    last = first + size(self%forcing, 2, i4) - 1_i4
    if (month_number(time) >= first .and. month_number(time) <= last + merge(1_i4, 0_i4, time%day == 1)) return
    call fail(status, mismatch, "the forcings cover month "//text(modulo(first, 12_i4) + 1_i4)//" of " &
              //text(first/12_i4)//" to month "//text(modulo(last, 12_i4) + 1_i4)//" of "//text(last/12_i4) &
              //", but not month "//text(time%month)//" of "//text(time%year) &
              //"; give the set a longer series with `mloz scenario`")
  end subroutine check_forcing

  pure integer(i4) function month_number(time)
    type(mloz_time), intent(in) :: time
    month_number = 12_i4*time%year + time%month - 1_i4
  end function month_number

  !> For the ozone at noon on the day of `time`, from the temperature of the day before.
  subroutine find_terms(self, time, terms)
    type(mloz_state), intent(in) :: self
    type(mloz_time), intent(in) :: time
    type(date_terms), intent(out) :: terms
    type(season) :: noon
    real(dp) :: waves(0:max_harmonics), departure
    integer(i4) :: each, f, before, after

    noon = season_of(self%calendar, time)
    terms%month = noon%month
    terms%weight = noon%weight
    associate (harmonics => self%map%harmonics)
      ! A set with a lag has dated its temperature's harmonics by the ozone, and one without by the temperature.
      call harmonics_at(merge(noon%phase, noon%yesterday_phase, self%lag == 1), waves(1:harmonics))
      terms%temperature(:harmonics) = real(waves(1:harmonics), sp)
      if (self%lag /= 1) call harmonics_at(noon%phase, waves(1:harmonics))
      terms%ozone(:harmonics) = real(waves(1:harmonics), sp)
    end associate
    if (.not. allocated(self%forcing)) return

    each = self%map%forcing_terms/size(self%forcing, 1, i4)
    waves(0) = 1.0_dp
    call harmonics_at(noon%phase, waves(1:each - 1))
    before = month_number(time) - self%first_forced_month + merge(1_i4, 0_i4, noon%month == time%month)
    after = min(before + 1_i4, size(self%forcing, 2, i4))
    before = min(max(before, 1_i4), size(self%forcing, 2, i4))
    do f = 1, size(self%forcing, 1, i4)
      departure = (1.0_dp - noon%weight)*self%forcing(f, before) + noon%weight*self%forcing(f, after)
      terms%forcing((f - 1)*each + 1:f*each) = real(departure*waves(:each - 1), sp)
    end do
  end subroutine find_terms

  !> `changed` is set if any column has new ozone. A column that has left the set's climate is reported.
  recursive subroutine renew_ozone(self, time, ends_day, run, changed, status)
    type(mloz_state), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    logical, intent(in) :: ends_day
    type(column_range), intent(in) :: run
    logical, intent(inout) :: changed
    type(mloz_status), intent(inout) :: status
    real(dp) :: doubles(stack_length, double_fields)
    real(sp) :: singles(stack_length, single_fields)
    integer(i4) :: counts(2*widest_strip), kinds
    type(date_terms) :: terms

    call choose_renewal(run%last - run%first + 1_i4, ends_day, self%options%mode /= "climatology", &
                        self%summed_seconds(run%first, run%block), self%ozone_source(run%first, run%block), &
                        self%announced(run%first, run%block), self%renewal(run%first, run%block), kinds, &
                        self%map%on_device)
    changed = changed .or. kinds /= 0
    call find_terms(self, time, terms)
    if (self%map%on_device) then
      call renew_strips(size(self%doubles, 1, i4), self%doubles, self%singles, self%counts)
    else
      call renew_strips(stack_length, doubles, singles, counts)
    end if
  contains
    subroutine renew_strips(length, doubles, singles, counts)
      integer(i4), intent(in) :: length
      real(dp), intent(inout) :: doubles(length, double_fields)
      real(sp), intent(inout) :: singles(length, single_fields)
      integer(i4), intent(inout) :: counts(*)
      integer(i4) :: first, slot, columns, lane, kind, outside

      associate (map => self%map, n => self%block_length, b => run%block, width => self%map%tables%width)
        first = run%first
        do while (first <= run%last)
          slot = slot_of(self, first, b)
          lane = lane_of(map%tables, slot)
          columns = columns_at_once(map, slot, run%last - first + 1_i4)
          if (ends_day) then
            call take_means(n, self%levels, self%first_summed, self%last_summed, self%top_first, first, columns, &
                            width, lane, self%temperature_sum(:, :, b), self%summed_seconds(:, b), &
                            doubles(1, given_field), map%on_device)
          end if
          do kind = climatology_ozone, held_ozone
            if (iand(kinds, kind) == 0) cycle
            call predict_columns(map, slot, columns, terms, kind == held_ozone, length, doubles, singles, counts)
            call store_ozone(n, self%levels, self%top_first, first, columns, width, lane, kind, self%renewal(:, b), &
                             real(self%ozone_factor, sp), singles(1, ozone_field), counts, self%ozone(:, :, b), &
                             self%bounded(:, b), self%outliers(:, b), map%on_device)
          end do
          if (iand(kinds, held_ozone) /= 0) then
            ! The ozone of the 2nd comes from the month's first day of temperature.
            call follow_climate(map%sources, columns, map%source(slot), map%climate_limits, self%renewal(first, b), &
                                held_ozone, time%day == 2, doubles(1, anomaly_field), counts(lane), &
                                self%running_anomaly(first, b), self%month(1, first, b), outside, map%on_device)
            if (outside <= columns) call refuse_climate(self, first + outside - 1_i4, b, status)
          end if
          first = first + columns
        end do
      end associate
    end subroutine renew_strips
  end subroutine renew_ozone

  subroutine refuse_climate(self, c, b, status)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: c, b
    type(mloz_status), intent(inout) :: status

    if (self%options%extrapolate .or. failed(status)) return
    call move_columns(self, to_host)
    associate (running => self%running_anomaly(c, b))
      call fail(status, mismatch, "column "//text(self%global_index(c, b))//" is outside the climate of the set: " &
                //"for months its upper stratosphere has been over "//decimal(abs(running), 1_i4)//" K " &
                //merge("warmer", "colder", running > 0.0_dp)//". Train on runs that span this climate, or take " &
                //"out the host's bias with `mloz transfer`; extrapolate=.true. runs on")
    end associate
  end subroutine refuse_climate

end module mloz_renewal
