job_sources += files(
  'columns.c',
  'export.c',
  'import.c',
  'table.c',
  'view.c',
)
