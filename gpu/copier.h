/* Copies between ordinary memory and the GPU through two pinned buffers: the host works on one
 * while the other is on the bus. */
#pragma once

#include "runtime.h"

namespace odm
{

class Copier
{
public:
  bool open (GError **error);
  cudaStream_t stream () const { return stream_; }

  /* Returns once `from` has been read. The stream says when it has all arrived. */
  bool upload (void *to, const void *from, gsize size, GError **error);

  /* Follows the work on the stream, and returns once it has all arrived. */
  bool download (void *to, const void *from, gsize size, GError **error);

private:
  struct Stage {
    Buffer bytes{ Space::pinned };
    Event sent;
  };

  Stream stream_;
  Stage stages_[2];
  gsize n_sent_ = 0;
};

}
