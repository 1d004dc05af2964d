/* Cuts a stream of many vehicles' GPS fixes into trips.
 *
 * A vehicle is forgotten once the stream has gone on for max-gap without it. A trip comes out only
 * after all those that finished before it departed, so a matcher that learns sees what it would
 * offline. */
#pragma once

#include "odmatch.h"
#include "support/settings.h"

typedef struct {
  guint64 fixes, trips, vehicles; /* the last are those that it holds now */
  guint64 bad_fixes, repeated_fixes, late_fixes, jumped_fixes; /* all dropped */
} OdmCutStats;

typedef struct OdmCutter OdmCutter;

OdmCutter *odm_cutter_new (const OdmSettings *settings, GError **error);
void odm_cutter_free (OdmCutter *cutter);

gboolean odm_cutter_add (OdmCutter *cutter, const OdmBatch *fixes, GError **error);

/* After the last batch. Unless the input was whole, the trips that are under way are dropped. */
gboolean odm_cutter_end (OdmCutter *cutter, gboolean is_whole, GError **error);

/* The next block of trips, or NULL for now. Call it until then after each of the above. There is at
 * least one block by the end. */
GBytes *odm_cutter_take (OdmCutter *cutter);

OdmCutStats odm_cutter_get_stats (const OdmCutter *cutter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmCutter, odm_cutter_free)
