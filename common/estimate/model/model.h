/* A trained model, and its file as docs/models.md specifies it. A model never changes, so any
 * number of threads may use it. */
#pragma once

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
} OdmModelFacts;

/* Checks the whole file. */
OdmModel *odm_model_open (const char *path, GError **error);

/* Told by content. An input that cannot be read is not one. */
gboolean odm_model_recognise (const OdmInput *input);

/* Writes and publishes. */
gboolean odm_model_save (const OdmModel *model, OdmOutput *output, OdmCancel *cancel,
                         GError **error);

OdmModel *odm_model_ref (OdmModel *model);
void odm_model_unref (OdmModel *model);

const OdmModelFacts *odm_model_get_facts (const OdmModel *model);

/* The file that it was opened from, as one OdmInput, or NULL. */
const GPtrArray *odm_model_get_inputs (const OdmModel *model);

/* Counts of queries with a route, which tell whether they suit the model. */
typedef struct {
  guint64 n_queries, n_in_period, n_with_known_link;
  guint64 n_with_depart, n_with_dist, n_with_simple_eta; /* that it can believe */
} OdmModelFit;

/* Sets the basis, seconds, p10 and p90, and adds to `fit`. */
void odm_model_estimate (const OdmModel *model, const OdmDeparture *departure,
                         OdmEstimate *estimate, OdmModelFit *fit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmModel, odm_model_unref)
