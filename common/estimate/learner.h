/* One network as it learns, by gradient descent on one thread. */
#pragma once

#include "estimate/network.h"

/* The settings that the held-back trips choose. */
typedef struct {
  guint passes;
  float boldness; /* how readily links and turns differ from the average */
} OdmRecipe;

/* What all learners of a split share. */
typedef struct {
  OdmSplit split;
  OdmBaseline baseline;
  guint32 *uses; /* for each place, how many of the split's examples pass it */
} OdmCourse;

/* A place that one trip alone passes would only learn that trip's time by heart. */
#define ODM_FEWEST_USES 2

typedef struct OdmLearner OdmLearner;

/* Borrows the course, which may change between runs but must keep its lesson. */
OdmLearner *odm_learner_new (const OdmCourse *course, guint32 seed, GError **error);
void odm_learner_free (OdmLearner *learner);

/* Starts a run, with nothing known of any place or hour. A warm run starts from the network that
 * the last cold one ended with; a cold one from random weights. */
void odm_learner_start (OdmLearner *learner, OdmRecipe recipe, gboolean is_warm);

/* Learns from examples until about `n_steps` steps are done, or the run is. Returns the share of
 * the run that is done, which is 1 only at its end. */
double odm_learner_advance (OdmLearner *learner, gsize n_steps);

/* ---- After a run ---- */

/* What to add to the baseline's guess for a held-back example. */
OdmGuess odm_learner_correct (const OdmLearner *learner, const OdmExample *example,
                              float *strangeness);

void odm_learner_export (const OdmLearner *learner, OdmNetwork *network, OdmHours hours);

/* Sets the entry's marks, and its numbers for this member. */
void odm_learner_export_place (const OdmLearner *learner, guint32 place, guint member,
                               OdmEntry *entry);
