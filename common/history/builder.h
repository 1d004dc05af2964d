/* Turns trips into a segment. While they still come, it sends them to a GPU that the policy wants,
 * which then builds the index. */
#pragma once

#include "device/policy.h"
#include "history/options.h"
#include "history/segment.h"
#include "support/pool.h"

/* It starts as zeros but for the first three fields, and serves for one segment after another. */
typedef struct {
  const OdmHistoryOptions *options;
  OdmPolicy *policy;
  const guint64 *expected_trips; /* a guess at the size of the history; 0 while there is none */

  OdmPacker packer;
  OdmGpuIndex *gpu; /* has the chunks before the packer's; NULL if the packer has all */
  gboolean has_gpu_failed;

  /* The packer's first chunks, on their way to the GPU while it fills the next. */
  OdmPool *pool;
  OdmTaskGroup *send;
  GArray *sending;
} OdmBuilder;

void odm_builder_clear (OdmBuilder *builder);

gboolean odm_builder_add (OdmBuilder *builder, OdmPastTrip *past, GError **error);

/* After a failure the builder has all of its trips still, unless `gpu` is set. */
OdmSegment *odm_builder_finish (OdmBuilder *builder, guint64 first, OdmCancel *cancel,
                                GError **error);
