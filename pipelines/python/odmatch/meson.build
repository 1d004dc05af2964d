package_files = files(
  '__init__.py',
  '_arguments.py',
  '_arrays.py',
  '_core.pyi',
  '_cut.py',
  '_estimates.py',
  '_export.py',
  '_features.py',
  '_files.py',
  '_history.py',
  '_ipc.py',
  '_load.py',
  '_matrix.py',
  '_model.py',
  '_pairs.py',
  '_parquet.py',
  '_plots.py',
  '_records.py',
  '_reports.py',
  '_runners.py',
  '_scores.py',
  '_spark_plan.py',
  '_spark_routing.py',
  '_spark_tasks.py',
  '_tables.py',
  '_trips.py',
  '_zones.py',
  'py.typed',
  'spark.py',
)

# Only pip installs the package. Other builds leave a whole copy here, for meson devenv and tests.
installs_package = get_option('python').enabled()

# Meson names a module for the stable ABI only from version 1.3 on.
core_module = shared_module(
  '_core',
  core_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  gnu_symbol_visibility: 'hidden',
  c_args: '-DODM_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [odm_private_dep, python_dep],
  link_args: '-Wl,--exclude-libs,ALL', # PyTorch brings a CUDA runtime of its own
  build_rpath: '$ORIGIN/../../../common/modules',
  install_rpath: '$ORIGIN',
  install: installs_package,
  install_tag: 'python-runtime',
  install_dir: python.get_install_dir(subdir: 'odmatch'),
)
alias_target('python-module', core_module, gdal_module)
if installs_package
  python.install_sources(package_files, install_tag: 'python-runtime', subdir: 'odmatch')
endif
foreach file : package_files
  import('fs').copyfile(file)
endforeach
