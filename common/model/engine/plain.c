/* For a processor without a vector unit that we know. */
#include <math.h>

#define TARGET
#define VECTOR_LANES 4
#define TILE_ROWS 4
#define TILE_VECTORS 4

typedef float Vector __attribute__ ((vector_size (16), aligned (4), may_alias));

static inline Vector
multiply_add (float factor, Vector vector, Vector sums)
{
  return (Vector){ fmaf (factor, vector[0], sums[0]), fmaf (factor, vector[1], sums[1]),
                   fmaf (factor, vector[2], sums[2]), fmaf (factor, vector[3], sums[3]) };
}

#include "model/engine/routines.h"

const OdmEngineRoutines odm_plain_engine = ROUTINES ("plain");
