/* Runs one test on each device. */
#pragma once

#include <glib.h>

typedef void (*DeviceTest) (const char *device);

/* Adds /cpu/NAME and /cuda/NAME. Without a GPU the second is skipped, or fails if ODM_REQUIRE_GPU
 * is set. */
void add_device_test (const char *name, DeviceTest test);

/* Only the second of those. */
void add_gpu_test (const char *name, DeviceTest test);
