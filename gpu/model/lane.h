/* What one call of a model needs for its copies. The host fills or empties one stage while the GPU
 * works on the other, and the lanes of other calls overlap with both. */
#pragma once

#include "runtime.h"

namespace odm
{

struct Stage {
  Stream stream;
  Event done;
  Buffer pinned{ Space::pinned }, device;

  /* Follows the work on the stream. */
  bool start_download (gsize offset, gsize size, GError **error)
  {
    CUDA_TRY (cudaMemcpyAsync (pinned.get () + offset, device.get () + offset, size,
                               cudaMemcpyDeviceToHost, stream));
    CUDA_TRY (cudaEventRecord (done, stream));
    return true;
  }
};

struct Lane {
  Stage stages[2];

  bool open (GError **error)
  {
    for (Stage &stage : stages) {
      CUDA_TRY (cudaStreamCreateWithFlags (stage.stream.out (), cudaStreamNonBlocking));
      CUDA_TRY (cudaEventCreateWithFlags (stage.done.out (), cudaEventDisableTiming));
    }
    return true;
  }
};

}
