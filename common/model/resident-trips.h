/* Trips that lie in a GPU's memory, and room there for their answers. */
#pragma once

#include "model/answer.h"

typedef struct {
  int ordinal;
  gpointer stream; /* the caller's cudaStream_t, on which all the work is done */
  gsize count;

  /* Any may be NULL, but not the ends that the model needs. A missing number is NaN. */
  const double *points[4]; /* the origin's latitude and longitude, then the destination's */
  const gint64 *ids[2];
  const double *departs, *dists, *simple_etas;

  double *times[ODM_N_TIMES], *metres; /* any may be NULL */
  guint8 *is_extrapolated;

  /* On the host. */
  OdmModelFit fit;
  gboolean is_answered; /* FALSE if only the host can answer them, or say what is wrong */
} OdmResidentTrips;
