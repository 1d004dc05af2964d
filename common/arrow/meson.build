job_sources += files(
  'columns.c',
  'export.c',
  'import.c',
  'plain.c',
  'table.c',
  'view.c',
)
