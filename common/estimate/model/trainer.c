#include "estimate/model/trainer.h"

#include <math.h>

#include "estimate/model/train.h"
#include "estimate/model/weights.h"
#include "support/threads.h"

#define MOST_TRIPS (G_MAXUINT32 - 1)

/* A few trips this far from the rest have a wrong clock, and do not stretch the training period. */
#define OUTLIER_GAP (30.0 * ODM_DAY)
#define MOST_OUTLIERS_IN 100

struct OdmTrainer {
  OdmSettings settings;
  OdmDatasetBuilder *builder;
  OdmTrainCounts counts;
  guint64 n_without_route, first_skipped;
};

OdmTrainer *
odm_trainer_new (const OdmSettings *settings, GError **error)
{
  if (!odm_settings_check (settings, ODM_FOR_ETATRAIN, error))
    return NULL;
  OdmTrainer *trainer = g_new0 (OdmTrainer, 1);
  trainer->settings = *settings;
  trainer->builder = odm_dataset_builder_new ();
  return trainer;
}

void
odm_trainer_free (OdmTrainer *trainer)
{
  odm_dataset_builder_free (trainer->builder);
  g_free (trainer);
}

static gboolean
add_row (OdmTrainer *trainer, const OdmDeparture *departure, double eta, GError **error)
{
  OdmTrainCounts *counts = &trainer->counts;
  if (departure->n_links == 0 || isnan (eta)) {
    if (counts->n_skipped++ == 0)
      trainer->first_skipped = counts->n_rows;
    trainer->n_without_route += departure->n_links == 0;
    counts->n_rows++;
    return TRUE;
  }
  if (++counts->n_rows - counts->n_skipped > MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there are over %s trips; train on fewer",
                     ODM_COUNT (MOST_TRIPS));
  return odm_dataset_builder_add (trainer->builder, departure, eta, error);
}

gboolean
odm_trainer_add (OdmTrainer *trainer, const OdmBatch *batch, GError **error)
{
  OdmDepartures departures;
  const OdmColumn *etas;
  if (!odm_departures_init (&departures, batch, error)
      || !(etas = odm_batch_require_column (batch, "eta", ODM_TYPE_FLOAT64, error)))
    return FALSE;
  for (gsize row = 0, n_rows = odm_batch_get_n_rows (batch); row < n_rows; row++) {
    OdmDeparture departure = odm_departures_get (&departures, row);
    if (!add_row (trainer, &departure, odm_positive_at (etas, row), error))
      return FALSE;
  }
  return TRUE;
}

OdmTrainCounts
odm_trainer_get_counts (const OdmTrainer *trainer)
{
  return trainer->counts;
}

static gboolean
check_trips (const OdmTrainer *trainer, GError **error)
{
  const OdmTrainCounts *counts = &trainer->counts;
  if (counts->n_rows == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from; give finished trips, with link_id and eta");
  if (counts->n_skipped == counts->n_rows) {
    gboolean has_routes = trainer->n_without_route < counts->n_rows;
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from, since none of the %s rows has %s (for "
                     "another key, set %s)",
                     ODM_COUNT (counts->n_rows),
                     has_routes ? "both a route and an eta above 0" : "a route",
                     ODM_ASSIGN_KEY (has_routes ? "eta" : "link_id"));
  }
  if (counts->n_skipped > 0)
    odm_warn (&trainer->settings.listener,
              "%s of %s rows were not learnt from: %s without a route, and %s without an eta above "
              "0; the first is row %s",
              ODM_COUNT (counts->n_skipped), ODM_COUNT (counts->n_rows),
              ODM_COUNT (trainer->n_without_route),
              ODM_COUNT (counts->n_skipped - trainer->n_without_route),
              ODM_COUNT (trainer->first_skipped));
  return TRUE;
}

static void
find_period (const OdmDataset *dataset, OdmModelFacts *facts)
{
  const OdmExample *first = dataset->examples, *last = first + dataset->n_examples - 1;
  while (first < last && isnan (first->depart))
    first++;
  facts->first_depart = isnan (first->depart) ? NAN : first->depart;
  facts->last_depart = isnan (last->depart) ? NAN : last->depart;
  for (gssize i = 0; i < (last - first + 1) / MOST_OUTLIERS_IN; i++) {
    if (first[i + 1].depart - first[i].depart > OUTLIER_GAP)
      facts->first_depart = first[i + 1].depart;
    if (last[-i].depart - last[-i - 1].depart > OUTLIER_GAP)
      facts->last_depart = last[-i - 1].depart;
  }
}

static void
warn_of_outliers (const OdmDataset *dataset, const OdmModelFacts *facts,
                  const OdmListener *listener)
{
  guint64 n_outliers = 0;
  for (gsize i = 0; i < dataset->n_examples; i++)
    n_outliers += dataset->examples[i].depart < facts->first_depart
                  || dataset->examples[i].depart > facts->last_depart;
  if (n_outliers > 0)
    odm_warn (listener,
              "%s trips depart over 30 days from the rest; they are learnt from, but do not count "
              "for the training period, so etareduce will not warn when it is asked about them",
              ODM_COUNT (n_outliers));
}

OdmModel *
odm_trainer_fit (OdmTrainer *trainer, OdmCancel *cancel, GError **error)
{
  const OdmListener *listener = &trainer->settings.listener;
  if (!check_trips (trainer, error))
    return NULL;
  OdmDataset dataset = odm_dataset_builder_sort (trainer->builder);
  if (dataset.n_tokens == ODM_MOST_TOKENS)
    odm_warn (
        listener,
        "the trips have over %s different links and turns, and the later ones are not "
        "learnt; check that link ids are the same from trip to trip, or train a model a region",
        ODM_COUNT (ODM_MOST_TOKENS));
  g_autoptr (OdmModel) model = odm_fit_model (
      &dataset, odm_thread_count ((guint) trainer->settings.threads), listener, cancel, error);
  if (!model)
    return NULL;
  if (!odm_weights_are_bounded (&model->weights)) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "no model fits these trips; check that eta is the seconds that each took");
    return NULL;
  }
  find_period (&dataset, &model->facts);
  warn_of_outliers (&dataset, &model->facts, listener);
  odm_model_note_fields (model);
  return g_steal_pointer (&model);
}
