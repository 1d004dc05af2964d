/* A trained model, and its file as docs/model-format.md specifies it. A model never changes, so any
 * number of threads may use it. */
#pragma once

#include "io/location.h"
#include "io/output.h"
#include "model/answer.h"
#include "model/arithmetic.h"
#include "model/departures.h"
#include "model/facts.h"
#include "model/shapes/shapes.h"
#include "support/cancel.h"

typedef struct OdmModel OdmModel;

/* Checks the whole file. */
OdmModel *odm_model_open (const char *path, GError **error);

/* Told by content. An input that cannot be read is not one. */
gboolean odm_model_recognise (const OdmInput *input);

/* Writes and publishes. */
gboolean odm_model_save (const OdmModel *model, OdmOutput *output, OdmCancel *cancel,
                         GError **error);

/* A model that learnt from clock times, as if they had been placed in this zone, which may be NULL.
 * Any other stays as it is. Returns a new reference. */
OdmModel *odm_model_place_in_zone (OdmModel *model, const OdmZone *zone);

OdmModel *odm_model_ref (OdmModel *model);
void odm_model_unref (OdmModel *model);

const OdmModelFacts *odm_model_get_facts (const OdmModel *model);

/* The file that it was opened from, as one OdmInput, or NULL. */
const GPtrArray *odm_model_get_inputs (const OdmModel *model);

/* Of its zones, good as long as the model; or NULL. */
const OdmShapes *odm_model_get_shapes (const OdmModel *model);

/* A model with shapes takes departures only after this. Any other leaves them as they are. */
void odm_model_put_in_zones (const OdmModel *model, OdmDeparture *departures, gsize count);

/* Adds to `fit`. */
void odm_model_estimate (const OdmModel *model, const OdmDeparture *departures, gsize count,
                         OdmLogTimes *answers, OdmModelFit *fit);

/* Whether its training would have left out a trip that took so long. `eta` may be NaN. */
gboolean odm_model_distrusts (const OdmModel *model, const OdmLogTimes *answer, double eta);

/* Whether it has learnt from trips where this one, from a place to itself, lies, or has a
 * shape there. */
gboolean odm_model_knows_place (const OdmModel *model, const OdmDeparture *stay);

/* Coarse areas of its two ends, or 0 for none. */
void odm_model_find_areas (const OdmModel *model, const OdmDeparture *departure, guint64 areas[2]);

/* An OdmBusyPlace for each zone or cell, good as long as the model; none for a model of routes.
 * `span` gets the degrees north and east that a cell spans. */
GArray *odm_model_list_places (const OdmModel *model, double span[2]);

/* An estimate as the product of its baseline's seconds and two factors. The hour's is what its
 * depart changes, and the place's the rest. */
typedef struct {
  double baseline, place, hour;
} OdmEstimateParts;

OdmEstimateParts odm_model_split_estimate (const OdmModel *model, const OdmDeparture *departure);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmModel, odm_model_unref)
