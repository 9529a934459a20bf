fortran = meson.get_compiler('fortran')
is_intel = fortran.get_id().startswith('intel')
if is_intel
  # meson's own test for OpenMP wants omp.h, which an installation of ifx alone lacks.
  openmp = declare_dependency(compile_args: '-qopenmp', link_args: '-liomp5')
else
  openmp = dependency('openmp', language: 'fortran', required: false)
endif

# Fused multiply-add rounds a loop's scalar tail unlike its vector body, so bits would depend on the blocks.
fortran_flags = is_intel ? ['-fp-model=precise', '-no-fma'] : fortran.get_supported_arguments('-ffp-contract=off')
if get_option('native')
  fortran_flags += fortran.get_supported_arguments('-march=native')
endif

# The list is in the order of compilation, and the core, which needs no library, comes first.
core_sources = []
all_sources = []
foreach name : import('fs').read('src/sources.txt').split()
  if name == 'io/mloz_netcdf_c.f90'
    core_sources = all_sources
  endif
  all_sources += files('src' / name)
endforeach

if not get_option('python')
  subdir('install')
endif
