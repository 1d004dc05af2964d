/* Models of formats 1 and 2, whose networks were of another shape. They only answer. */
#pragma once

#include "model/answer.h"
#include "model/departures.h"
#include "model/facts.h"
#include "support/error.h"

typedef struct OdmReleasedModel OdmReleasedModel;

/* Takes a whole file whose magic, header checksum and version have been checked. An error of the
 * kind ODM_JOB_ERROR_FORMAT says what is damaged, as "it is truncated". Sets all the facts but the
 * zone, whose name it gives instead: empty if the file has none, and good as long as the model. */
OdmReleasedModel *odm_released_model_read (const guint8 *file, gsize size, OdmModelFacts *facts,
                                           const char **zone_name, GError **error);
void odm_released_model_free (OdmReleasedModel *model);

/* Adds to those counts of `fit` that come after n_moving. */
void odm_released_model_estimate (const OdmReleasedModel *model, const OdmZone *zone,
                                  const OdmDeparture *departures, gsize count, OdmLogTimes *answers,
                                  OdmModelFit *fit);

/* ln(seconds) of its middle trip; NaN for format 1. */
double odm_released_model_get_usual_time (const OdmReleasedModel *model);

/* A coarse area that an end lies in, or 0 for none. */
guint64 odm_released_model_find_area (const OdmReleasedModel *model, const OdmDeparture *departure,
                                      guint side);

/* Appends an OdmBusyPlace for each zone or cell, and for cells sets the degrees north and east that
 * one spans. */
void odm_released_model_list_places (const OdmReleasedModel *model, GArray *places, double span[2]);
