/* What adapt does in the order of the trips: it corrects each by the evidence, and adds it. */
#pragma once

#include "estimate/adapt.h"
#include "estimate/evidence.h"

/* A trip whose interval is this wide in logs weighs 1, and surer ones weigh more. */
#define ODM_USUAL_WIDTH 0.6F

typedef struct OdmCorrector OdmCorrector;

/* Takes the evidence. */
OdmCorrector *odm_corrector_new (OdmEvidence *evidence);
void odm_corrector_free (OdmCorrector *corrector);

const OdmEvidence *odm_corrector_get_evidence (const OdmCorrector *corrector);

/* Sets each trip's correction, and adds those that have a hash. */
void odm_corrector_pass (OdmCorrector *corrector, OdmAdaptedTrip *trips, gsize count,
                         guint n_columns);
