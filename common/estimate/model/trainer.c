#include "estimate/model/trainer.h"

#include <math.h>

#include "estimate/ends/collector.h"
#include "estimate/ends/file.h"
#include "estimate/ends/train.h"
#include "estimate/model/train.h"
#include "estimate/model/weights.h"
#include "model/trust.h"
#include "support/threads.h"
#include "trips/ends-vote.h"
#include "trips/time-kinds.h"

#define MOST_TRIPS (G_MAXUINT32 - 1)

/* A few trips this far from the rest have a wrong clock, and do not stretch the training period. */
#define OUTLIER_GAP (30.0 * ODM_DAY)
#define MOST_OUTLIERS_IN 100

/* If half of the routes are this near to one pace, their links may be ticks of a clock. Real roads
 * give twice as much or more. */
#define CLOCKLIKE_PACE 0.1F
#define FEWEST_TO_JUDGE 100
#define MOST_JUDGED 4096

/* The share of the progress that a model of routes gives to its two ends. */
#define ENDS_SHARE 0.3
#define PROGRESS_TOTAL 1000

struct OdmTrainer {
  OdmSettings settings;
  const OdmZone *zone;
  guint time_kinds;
  OdmDatasetBuilder *builder;
  OdmCollector collector;
  guint64 n_rows, n_finished_trips;
  guint64 n_with[ODM_N_ENDS], n_finished[ODM_N_ENDS], first_lacking[ODM_N_ENDS];
  double progress_from, progress_to; /* of the part at hand */
};

OdmTrainer *
odm_trainer_new (const OdmSettings *settings, GError **error)
{
  const OdmZone *zone;
  if (!odm_settings_check (settings, ODM_FOR_ETATRAIN, error)
      || !odm_zone_find (settings->timezone, &zone, error))
    return NULL;
  OdmTrainer *trainer = g_new0 (OdmTrainer, 1);
  trainer->settings = *settings;
  trainer->builder = odm_dataset_builder_new (trainer->zone = zone);
  return trainer;
}

void
odm_trainer_free (OdmTrainer *trainer)
{
  odm_dataset_builder_free (trainer->builder);
  odm_collector_clear (&trainer->collector);
  g_free (trainer);
}

/* Under ends=auto the kind is not known before the last trip, so all are counted. */
static gboolean
add_row (OdmTrainer *trainer, const OdmDepartures *departures, gsize row, double eta,
         GError **error)
{
  g_auto (OdmSlabs) slabs = { 0 };
  OdmDeparture departure = odm_departures_get (departures, row, ODM_ENDS_ZONES, &slabs);
  const gboolean has[ODM_N_ENDS] = { FALSE, departure.n_links > 0, departure.has_ids,
                                     departure.has_points };
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
    trainer->n_with[kind] += has[kind] ? 1 : 0;
    if (has[kind] && !isnan (eta) && trainer->n_finished[kind]++ == trainer->n_rows)
      trainer->first_lacking[kind]++;
  }
  if (++trainer->n_rows > MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there are over %s trips; train on fewer",
                     ODM_COUNT (MOST_TRIPS));
  if (isnan (eta))
    return TRUE;
  trainer->n_finished_trips += has[ODM_ENDS_LINKS] || departure.has_ids || departure.has_points;
  OdmEndsKind ends = trainer->settings.ends;
  return (!has[ODM_ENDS_LINKS] || ends > ODM_ENDS_LINKS
          || odm_dataset_builder_add (trainer->builder, &departure, eta, error))
         && (!(departure.has_ids || departure.has_points) || ends == ODM_ENDS_LINKS
             || odm_collector_add (&trainer->collector, &departure, eta, trainer->zone, error));
}

gboolean
odm_trainer_add (OdmTrainer *trainer, const OdmBatch *batch, GError **error)
{
  OdmDepartures departures;
  const OdmColumn *etas;
  if (!odm_departures_init (&departures, batch, NULL, error)
      || !(etas = odm_batch_require_column (batch, "eta", ODM_TYPE_FLOAT64, error))
      || !odm_time_kinds_check ("the trips",
                                trainer->time_kinds |= odm_batch_get_time_kinds (batch), error))
    return FALSE;
  for (gsize row = 0, n_rows = odm_batch_get_n_rows (batch); row < n_rows; row++)
    if (!add_row (trainer, &departures, row, odm_positive_at (etas, row), error))
      return FALSE;
  return TRUE;
}

/* Without finished trips it is the kind that an error should speak of. */
static OdmEndsKind
choose_ends (const OdmTrainer *trainer)
{
  if (trainer->settings.ends != ODM_ENDS_AUTO)
    return trainer->settings.ends;
  gboolean has_finished = trainer->n_finished_trips > 0;
  OdmEndsVote vote = { .n_trips = has_finished ? trainer->n_finished_trips : trainer->n_rows };
  memcpy (vote.n_with, has_finished ? trainer->n_finished : trainer->n_with, sizeof vote.n_with);
  return MAX (odm_ends_vote_for_model (&vote), ODM_ENDS_LINKS);
}

OdmTrainCounts
odm_trainer_get_counts (const OdmTrainer *trainer)
{
  return (OdmTrainCounts){ trainer->n_rows,
                           trainer->n_rows - trainer->n_finished[choose_ends (trainer)] };
}

/* ---- Checks ---- */

static gboolean
check_trips (const OdmTrainer *trainer, OdmEndsKind kind, GError **error)
{
  static const char *const ends[ODM_N_ENDS] = { NULL, "a route", "two zones", "two points" },
                           *const keys[ODM_N_ENDS] = { NULL, "link_id", "origin", "origin_lat" };
  guint64 n_rows = trainer->n_rows, n_with = trainer->n_with[kind],
          n_finished = trainer->n_finished[kind];
  if (n_rows == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from; give finished trips, with link_id and eta");
  if (n_finished == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from, since none of the %s rows has %s%s%s (for "
                     "another key, set %s)",
                     ODM_COUNT (n_rows), n_with > 0 ? "both " : "", ends[kind],
                     n_with > 0 ? " and an eta above 0" : "",
                     ODM_ASSIGN_KEY (n_with > 0 ? "eta" : keys[kind]));
  if (n_finished < n_rows)
    odm_warn (&trainer->settings.listener,
              "%s of %s rows were not learnt from: %s without %s, and %s without an eta above "
              "0; the first is row %s",
              ODM_COUNT (n_rows - n_finished), ODM_COUNT (n_rows), ODM_COUNT (n_rows - n_with),
              ends[kind], ODM_COUNT (n_with - n_finished),
              ODM_COUNT (trainer->first_lacking[kind]));
  return TRUE;
}

static void
check_routes (const OdmDataset *dataset, const OdmListener *listener)
{
  if (dataset->n_tokens == ODM_MOST_TOKENS)
    odm_warn (
        listener,
        "the trips have over %s different links and turns, and the later ones are not "
        "learnt; check that link ids are the same from trip to trip, or train a model a region",
        ODM_COUNT (ODM_MOST_TOKENS));
  float paces[MOST_JUDGED], lengths[MOST_JUDGED];
  gsize count = MIN (dataset->n_examples, MOST_JUDGED);
  for (gsize i = 0; i < count; i++) {
    const OdmExample *example = &dataset->examples[i * dataset->n_examples / count];
    paces[i] = example->pace;
    lengths[i] = example->features.sizes[ODM_SIZE_LINKS];
  }
  odm_sort_floats (paces, count);
  odm_sort_floats (lengths, count);
  float spread = (odm_quantile (paces, count, 0.75) - odm_quantile (paces, count, 0.25)) / 2;
  g_debug ("half of the routes are within %.3f of one pace", spread);
  if (count >= FEWEST_TO_JUDGE && spread < CLOCKLIKE_PACE
      && odm_quantile (lengths, count, 0.75) - odm_quantile (lengths, count, 0.25) > 4 * spread)
    odm_warn (
        listener,
        "eta is nearly proportional to the number of links, as when each GPS fix has become a "
        "link; the model will then count them, and fail on planned routes, so give such trips as a "
        "track");
}

/* ---- The training period ---- */

/* The departs of trips that lie so many bytes apart, oldest first. */
typedef struct {
  const guint8 *first;
  gsize count, step;
} Departs;

static double
get_depart (const Departs *departs, gsize number)
{
  return *(const double *) (departs->first + number * departs->step);
}

static void
find_period (Departs departs, OdmModelFacts *facts, const OdmListener *listener)
{
  gsize first = 0, last = departs.count - 1, n_outliers = 0;
  while (first < last && isnan (get_depart (&departs, first)))
    first++;
  facts->first_depart = isnan (get_depart (&departs, first)) ? NAN : get_depart (&departs, first);
  facts->last_depart = isnan (get_depart (&departs, last)) ? NAN : get_depart (&departs, last);
  for (gsize i = 0; i < (last - first + 1) / MOST_OUTLIERS_IN; i++) {
    if (get_depart (&departs, first + i + 1) - get_depart (&departs, first + i) > OUTLIER_GAP)
      facts->first_depart = get_depart (&departs, first + i + 1);
    if (get_depart (&departs, last - i) - get_depart (&departs, last - i - 1) > OUTLIER_GAP)
      facts->last_depart = get_depart (&departs, last - i - 1);
  }
  for (gsize i = first; i <= last; i++)
    n_outliers += get_depart (&departs, i) < facts->first_depart
                  || get_depart (&departs, i) > facts->last_depart;
  if (n_outliers > 0)
    odm_warn (listener,
              "%s trips depart over 30 days from the rest; they are learnt from, but do not count "
              "for the training period, so etareduce will not warn when it is asked about them",
              ODM_COUNT (n_outliers));
}

/* ---- Fitting ---- */

static void
pass_on_progress (guint64 done, guint64 total, gpointer data)
{
  const OdmTrainer *trainer = data;
  const OdmListener *listener = &trainer->settings.listener;
  double share = (double) done / (double) total;
  if (listener->progress)
    listener->progress (
        (guint64) round ((trainer->progress_from * (1 - share) + trainer->progress_to * share)
                         * PROGRESS_TOTAL),
        PROGRESS_TOTAL, listener->data);
}

static void
pass_on_warning (const char *message, gpointer trainer)
{
  odm_warn (&((const OdmTrainer *) trainer)->settings.listener, "%s", message);
}

static OdmListener
begin_part (OdmTrainer *trainer, double from, double to)
{
  trainer->progress_from = from;
  trainer->progress_to = to;
  return (OdmListener){ pass_on_warning, pass_on_progress, trainer };
}

static guint
count_threads (const OdmTrainer *trainer)
{
  return odm_thread_count ((guint) trainer->settings.threads);
}

static gboolean
add_ends (OdmTrainer *trainer, OdmModel *model, const OdmDataset *routes, OdmCancel *cancel,
          GError **error)
{
  OdmModelFacts *facts = &model->facts;
  OdmListener listener = begin_part (trainer, routes ? 1 - ENDS_SHARE : 0, 1);
  OdmEndsDataset dataset;
  OdmEndsReport report;
  if (!odm_collector_make_dataset (&trainer->collector, facts->ends, routes, &dataset,
                                   &facts->n_distrusted, error)
      || !(model->ends =
               odm_fit_ends (&dataset, count_threads (trainer), &listener, cancel, &report, error)))
    return FALSE;
  odm_collector_name_sites (&trainer->collector, model->ends);
  facts->n_distrusted += report.n_distrusted;
  if (routes) {
    find_period ((Departs){ (const guint8 *) &routes->examples->depart, routes->n_examples,
                            sizeof (OdmExample) },
                 facts, &listener);
    return TRUE;
  }
  facts->n_trips = dataset.n_trips - report.n_distrusted;
  facts->n_held_back = report.n_held_back;
  facts->held_back_mape = report.held_back_mape;
  facts->passes = report.passes;
  if (facts->n_distrusted > 0)
    odm_warn (&listener, "%s of %s trips were distrusted, and not learnt from: " ODM_WHY_DISTRUSTED,
              ODM_COUNT (facts->n_distrusted), ODM_COUNT (facts->n_trips + facts->n_distrusted));
  find_period (
      (Departs){ (const guint8 *) &dataset.trips->depart, dataset.n_trips, sizeof (OdmEndsTrip) },
      facts, &listener);
  return (model->routes = odm_route_table_new (0, error)) != NULL;
}

OdmModel *
odm_trainer_fit (OdmTrainer *trainer, OdmCancel *cancel, GError **error)
{
  OdmEndsKind kind = choose_ends (trainer);
  OdmListener listener = begin_part (trainer, 0, 1 - ENDS_SHARE);
  if (!check_trips (trainer, kind, error))
    return NULL;
  OdmDataset routes = odm_dataset_builder_sort (trainer->builder);
  if (kind == ODM_ENDS_LINKS)
    check_routes (&routes, &listener);
  g_autoptr (OdmModel) model =
      kind == ODM_ENDS_LINKS
          ? odm_fit_model (&routes, count_threads (trainer), &listener, cancel, error)
          : odm_model_new ();
  if (!model)
    return NULL;
  model->facts.ends = kind;
  model->facts.zone = trainer->zone;
  model->facts.time_kinds = trainer->time_kinds;
  if (!add_ends (trainer, model, kind == ODM_ENDS_LINKS ? &routes : NULL, cancel, error))
    return NULL;
  if (!odm_weights_are_bounded (&model->weights, sizeof model->weights)
      || !odm_ends_model_is_sound (model->ends)) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "no model fits these trips; check that eta is the seconds that each took");
    return NULL;
  }
  odm_model_note_fields (model);
  return g_steal_pointer (&model);
}
