!> One host domain's columns and everything that mloz remembers about them.
module mloz_domain
  use, intrinsic :: iso_c_binding, only: c_loc
  use mloz_base, only: i1, i4, i8, sp, dp, flag, mloz_status, bad_argument, fail, text
  use mloz_device, only: move
  use mloz_map, only: column_map
  implicit none
  private
  public :: mloz_options, mloz_state, host_field, column_range, check_range, check_field, slot_of, host_level
  public :: no_clock, no_limit, move_columns, move_fields

  real(dp), parameter :: no_clock = -1.0_dp, no_limit = huge(0.0_dp)

  !> The three names have no default, because a wrong guess would go unnoticed.
  type :: mloz_options
    character(len=24) :: calendar = ""  !< proleptic_gregorian, 365_day or 360_day
    character(len=24) :: vertical = ""  !< height (m above sea level) or pressure (Pa)
    character(len=24) :: ozone_units = ""  !< mol/mol or kg/kg
    !> Below and above these, in m or Pa, the host's ozone is left alone.
    real(dp) :: bottom = no_limit, top = no_limit
    logical(flag) :: moving_levels = .false.  !< keep what mloz_set_levels needs
    logical(flag) :: native_levels = .false.  !< the set was trained on these very model levels: never interpolate
    character(len=24) :: mode = "coupled"  !< coupled, passive or climatology
    logical(flag) :: regrid = .false.  !< run the set on whatever columns the host has
    logical(flag) :: on_device = .false.  !< temperature and ozone are present on the OpenACC device
    logical(flag) :: extrapolate = .false.  !< run on in a climate, or a model, that the set does not know
    logical(flag) :: allow_unsafe = .false.  !< couple a set whose feedback may run away
    logical(flag) :: in_degrees = .false.  !< lon and lat are degrees, even if they look like radians
  end type mloz_options

  !> Arrays are (column, block) or (column, level, block), with the levels in the host's order.
  !> Its components are not part of the interface.
  type :: mloz_state
    logical :: ready = .false.
    type(mloz_options) :: options
    type(column_map) :: map
    integer(i4) :: block_length = 0, levels = 0, blocks = 0, calendar = 0
    integer(i4) :: first_summed = 1, last_summed = 0  !< the levels that any column's prediction reads
    logical :: top_first = .false.
    real(dp) :: ozone_factor = 1.0_dp
    integer(i4), allocatable :: global_index(:, :)  !< not above 0 in a slot that holds no column
    integer(i4), allocatable :: run_end(:, :)  !< the last of the slots from this one on that are all used, or all not
    integer(i4), allocatable :: owned(:, :, :)  !< (column, 2, block) the first and last level whose ozone mloz sets
    integer(i1), allocatable :: is_read(:, :, :)  !< (level, column, block) 1 where the temperature matters

    integer(i4), allocatable :: wanted(:)  !< for each of the map's sources, its column in the set
    real(dp), allocatable :: source_lon(:), source_lat(:), fingerprint(:)
    integer(i4), allocatable :: observed(:, :)  !< (2, source) the lowest and highest level with ozone
    real(dp), allocatable :: forcing(:, :)  !< (forcing, month) departures from the reference
    integer(i4) :: first_forced_month = 0  !< 12 year + month - 1
    integer(i4) :: lag = 1
    logical :: transferred = .false.  !< whether the set was adapted to a host

    real(dp), allocatable :: temperature_sum(:, :, :)  !< K s since midnight, on the summed levels only
    real(dp), allocatable :: summed_seconds(:, :)
    real(dp), allocatable :: clock(:, :)  !< the end of the last step, in seconds since year 0
    real(sp), allocatable :: ozone(:, :, :)  !< in the host's units
    integer(i4), allocatable :: ozone_source(:, :), renewal(:, :)
    integer(i4), allocatable :: announced(:, :)  !< 1 once a step has told the host of this ozone
    integer(i8), allocatable :: bounded(:, :), outliers(:, :)
    real(dp), allocatable :: running_anomaly(:, :)  !< K, of the upper stratosphere
    real(dp), allocatable :: month(:, :, :)  !< (month_fields, column, block) sums for the log
    integer(i4), allocatable :: days_on_levels(:, :)  !< midnights since the levels were set; kept on the CPU
    !> A prediction's work space on the device. On a CPU each thread has its own, on the stack.
    real(dp), allocatable :: doubles(:, :)
    real(sp), allocatable :: singles(:, :)
    integer(i4), allocatable :: counts(:, :)
  end type mloz_state

  !> A host's (column, level, block) array in either precision, so that the logic is written once.
  type :: host_field
    real(dp), pointer, contiguous :: double(:, :, :) => null()
    real(sp), pointer, contiguous :: single(:, :, :) => null()
  end type host_field

  type :: column_range
    integer(i4) :: block, first, last
  end type column_range

contains

  pure integer(i4) function slot_of(self, column, block)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: column, block
    slot_of = (block - 1_i4)*self%block_length + column
  end function slot_of

  !> The host's index of the k-th level from the bottom, and the reverse.
  pure integer(i4) function host_level(self, k)
    type(mloz_state), intent(in) :: self
    integer(i4), intent(in) :: k
    host_level = merge(self%levels + 1_i4 - k, k, self%top_first)
  end function host_level

  pure subroutine check_ready(self, status)
    type(mloz_state), intent(in) :: self
    type(mloz_status), intent(inout) :: status
    if (.not. self%ready) call fail(status, bad_argument, "mloz_init has not succeeded for this state")
  end subroutine check_ready

  !> A range may be empty.
  pure subroutine check_range(self, range, status)
    type(mloz_state), intent(in) :: self
    type(column_range), intent(in) :: range
    type(mloz_status), intent(inout) :: status

    if (range%last < range%first) return
    if (min(range%block, range%first) >= 1 .and. range%block <= self%blocks .and. &
        range%last <= self%block_length) return
    call fail(status, bad_argument, "columns "//text(range%first)//" to "//text(range%last)//" of block " &
              //text(range%block)//" lie outside the "//text(self%blocks)//" blocks of "//text(self%block_length))
  end subroutine check_range

  !> `extent` is the shape of one block or of a whole field.
  pure subroutine check_field(self, name, extent, status)
    type(mloz_state), intent(in) :: self
    character(len=*), intent(in) :: name
    integer(i4), intent(in) :: extent(:)
    type(mloz_status), intent(inout) :: status

    call check_ready(self, status)
    if (extent(1) /= self%block_length .or. extent(2) /= self%levels) then
      call fail(status, bad_argument, name//" has "//text(extent(1))//" columns of "//text(extent(2)) &
                //" levels, but set-up had "//text(self%block_length)//" of "//text(self%levels))
    else if (size(extent) == 3 .and. extent(size(extent)) /= self%blocks) then
      call fail(status, bad_argument, name//" has "//text(extent(size(extent)))//" blocks, but set-up had " &
                //text(self%blocks))
    end if
  end subroutine check_field

  !> To or from the device: the state that has a value or two for each column.
  subroutine move_columns(self, action)
    type(mloz_state), target, intent(in) :: self
    integer(i4), intent(in) :: action

    if (.not. self%map%on_device) return
    associate (slots => size(self%clock, kind=i8))
      call move(action, c_loc(self%owned), 2*slots, 4_i4)
      call move(action, c_loc(self%summed_seconds), slots, 8_i4)
      call move(action, c_loc(self%clock), slots, 8_i4)
      call move(action, c_loc(self%ozone_source), slots, 4_i4)
      call move(action, c_loc(self%renewal), slots, 4_i4)
      call move(action, c_loc(self%announced), slots, 4_i4)
      call move(action, c_loc(self%bounded), slots, 8_i4)
      call move(action, c_loc(self%outliers), slots, 8_i4)
      call move(action, c_loc(self%running_anomaly), slots, 8_i4)
      call move(action, c_loc(self%month), size(self%month, kind=i8), 8_i4)
    end associate
  end subroutine move_columns

  !> To or from the device: all the state that changes as the model runs.
  subroutine move_fields(self, action)
    type(mloz_state), target, intent(in) :: self
    integer(i4), intent(in) :: action

    if (.not. self%map%on_device) return
    call move_columns(self, action)
    call move(action, c_loc(self%temperature_sum), size(self%temperature_sum, kind=i8), 8_i4)
    call move(action, c_loc(self%ozone), size(self%ozone, kind=i8), 4_i4)
  end subroutine move_fields

end module mloz_domain
