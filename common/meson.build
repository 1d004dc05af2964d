common_includes = include_directories('.')

batch_sources = files(
  'batch/batch.c',
  'batch/block-builder.c',
  'batch/block-view.c',
  'batch/block.c',
  'batch/column-builder.c',
  'batch/column.c',
  'batch/logical-type.c',
  'support/error.c',
  'support/limits.c',
  'support/memory.c',
)

job_sources = files(
  'batch/regrouper.c',
  'batch/text.c',
  'batch/widen.c',
  'io/arrow-loader.c',
  'io/filter.c',
  'io/geo-loader.c',
  'io/location.c',
  'io/module.c',
  'io/output.c',
  'io/source.c',
  'support/arena.c',
  'support/budget.c',
  'support/cancel.c',
  'support/channel.c',
  'support/digits.cpp',
  'support/pool.c',
  'support/settings.c',
  'support/sort.c',
  'support/threads.c',
  'support/zone.c',
  'trips/cells.c',
  'trips/column-checks.c',
  'trips/columns.c',
  'trips/ends-vote.c',
  'trips/ends.c',
  'trips/fixes.c',
  'trips/groups.c',
  'trips/keys.c',
  'trips/names.c',
  'trips/pick.c',
  'trips/schema.c',
  'trips/stats.c',
  'trips/stops.c',
  'trips/synthetic.c',
  'trips/time-kinds.c',
  'trips/time-split.c',
  'trips/validate.c',
  'write/arrow-types.c',
  'write/arrow.c',
  'write/csv.c',
  'write/encoding.c',
  'write/finisher.c',
  'write/geojson.c',
  'write/geopackage.c',
  'write/jsonl.c',
  'write/lines.c',
  'write/log.c',
  'write/msgpack.c',
  'write/selection.c',
  'write/table-encoder.c',
  'write/writer.c',
)
subdir('cut')
subdir('device')
subdir('estimate')
subdir('history')
subdir('index')
subdir('jobs')
subdir('match')
subdir('model')
subdir('read')

common_deps = [
  glib_dep,
  dependency('msgpack-c', 'msgpack', include_type: 'system'),
  dependency('libxxhash', version: '>= 0.8'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('dl'),
  dependency('threads'),
  cc.find_library('m'),
]

# Parsers pass pairs of pointers about. As one vector, such a pair waits for the stores that made it.
odm_read = static_library(
  'odmatch-read',
  read_sources,
  include_directories: common_includes,
  c_args: '-fno-tree-slp-vectorize',
  dependencies: common_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# Everything, for the plugin and the tests. It is never installed.
odm_private = static_library(
  'odmatch-private',
  batch_sources + job_sources + gpu_objects,
  link_whole: odm_read,
  c_args: have_cuda ? ['-DODM_HAVE_CUDA'] : [],
  dependencies: common_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
odm_private_dep = declare_dependency(
  link_with: odm_private,
  include_directories: common_includes,
  dependencies: common_deps + gpu_deps,
)

# What odmatch.h declares, and nothing else.
libodmatch = library(
  'odmatch',
  batch_sources,
  dependencies: glib_dep,
  gnu_symbol_visibility: 'hidden',
  soversion: 0,
  install: true,
)
libodmatch_dep = declare_dependency(
  link_with: libodmatch,
  include_directories: common_includes,
  dependencies: glib_dep,
)
install_headers('odmatch.h')
import('pkgconfig').generate(
  libodmatch,
  description: 'Read and add the columns of odmatch buffers',
  requires: 'glib-2.0',
)
