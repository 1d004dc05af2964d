have_arrow = false

wanted = get_option('arrow').require(gst_dep.found(), error_message: 'Python uses pyarrow instead')
if wanted.disabled()
  subdir_done()
endif

floor = '>= 19.0.1' # 19.0.0 cannot read the Parquet files that later releases write
parquet_dep = dependency('parquet', version: floor, include_type: 'system', required: false)
wheel = get_option('pyarrow') != '' ? get_option('pyarrow') : meson.project_build_root() / 'wheels/pyarrow'
config = wheel / 'include/arrow/util/config.h'
wheel_version = '0'
if import('fs').is_file(config)
  wheel_version = cc.get_define('ARROW_VERSION_STRING', prefix: '#include "@0@"'.format(config))
endif
if not parquet_dep.found() and wheel_version.strip('"').version_compare(floor)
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
  install_data(libraries, install_dir: modules_install_dir)
endif

have_arrow = parquet_dep.found()
if not have_arrow
  way_out = 'Parquet and Arrow files need Apache Arrow 19.0.1 or later: run ./bootstrap, or install libparquet-dev'
  assert(not wanted.enabled(), way_out)
  warning(way_out)
  subdir_done()
endif

arrow_sources = files(
  'encoder.cpp',
  'file.cpp',
  'ipc.cpp',
  'leaves.cpp',
  'lists.cpp',
  'module.cpp',
  'parquet.cpp',
)
