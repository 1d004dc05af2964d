#include "devices.h"

#define MOST_GPUS 64

char *
cli_describe_gpus (const OdmBackend *gpu)
{
  if (!gpu)
    return g_strdup ("gpu      not usable: this build has no CUDA; build again with nvcc on the "
                     "PATH\n");
  GString *lines = g_string_new (NULL);
  for (int ordinal = 0; ordinal < MOST_GPUS; ordinal++) {
    g_autoptr (GError) error = NULL;
    OdmContext *context = gpu->open (ordinal, &error);
    if (context) {
      g_string_append_printf (lines, "%-8s usable: %s\n", context->device, context->description);
      gpu->close (context);
    } else if (!g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_DEVICE)) {
      /* This one is full or too old, and the next may still be usable. */
      g_string_append_printf (lines, "%s:%-3d not usable: %s\n", gpu->name, ordinal,
                              error->message);
    } else {
      if (ordinal == 0)
        g_string_append_printf (lines, "gpu      %s\n", error->message);
      break;
    }
  }
  return g_string_free (lines, FALSE);
}
