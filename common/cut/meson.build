job_sources += files(
  'cutter.c',
  'reorder.c',
  'trip-queue.c',
  'vehicle.c',
)
