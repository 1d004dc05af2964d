job_sources += files(
  'adapt.c',
  'classic.c',
  'evidence.c',
  'matrix.c',
  'reducer.c',
  'score-table.c',
  'scorer.c',
  'suitability.c',
)
