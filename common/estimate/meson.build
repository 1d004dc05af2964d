job_sources += files(
  'adapt.c',
  'classic.c',
  'evidence.c',
  'matrix.c',
  'matrix-json.c',
  'matrix-table.c',
  'matrix-times.c',
  'reducer.c',
  'resident.c',
  'score-table.c',
  'scorer.c',
  'suitability.c',
)
