netcdf = dependency('netcdf', language: 'c')
library = both_libraries(
  'mloz',
  all_sources,
  fortran_args: fortran_flags,
  dependencies: [netcdf, openmp],
  link_language: 'fortran',
  version: meson.project_version(),
  install: true,
)
install_headers('../../include/mloz.h')

# One compiler cannot read another's .mod files.
module_folder = 'mloz' / fortran.get_id() + '-' + fortran.version().split('.')[0]
meson.add_install_script(
  find_program('install_modules.sh'),
  library.get_shared_lib().full_path() + '.p',
  get_option('includedir') / module_folder,
)

# What a C compiler needs to link the static library.
runtime = []
if fortran.get_id() == 'gcc'
  runtime = ['-lgfortran', '-lm'] + (openmp.found() ? ['-lgomp'] : [])
elif is_intel
  # Intel's libraries lie outside the linker's path. A dry run of a link shows where.
  foreach word : run_command(fortran.cmd_array(), '-dryrun', 'program.o', check: true).stderr().split()
    if word.startswith('-L') and import('fs').exists(word.substring(2) / 'libifcoremt.so')
      runtime += [word, '-Wl,-rpath,' + word.substring(2)]
      break
    endif
  endforeach
  runtime += ['-lifcoremt', '-limf', '-lsvml', '-lintlc', '-lm']
endif
import('pkgconfig').generate(
  library,
  description: 'Interactive ozone from column temperature',
  subdirs: ['.', module_folder],
  libraries_private: runtime,
)

cmake_folder = get_option('libdir') / 'cmake' / 'mloz'
configure_file(
  input: 'mloz-config.cmake.in',
  output: 'mloz-config.cmake',
  configuration: {
    'to_prefix': import('fs').relative_to(get_option('prefix'), get_option('prefix') / cmake_folder),
    'libdir': get_option('libdir'),
    'includedir': get_option('includedir'),
    'module_folder': module_folder,
  },
  install_dir: cmake_folder,
)
