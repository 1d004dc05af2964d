/* Models: one that opens must give every trip finite times inside their interval. */
#include "models.h"
#include "target.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_free (model_try_sealed (data, size));
  return 0;
}
