job_sources += files('self-join.c')
