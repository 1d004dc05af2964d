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
  'read/diagnostics.c',
  'read/dialect/cells.c',
  'read/dialect/column-map.c',
  'read/dialect/csv-header.c',
  'read/dialect/durations.c',
  'read/dialect/envelopes.c',
  'read/dialect/hints.c',
  'read/dialect/layout.c',
  'read/dialect/lines.c',
  'read/dialect/shapes.c',
  'read/dialect/single-record.c',
  'read/dialect/sniff.c',
  'read/dialect/stream-start.c',
  'read/dialect/suggest.c',
  'read/dialect/table-extras.c',
  'read/dialect/text.c',
  'read/dialect/times.c',
  'read/dialect/tracks.c',
  'read/faults.c',
  'read/format.c',
  'read/formats/arrow-limits.c',
  'read/formats/arrow-stream.c',
  'read/formats/arrow-typed.c',
  'read/formats/arrow-view.c',
  'read/formats/arrow.c',
  'read/formats/contest.c',
  'read/formats/csv.c',
  'read/formats/json.c',
  'read/formats/msgpack.c',
  'read/formats/runs-avx2.c',
  'read/formats/runs-avx512.c',
  'read/formats/runs-neon.c',
  'read/formats/runs.c',
  'read/import.c',
  'read/keep/arrow.c',
  'read/keep/kept.c',
  'read/keep/unifier.c',
  'read/parallel-parse.c',
  'read/parser.c',
  'read/push-parser.c',
  'read/reader.c',
  'read/records.c',
  'read/rows.c',
  'read/schema.c',
  'read/table-file.c',
  'read/value.c',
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
  'write/jsonl.c',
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

# Everything, for the plugin and the tests. It is never installed.
odm_private = static_library(
  'odmatch-private',
  batch_sources + job_sources + gpu_objects,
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
