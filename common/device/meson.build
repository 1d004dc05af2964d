job_sources += files(
  'context.c',
  'cpu.c',
  'policy.c',
)
