job_sources += files(
  'backtest.c',
  'bulk-join.c',
  'feature-columns.c',
  'needs.c',
  'planner.c',
  'self-join.c',
)
