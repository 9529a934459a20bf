!> One domain in ICON's layout, made of the self-check's columns, and the runs that adapter and plugin must pass.
module toy_icon
  use, intrinsic :: iso_fortran_env, only: real64
  use answers, only: vertical, columns, levels, steps, lon, lat, positions, temperature, expected, climatology, &
                     mass_per_mole, read_answers, require, near, same_bits
  implicit none
  private
  public :: namelist_file, own_ozone, nproma, nblks, glb_index, decomp_domain, refin_ctrl, clon, clat
  public :: field, set_weather, check_runs

  character(len=*), parameter :: namelist_file = "check/build/NAMELIST"
  real(real64), parameter :: own_ozone = 1.0e-7_real64, radians = atan(1.0_real64)/45.0_real64

  type :: named_field
    character(len=24) :: name
    real(real64), pointer :: values(:, :, :, :, :)  !< ICON keeps every field in five dimensions
  end type named_field

  abstract interface
    !> One job, from step `first` to step `last`, which ends by writing a restart. It starts from one if `restarted`.
    !> It leaves in the field "radiation" the ozone, in kg/kg, that the next radiation would use.
    subroutine job_interface(aes, restarted, first, last)
      implicit none
      logical, intent(in) :: aes, restarted
      integer, intent(in) :: first, last
    end subroutine job_interface
  end interface

  integer :: nproma, nblks
  integer, allocatable, target :: glb_index(:), decomp_domain(:, :), refin_ctrl(:, :)
  real(real64), allocatable :: clon(:, :), clat(:, :)
  type(named_field), allocatable :: fields(:)

contains

  !> Runs `job` in each mode, and checks its ozone. The command's first argument, if any, is added to each namelist.
  subroutine check_runs(job)
    procedure(job_interface) :: job
    real(real64), allocatable :: whole(:, :), wanted(:, :)
    character(len=40) :: limit
    integer :: physics

    call read_answers()
    allocate (whole, wanted, mold=expected)
    do physics = 1, 2
      call begin(8, "mode = 'coupled'")
      call job(aes=physics == 2, restarted=.false., first=1, last=steps)
      whole = gathered("radiation")
      call require(near(whole/mass_per_mole, expected), "radiation gets the wrong ozone")
      call begin(3, "mode = 'coupled'")
      call job(aes=physics == 2, restarted=.true., first=1, last=steps - 2)  ! from a restart without mloz's fields
      call job(aes=physics == 2, restarted=.true., first=steps - 1, last=steps)
      call require(same_bits(gathered("radiation"), whole), "the bits depend on nproma or a restart")
    end do

    call begin(5, "mode = 'passive'")
    call job(aes=.false., restarted=.false., first=1, last=steps)
    wanted = own_ozone
    call require(same_bits(gathered("radiation"), wanted), "a passive run changes radiation")
    call require(near(gathered("mloz_o3")/mass_per_mole, expected), "a passive run writes the wrong ozone")

    call begin(5, "mode = 'climatology'")
    call job(aes=.false., restarted=.false., first=1, last=steps)
    call require(near(gathered("radiation")/mass_per_mole, climatology), "the climatology is wrong")

    write (limit, "(a, es22.15)") "top = ", sum(positions(1, levels - 2:levels - 1))/2
    call begin(5, "mode = 'coupled', "//limit)
    call job(aes=.false., restarted=.false., first=1, last=steps)
    wanted = gathered("radiation")
    call require(all(abs(wanted(1, levels - 1:)/own_ozone - 1) < 1.0e-12_real64), "ozone above top is not ICON's own")
    call require(same_bits(gathered("mloz_o3"), wanted), "the output is not the ozone that radiation gets")
  end subroutine check_runs

  !> Begins a run with no fields, and writes its namelist with these `entries`.
  !> The columns lie in reverse, after a boundary cell and before a halo cell, for which physics is not called.
  subroutine begin(block_length, entries)
    integer, intent(in) :: block_length
    character(len=*), intent(in) :: entries
    character(len=200) :: more
    integer :: c, unit

    nproma = block_length
    glb_index = [2, (c, c=columns, 1, -1), 1]
    nblks = (size(glb_index) + nproma - 1)/nproma
    decomp_domain = reshape([(0, c=0, columns), 1], [nproma, nblks], pad=[-1])
    refin_ctrl = reshape([1], [nproma, nblks], pad=[0])
    clon = radians*reshape([0.0_real64, lon(columns:1:-1)], [nproma, nblks], pad=[0.0_real64])
    clat = radians*reshape([0.0_real64, lat(columns:1:-1)], [nproma, nblks], pad=[0.0_real64])
    if (allocated(fields)) deallocate (fields)
    allocate (fields(0))

    call get_command_argument(1, more)
    open (newunit=unit, file=namelist_file, status="replace", action="write")
    write (unit, "(a)") "&run_nml", "/", "! &mloz_nml in a comment", "&MLOZ_NML", "file = 'check/coefficients.nc'", &
      "calendar = '365_day', vertical = '"//trim(vertical)//"'", entries, trim(more), "/"
    close (unit)
  end subroutine begin

  !> Returns a field, which is made full of zeros on first use. It outlives a job, as it would in a restart file.
  function field(name, two_dimensional) result(values)
    character(len=*), intent(in) :: name
    logical, optional, intent(in) :: two_dimensional
    real(real64), pointer :: values(:, :, :, :, :)
    integer :: n

    do n = 1, size(fields)
      values => fields(n)%values
      if (fields(n)%name == name) return
    end do
    if (present(two_dimensional)) then
      allocate (values(nproma, nblks, 1, 1, 1), source=0.0_real64)
    else
      allocate (values(nproma, levels, nblks, 1, 1), source=0.0_real64)
    end if
    fields = [fields, named_field(name, values)]
  end function field

  !> Sets a step's fields. Pressure swings about the answers' levels, so only its daily mean gives their ozone.
  subroutine set_weather(step)
    integer, intent(in) :: step

    call scatter("temp", temperature(:, :, max(1, step)))
    call scatter("z_mc", positions)
    call scatter("pres", positions*(1 + 0.03_real64*(-1)**step))
  end subroutine set_weather

  !> Puts (column, level), bottom first, into one of ICON's fields.
  subroutine scatter(name, values)
    character(len=*), intent(in) :: name
    real(real64), intent(in) :: values(:, :)
    real(real64), pointer :: blocks(:, :, :, :, :)
    integer :: slot

    blocks => field(name)
    do slot = 1, columns
      blocks(mod(slot, nproma) + 1, :, slot/nproma + 1, 1, 1) = values(glb_index(slot + 1), levels:1:-1)
    end do
  end subroutine scatter

  !> Returns one of ICON's fields as (column, level), bottom first.
  function gathered(name) result(values)
    character(len=*), intent(in) :: name
    real(real64), allocatable :: values(:, :)
    real(real64), pointer :: blocks(:, :, :, :, :)
    integer :: slot

    blocks => field(name)
    allocate (values(columns, levels))
    do slot = 1, columns
      values(glb_index(slot + 1), levels:1:-1) = blocks(mod(slot, nproma) + 1, :, slot/nproma + 1, 1, 1)
    end do
  end function gathered

end module toy_icon
