!> What the two example hosts share: a grid read from a file, made-up weather, and gathering the ozone.
!> Usage of either: HOST COEFFS.nc GRID OZONE BLOCK_LENGTH RESTART_STEP
!> GRID is a stream of the sizes and arrays that `start` reads; tests/fortran/test_hosts.py runs both hosts.
module toy_model
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_signaling_nan
  use mpi, only: mpi_comm_world, mpi_double_precision, mpi_sum, mpi_init, mpi_comm_rank, mpi_comm_size, mpi_reduce, &
                 mpi_finalize
  implicit none
  private
  public :: toy, steps, dt, radians, start, weather, undefined, finish_run

  integer(int32), parameter :: steps = 60  !< two and a half days from 2000-02-28
  real(real64), parameter :: dt = 3600.0_real64, radians = atan(1.0_real64)/45.0_real64

  !> The command's arguments, this rank's place among the others, and the whole grid.
  type :: toy
    character(len=1024) :: coefficients, output
    integer(int32) :: rank, ranks, block_length, restart_step, row_length, columns, levels
    real(real64), allocatable :: lon(:), lat(:)
    real(real64), allocatable :: height(:, :), temperature(:, :)  !< (column, level) bottom first
    real(real64), allocatable :: ozone(:, :)  !< 0 in other ranks' columns
  end type toy

contains

  !> Starts MPI, and reads the arguments and the grid.
  subroutine start(model)
    type(toy), intent(out) :: model
    character(len=1024) :: argument
    integer(int32) :: error, unit

    call mpi_init(error)
    call mpi_comm_rank(mpi_comm_world, model%rank, error)
    call mpi_comm_size(mpi_comm_world, model%ranks, error)
    call get_command_argument(1, model%coefficients)
    call get_command_argument(3, model%output)
    call get_command_argument(4, argument)
    read (argument, *) model%block_length
    call get_command_argument(5, argument)
    read (argument, *) model%restart_step
    call get_command_argument(2, argument)
    open (newunit=unit, file=argument, access="stream", status="old", action="read")
    read (unit) model%row_length, model%columns, model%levels
    allocate (model%lon(model%columns), model%lat(model%columns))
    allocate (model%height(model%columns, model%levels), model%temperature(model%columns, model%levels), &
              model%ozone(model%columns, model%levels), source=0.0_real64)
    read (unit) model%lon, model%lat, model%height, model%temperature
    close (unit)
  end subroutine start

  !> Returns a temperature, in K, within 2 K of the grid's. Integer arithmetic gives every decomposition the same bits.
  pure real(real64) function weather(model, column, level, step)
    type(toy), intent(in) :: model
    integer(int32), intent(in) :: column, level, step
    integer(int64) :: noise  ! from -128 to 127

    noise = mod(37_int64*column + 3*level + 5*step, 256_int64) - 128
    weather = model%temperature(column, level) + real(noise, real64)/64
  end function weather

  !> Returns a value for slots that hold no column. Any arithmetic on it springs a floating-point trap.
  real(real64) function undefined()
    undefined = ieee_value(1.0_real64, ieee_signaling_nan)
  end function undefined

  !> Gathers the ranks' ozone, writes it, and ends MPI.
  subroutine finish_run(model)
    type(toy), intent(in) :: model
    real(real64), allocatable :: whole(:, :)
    integer(int32) :: error, unit

    allocate (whole, mold=model%ozone)
    call mpi_reduce(model%ozone, whole, size(whole, kind=int32), mpi_double_precision, mpi_sum, 0_int32, &
                    mpi_comm_world, error)
    if (model%rank == 0) then
      open (newunit=unit, file=model%output, access="stream", status="replace", action="write")
      write (unit) whole
      close (unit)
    end if
    call mpi_finalize(error)
  end subroutine finish_run

end module toy_model
