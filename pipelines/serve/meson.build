soup_dep = dependency(
  'libsoup-3.0',
  version: '>= 3.2',
  include_type: 'system',
  required: get_option('serve'),
)
summary('HTTP service', soup_dep.found(), bool_yn: true)
if not soup_dep.found()
  subdir_done()
endif

page = import('gnome').compile_resources('page', 'page/page.gresource.xml', source_dir: 'page')

executable(
  'odmatch-serve',
  'adapt-state.c',
  'batcher.c',
  'chunks.c',
  'engine.c',
  'hosts.c',
  'http.c',
  'listener.c',
  'main.c',
  'map.c',
  'metrics.c',
  'peer-stream.c',
  'peer.c',
  'places.c',
  'request.c',
  'table.c',
  'trips.c',
  page,
  include_directories: '../../plugins',
  dependencies: [cli_dep, soup_dep],
  build_rpath: '$ORIGIN/../../common/modules',
  install_rpath: '$ORIGIN' / plugins_from_bindir / '../odmatch',
  install: true,
)
