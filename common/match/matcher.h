/* Finds each query's neighbours in a history. */
#pragma once

#include "match/placement.h"
#include "odmatch.h"
#include "support/error.h"
#include "write/output.h"

/* As the properties of odmatchgpu. */
typedef struct {
  char *history, *device, *fields, *save_history;
  int window, list_matches, threads;
  OdmNeighbours neighbours;
  double min_age, max_age;
  gboolean strict;
} OdmMatchSettings;

typedef struct {
  OdmPlacementStatus placement;
  guint64 history_trips, bad_history_records;
  guint64 rows, matched_rows, bad_rows;
} OdmMatchStats;

typedef struct OdmMatcher OdmMatcher;
typedef struct OdmMatchJob OdmMatchJob;

/* Checks the settings and finds the files, without reading them. */
OdmMatcher *odm_matcher_new (const OdmMatchSettings *settings, const OdmListener *listener,
                             GError **error);
void odm_matcher_free (OdmMatcher *matcher);

/* The history's OdmInputs. */
const GPtrArray *odm_matcher_get_inputs (const OdmMatcher *matcher);

/* Where the history will be saved, or NULL. */
const OdmOutput *odm_matcher_get_save_output (const OdmMatcher *matcher);

/* Once, before any batch. */
gboolean odm_matcher_load (OdmMatcher *matcher, GCancellable *cancellable, GError **error);

/* Starts on a batch, which must outlive the job. Up to ODM_MOST_IN_FLIGHT jobs may be unfinished.
 * One thread may submit while another finishes. */
OdmMatchJob *odm_matcher_submit (OdmMatcher *matcher, const OdmBatch *batch, GError **error);

/* Waits for the job and frees it. Returns the GBytes blocks to add to its batch. */
GPtrArray *odm_matcher_finish (OdmMatcher *matcher, OdmMatchJob *job, GError **error);

/* The same for a job whose answers nobody wants. */
void odm_matcher_discard (OdmMatcher *matcher, OdmMatchJob *job);

/* After the last job of a stream: says what was wrong with it as a whole. */
gboolean odm_matcher_end_stream (OdmMatcher *matcher, GError **error);

/* Writes save_history, if that is set and not yet written. */
gboolean odm_matcher_save (OdmMatcher *matcher, GCancellable *cancellable, GError **error);

/* From any thread. */
OdmMatchStats odm_matcher_get_stats (OdmMatcher *matcher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatcher, odm_matcher_free)
