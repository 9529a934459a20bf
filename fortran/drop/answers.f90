!> What `mloz generate` wrote for the checks: two days of temperature on a few columns, and the NumPy engine's ozone.
module answers
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64, output_unit
  use mo_mloz, only: mloz_time
  implicit none
  private
  public :: vertical, columns, levels, steps, dt, lon, lat, positions, temperature, expected, climatology
  public :: mass_per_mole, read_answers, end_of, require, near, same_bits

  real(real64), parameter :: mass_per_mole = 47.9982_real64/28.970_real64

  character(len=8), protected :: vertical
  integer(int32), protected :: columns, levels, steps, year, month
  real(real64), protected :: dt
  real(real64), allocatable, protected :: lon(:), lat(:)
  !> (column, level), bottom first. Ozone is in mol/mol after the last step, as predicted and as the climatology.
  real(real64), allocatable, protected :: positions(:, :), expected(:, :), climatology(:, :), tolerance(:, :)
  real(real64), allocatable, protected :: temperature(:, :, :)  !< (column, level, step)

contains

  !> Reads check/answers.txt into the module's variables.
  subroutine read_answers()
    integer(int32) :: unit

    open (newunit=unit, file="check/answers.txt", status="old", action="read")
    read (unit, *) vertical, columns, levels, steps, dt, year, month
    allocate (lon(columns), lat(columns), positions(columns, levels), temperature(columns, levels, steps))
    allocate (expected, tolerance, climatology, mold=positions)
    read (unit, *) lon, lat, positions, temperature, expected, tolerance, climatology
    close (unit)
  end subroutine read_answers

  !> Returns the time at the end of a step. Step 1 begins with the month.
  type(mloz_time) function end_of(step)
    integer(int32), intent(in) :: step
    real(real64), parameter :: day_seconds = 86400.0_real64

    end_of = mloz_time(year, month, day=1_int32 + int(step*dt/day_seconds, int32), seconds=mod(step*dt, day_seconds))
  end function end_of

  !> Returns whether two fields of ozone, in mol/mol, differ by no more than rounding.
  logical function near(ozone, wanted)
    real(real64), intent(in) :: ozone(:, :), wanted(:, :)

    near = all(abs(ozone - wanted) <= tolerance)
  end function near

  logical function same_bits(one, other)
    real(real64), intent(in) :: one(:, :), other(:, :)

    same_bits = all(transfer(one, [0_int64]) == transfer(other, [0_int64]))
  end function same_bits

  !> Ends the check, naming the fault, unless the condition holds.
  subroutine require(condition, fault)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: fault

    if (condition) return
    write (output_unit, "(2a)") "mloz self-check FAILED: ", trim(fault)
    error stop 1
  end subroutine require

end module answers
