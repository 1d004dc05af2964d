#include "estimate/suitability.h"

#include "read/dialect/values/times.h"
#include "trips/time-kinds.h"

/* After so many queries, what under a tenth of them have is taken for a mistake. */
#define QUERIES_TO_JUDGE 500
#define ROUTES_TO_JUDGE 20

/* A smaller Unix time is before 1973, and so a slip, or a simulation's. */
#define EARLIEST_REAL_TIME 1e8

enum {
  PERIOD = 1,
  FIELDS = 2,
  LENGTHS = 4,
  AREA = 8,
  ENDS = 16,
  MOVING = 32,
  ORDER = 64
};

void
odm_suitability_note_order (OdmSuitability *suitability, const OdmColumn *departs)
{
  for (gsize row = 0; departs && row < departs->length; row++) {
    double depart = odm_time_at (departs, row);
    suitability->n_backwards += depart < suitability->last_depart;
    suitability->last_depart = depart;
  }
}

static char *
spell_time (double time)
{
  g_autoptr (GDateTime) moment = g_date_time_new_from_unix_utc ((gint64) floor (time));
  return g_date_time_format (moment, "%F %R");
}

static void
warn_of_training_period (const OdmModelFacts *facts, const OdmListener *listener)
{
  g_autofree char *first = spell_time (facts->first_depart),
                  *last = spell_time (facts->last_depart);
  odm_warn (listener,
            "some trips depart in the model's own training period, %s to %s%s, so it may have "
            "learnt their times and will seem better than it is; train on earlier trips",
            first, last, facts->time_kinds == ODM_CLOCK_TIMES ? "" : " UTC");
}

static void
warn_of_rare_field (const char *name, guint64 n_with, guint64 n_queries,
                    const OdmListener *listener)
{
  if (n_with < n_queries / 10)
    odm_warn (listener,
              "the model was trained with %s, but most queries lack it or have a value far from "
              "those, so their estimates are rougher; check its unit, or set %s",
              name, ODM_ASSIGN_KEY (name));
}

static void
warn_of_fields (const OdmModelFit *fit, const OdmModelFacts *facts, const OdmListener *listener)
{
  guint64 n_with_sizes = facts->ends == ODM_ENDS_LINKS ? fit->n_routes : fit->n_queries;
  if (facts->n_links > 0 && fit->n_with_known_link == 0 && 2 * fit->n_routes > fit->n_queries)
    odm_warn (listener,
              "the model knows none of the first %s queries' links; check that it was trained on "
              "the same city and the same link ids",
              ODM_COUNT (fit->n_queries));
  if (facts->uses_depart && facts->passes > 0)
    warn_of_rare_field ("depart", fit->n_with_depart, fit->n_queries, listener);
  if (facts->uses_dist)
    warn_of_rare_field ("dist", fit->n_with_dist, n_with_sizes, listener);
  if (facts->uses_simple_eta)
    warn_of_rare_field ("simple_eta", fit->n_with_simple_eta, n_with_sizes, listener);
  for (guint i = 0; facts->columns && facts->columns[i]; i++)
    if (fit->n_with_input[i] < fit->n_queries / 10)
      odm_warn (listener,
                "the model was trained with %s, but most queries lack it or have values unlike "
                "those, so their estimates are rougher; check its name, spelling and unit",
                facts->columns[i]);
}

static gboolean
is_news (OdmSuitability *suitability, guint warning, gboolean holds)
{
  gboolean was_given = (suitability->warned & warning) != 0;
  suitability->warned |= holds ? warning : 0;
  return holds && !was_given;
}

void
odm_suitability_warn (OdmSuitability *suitability, const OdmModel *model,
                      const OdmListener *listener)
{
  static const char *const outside[ODM_N_ENDS] = {
    [ODM_ENDS_LINKS] =
        "on a link that the model does not know; check that it was trained on the same link ids",
    [ODM_ENDS_ZONES] =
        "in a zone that the model does not know; check that it was trained on the same zone ids",
    [ODM_ENDS_POINTS] = "far from the trips that the model learnt from; check that it is of the "
                        "same city, and that latitude and longitude are not swapped",
  };
  const OdmModelFacts *facts = odm_model_get_facts (model);
  const OdmModelFit *fit = &suitability->fit;
  if (is_news (suitability, PERIOD, fit->n_in_period > 0))
    warn_of_training_period (facts, listener);
  if (is_news (suitability, FIELDS, fit->n_queries >= QUERIES_TO_JUDGE))
    warn_of_fields (fit, facts, listener);
  if (is_news (suitability, LENGTHS,
               fit->n_routes >= ROUTES_TO_JUDGE
                   && 2 * MAX (fit->n_shorter, fit->n_longer) > fit->n_routes))
    odm_warn (listener,
              "most routes have far %s links than those that the model learnt from, so their "
              "estimates may be far off; give whole routes, made as those were, or only origin and "
              "destination",
              fit->n_shorter > fit->n_longer ? "fewer" : "more");
  if (is_news (suitability, MOVING, fit->n_moving > 0 && !facts->knows_moving))
    odm_warn (listener, "the model has seen no vehicle under way, so it answers moving queries as "
                        "trips that start there; train it on tracks with times");
  if (is_news (suitability, ORDER,
               fit->n_queries >= QUERIES_TO_JUDGE
                   && 3 * suitability->n_backwards > 2 * fit->n_queries))
    odm_warn (
        listener,
        "the rows come newest first, so adapt has no earlier trips to go by; sort them by depart");
  if (is_news (suitability, AREA, 2 * fit->n_outside > fit->n_queries))
    odm_warn (listener, "most queries start or end %s",
              facts->has_shapes
                  ? "outside the zones that the model learnt from; check that it is of the same "
                    "city and zone ids, and that latitude and longitude are not swapped"
                  : outside[facts->ends]);
  if (is_news (suitability, ENDS,
               facts->ends == ODM_ENDS_LINKS && 2 * fit->n_routes < fit->n_queries))
    odm_warn (listener,
              "the model learnt from routes, but most queries have only their two ends, so their "
              "estimates are rougher and their intervals wider");
}

/* Once it has answered a query, one of another kind is only a bad record. */
static gboolean
check_ends (const OdmSuitability *suitability, const OdmModel *model, const OdmBatch *batch,
            GError **error)
{
  OdmEndsKind own = odm_model_get_facts (model)->ends;
  guint kinds = suitability->fit.n_queries == 0 ? odm_ends_find_kinds (batch) : 0;
  if (kinds == 0 || (odm_model_get_facts (model)->has_shapes && kinds & 1U << ODM_ENDS_POINTS)
      || kinds
             & (odm_model_get_facts (model)->answers_two_ends ? odm_ends_get_fitting (own)
                                                              : 1U << own))
    return TRUE;
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "the model learnt from %s, but the queries have %s; train one on trips of that kind%s",
      own == ODM_ENDS_LINKS ? "routes of links" : odm_ends_name (own),
      odm_ends_name (odm_ends_get_first (kinds)),
      own == ODM_ENDS_ZONES && kinds & 1U << ODM_ENDS_POINTS
          ? ", or with a file of the zones' shapes"
          : "");
}

gboolean
odm_model_check_time_kinds (const OdmModel *model, const char *what, guint kinds, GError **error)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  return !facts->uses_depart || facts->time_kinds == 0
         || odm_time_kinds_check_pair ("the model", facts->time_kinds, what, kinds, error);
}

gboolean
odm_suitability_check (const OdmSuitability *suitability, const OdmModel *model,
                       const OdmBatch *batch, GError **error)
{
  return check_ends (suitability, model, batch, error)
         && odm_model_check_time_kinds (model, "the queries", odm_batch_get_time_kinds (batch),
                                        error);
}

gboolean
odm_model_parse_depart (const OdmModel *model, const char *name, const char *text,
                        const OdmZone *zone, double *depart, GError **error)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  OdmMoment moment;
  if (!odm_parse_moment (name, text, zone ? zone : facts->zone, &moment, error))
    return FALSE;
  *depart = moment.time;
  if (moment.time < EARLIEST_REAL_TIME && facts->first_depart > EARLIEST_REAL_TIME)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s %s is before 1973, long before the model's trips, as a number counts "
                     "seconds from 1970; give a date and a "
                     "time, like 2020-08-24T08:00",
                     name, text);
  return odm_model_check_time_kinds (model, name, moment.kind, error);
}
