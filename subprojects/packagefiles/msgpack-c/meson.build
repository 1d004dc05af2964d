# A static library that is never installed, so it cannot meet a system's own msgpack-c.
project(
  'msgpack-c',
  'c',
  version: '4.0.0',
  license: 'BSL-1.0',
  default_options: ['warning_level=0', 'werror=false'],
)

subdir('include/msgpack')
includes = include_directories('include', 'include/msgpack')

msgpack = static_library(
  'msgpack-c',
  'src/objectc.c',
  'src/unpack.c',
  'src/version.c',
  'src/vrefbuffer.c',
  'src/zone.c',
  include_directories: includes,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
meson.override_dependency(
  'msgpack-c',
  declare_dependency(link_with: msgpack, include_directories: includes),
)
