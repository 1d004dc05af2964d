/* Loads trip files and saved histories into a placement. */
#pragma once

#include "history/placement.h"
#include "index/past-trip.h"
#include "index/saved.h"
#include "read/reader.h"
#include "trips/schema.h"

typedef struct {
  OdmHistoryNeeds needs;
  const char *fields;
  gboolean strict;
  guint threads;
  gboolean keeps_labels; /* as the placement's keeps_windows */
  gboolean is_unique;    /* repeated trips are left out later, so they need no warning */
  OdmListener listener;
} OdmHistoryOptions;

typedef struct {
  guint64 n_trips, n_records, n_bad_records;
  guint64 expected_trips; /* while reading: a guess at the whole */
  OdmLabels labels;
} OdmHistory;

/* Each of these takes an array of OdmInputs. */

/* Hands on every usable trip in order, and counts them in `history`, which starts as zeros. */
gboolean odm_history_read (OdmHistory *history, const GPtrArray *inputs,
                           const OdmHistoryOptions *options, OdmPastTripFunc take, gpointer data,
                           OdmCancel *cancel, GError **error);

/* A saved history that stands alone and suits the rule already is the index. */
gboolean odm_history_is_index (const GPtrArray *inputs, const OdmHistoryNeeds *needs);
gboolean odm_history_open_index (const GPtrArray *inputs, const OdmHistoryOptions *options,
                                 OdmSaved *saved, OdmCancel *cancel, GError **error);

/* Either way, into a placement. Clear the labels afterwards, even after a failure. */
gboolean odm_history_load (OdmHistory *history, const GPtrArray *inputs,
                           const OdmHistoryOptions *options, OdmPlacement *placement,
                           OdmCancel *cancel, GError **error);

/* Yesterday's saved history may well become today's, unless that would lose something. */
gboolean odm_history_may_replace (const OdmInput *input, const OdmHistoryNeeds *needs,
                                  GError **error);
