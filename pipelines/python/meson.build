wanted = get_option('python').disable_auto_if(meson.is_cross_build())
python = import('python').find_installation(pure: false, required: wanted)
if not python.found()
  subdir_done()
endif
python_dep = python.dependency(include_type: 'system', required: wanted)
is_recent = python.language_version().version_compare('>= 3.10')
if not (is_recent and python_dep.found() and cc.has_header('Python.h', dependencies: python_dep))
  assert(not wanted.enabled(), 'This needs Python 3.10 or later, with its headers (python3-dev)')
  subdir_done()
endif

subdir('core')
subdir('odmatch')

# For tests/python/prepare.
configure_file(output: 'interpreter', command: ['echo', python.full_path()], capture: true)
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')
