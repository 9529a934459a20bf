!> mloz on one of ICON's domains, from start to restart. It uses nothing of ICON, so the ComIn plugin shares it.
!> The caller registers the fields that `volumes` and `surface` describe, and points a domain at them.
module mloz_icon_domain
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: real64
  use mloz_namelist, only: mloz_settings
  use mloz_pressure, only: mloz_follow_pressure, mloz_ends_day
  use mo_mloz, only: mloz_state, mloz_options, mloz_time, mloz_status, mloz_init, mloz_step, &
                     mloz_get_ozone, mloz_get_diagnostic, mloz_restart_fields, mloz_get_restart, mloz_set_restart, &
                     mloz_report, mloz_report_line
  implicit none
  private
  public :: icon_domain, field_label, volumes, surface, output, surfaces
  public :: physics_cells, start_domain, advance_domain, give_ozone, save_domain, log_is_due, log_line

  real(real64), parameter :: degrees = 45.0_real64/atan(1.0_real64)
  !> Marks restart fields that are older than the state, so that a restart file written from them is refused.
  real(real64), parameter :: stale = -1.0e30_real64

  !> The fields on model levels, in the order of `volumes`, and the number of 2-D ones.
  integer, parameter :: output = 1, held = 2, temperature_sum = 3, levels_in_force = 4, mean_pressure = 5
  integer, parameter :: surfaces = mloz_restart_fields

  !> The name and the CF attributes of a field.
  type :: field_label
    character(len=24) :: name, units
    character(len=64) :: long_name, standard_name = ""
  end type field_label

  type :: volume_pointer
    real(real64), pointer :: values(:, :, :) => null()  !< (nproma, nlev, nblks)
  end type volume_pointer

  type :: surface_pointer
    real(real64), pointer :: values(:, :) => null()  !< (nproma, nblks)
  end type surface_pointer

  !> mloz's state on one domain, and the fields of ICON's that it fills.
  type :: icon_domain
    character(len=:), allocatable :: file  !< not allocated where mloz is not used
    type(mloz_options) :: options
    logical :: branch = .false.    !< whether a restart may come from another set or date
    logical :: started = .false.   !< whether `start_domain` has succeeded
    logical :: advanced = .false.  !< whether any step has been added
    type(volume_pointer) :: volume(mean_pressure)
    type(surface_pointer) :: surface(surfaces)
    type(mloz_state) :: state
    logical, allocatable :: in_use(:, :)  !< (nproma, nblks) the cells that physics is called for
    logical, allocatable :: asked(:)  !< (nblks) whether radiation has asked for ozone
    integer :: midnights = 0  !< since this job began
  end type icon_domain

  interface icon_domain
    module procedure new_domain
  end interface icon_domain

contains

  !> Returns domain `jg` as the namelist describes it.
  function new_domain(settings, jg) result(self)
    type(mloz_settings), intent(in) :: settings
    integer, intent(in) :: jg
    type(icon_domain) :: self

    if (settings%file(jg) /= "") self%file = trim(settings%file(jg))
    self%options = settings%options
    self%options%moving_levels = settings%options%vertical == "pressure"
    self%options%in_degrees = .true.  ! `start_domain` converts ICON's radians
    self%branch = settings%branch
  end function new_domain

  !> Returns the labels of the fields on model levels. All go into restart files.
  function volumes(self) result(labels)
    type(icon_domain), intent(in) :: self
    type(field_label), allocatable :: labels(:)
    character(len=24) :: units
    character(len=4) :: fraction

    if (self%options%ozone_units == "kg/kg") then
      fraction = "mass"
      units = "kg kg-1"
    else
      fraction = "mole"
      units = "mol mol-1"
    end if
    labels = [field_label("mloz_o3", units, "ozone from mloz", fraction//"_fraction_of_ozone_in_air"), &
              field_label("mloz_held", units, "mloz restart: the value held today"), &
              field_label("mloz_sum", "K s", "mloz restart: the sum since midnight"), &
              field_label("mloz_levels", "Pa", "mloz restart: the levels in force"), &
              field_label("mloz_mean", "Pa", "mloz restart: the mean of the levels since midnight")]
    if (.not. self%options%moving_levels) labels = labels(:temperature_sum)
  end function volumes

  !> Returns the label of one of the 2-D restart fields.
  type(field_label) function surface(number)
    integer, intent(in) :: number

    surface = field_label("mloz_state_"//achar(iachar("0") + number), "1", "mloz restart: the state of a column")
  end function surface

  !> Returns (nproma, nblks) the global index of each cell that physics is called for, and 0 elsewhere.
  !> Those are the cells that the rank owns, less a nest's boundary rows.
  pure function physics_cells(glb_index, decomp_domain, refin_ctrl, boundary_rows) result(cells)
    integer, intent(in) :: glb_index(:), decomp_domain(:, :), refin_ctrl(:, :), boundary_rows
    integer, allocatable :: cells(:, :)

    cells = reshape(glb_index, shape(decomp_domain), pad=[0])
    where (decomp_domain /= 0 .or. (refin_ctrl >= 1 .and. refin_ctrl <= boundary_rows)) cells = 0
  end function physics_cells

  !> Reads the set, takes over the restart fields if they hold a state, and makes the first ozone.
  subroutine start_domain(self, time, restarted, cells, lon, lat, levels, temperature, status)
    type(icon_domain), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    logical, intent(in) :: restarted
    integer, intent(in) :: cells(:, :)  !< from `physics_cells`
    real(real64), intent(in) :: lon(:, :), lat(:, :)  !< radians
    real(real64), intent(in) :: levels(:, :, :), temperature(:, :, :)  !< m or Pa, and K
    type(mloz_status), intent(out) :: status
    real(real64), allocatable :: east(:, :), north(:, :)
    logical(c_bool) :: changed
    logical :: restoring

    self%in_use = cells > 0
    self%asked = .not. any(self%in_use, dim=1)
    allocate (east(size(cells, 1), size(cells, 2)), north(size(cells, 1), size(cells, 2)), source=0.0_real64)
    where (self%in_use)
      east = degrees*lon
      north = degrees*lat
    end where
    if (restarted .and. any(self%in_use .and. self%surface(1)%values <= stale)) then
      status = mloz_status(1, "the restart file lacks mloz's state: call mloz_icon_save before one is written")
      return
    end if
    ! ICON leaves the fields at zero when it starts from a run without them.
    restoring = restarted .and. filled(self, held)

    if (self%options%moving_levels) then
      if (.not. (restoring .and. filled(self, levels_in_force))) call start_mean_pressure(self, levels)
      call mloz_init(self%state, self%file, self%options, cells, east, north, self%volume(levels_in_force)%values, &
                     status)
    else
      call mloz_init(self%state, self%file, self%options, cells, east, north, levels, status)
    end if
    if (status%code == 0 .and. restoring) call restore(self, status)
    if (status%code == 0) call mloz_step(self%state, time, 0.0_real64, temperature, changed, status)
    if (status%code == 0) call mloz_get_diagnostic(self%state, self%volume(output)%values, status)
    self%started = status%code == 0
  end subroutine start_domain

  !> Starts the two fields of `mloz_follow_pressure` as a new run needs them.
  subroutine start_mean_pressure(self, pressure)
    type(icon_domain), intent(inout) :: self
    real(real64), intent(in) :: pressure(:, :, :)  !< (nproma, nlev, nblks) Pa
    integer :: jk

    do jk = 1, size(pressure, 2)
      self%volume(levels_in_force)%values(:, jk, :) = merge(pressure(:, jk, :), 0.0_real64, self%in_use)
      self%volume(mean_pressure)%values(:, jk, :) = merge(pressure(:, jk, :), 0.0_real64, self%in_use)
    end do
  end subroutine start_mean_pressure

  !> Returns whether one of the fields on model levels holds anything but zeros.
  logical function filled(self, field)
    type(icon_domain), intent(in) :: self
    integer, intent(in) :: field

    filled = any(self%in_use .and. self%volume(field)%values(:, 1, :) > 0.0_real64)
  end function filled

  !> Gives the restart fields back to the state.
  subroutine restore(self, status)
    type(icon_domain), intent(inout) :: self
    type(mloz_status), intent(out) :: status
    real(real64), allocatable :: columns(:, :, :)
    integer :: n

    allocate (columns(size(self%in_use, 1), size(self%in_use, 2), surfaces))
    do n = 1, surfaces
      columns(:, :, n) = self%surface(n)%values
    end do
    call mloz_set_restart(self%state, self%volume(held)%values, self%volume(temperature_sum)%values, columns, &
                          logical(self%branch, c_bool), status)
  end subroutine restore

  !> Fills the restart fields.
  subroutine save_domain(self, status)
    type(icon_domain), intent(inout) :: self
    type(mloz_status), intent(out) :: status
    real(real64), allocatable :: columns(:, :, :)
    integer :: n

    if (.not. self%advanced) then
      status = mloz_status(1, "mloz has seen no temperature: call mloz_icon_advance after physics")
      return
    end if
    allocate (columns(size(self%in_use, 1), size(self%in_use, 2), surfaces))
    call mloz_get_restart(self%state, self%volume(held)%values, self%volume(temperature_sum)%values, columns, status)
    if (status%code /= 0) return
    do n = 1, surfaces
      self%surface(n)%values = columns(:, :, n)
    end do
  end subroutine save_domain

  !> Adds the step of `dt` seconds that ends at `time`. Call it outside any parallel region.
  subroutine advance_domain(self, time, dt, temperature, pressure, status)
    type(icon_domain), intent(inout) :: self
    type(mloz_time), intent(in) :: time
    real(real64), intent(in) :: dt, temperature(:, :, :), pressure(:, :, :)
    type(mloz_status), intent(out) :: status
    logical(c_bool) :: changed

    self%advanced = .true.
    self%surface(1)%values = stale  ! until `save_domain` fills the restart fields again
    if (self%options%moving_levels) then
      call mloz_follow_pressure(self%state, time, dt, pressure, self%volume(mean_pressure)%values, &
                                self%volume(levels_in_force)%values, status)
    end if
    if (status%code == 0) call mloz_step(self%state, time, dt, temperature, changed, status)
    if (status%code /= 0 .or. .not. mloz_ends_day(time, dt)) return
    call mloz_get_diagnostic(self%state, self%volume(output)%values, status)
    self%midnights = self%midnights + 1
    ! The second midnight ends the job's first whole day.
    if (self%midnights == 2 .and. self%options%mode /= "passive" .and. .not. all(self%asked)) then
      status = mloz_status(1, "radiation has not taken mloz's ozone for a whole day: call mloz_icon_ozone in it")
    end if
  end subroutine advance_domain

  !> Puts mloz's ozone over the host's own in one block, for radiation to use.
  !> Threads may call it for different blocks at once.
  subroutine give_ozone(self, o3, jb, status)
    type(icon_domain), intent(inout) :: self
    real(real64), intent(inout) :: o3(:, :)  !< (nproma, nlev)
    integer, intent(in) :: jb
    type(mloz_status), intent(out) :: status
    integer :: jk

    self%asked(jb) = .true.
    if (min(self%options%bottom, self%options%top) < huge(0.0_real64)) then
      ! Beyond the limits the output shows the host's ozone, which is what radiation uses there.
      associate (shown => self%volume(output)%values(:, :, jb))
        do jk = 1, size(o3, 2)
          where (self%in_use(:, jb)) shown(:, jk) = o3(:, jk)
        end do
        call mloz_get_diagnostic(self%state, shown, jb, 1, size(o3, 1), status)
        if (self%options%mode /= "passive" .and. any(self%in_use(:, jb) .and. minval(shown, dim=2) <= 0.0_real64)) then
          status = mloz_status(1, "beyond mloz's top or bottom radiation would have no ozone: give ICON its own there")
        end if
      end associate
    end if
    if (status%code == 0) call mloz_get_ozone(self%state, o3, jb, 1, size(o3, 1), status)
  end subroutine give_ozone

  !> Returns whether this is the last step of each month.
  pure logical function log_is_due(time, dt)
    type(mloz_time), intent(in) :: time
    real(real64), intent(in) :: dt

    log_is_due = time%day == 1 .and. mloz_ends_day(time, dt)
  end function log_is_due

  !> Returns the log's line for the month that ends at `time`.
  character(len=300) function log_line(jg, time, report)
    integer, intent(in) :: jg
    type(mloz_time), intent(in) :: time
    type(mloz_report), intent(in) :: report

    write (log_line, "(a, i0, a, i0, 2('-', i2.2), 2a)") "domain ", jg, ", month to ", time%year, time%month, &
      time%day, ": ", trim(mloz_report_line(report))
  end function log_line

end module mloz_icon_domain
