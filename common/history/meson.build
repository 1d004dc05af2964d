job_sources += files(
  'admission.c',
  'builder.c',
  'compactor.c',
  'dedup-set.c',
  'history.c',
  'listing.c',
  'load.c',
  'memtable.c',
  'segment-search.c',
  'segment-set.c',
  'segment.c',
)
