# The module for Parquet and Arrow files. The core loads it by name, through the plugin's run path.
arrow_install_dir = get_option('libdir') / 'odmatch'
have_arrow = false

wanted = get_option('arrow').require(gst_dep.found(), error_message: 'Python uses pyarrow instead')
if wanted.disabled()
  subdir_done()
endif

parquet_dep = dependency('parquet', version: '>= 19', include_type: 'system', required: false)
wheel = get_option('pyarrow') != '' ? get_option('pyarrow') : meson.project_build_root() / 'wheels/pyarrow'
if not parquet_dep.found() and import('fs').is_dir(wheel / 'include')
  libraries = run_command(
    'find',
    wheel,
    '-regex', '.*/lib\\(arrow\\|parquet\\)\\.so\\.[0-9]+',
    check: true,
  ).stdout().strip().split('\n')
  parquet_dep = declare_dependency(
    compile_args: ['-isystem', wheel / 'include'],
    link_args: libraries,
  )
  install_data(libraries, install_dir: arrow_install_dir)
endif

have_arrow = parquet_dep.found()
if not have_arrow
  way_out = 'Parquet and Arrow files need Apache Arrow: run ./bootstrap, or install libparquet-dev'
  assert(not wanted.enabled(), way_out)
  warning(way_out)
  subdir_done()
endif

shared_module(
  'odmatch-arrow',
  'encoder.cpp',
  'leaves.cpp',
  'lists.cpp',
  'module.cpp',
  dependencies: parquet_dep,
  override_options: ['cpp_std=c++20', 'debug=false'],
  gnu_symbol_visibility: 'hidden',
  build_rpath: wheel,
  install_rpath: '$ORIGIN',
  install: true,
  install_dir: arrow_install_dir,
)
