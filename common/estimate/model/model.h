/* A trained model, and its file as docs/model-format.md specifies it. A model never changes, so any
 * number of threads may use it. */
#pragma once

#include <math.h>

#include "estimate/departures.h"
#include "estimate/estimator.h"
#include "io/location.h"
#include "io/output.h"
#include "support/cancel.h"

typedef struct OdmModel OdmModel;

typedef struct {
  guint64 n_trips;                  /* that it learnt from */
  guint64 n_held_back;              /* of those, to choose its settings and set p10 and p90 */
  guint64 n_links, n_turns;         /* that it knows */
  guint passes;                     /* over the trips; 0 if a formula on their sizes did best */
  double first_depart, last_depart; /* the training period; NaN without departs */
  double held_back_mape;            /* percent; NaN if no trip could be held back */
  gboolean uses_depart;             /* without passes, only to tell its training period */
  gboolean uses_dist, uses_simple_eta;
  OdmEndsKind ends;     /* of the trips that it learnt from */
  const OdmZone *zone;  /* of its hours */
  guint time_kinds;     /* of its trips' departs; none if its file does not say */
  guint64 n_distrusted; /* left out of the model of two ends, for their times */
} OdmModelFacts;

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

/* NULL for a model of format 1, which answers only routes. */
const struct OdmEndsModel *odm_model_get_ends (const OdmModel *model);

/* Counts of the queries that were answered, which tell whether they suit the model. */
typedef struct {
  guint64 n_queries, n_in_period, n_with_depart;
  guint64 n_with_dist, n_with_simple_eta; /* that it can believe */
  guint64 n_routes, n_with_known_link, n_shorter,
      n_longer;      /* than nearly all that it learnt from */
  guint64 n_outside; /* of the others: an end is far from all that it knows */
} OdmModelFit;

/* Adds to `fit`. */
void odm_model_estimate (const OdmModel *model, const OdmDeparture *departures, gsize count,
                         OdmLogTimes *answers, OdmModelFit *fit);

/* So every answer is a finite number above 0. */
static inline double
odm_log_to_seconds (double log_seconds)
{
  return exp (CLAMP (log_seconds, -30.0, 30.0));
}

/* Whether its training would have left out a trip that took so long. `eta` may be NaN. */
gboolean odm_model_distrusts (const OdmModel *model, const OdmLogTimes *answer, double eta);

/* Coarse areas of its two ends, or 0 for none. */
void odm_model_find_areas (const OdmModel *model, const OdmDeparture *departure, guint64 areas[2]);

/* An estimate as the product of its baseline's seconds and two factors. The hour's is what its
 * depart changes, and the place's the rest. */
typedef struct {
  double baseline, place, hour;
} OdmEstimateParts;

OdmEstimateParts odm_model_split_estimate (const OdmModel *model, const OdmDeparture *departure);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmModel, odm_model_unref)
