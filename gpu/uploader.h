/* Copies ordinary memory to the GPU through two pinned buffers: one is filled while the other goes.
 */
#pragma once

#include "runtime.h"

namespace odm
{

class Uploader
{
public:
  bool open (cudaStream_t stream, GError **error);

  /* Returns once `from` has been read. The stream says when it has all arrived. */
  bool upload (void *to, const void *from, gsize size, GError **error);

private:
  struct Stage {
    Buffer bytes{ Space::pinned };
    Event sent;
  };

  cudaStream_t stream_ = nullptr;
  Stage stages_[2];
  gsize n_sent_ = 0;
};

}
