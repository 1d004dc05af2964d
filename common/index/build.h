/* Builds the index on the CPU. */
#pragma once

#include "device/backend.h"

OdmIndex *odm_index_build (const OdmChunk *chunks, gsize n_chunks, const OdmEngineOptions *options,
                           OdmCancel *cancel, GError **error);
