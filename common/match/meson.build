job_sources += files('matcher.c', 'query-report.c', 'save-target.c', 'settings.c')
