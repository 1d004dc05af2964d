#include "copier.h"

#include <cstring>

namespace odm
{

constexpr gsize STAGE_SIZE = gsize{ 1 } << 20;

bool
Copier::open (GError **error)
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
Copier::upload (void *to, const void *from, gsize size, GError **error)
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

bool
Copier::download (void *to, const void *from, gsize size, GError **error)
{
  for (gsize at = 0; at < size + STAGE_SIZE; at += STAGE_SIZE) {
    Stage &next = stages_[at / STAGE_SIZE % 2], &last = stages_[1 - at / STAGE_SIZE % 2];
    if (at < size) {
      CUDA_TRY (cudaMemcpyAsync (next.bytes.get (), static_cast<const guint8 *> (from) + at,
                                 MIN (STAGE_SIZE, size - at), cudaMemcpyDeviceToHost, stream_));
      CUDA_TRY (cudaEventRecord (next.sent, stream_));
    }
    if (at > 0) {
      CUDA_TRY (cudaEventSynchronize (last.sent));
      memcpy (static_cast<guint8 *> (to) + at - STAGE_SIZE, last.bytes.get (),
              MIN (STAGE_SIZE, size + STAGE_SIZE - at));
    }
  }
  return true;
}

}
