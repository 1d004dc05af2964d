#include "model/engine/cpu.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define TARGET
#define VECTOR_LANES 4
#define TILE_ROWS 4
#define TILE_VECTORS 4

typedef float Vector __attribute__ ((vector_size (16), aligned (4), may_alias));

static inline Vector
multiply_add (float factor, Vector vector, Vector sums)
{
  return vfmaq_n_f32 (sums, vector, factor);
}

#include "model/engine/routines.h"

const OdmEngineRoutines odm_neon_engine = ROUTINES ("neon");

#endif
