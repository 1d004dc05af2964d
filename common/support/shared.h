/* For headers that both the CPU and the GPU compile. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdalign.h>

#ifdef __CUDACC__
#define ODM_SHARED static __host__ __device__ __forceinline__
#else
#define ODM_SHARED static inline
#endif

/* Before a loop whose arrays a GPU must keep in registers. */
#ifdef __CUDA_ARCH__
#define ODM_UNROLL _Pragma ("unroll")
#else
#define ODM_UNROLL
#endif

/* Orders as the times do, with NaN last. */
ODM_SHARED guint64
odm_time_get_sort_key (double time)
{
  union {
    double time;
    guint64 bits;
  } both = { time };
  guint64 sign = (guint64) 1 << 63;
  return isnan (time) ? G_MAXUINT64 : both.bits & sign ? ~both.bits : both.bits ^ sign;
}
