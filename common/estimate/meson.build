job_sources += files(
  'adapt.c',
  'answer-block.c',
  'classic.c',
  'corrector.c',
  'evidence.c',
  'matrix.c',
  'reducer.c',
  'reduction.c',
  'score-table.c',
  'scorer.c',
  'suitability.c',
)
