/* One network of a model of two ends as it learns, by gradient descent on one thread. */
#pragma once

#include "estimate/ends/prepare.h"

typedef struct OdmLearner OdmLearner;

/* Borrows the training. It will be shown `n_visits` examples. */
OdmLearner *odm_learner_new (const OdmEndsTraining *training, guint member, guint64 n_visits,
                             GError **error);
void odm_learner_free (OdmLearner *learner);

/* Learns from about so many more. Returns the share that is done. At 1, its member is in the model.
 */
double odm_learner_advance (OdmLearner *learner, gsize n_visits);
