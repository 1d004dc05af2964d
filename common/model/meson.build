job_sources += files(
  'departures.c',
  'key-map.c',
  'released/ends.c',
  'released/released.c',
  'released/routes.c',
  'slabs.c',
  'values.c',
)
