/* A GPU that can fail at any step. It keeps chunks as a GPU does, and works on the CPU. */
#pragma once

#include "device/context.h"

typedef enum {
  STEP_NONE,
  STEP_OPEN,
  STEP_FIRST_CHUNK,
  STEP_THIRD_CHUNK,
  STEP_BUILD,
  STEP_UPLOAD,
  STEP_NO_ROOM, /* both of the last two */
  STEP_START,
  STEP_JOIN,           /* not for lack of memory */
  STEP_ELEVENTH_CHUNK, /* in a later send than the first */
  STEP_LOAD,
  STEP_ESTIMATE,
  STEP_LOAD_GRID,
  STEP_FILL,
  STEP_TEACH,
} Step;

typedef struct {
  Step failing_step;
  GMutex open_lock; /* holding it keeps the GPU from opening */
  int n_opened, n_closed, n_searches, n_builds, n_indexes, n_passes, n_uploads;
  int n_loaded; /* models and grids that it holds now */
  int n_estimates, n_fills, n_courses;
  int most_join_rows; /* in chunks, and once more for each query of a pass; 0 for no limit */
} Mock;

extern Mock mock;
extern const OdmBackend mock_backend;
