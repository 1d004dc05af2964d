/* A history that changes while it answers: it learns trips, drops old ones and refuses repeats.
 *
 * One thread at a time feeds and asks it. Any thread may save it or get its counts. */
#pragma once

#include "history/load.h"
#include "match/listing.h"

typedef struct OdmLive OdmLive;

typedef struct {
  OdmPlacementOptions placing;
  const OdmHistoryOptions *history; /* must outlive it */
  guint64 max_trips;
  gboolean has_max_age;
  gsize memtable_trips; /* the most in a memtable; 0 for the default */
} OdmLiveOptions;

typedef struct {
  guint64 n_trips, n_bad_records, n_duplicates, n_dropped;
  gsize n_bytes; /* beside the segments */
} OdmLiveCounts;

OdmLive *odm_live_new (const OdmLiveOptions *options, GError **error);
void odm_live_free (OdmLive *live);

/* Once, before anything else. `inputs` may be empty. */
gboolean odm_live_load (OdmLive *live, const GPtrArray *inputs, OdmCancel *cancel, GError **error);

/* Adds a batch's trips without answering them. They wait for more until odm_live_settle. */
gboolean odm_live_add (OdmLive *live, const OdmBatch *batch, OdmCancel *cancel, GError **error);
gboolean odm_live_settle (OdmLive *live, OdmCancel *cancel, GError **error);

/* Fails if a trip that is held lacks what the rule needs. */
gboolean odm_live_check_rule (const OdmLive *live, const OdmRule *rule, GError **error);

/* Answers the search before it returns. If `learned` is the queries' batch, and not NULL, each row
 * joins right after its answer. `listing` may be NULL. */
gboolean odm_live_answer (OdmLive *live, OdmSearch *search, const OdmBatch *learned,
                          OdmListing *listing, GError **error);

/* The records offered to the history so far, bad ones too. */
guint64 odm_live_count_records (const OdmLive *live);

/* Saves the history as the last whole batch left it. Returns the rows answered by then, or -1. */
gint64 odm_live_save (OdmLive *live, OdmOutput *output, OdmCancel *cancel, GError **error);

OdmLiveCounts odm_live_get_counts (OdmLive *live);
OdmPlacementStatus odm_live_get_status (OdmLive *live);

/* Returns once nothing is left to merge or to move. */
void odm_live_wait_until_idle (OdmLive *live);
