job_sources += files(
  'departures.c',
  'key-map.c',
  'slabs.c',
  'values.c',
)
