!> Fitting each of the host's columns to the set's levels: at set-up, and when its levels move.
module mloz_placing
  use mloz_base, only: i1, i4, sp, dp, max_levels, mloz_status, bad_argument, bad_file, mismatch, fail, failed, &
                       check_memory, text, lies_within
  use mloz_device, only: to_device, to_host
  use mloz_domain, only: mloz_state, column_range, check_range, check_field, slot_of, host_level, no_limit, move_columns
  use mloz_levels, only: upward, kilometres, set_spline, set_lines, move_tables
  use mloz_map, only: column_map
  use mloz_options_check, only: most_hectopascals
  implicit none
  private
  public :: place_slot, place_column, mloz_set_levels, check_levels_are_fresh

  real(dp), parameter :: margin = 5.0_dp  !< km by which the host's top may miss the set's
  real(dp), parameter :: bottom_margin = 8.0_dp  !< km; more than a valley lies below any plateau of the set's
  real(dp), parameter :: chosen_margin = 10.0_dp  !< km, where the host has set a limit; one in hPa is 32 km off
  integer(i4), parameter :: most_days_on_levels = 3  !< midnights that moving levels serve before they are stale

contains

  !> Computes a slot's interpolation weights. `host_levels` are in m or Pa, from the bottom up.
  subroutine place_slot(map, slot, name, host_levels, is_read, status)
    type(column_map), intent(inout) :: map
    integer(i4), intent(in) :: slot, name
    real(dp), intent(in) :: host_levels(:)
    logical, intent(out) :: is_read(:)  !< the levels whose temperature matters
    type(mloz_status), intent(inout) :: status
    real(dp) :: host(max_levels), predictors(max_levels), ozone(max_levels), top_predictor
    logical :: used(max_levels)
    integer(i4) :: n, m, stat

    n = size(host_levels, kind=i4)
    m = map%predictors
    host(:n) = host_levels
    call levels_at(map, slot, map%temperature_levels, predictors(:m))
    call levels_at(map, slot, map%ozone_levels, ozone(:map%levels))
    top_predictor = predictors(m)
    call make_rising(host(:n), "the host's", bad_argument)
    call make_rising(predictors(:m), "the set's temperature", bad_file)
    call make_rising(ozone(:map%levels), "the set's ozone", bad_file)
    if (failed(status)) return
    if (host(n) < predictors(m) - kilometres(margin, map%tables%pressure)) then
      call fail(status, mismatch, "column "//text(name)//": the host's top, "//text(host_levels(n)) &
                //", lies well below the top predictor, "//text(top_predictor)//"; train with --top")
      return
    end if
    used(:m) = map%inverse_scale(:, map%source(slot)) > 0.0_sp
    if (.not. any(used(:m))) used(:m) = .true.
    stat = 0
    call set_spline(map%tables, slot, host(:n), predictors(:m), used(:m), is_read, stat)
    if (.not. any(is_read)) then
      call fail(status, mismatch, "column "//text(name)//": the host's levels, from "//text(host_levels(1)) &
                //" to "//text(host_levels(n))//", enclose no predictor; check their units")
      return
    end if
    call set_lines(map%tables, slot, host(:n), ozone(:map%levels), stat)
    call check_memory(stat, status)
  contains
    !> Turns positions into the coordinate that rises with height.
    subroutine make_rising(levels, owner, code)
      real(dp), intent(inout) :: levels(:)
      character(len=*), intent(in) :: owner
      integer(i4), intent(in) :: code
      real(dp) :: position, beneath
      integer(i4) :: k

      beneath = -huge(0.0_dp)
      do k = 1, size(levels, kind=i4)
        position = levels(k)
        if (lies_within(position, merge(1.0e-20_dp, -1.0e4_dp, map%tables%pressure), 1.0e6_dp)) then
          levels(k) = upward(position, map%tables%pressure)
          if (levels(k) > beneath) then
            beneath = levels(k)
            cycle
          end if
        end if
        call fail(status, code, "column "//text(name)//": "//owner//" level "//text(k)//" from the bottom is at " &
                  //text(position)//"; levels must be in order, in m above sea level or in Pa")
        return
      end do
    end subroutine make_rising
  end subroutine place_slot

  !> The set's levels at a slot. With `regrid` they are blended as departures, so that flat levels stay exactly flat.
  pure subroutine levels_at(map, slot, of_sources, levels)
    type(column_map), intent(in) :: map
    integer(i4), intent(in) :: slot
    real(dp), intent(in) :: of_sources(:, :)
    real(dp), intent(out) :: levels(:)
    integer(i4) :: i

    levels = of_sources(:, map%source(slot))
    if (.not. allocated(map%corner)) return
    do i = 1, size(map%corner, 1, i4)
      levels = levels + real(map%share(i, slot), dp) &
               *(of_sources(:, map%listed(map%corner(i, slot))) - of_sources(:, map%source(slot)))
    end do
  end subroutine levels_at

  !> `levels` are in the host's order. At set-up, this also refuses limits that would give no ozone or invented ozone.
  subroutine place_column(self, column, block, levels, status)
    type(mloz_state), intent(inout) :: self
    integer(i4), intent(in) :: column, block
    real(dp), intent(in) :: levels(:)
    type(mloz_status), intent(inout) :: status
    real(dp) :: host(max_levels), up
    logical :: is_read(max_levels)
    integer(i4) :: k, n, slot, name, lowest, highest

    n = self%levels
    slot = slot_of(self, column, block)
    name = self%global_index(column, block)
    do k = 1, n
      host(k) = levels(host_level(self, k))
    end do
    if (self%options%native_levels) call levels_at(self%map, slot, self%map%ozone_levels, host(:n))
    if (self%map%tables%pressure .and. lies_within(host(1), 1.0_dp, most_hectopascals)) then
      call fail(status, bad_argument, "column "//text(name)//": a lowest level at "//text(host(1)) &
                //" looks like hPa, but levels are in Pa")
    end if
    call place_slot(self%map, slot, name, host(:n), is_read(:n), status)
    if (failed(status)) return
    associate (options => self%options, pressure => self%map%tables%pressure, source => self%map%source(slot))
      up = merge(-1.0_dp, 1.0_dp, pressure)
      lowest = 1
      highest = n
      if (options%bottom < no_limit) lowest = 1_i4 + count(up*host(:n) < up*options%bottom, kind=i4)
      if (options%top < no_limit) highest = count(up*host(:n) <= up*options%top, kind=i4)
      self%owned(column, 1, block) = host_level(self, merge(highest, lowest, self%top_first))
      self%owned(column, 2, block) = host_level(self, merge(lowest, highest, self%top_first))
      if (self%ready) return

      ! A level that moves may come into use in the course of a day.
      if (options%moving_levels .and. .not. options%native_levels) is_read(:n) = .true.
      do k = 1, n
        self%is_read(host_level(self, k), column, block) = merge(1_i1, 0_i1, is_read(k))
      end do
      if (highest < lowest) then
        call fail(status, bad_argument, "column "//text(name)//" has no level from bottom to top; both are in " &
                  //merge("Pa", "m ", pressure))
      end if
      ! mloz's ozone ends at a limit that lies within the host's column, and otherwise where the column does.
      call check_reach("top", "above", merge(options%top, host(n), highest < n), self%observed(2, source), &
                       merge(chosen_margin, margin, options%top < no_limit))
      call check_reach("bottom", "below", merge(options%bottom, host(1), lowest > 1), self%observed(1, source), &
                       -merge(chosen_margin, bottom_margin, options%bottom < no_limit))
    end associate
  contains
    !> `allowed` is in km upward.
    subroutine check_reach(option, side, host_end, last_level, allowed)
      character(len=*), intent(in) :: option, side
      real(dp), intent(in) :: host_end, allowed
      integer(i4), intent(in) :: last_level

      associate (ozone_end => self%map%ozone_levels(last_level, self%map%source(slot)), &
                 pressure => self%map%tables%pressure)
        if ((upward(host_end, pressure) - upward(ozone_end, pressure))/kilometres(allowed, pressure) <= 1.0_dp) return
        call fail(status, mismatch, "column "//text(name)//": mloz would give ozone at "//text(host_end) &
                  //merge("Pa", "m ", pressure)//", well "//side//" the set's ozone, which ends at "//text(ozone_end) &
                  //"; set "//option//" near that, in "//merge("Pa", "m ", pressure)//", to keep the host's own beyond")
      end associate
    end subroutine check_reach
  end subroutine place_column

  !> New positions for the levels of some columns. They take effect at the next prediction.
  subroutine mloz_set_levels(self, levels, block, first, last, status)
    type(mloz_state), intent(inout) :: self
    real(dp), intent(in) :: levels(:, :)  !< (column, level) m or Pa, in the order that set-up had; on the CPU
    integer(i4), intent(in) :: block, first, last
    type(mloz_status), intent(out) :: status
    integer(i4) :: column

    call check_field(self, "levels", shape(levels, i4), status)
    call check_range(self, column_range(block, first, last), status)
    if (.not. self%options%moving_levels) call fail(status, bad_argument, "set-up did not have moving_levels")
    if (failed(status)) return
    call move_columns(self, to_host)
    do column = first, last
      if (self%global_index(column, block) > 0) call place_column(self, column, block, levels(column, :), status)
      if (failed(status)) exit
      self%days_on_levels(column, block) = 0
    end do
    call move_columns(self, to_device)
    if (self%map%on_device) call move_tables(self%map%tables, to_device)
  end subroutine mloz_set_levels

  !> Counts a midnight, and refuses moving levels that the host does not set.
  subroutine check_levels_are_fresh(self, run, status)
    type(mloz_state), intent(inout) :: self
    type(column_range), intent(in) :: run
    type(mloz_status), intent(inout) :: status

    if (.not. self%options%moving_levels .or. self%options%native_levels) return
    associate (days => self%days_on_levels(run%first:run%last, run%block))
      days = days + 1_i4
      if (all(days <= most_days_on_levels)) return
      call fail(status, bad_argument, "column "//text(self%global_index(run%first + maxloc(days, 1) - 1, run%block)) &
                //" has moving_levels, but its levels were not set for "//text(most_days_on_levels) &
                //" days; call mloz_set_levels, or mloz_follow_pressure, every day")
    end associate
  end subroutine check_levels_are_fresh

end module mloz_placing
