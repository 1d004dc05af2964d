#include "device/policy.h"

#include <string.h>

#include "support/error.h"

#define LOAD_PERIOD (4 * G_TIME_SPAN_SECOND)
#define BUSY_WORTH_A_GPU (LOAD_PERIOD / 4)

static gboolean
names_gpu (const char *device, guint64 *ordinal)
{
  return strcmp (device, "cuda") == 0
         || (g_str_has_prefix (device, "cuda:")
             && g_ascii_string_to_unsigned (device + strlen ("cuda:"), 10, 0, G_MAXINT, ordinal,
                                            NULL));
}

gboolean
odm_device_choose (OdmDeviceChoice *choice, const char *device, const OdmBackend *gpu,
                   GError **error)
{
  guint64 ordinal = 0;
  if (strcmp (device, "auto") == 0)
    *choice = (OdmDeviceChoice){ .gpu = gpu,
                                 .reason = gpu ? "the job is too small to be worth starting a GPU"
                                               : "this build has no CUDA" };
  else if (strcmp (device, "cpu") == 0)
    *choice = (OdmDeviceChoice){ .reason = "device=cpu was set" };
  else if (names_gpu (device, &ordinal))
    *choice = (OdmDeviceChoice){ gpu, (int) ordinal, TRUE, "device=cuda was set" };
  else
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "device=%s is unknown; use auto, cpu, cuda or cuda:N", device);
  return !choice->needs_gpu || gpu
         || odm_fail (error, ODM_JOB_ERROR_DEVICE,
                      "%s needs a GPU, but this build has no CUDA; build again with nvcc on "
                      "the PATH, or set %s",
                      ODM_ASSIGN ("device", device), ODM_ASSIGN ("device", "cpu"));
}

gboolean
odm_device_fail (const GError *cause, GError **error)
{
  g_set_error (error, cause->domain, cause->code, "%s; set %s or %s to go on without the GPU",
               cause->message, ODM_ASSIGN ("device", "auto"), ODM_ASSIGN ("device", "cpu"));
  return FALSE;
}

gboolean
odm_cpu_load_add (OdmCpuLoad *load, gint64 busy_microseconds)
{
  gint64 now = g_get_monotonic_time ();
  if (now - load->period_start > LOAD_PERIOD)
    *load = (OdmCpuLoad){ .period_start = now };
  load->busy_in_period += busy_microseconds;
  return load->busy_in_period >= BUSY_WORTH_A_GPU;
}
