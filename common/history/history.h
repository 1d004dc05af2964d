/* A history: finished trips in segments. It may learn trips, drop old ones and refuse repeats; one
 * that does none of those is fixed, and has a single segment.
 *
 * One thread at a time changes it. Any thread may save it or get its status. */
#pragma once

#include "history/listing.h"
#include "history/segment-set.h"
#include "io/output.h"
#include "support/settings.h"

typedef struct OdmHistory OdmHistory;

/* The settings must outlive it. */
OdmHistory *odm_history_new (const OdmSettings *settings, GError **error);
void odm_history_free (OdmHistory *history);

/* What a trip must have to join. */
const OdmHistoryNeeds *odm_history_get_needs (const OdmHistory *history);

/* How its trips' keys are made. Not while another thread changes it. */
const OdmKeyRule *odm_history_get_key_rule (const OdmHistory *history);

/* From any thread. */
OdmEndsKind odm_history_get_ends (OdmHistory *history, gboolean *is_settled);

/* Settles ends=auto, unless that is done. It must be before trips are added. */
void odm_history_settle (OdmHistory *history, OdmEndsKind ends);

/* The same for a history that starts empty and learns, before each batch with finished trips. It
 * keeps those, and learns them anew if the kind changes. A `next` of NULL makes the kind final. */
gboolean odm_history_reconsider (OdmHistory *history, OdmEndsKind ends, const OdmBatch *next,
                                 GError **error);

/* Once, before any search. `inputs` is an array of OdmInputs, and may be empty. */
gboolean odm_history_load (OdmHistory *history, const GPtrArray *inputs, OdmCancel *cancel,
                           GError **error);

/* Adds a batch's finished trips without answering them, all or none, while no search is unfinished.
 * Other rows count as bad records. The trips wait for more until a flush indexes them. The next
 * search would do that too, but cannot be cancelled. A fixed history takes trips only before it
 * is loaded, and then no files. */
gboolean odm_history_add (OdmHistory *history, const OdmBatch *batch, GError **error);
gboolean odm_history_flush (OdmHistory *history, OdmCancel *cancel, GError **error);

/* Fails if a trip that is held lacks what the rule needs. */
gboolean odm_history_check_rule (const OdmHistory *history, const OdmRule *rule, GError **error);

/* Memory for a search's totals. */
OdmLender odm_history_get_lender (OdmHistory *history);

/* A search that changes nothing runs in the background. One thread may start such searches while
 * another finishes them, in order. `listing` may be NULL. */
gboolean odm_history_start (OdmHistory *history, OdmSearch *search, GError **error);
gboolean odm_history_finish (OdmHistory *history, OdmSearch *search, OdmListing *listing,
                             GError **error);

/* Ends a search whose answers nobody wants, if it was started. */
void odm_history_discard (OdmHistory *history, OdmSearch *search);

/* Leaves the pairs unanswered unless all trips are in indexes on their GPU. */
gboolean odm_history_answer_resident (OdmHistory *history, OdmResidentPairs *pairs, GError **error);

/* Answers the search before it returns. Each row of its batch joins right after its answer. */
gboolean odm_history_learn (OdmHistory *history, OdmSearch *search, const OdmBatch *batch,
                            OdmListing *listing, GError **error);

/* The records offered to the history so far, bad ones too. */
guint64 odm_history_count_records (const OdmHistory *history);

/* Adds to the kinds of times that it holds, or is about to learn. Returns them all. */
guint odm_history_note_time_kinds (OdmHistory *history, guint kinds);

/* Saves the history as the last whole batch left it, which needs a flush after an add. Returns the
 * rows answered by then, or -1. */
gint64 odm_history_save (OdmHistory *history, OdmOutput *output, OdmCancel *cancel, GError **error);

OdmPlacement odm_history_get_status (OdmHistory *history, OdmHistoryMark *mark);

/* Returns once nothing is left to merge or to move. */
void odm_history_wait_until_idle (OdmHistory *history);
