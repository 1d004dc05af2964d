/* What a model is made of, for the code that trains, stores and runs it. */
#pragma once

#include "model/spec.h"

/* Kinds of queries, whose intervals are each set by held-back trips of that kind. */
typedef enum {
  ODM_CASE_USUAL,
  ODM_CASE_ROUGH, /* it lacks the best size that the history had */
  ODM_CASE_NEW_PAIR,
  ODM_CASE_MOVING,
  ODM_CASE_EXTRAPOLATED,
  ODM_N_CASES
} OdmCase;

/* Only floats, as the model's file holds them. */
typedef struct {
  float shifts[ODM_N_CASES], widths[ODM_N_CASES];
  float plain[ODM_N_OUTPUTS]; /* how trips lie around the baseline */
} OdmCalibration;

/* A GAtomicRcBox. A GPU has a copy of it, whose arrays are in its own memory. */
typedef struct OdmModel {
  OdmModelFacts facts;
  OdmSpec spec;
  OdmVocabulary vocabulary;
  OdmNetwork network;
  OdmCalibration calibration;

  struct OdmReleasedModel
      *released; /* in the place of those four, with the file that it came from */
  GBytes *released_file;
  GPtrArray *inputs;
  struct OdmModel *owner; /* of all but the facts, if they are borrowed */
} OdmModel;

OdmModel *odm_model_new (void);

/* Sets the facts that follow from the other parts. */
void odm_model_note_facts (OdmModel *model);
