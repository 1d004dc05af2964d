#include "uploader.h"

#include <cstring>

namespace odm
{

constexpr gsize STAGE_SIZE = gsize{ 2 } << 20;

bool
Uploader::open (GError **error)
{
  CUDA_TRY (cudaStreamCreateWithFlags (stream_.out (), cudaStreamNonBlocking));
  for (Stage &stage : stages_) {
    CUDA_TRY (cudaEventCreateWithFlags (stage.sent.out (), cudaEventDisableTiming));
    if (!stage.bytes.allocate (STAGE_SIZE, error))
      return false;
  }
  return true;
}

bool
Uploader::upload (void *to, const void *from, gsize size, GError **error)
{
  for (gsize at = 0; at < size; at += STAGE_SIZE) {
    Stage &stage = stages_[n_sent_++ % 2];
    gsize part = MIN (STAGE_SIZE, size - at);
    CUDA_TRY (cudaEventSynchronize (stage.sent));
    memcpy (stage.bytes.get (), static_cast<const guint8 *> (from) + at, part);
    CUDA_TRY (cudaMemcpyAsync (static_cast<guint8 *> (to) + at, stage.bytes.get (), part,
                               cudaMemcpyHostToDevice, stream_));
    CUDA_TRY (cudaEventRecord (stage.sent, stream_));
  }
  return true;
}

}
