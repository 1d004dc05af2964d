/* Batches of finished trips -> a model. The same trips give the same model, however they are cut
 * into batches and however many threads work. */
#pragma once

#include "device/policy.h"
#include "model/model.h"

typedef struct {
  guint64 n_rows;
  guint64 n_skipped; /* have no ends, or no eta above 0 */
} OdmTrainCounts;

typedef struct OdmTrainer OdmTrainer;

/* The listener is called from odm_trainer_fit, on its thread, and never for long without a call of
 * `progress`, whose two numbers are not bytes but shares of the work. */
OdmTrainer *odm_trainer_new (const OdmSettings *settings, GError **error);
void odm_trainer_free (OdmTrainer *trainer);

/* Copies what it needs. Routes must be whole, as a reader gives them for queries. After a failure,
 * only free the trainer. */
gboolean odm_trainer_add (OdmTrainer *trainer, const OdmBatch *batch, GError **error);

OdmTrainCounts odm_trainer_get_counts (const OdmTrainer *trainer);

/* Where it has trained. */
OdmPlacement odm_trainer_describe (const OdmTrainer *trainer);

/* Learns from all trips so far; fails if there are none. The trainer keeps them, so after a call,
 * even a cancelled one, it may be given more and called again. */
OdmModel *odm_trainer_fit (OdmTrainer *trainer, OdmCancel *cancel, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTrainer, odm_trainer_free)
