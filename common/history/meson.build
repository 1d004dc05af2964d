job_sources += files(
  'admission.c',
  'bulk.c',
  'compactor.c',
  'dedup-set.c',
  'history.c',
  'load.c',
  'memtable.c',
  'placement.c',
  'segment-search.c',
  'segment-set.c',
  'segment.c',
)
