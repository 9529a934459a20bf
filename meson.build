project(
  'mloz',
  version: '0.3.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'default_library=both'],
)

# Python can do without the Fortran engine.
has_fortran = add_languages('c', 'fortran', required: not get_option('python'), native: false)
if has_fortran
  subdir('fortran')
endif
if get_option('python')
  subdir('python')
endif
