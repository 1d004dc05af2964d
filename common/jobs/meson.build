job_sources += files('bulk-join.c', 'feature-columns.c', 'self-join.c')
