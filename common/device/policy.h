/* What the device setting means, and when the CPU is busy enough to want a GPU. */
#pragma once

#include "device/backend.h"

#define ODM_REASON_BUSY "the queries kept the CPU busy"

typedef struct {
  const OdmBackend *gpu; /* NULL if none may be used */
  int ordinal;
  gboolean needs_gpu;
  const char *reason; /* for the device that it starts on */
} OdmDeviceChoice;

/* `device` is auto, cpu, cuda or cuda:N. `gpu` is NULL if this build has none. */
gboolean odm_device_choose (OdmDeviceChoice *choice, const char *device, const OdmBackend *gpu,
                            GError **error);

/* Reports the failure of a GPU that was needed, and returns FALSE. */
gboolean odm_device_fail (const GError *cause, GError **error);

typedef struct {
  gint64 period_start, busy_in_period;
} OdmCpuLoad;

/* Returns whether searches have now filled the CPU for one second out of four. */
gboolean odm_cpu_load_add (OdmCpuLoad *load, gint64 busy_microseconds);
