/* Where a matcher saves its history. It may replace a saved history that it has loaded, unless that
 * would lose something: trips that it skipped, or what another job has saved there since. */
#pragma once

#include "io/output.h"
#include "trips/schema.h"

typedef struct OdmSaveTargets OdmSaveTargets;

/* The OdmInputs of `history`. Without one, a matcher that learns goes on from its save_history.
 * With another, it fails if that would lose learnt trips. */
GPtrArray *odm_save_targets_list_inputs (const OdmSettings *settings, GError **error);

/* Notes the versions of the history's OdmInputs, and borrows them. Call it before they are read. */
OdmSaveTargets *odm_save_targets_new (const GPtrArray *inputs);
void odm_save_targets_free (OdmSaveTargets *targets);

/* The targets must outlive the output. */
OdmOutput *odm_save_targets_open (OdmSaveTargets *targets, const char *path,
                                  const OdmHistoryNeeds *needs, GError **error);
