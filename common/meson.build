common_includes = include_directories('.')

batch_sources = files(
  'batch/batch.c',
  'batch/block-builder.c',
  'batch/block-view.c',
  'batch/block.c',
  'batch/column-builder.c',
  'batch/column.c',
  'support/error.c',
  'support/memory.c',
)

job_sources = files(
  'batch/regrouper.c',
  'read/cells.c',
  'read/census.c',
  'read/column-map.c',
  'read/contest.c',
  'read/csv.c',
  'read/decompressor.c',
  'read/faults.c',
  'read/feed.c',
  'read/fields.c',
  'read/file.c',
  'read/format.c',
  'read/invent.c',
  'read/json.c',
  'read/lines.c',
  'read/location.c',
  'read/lone-trip.c',
  'read/msgpack.c',
  'read/numpy.c',
  'read/parser.c',
  'read/pick.c',
  'read/reader.c',
  'read/record.c',
  'read/rows.c',
  'read/runs-avx2.c',
  'read/runs-avx512.c',
  'read/runs-neon.c',
  'read/runs.c',
  'read/scanner.c',
  'read/scouts.c',
  'read/shapes.c',
  'read/split.c',
  'read/stream.c',
  'read/survey.c',
  'read/tally.c',
  'read/text.c',
  'read/utf16.c',
  'read/value.c',
  'read/workers.c',
  'support/crew.c',
  'support/conveyor.c',
  'support/threads.c',
  'support/wait.c',
  'write/behind.c',
  'write/csv.c',
  'write/encoding.c',
  'write/jsonl.c',
  'write/msgpack.c',
  'write/output.c',
  'write/selection.c',
  'write/text.c',
  'write/writer.c',
)
subdir('arrow')
subdir('estimate')
subdir('match')

gio_dep = dependency('gio-2.0', include_type: 'system')
common_deps = [
  gio_dep,
  dependency('msgpack-c', 'msgpack', include_type: 'system'),
  dependency('libxxhash', version: '>= 0.8'),
  dependency('libzstd'),
  dependency('zlib'),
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
  dependencies: gio_dep,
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
