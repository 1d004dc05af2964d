#include "model/engine/cpu.h"

#ifdef __x86_64__

#include <immintrin.h>

#define TARGET __attribute__ ((target ("avx512f,avx512vl,avx512dq,fma")))
#define VECTOR_LANES 16
#define TILE_ROWS 8
#define TILE_VECTORS 2

typedef float Vector __attribute__ ((vector_size (64), aligned (4), may_alias));

static inline TARGET Vector
multiply_add (float factor, Vector vector, Vector sums)
{
  return _mm512_fmadd_ps (_mm512_set1_ps (factor), vector, sums);
}

#include "model/engine/routines.h"

const OdmEngineRoutines odm_avx512_engine = ROUTINES ("avx512");

#endif
