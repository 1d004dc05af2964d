/* Where a thread stands in its warp and its grid. */
#pragma once

#include <glib.h>

namespace odm
{

constexpr unsigned WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr unsigned BLOCK_THREADS = 256;

inline __device__ unsigned
lane ()
{
  return threadIdx.x % WARP;
}

inline __device__ gsize
thread_number ()
{
  return gsize{ blockIdx.x } * blockDim.x + threadIdx.x;
}

inline unsigned
count_blocks (gsize n_items, gsize items_a_block)
{
  return static_cast<unsigned> ((n_items + items_a_block - 1) / items_a_block);
}

}
