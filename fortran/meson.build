fortran = meson.get_compiler('fortran')
openmp = dependency('openmp', language: 'fortran', required: false)

# Fused multiply-add rounds a loop's scalar tail unlike its vector body, so bits would depend on the blocks.
fortran_flags = fortran.get_supported_arguments('-ffp-contract=off')
if get_option('native')
  fortran_flags += fortran.get_supported_arguments('-march=native')
endif

# The list is in the order of compilation, and the core, which needs no library, comes first.
core_sources = []
all_sources = []
foreach name : import('fs').read('src/sources.txt').split()
  if name == 'io/mloz_netcdf.f90'
    core_sources = all_sources
  endif
  all_sources += files('src' / name)
endforeach

if not get_option('python')
  subdir('install')
endif
