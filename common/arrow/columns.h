/* An Arrow record batch of answers -> a block, to stand beside the trips that they answer. */
#pragma once

#include "arrow/abi.h"
#include "batch/block.h"

/* Copies columns of int64, uint64, float64 and strings as they are. NaN is a missing value. */
GBytes *odm_arrow_to_block (const OdmArrowSchema *schema, const OdmArrowArray *array,
                            OdmBlockRole role, GError **error);
