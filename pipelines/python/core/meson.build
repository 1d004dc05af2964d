core_sources = files(
  'arrow-library.c',
  'batches.c',
  'calls.c',
  'cutting.c',
  'estimating.c',
  'features.c',
  'matching.c',
  'module.c',
  'reading.c',
  'records.c',
  'settings.c',
  'tensors.c',
)
