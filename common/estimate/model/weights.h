/* What a model is made of, for the code that fits, stores and runs it. */
#pragma once

#include "estimate/ends/weights.h"
#include "estimate/model/calibrate.h"
#include "estimate/model/model.h"
#include "estimate/model/network.h"

/* Only floats, as the model's file holds them. Without passes, the members are all zeros. */
typedef struct {
  OdmBaseline baseline;
  OdmCalibration calibration;
  struct {
    OdmNetwork network;
    OdmHours hours;
  } members[ODM_N_MEMBERS];
} OdmWeights;

/* Of so many bytes of floats. If all are, no sum in a model can overflow. */
gboolean odm_weights_are_bounded (gconstpointer weights, gsize size);

/* A GAtomicRcBox. */
struct OdmModel {
  OdmModelFacts facts;
  OdmWeights weights; /* these three are for routes */
  OdmCentres centres;
  OdmRouteTable *routes;
  OdmEndsModel *ends; /* NULL in format 1 */
  GPtrArray *inputs;
  OdmModel *owner; /* of those three, if they are borrowed */
};

/* All zeros, and without routes. */
OdmModel *odm_model_new (void);

/* Sets the facts that say which fields it uses, from the other facts and the weights. */
void odm_model_note_fields (OdmModel *model);

/* The baseline's prediction with the mean of the members' corrections. */
OdmRawEstimate odm_raw_estimate_of (const OdmBaselineOutput *base,
                                    const OdmPrediction corrections[ODM_N_MEMBERS], float novelty);
