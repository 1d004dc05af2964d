/* Invented trips whose times a model can learn, and models of them. */
#pragma once

#include "estimate/estimator.h"
#include "model/trainer.h"

#define FIRST_MONDAY 1596412800.0 /* 2020-08-03 */
#define TOWN_LINKS 200

/* ln(eta) scatters this much about the truth, so no model's MAPE can be much below 8. */
#define TOWN_NOISE 0.1

/* A missing number is NaN. */
typedef struct {
  gint64 *links;
  gsize n_links;
  double eta, depart, dist, simple_eta;
} Drive;

typedef GArray Drives;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Drives, g_array_unref)

static inline Drive *
drive_at (const Drives *drives, gsize number)
{
  return &g_array_index (drives, Drive, number);
}

/* Spread over week `week`, in order. A quarter of the links are four times as slow, and so is
 * everything by half from 7 to 10 in the morning. Neither dist nor simple_eta shows that. */
Drives *drives_new (guint week, guint count);

/* The drives first .. first + count - 1. */
GBytes *drives_to_block (const Drives *drives, gsize first, gsize count);

OdmTrainer *trainer_of (const Drives *drives, OdmSettings settings, gsize batch_size);
OdmModel *model_of (const Drives *drives);

/* The path of a new scratch file. */
const char *save_model (const OdmModel *model);

/* One for each drive. Asserts that each with a route is finite and inside its interval. */
OdmEstimate *estimate_drives (const OdmModel *model, const Drives *drives, gsize batch_size);
