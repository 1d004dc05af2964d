/* Decides which device holds the index, and gets it there.
 *
 * Starting a GPU takes a good part of a second, so that happens on a thread of its own, and under
 * device=auto only when the history is large or the CPU is kept busy. */
#pragma once

#include "batch/block.h"
#include "device/policy.h"

typedef struct OdmPlacement OdmPlacement;

typedef struct {
  const char *device; /* auto, cpu, cuda or cuda:N */
  guint threads, window;
  gboolean keeps_windows; /* the host keeps the index too, with its windows */
  const OdmBackend *gpu;  /* NULL if this build has none */
} OdmPlacementOptions;

typedef struct {
  char device[16], description[256], reason[512];
  gsize bytes_held;
} OdmPlacementStatus;

OdmPlacement *odm_placement_new (const OdmPlacementOptions *options, GError **error);
void odm_placement_free (OdmPlacement *placement);

/* Takes the chunk, even on failure. `expected_trips` is a guess at the size of the whole history.
 */
gboolean odm_placement_add_chunk (OdmPlacement *placement, OdmChunk chunk, guint64 expected_trips,
                                  GError **error);

/* Ends loading: indexes the chunks, or takes a finished index in their place. */
gboolean odm_placement_build (OdmPlacement *placement, OdmCancel *cancel, GError **error);
gboolean odm_placement_adopt (OdmPlacement *placement, OdmIndex *index, GError **error);

/* After loading, and only with keeps_windows. */
const OdmIndex *odm_placement_get_host_index (const OdmPlacement *placement);

/* As OdmBackend's lend, start and finish. */
OdmLender odm_placement_get_lender (OdmPlacement *placement);
gboolean odm_placement_start (OdmPlacement *placement, OdmSearch *search, GError **error);
gboolean odm_placement_finish (OdmPlacement *placement, OdmSearch *search, GError **error);

/* From any thread. The device is "" until loading has ended. */
OdmPlacementStatus odm_placement_get_status (OdmPlacement *placement);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmPlacement, odm_placement_free)
