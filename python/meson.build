python = import('python').find_installation(pure: false)
package = python.get_install_dir() / 'mloz'
install_subdir('mloz', install_dir: python.get_install_dir())

# What `mloz generate` copies from.
foreach folder : ['../fortran/src', '../fortran/hosts', '../fortran/drop', '../include']
  install_subdir(folder, install_dir: package / 'sources')
endforeach
install_data('../LICENSE', install_dir: package / 'sources')

if has_fortran
  facade = files('../fortran/wrap/mloz_facade.f90')
  wrappers = custom_target(
    'f90wrap',
    input: [files('../fortran/wrap/generate.py'), facade, files('../fortran/wrap/kinds.json')],
    output: ['wrapped.py', 'f90wrap_mloz_facade.f90', '_wrappedmodule.c'],
    command: [python, '@INPUT@', '@OUTDIR@'],
    install: true,
    install_dir: [package / 'inference', false, false],
    install_tag: ['python-runtime', false, false],
  )
  numpy_folders = run_command(
    python, '-c', 'import numpy.f2py; print(numpy.get_include(), numpy.f2py.get_include(), sep="\\n")',
    check: true,
  ).stdout().strip().split('\n')
  fortran_object = import('fs').copyfile(numpy_folders[1] / 'fortranobject.c')
  # A wheel must run on any processor, so wider vectors get builds of their own, and one is chosen on import.
  builds = {'_wrapped': []}
  wider = {'_wrapped_avx2': ['-mavx2'], '_wrapped_avx512': ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw']}
  if host_machine.cpu_family() == 'x86_64' and not get_option('native')
    foreach name, instructions : wider
      if fortran.has_multi_arguments(instructions)
        builds += {name: instructions}
      endif
    endforeach
  endif
  foreach name, instructions : builds
    # It links the core alone: a second copy of HDF5 in the process would clash with netCDF4's.
    python.extension_module(
      name,
      [core_sources, files('../fortran/wrap/mloz_offline.f90'), facade, wrappers[1], wrappers[2], fortran_object],
      c_args: ['-I' + numpy_folders[0], '-I' + numpy_folders[1], '-DPyInit__wrapped=PyInit_' + name],
      fortran_args: fortran_flags + instructions + fortran.get_supported_arguments('-ffree-line-length-none', '-frecursive'),
      dependencies: openmp,
      link_language: 'fortran',
      install: true,
      subdir: 'mloz',  # where f90wrap's relative import looks
    )
  endforeach
endif
