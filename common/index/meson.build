job_sources += files(
  'build.c',
  'group.c',
  'key-table.c',
  'labels.c',
  'layout.c',
  'packer.c',
  'partition.c',
  'past-trip.c',
  'saved.c',
  'search.c',
)
