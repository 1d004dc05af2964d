/* Runs kernels with a thread for each item, and CUB's algorithms, on one stream. */
#pragma once

#include <cub/device/device_scan.cuh>

#include "runtime.h"
#include "support/cancel.h"
#include "warp.cuh"

namespace odm
{

struct Launcher {
  cudaStream_t stream;
  OdmCancel *cancel;
  GError **error;
  Buffer scratch = Buffer ();

  /* The kernel's first parameter is the number of threads that have work. */
  template <typename... Parameters, typename... Arguments>
  bool launch (void (*kernel) (gsize, Parameters...), gsize n_threads, Arguments... arguments)
  {
    if (n_threads > 0)
      kernel<<<count_blocks (n_threads, BLOCK_THREADS), BLOCK_THREADS, 0, stream>>> (n_threads,
                                                                                     arguments...);
    return check (cudaGetLastError (), "launching", error);
  }

  bool wait ()
  {
    CUDA_TRY (cudaStreamSynchronize (stream));
    return odm_cancel_check (cancel, error);
  }

  /* CUB is called twice: first to learn how much scratch memory it wants. */
  template <typename Call>
  bool run_cub (Call call)
  {
    size_t size = 0;
    if (!check (call (nullptr, size), "CUB", error)
        || (size >= scratch.size () && !(wait () && scratch.allocate (size + 1, error))))
      return false;
    return check (call (scratch.get (), size), "CUB", error);
  }

  /* Turns counts into running totals, in place. */
  bool accumulate (guint32 *counts, gsize length, guint32 *total)
  {
    *total = 0;
    if (length == 0)
      return true;
    if (!run_cub ([&] (void *memory, size_t &size) {
          return cub::DeviceScan::InclusiveSum (memory, size, counts, counts,
                                                static_cast<int> (length), stream);
        }))
      return false;
    CUDA_TRY (cudaMemcpyAsync (total, counts + length - 1, sizeof *total, cudaMemcpyDeviceToHost,
                               stream));
    return wait ();
  }
};

}
