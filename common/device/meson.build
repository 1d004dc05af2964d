job_sources += files('policy.c')
