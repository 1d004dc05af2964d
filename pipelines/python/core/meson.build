core_sources = files(
  'batches.c',
  'calls.c',
  'estimating.c',
  'matching.c',
  'module.c',
  'reading.c',
  'records.c',
  'settings.c',
)
