project(
  'gst-odmatch',
  'c',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c11',
    'cpp_std=c++17',
    'warning_level=2',
    'optimization=3',
    'debug=true',
  ],
)

# A call that is newer than the oldest GLib that we support is a warning.
glib_args = [
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  '-DG_LOG_DOMAIN="odmatch"',
]

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-fno-strict-aliasing', # as GLib and GStreamer: blocks are bytes seen through several types
  '-ffp-contract=off', # fused multiply-adds would make the last bit depend on the processor
  '-fno-math-errno', # or a square root would keep a loop from being vectorised
  '-fno-trapping-math', # and so would a clamp
  '-Wmissing-prototypes',
  '-Wshadow',
  glib_args,
  language: 'c',
)

# GCC defines this by itself, and Clang only since version 22.
if 'address' in get_option('b_sanitize') and cc.get_id() == 'clang'
  add_project_arguments('-D__SANITIZE_ADDRESS__=1', language: 'c')
endif

glib_dep = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
gst_dep = dependency(
  'gstreamer-base-1.0',
  version: '>= 1.20',
  include_type: 'system',
  required: get_option('gstreamer'),
)

subdir('common/modules')
subdir('gpu')
subdir('common')
if gst_dep.found()
  subdir('plugins')
endif
subdir('pipelines')
subdir('pipelines/python')
subdir('tests')

summary('Parquet and Arrow', have_arrow, bool_yn: true)
summary('GIS files and xlsx', gdal_dep.found(), bool_yn: true)
summary('CUDA', have_cuda, bool_yn: true)
