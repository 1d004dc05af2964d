/* Builds the index on the CPU. */
#pragma once

#include "match/backend.h"

OdmIndex *odm_cpu_build (const OdmChunk *chunks, gsize n_chunks, const OdmEngineOptions *options,
                         OdmCancel *cancel, GError **error);
