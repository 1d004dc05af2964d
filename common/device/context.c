/* The one place where common/ meets gpu/. */
#include <string.h>

#include "device/backend.h"

static const OdmBackend *const backends[] = {
  &odm_backend_cpu,
#ifdef ODM_HAVE_CUDA
  &odm_backend_cuda,
#endif
};

const OdmBackend *
odm_backend_find (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (backends); i++)
    if (strcmp (backends[i]->name, name) == 0)
      return backends[i];
  return NULL;
}
