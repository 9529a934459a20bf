!> A host with ICON's conventions: scattered cells in blocks, top level first, and its own OpenMP loop.
!> It calls the library itself, as any host without an adapter would.
program icon_host
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: real64, output_unit, error_unit
  use mo_mloz, only: mloz_state, mloz_options, mloz_time, mloz_status, mloz_report, mloz_init, mloz_step, &
                     mloz_get_ozone, mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_get_report, &
                     mloz_report_line, mloz_release
  use toy_model, only: toy, steps, dt, start, weather, undefined, finish_run
  implicit none
  integer, parameter :: boundary_cells = 3  !< as in a nest, the first cells get no physics
  type(toy) :: model
  type(mloz_state) :: state
  type(mloz_report) :: report
  integer, allocatable :: cell(:, :)  !< (nproma, nblks) the global index, or 0 where there is no physics
  real(real64), allocatable :: lon(:, :), lat(:, :)  !< (nproma, nblks) degrees
  real(real64), allocatable :: z_mc(:, :, :), temp(:, :, :), o3(:, :, :)  !< (nproma, nlev, nblks) m, K and kg/kg
  integer :: ncell, nproma, nlev, nblks, step

  call start(model)
  call decompose()
  call set_up()
  call physics(0, 0.0_real64)  ! a step of no length gets the first ozone
  do step = 1, steps
    call physics(step, dt)
    if (step == model%restart_step) call restart()
  end do
  call mloz_get_report(state, report)
  write (output_unit, "(2a)") "mloz: ", trim(mloz_report_line(report))
  call mloz_release(state)
  call gather_ozone()
  call finish_run(model)

contains

  subroutine set_up()
    type(mloz_status) :: status

    call mloz_init(state, model%coefficients, mloz_options("proleptic_gregorian", "height", "kg/kg"), &
                   cell, lon, lat, z_mc, status)
    call check("mloz_init", status)
  end subroutine set_up

  !> Makes one time step of `length` seconds, with the blocks shared among the threads.
  subroutine physics(step, length)
    integer, intent(in) :: step
    real(real64), intent(in) :: length
    integer, parameter :: month(0:2) = [2, 2, 3], day(0:2) = [28, 29, 1]
    type(mloz_time) :: end_of_step
    type(mloz_status) :: status
    logical(c_bool) :: changed
    integer :: jb, jc, jk, jcs, jce

    end_of_step = mloz_time(2000, month(step/24), day(step/24), mod(step, 24)*dt)
    !$omp parallel do schedule(dynamic) private(jc, jk, jcs, jce, changed, status)
    do jb = 1, nblks
      jcs = max(1, boundary_cells - (jb - 1)*nproma + 1)
      jce = min(nproma, ncell - (jb - 1)*nproma)
      do jk = 1, nlev
        do jc = jcs, jce
          temp(jc, jk, jb) = weather(model, cell(jc, jb), nlev + 1 - jk, step)
        end do
      end do
      call mloz_step(state, end_of_step, length, temp(:, :, jb), jb, jcs, jce, changed, status)
      call check("mloz_step", status)
      if (changed) call mloz_get_ozone(state, o3(:, :, jb), jb, jcs, jce, status)
      call check("mloz_get_ozone", status)
    end do
  end subroutine physics

  !> Does what the end of one job and the start of the next would do.
  subroutine restart()
    real(real64), allocatable :: held(:, :, :), sums(:, :, :), fields(:, :, :)
    type(mloz_status) :: status

    allocate (held(nproma, nlev, nblks), sums(nproma, nlev, nblks), fields(nproma, nblks, mloz_restart_fields))
    call mloz_get_restart(state, held, sums, fields, status)
    call check("mloz_get_restart", status)
    o3 = undefined()
    call set_up()
    call mloz_set_restart(state, held, sums, fields, status=status)
    call check("mloz_set_restart", status)
  end subroutine restart

  !> Ends the run if a call failed, as ICON's `finish` would.
  subroutine check(routine, status)
    character(len=*), intent(in) :: routine
    type(mloz_status), intent(in) :: status

    if (status%code == 0) return
    write (error_unit, "(4a)") "FINISH ", routine, ": ", trim(status%message)
    error stop 1
  end subroutine check

  !> Gives this rank its cells, in reverse order, and lays their fields out in blocks.
  subroutine decompose()
    integer, allocatable :: glb_index(:)
    integer :: c, jc, jb

    allocate (glb_index(boundary_cells), source=0)
    do c = model%columns, 1, -1
      if (owner(c) == model%rank) glb_index = [glb_index, c]
    end do
    ncell = size(glb_index)
    nproma = model%block_length
    nlev = model%levels
    nblks = ncell/nproma + 1
    cell = reshape(glb_index, [nproma, nblks], pad=[0])

    allocate (lon(nproma, nblks), lat(nproma, nblks), source=undefined())
    allocate (z_mc(nproma, nlev, nblks), temp(nproma, nlev, nblks), o3(nproma, nlev, nblks), source=undefined())
    do jb = 1, nblks
      do jc = 1, nproma
        if (cell(jc, jb) == 0) cycle
        lon(jc, jb) = modulo(model%lon(cell(jc, jb)) + 180, 360.0_real64) - 180
        lat(jc, jb) = model%lat(cell(jc, jb))
        z_mc(jc, :, jb) = model%height(cell(jc, jb), nlev:1:-1)
      end do
    end do
  end subroutine decompose

  !> Returns the rank that owns a cell. The shares are uneven and scattered, and a fourth rank gets none.
  integer function owner(c)
    integer, intent(in) :: c
    integer :: scattered

    scattered = mod(c, 101)**2
    owner = mod(scattered, 3*min(model%ranks, 3) - 1)/3
  end function owner

  subroutine gather_ozone()
    integer :: jc, jb

    do jb = 1, nblks
      do jc = 1, nproma
        if (cell(jc, jb) > 0) model%ozone(cell(jc, jb), :) = o3(jc, nlev:1:-1, jb)
      end do
    end do
  end subroutine gather_ozone

end program icon_host
