/* An index in a GPU's memory. */
#pragma once

#include "index/store.h"
#include "runtime.h"
#include "support/cancel.h"

namespace odm
{

struct DeviceIndex {
  OdmIndex view = {}; /* what kernels get: its pointers lead into `buffers` */
  Buffer buffers[ODM_N_ARRAYS];

  void set (OdmArrayName name, Buffer &&buffer)
  {
    buffers[name] = std::move (buffer);
    *odm_index_get_array (&view, name).data = buffers[name].get ();
  }

  /* As large as the view's counts say. */
  bool allocate (OdmArrayName name, GError **error)
  {
    Buffer buffer;
    if (!buffer.allocate (odm_index_get_array (&view, name).size, error))
      return false;
    set (name, std::move (buffer));
    return true;
  }
};

/* `store` leads to device memory. Returns when the index is ready. */
bool build_index (OdmStore store, bool with_windows, DeviceIndex *index, cudaStream_t stream,
                  OdmCancel *cancel, GError **error);

}
