/* Turns a prediction into an estimate, p10 and p90, by how held-back trips were predicted. */
#pragma once

#include "estimate/model/features.h"
#include "estimate/model/statistics.h"

/* A prediction, and what else tells how wrong it may be. */
typedef struct {
  OdmPrediction prediction;
  float novelty;
  float length; /* ln(links), less its centre */
} OdmRawEstimate;

typedef struct {
  OdmRawEstimate raw;
  float true_pace;
} OdmOutcome;

/* Only floats, as the model's file holds them. */
typedef struct {
  float centres[ODM_N_TERMS], weights[ODM_N_TERMS]; /* of the terms of ln(the error to expect) */
  float shift, low, high;                           /* in units of that error */
} OdmCalibration;

/* The same shifts for p50 and the mean. */
typedef struct {
  float middle, mean;
} OdmCentres;

typedef struct {
  float estimate, p10, p90;
  float centre, error; /* what they are shifts of, and their unit */
} OdmPaces;

/* Without outcomes, gives a wide interval. `scratch` has room for a float an outcome. */
void odm_calibration_fit (OdmCalibration *calibration, const OdmOutcome *outcomes, gsize count,
                          float *scratch);

OdmCentres odm_calibration_fit_centres (const OdmCalibration *calibration,
                                        const OdmOutcome *outcomes, gsize count, float *scratch);

OdmPaces odm_calibration_apply (const OdmCalibration *calibration, const OdmRawEstimate *raw);

/* The mean percentage error of the estimates, of at least one outcome. No trip counts for more
 * than `worst` percent. */
double odm_calibration_score (const OdmCalibration *calibration, const OdmOutcome *outcomes,
                              gsize count, double worst);

/* With this for `worst`, an absurd time cannot decide between two models. */
#define ODM_WORST_PERCENT 200.0
