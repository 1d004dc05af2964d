job_sources += files(
  'columns.c',
  'listing.c',
  'matcher.c',
  'save-target.c',
  'self-join.c',
  'settings.c',
)
