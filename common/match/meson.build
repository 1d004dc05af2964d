job_sources += files('matcher.c', 'save-target.c', 'settings.c')
