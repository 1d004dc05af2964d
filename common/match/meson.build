job_sources += files(
  'columns.c',
  'listing.c',
  'matcher.c',
  'settings.c',
)
