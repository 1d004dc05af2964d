job_sources += files(
  'columns.c',
  'listing.c',
  'matcher.c',
  'self-join.c',
  'settings.c',
)
