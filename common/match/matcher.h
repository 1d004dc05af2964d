/* Finds each query's neighbours in a history. */
#pragma once

#include "device/policy.h"
#include "io/output.h"
#include "match/settings.h"
#include "odmatch.h"
#include "support/error.h"

typedef struct {
  OdmPlacement placement;
  OdmEndsKind ends;
  gboolean are_ends_settled;
  guint time_kinds;
  guint64 history_trips, bad_history_records, duplicate_trips, dropped_trips;
  guint64 rows, matched_rows, bad_rows;
  double newest_finish; /* of the trips that have joined; 0 without any */
} OdmMatchStats;

typedef struct OdmMatcher OdmMatcher;
typedef struct OdmMatchJob OdmMatchJob;

/* Checks the settings and finds the files, without reading them. */
OdmMatcher *odm_matcher_new (const OdmSettings *settings, GError **error);
OdmMatcher *odm_matcher_ref (OdmMatcher *matcher);
void odm_matcher_unref (OdmMatcher *matcher);

/* The settings, with what it has taken from saved histories. They never change. */
const OdmSettings *odm_matcher_get_settings (const OdmMatcher *matcher);

/* Fails unless it could take the place of the other in a stream. Both have loaded. */
gboolean odm_matcher_check_alike (OdmMatcher *matcher, OdmMatcher *other, GError **error);

/* The history's OdmInputs. */
const GPtrArray *odm_matcher_get_inputs (const OdmMatcher *matcher);

/* Where the history will be saved, or NULL. Only before loading. */
const OdmOutput *odm_matcher_get_save_output (const OdmMatcher *matcher);

/* Once, before any batch. */
gboolean odm_matcher_load (OdmMatcher *matcher, OdmCancel *cancel, GError **error);

/* These four need takes_trips, and no job may be unfinished. */

/* Adds a batch's finished trips without answering them. Rows that are no such trips are counted as
 * bad history records. A batch is added whole or not at all. */
gboolean odm_matcher_add (OdmMatcher *matcher, const OdmBatch *batch, GError **error);

/* After some batches: lets them settle ends=auto. Fails if none had the history's kind. */
gboolean odm_matcher_end_adding (OdmMatcher *matcher, GError **error);

/* Indexes what was added. The next job or save would too, but a job cannot be cancelled. */
gboolean odm_matcher_flush (OdmMatcher *matcher, OdmCancel *cancel, GError **error);

/* Changes neighbours, the ages, list_matches, learn and model_ends, and says which timezone the
 * next batches were read in. What joins the history must still meet the first rule. */
gboolean odm_matcher_set_rule (OdmMatcher *matcher, const OdmSettings *settings, GError **error);

/* Starts on a batch, which must outlive the job. Up to ODM_MOST_IN_FLIGHT jobs may be unfinished.
 * One thread may submit while another finishes. */
OdmMatchJob *odm_matcher_submit (OdmMatcher *matcher, const OdmBatch *batch, GError **error);

/* Waits for the oldest job and frees it. Returns the GBytes blocks to add to its batch. */
GPtrArray *odm_matcher_finish (OdmMatcher *matcher, OdmMatchJob *job, GError **error);

/* The same for a job whose answers nobody wants. Nothing is learned from it. */
void odm_matcher_discard (OdmMatcher *matcher, OdmMatchJob *job);

/* Answers pairs on their GPU if it can, while no job is unfinished. The caller sets all that the
 * pairs bring with them, and the matcher their rule. */
gboolean odm_matcher_answer_resident (OdmMatcher *matcher, OdmResidentPairs *pairs, GError **error);

/* After the last job of a stream: says what was wrong with it as a whole. */
gboolean odm_matcher_end_stream (OdmMatcher *matcher, GError **error);

/* Writes the history to `path`, which needs takes_trips, or for NULL to save_history. Call it after
 * loading; without takes_trips, from any thread and while jobs run. Returns how many finished rows
 * the file covers, or -1. */
gint64 odm_matcher_save (OdmMatcher *matcher, const char *path, OdmCancel *cancel, GError **error);

/* Whether the history may have changed since the last save. From any thread. */
gboolean odm_matcher_has_unsaved (OdmMatcher *matcher);

/* NULL unless save_history is set. */
const char *odm_matcher_get_save_path (const OdmMatcher *matcher);

/* Returns once no merge or move to the GPU is under way. */
void odm_matcher_wait_until_idle (OdmMatcher *matcher);

/* From any thread. */
OdmMatchStats odm_matcher_get_stats (OdmMatcher *matcher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatcher, odm_matcher_unref)
