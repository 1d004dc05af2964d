#include "model/engine/cpu.h"

#ifdef __x86_64__

#include <immintrin.h>

#define TARGET __attribute__ ((target ("avx2,fma")))
#define VECTOR_LANES 8
#define TILE_ROWS 4
#define TILE_VECTORS 2

typedef float Vector __attribute__ ((vector_size (32), aligned (4), may_alias));

static inline TARGET Vector
multiply_add (float factor, Vector vector, Vector sums)
{
  return _mm256_fmadd_ps (_mm256_set1_ps (factor), vector, sums);
}

#include "model/engine/routines.h"

const OdmEngineRoutines odm_avx2_engine = ROUTINES ("avx2");

#endif
