job_sources += files('bulk-join.c', 'feature-columns.c', 'needs.c', 'self-join.c')
