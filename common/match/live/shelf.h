/* The segments of a live history, and the threads that merge them and move them to the GPU.
 *
 * One thread at a time feeds the shelf and searches it. It never waits for a merge, unless it has
 * added recent segments much faster than they could be indexed. */
#pragma once

#include "match/live/segment.h"
#include "match/placement.h"

typedef struct OdmShelf OdmShelf;

typedef struct {
  OdmPlacementOptions placing;
  guint64 full_size;       /* as for odm_plan_merging */
  guint64 smallest_on_gpu; /* in trips */
  gboolean drops_trips;
} OdmShelfOptions;

/* The history at the end of a batch. */
typedef struct {
  guint64 oldest, end; /* the trips held */
  guint64 n_records;   /* that were offered to it, in files too */
  guint64 n_rows;      /* that were answered */
} OdmShelfMark;

OdmShelf *odm_shelf_new (const OdmShelfOptions *options, GError **error);
void odm_shelf_free (OdmShelf *shelf);

/* ---- For the thread that feeds it. These fail once background work has failed. ---- */

/* Takes the segment, which ends the one before it where it begins. */
gboolean odm_shelf_append (OdmShelf *shelf, OdmSegment *segment, GError **error);

/* Ends loading. Under device=cuda, what the shelf holds is on the GPU afterwards. */
gboolean odm_shelf_open (OdmShelf *shelf, GError **error);

/* The segments, oldest first, until the search ends. */
const GPtrArray *odm_shelf_begin_search (OdmShelf *shelf, GError **error);
void odm_shelf_end_search (OdmShelf *shelf, gint64 busy_microseconds);

/* The trips before the mark's oldest may be freed from now on. */
void odm_shelf_set_mark (OdmShelf *shelf, OdmShelfMark mark);

/* ---- For any thread ---- */

/* The last mark, and segments that hold all of its trips. */
GPtrArray *odm_shelf_take_stock (OdmShelf *shelf, OdmShelfMark *mark);

OdmPlacementStatus odm_shelf_get_status (OdmShelf *shelf);

/* Returns once there is no background work left. */
void odm_shelf_wait_until_idle (OdmShelf *shelf);
