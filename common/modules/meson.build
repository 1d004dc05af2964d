# The core loads these by name, through the run path of whatever links it.
modules_install_dir = get_option('libdir') / 'odmatch'

subdir('arrow')
if have_arrow
  shared_module(
    'odmatch-arrow',
    arrow_sources,
    dependencies: parquet_dep,
    override_options: ['cpp_std=c++20', 'debug=false'],
    gnu_symbol_visibility: 'hidden',
    build_rpath: wheel,
    install_rpath: '$ORIGIN',
    install: true,
    install_dir: modules_install_dir,
  )
endif

subdir('gdal')
gdal_module = []
if gdal_dep.found()
  gdal_install_dir = modules_install_dir
  is_for_pip = get_option('python').enabled() and not gst_dep.found()
  if is_for_pip
    gdal_install_dir = import('python').find_installation(pure: false).get_install_dir(subdir: 'odmatch')
  endif
  gdal_module = shared_module(
    'odmatch-gdal',
    gdal_sources,
    include_directories: '..',
    dependencies: [gdal_dep, glib_dep, cc.find_library('m')],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: gdal_install_dir,
    install_tag: is_for_pip ? 'python-runtime' : 'runtime',
  )
endif
