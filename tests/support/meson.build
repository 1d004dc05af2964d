test_support = static_library(
  'test-support',
  'devices.c',
  'joins.c',
  'matchers.c',
  'mock-gpu.c',
  'models.c',
  'oracle.c',
  'readings.c',
  'scratch.c',
  'thread-limit.c',
  'trips.c',
  'waiting.c',
  dependencies: odm_private_dep,
)
test_support_dep = declare_dependency(
  link_with: test_support,
  include_directories: '.',
  dependencies: odm_private_dep,
)

# Only the tests of elements need GStreamer.
rig_sources = files('rig.c')

shared_module('few-threads', 'few-threads.c', dependencies: glib_dep)
shared_module('late-loop', 'late-loop.c', dependencies: glib_dep)
shared_module('little-memory', 'little-memory.c', dependencies: glib_dep)
