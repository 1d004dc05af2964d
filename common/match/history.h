/* Loads trip files and saved histories into a placement. */
#pragma once

#include "match/labels.h"
#include "match/placement.h"
#include "read/reader.h"

typedef struct {
  OdmHistoryNeeds needs;
  const char *fields;
  gboolean strict;
  guint threads;
  gboolean keeps_labels; /* as the placement's keeps_windows */
  OdmListener listener;
} OdmHistoryOptions;

typedef struct {
  guint64 n_trips, n_records, n_bad_records;
  OdmLabels labels;
} OdmHistory;

/* `inputs` holds OdmInputs. Clear the labels afterwards, even after a failure. */
gboolean odm_history_load (OdmHistory *history, const GPtrArray *inputs,
                           const OdmHistoryOptions *options, OdmPlacement *placement,
                           GCancellable *cancellable, GError **error);

/* Yesterday's saved history may well become today's, unless that would lose something. */
gboolean odm_history_may_replace (const OdmInput *input, const OdmHistoryNeeds *needs,
                                  GError **error);
