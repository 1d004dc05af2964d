#pragma once

#include "device/context.h"

/* A line for each GPU, with why it is or is not usable. `gpu` is NULL in a build without one. */
char *cli_describe_gpus (const OdmBackend *gpu);
