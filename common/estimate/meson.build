job_sources += files(
  'classic.c',
  'reducer.c',
)
