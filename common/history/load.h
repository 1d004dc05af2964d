/* Reads the trips of trip files and saved histories. */
#pragma once

#include "history/options.h"
#include "index/saved.h"

typedef struct {
  guint64 n_trips, n_bad_records;
  OdmProvenance provenance;
  guint64 expected_trips; /* while reading: a guess at the whole */
} OdmLoadCounts;

/* Each of these takes an array of OdmInputs. */

/* Hands on every usable trip in order, and counts them in `counts`, which starts as zeros. Under
 * ends=auto, `settle` comes before the first, and must change the options. */
gboolean odm_history_read (OdmLoadCounts *counts, const GPtrArray *inputs,
                           const OdmHistoryOptions *options,
                           void (*settle) (OdmEndsKind ends, gpointer data), OdmPastTripFunc take,
                           gpointer data, OdmCancel *cancel, GError **error);

/* Gives a copy of the settings the ends, cell, same and timezone of the saved histories, where the
 * user gave none. Fails where they differ. */
gboolean odm_history_adopt_settings (const GPtrArray *inputs, OdmSettings *settings,
                                     GError **error);

/* A saved history that stands alone and suits the rule already is the index. */
gboolean odm_history_is_index (const GPtrArray *inputs, const OdmHistoryOptions *options);

gboolean odm_history_read_saved (const OdmHistoryOptions *options, const OdmInput *input,
                                 gboolean with_details, OdmSaved *saved, OdmCancel *cancel,
                                 GError **error);

/* Yesterday's saved history may well become today's, unless that would lose something. */
gboolean odm_history_may_replace (const OdmInput *input, const OdmHistoryNeeds *needs,
                                  GError **error);
