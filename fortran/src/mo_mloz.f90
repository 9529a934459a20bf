!> Interactive ozone from column temperature. This module is the whole interface; docs/fortran.md describes it.
module mo_mloz
  use mloz_base, only: mloz_status
  use mloz_calendar, only: mloz_time
  use mloz_set, only: mloz_arrays
  use mloz_domain, only: mloz_options, mloz_state
  use mloz_fields, only: mloz_step, mloz_get_ozone, mloz_get_diagnostic
  use mloz_file, only: init_from_file
  use mloz_placing, only: mloz_set_levels
  use mloz_reporting, only: mloz_report, mloz_get_report, mloz_report_line, mloz_needs_attention
  use mloz_restart, only: mloz_restart_fields, mloz_get_restart, mloz_set_restart, mloz_counters
  use mloz_setup, only: init_from_arrays, mloz_release
  implicit none
  private
  public :: mloz_state, mloz_options, mloz_arrays, mloz_time, mloz_status
  public :: mloz_init, mloz_step, mloz_get_ozone, mloz_get_diagnostic, mloz_set_levels, mloz_counters, mloz_release
  public :: mloz_restart_fields, mloz_get_restart, mloz_set_restart
  public :: mloz_report, mloz_get_report, mloz_report_line, mloz_needs_attention

  interface mloz_init
    module procedure init_from_file, init_from_arrays
  end interface mloz_init

end module mo_mloz
