#include <math.h>
#include <string.h>

#include "estimate/ends/predict.h"
#include "estimate/model/weights.h"
#include "model/trust.h"

/* The networks are not believed beyond e^4 = 55 times the baseline. */
#define LARGEST_CORRECTION 4.0F

/* Where routes usually have more links than this, two that it has never seen in a row are a
 * trip's ends. */
#define LONG_ROUTE 8.0F

/* Spreads from the centre, beyond which few routes are. */
#define ODD_LENGTH 2.0F

#define LARGEST_WEIGHT 1e6F

gboolean
odm_weights_are_bounded (gconstpointer weights, gsize size)
{
  const float *numbers = weights;
  for (gsize i = 0; i < size / sizeof *numbers; i++)
    if (!(fabsf (numbers[i]) <= LARGEST_WEIGHT))
      return FALSE;
  return TRUE;
}

OdmModel *
odm_model_new (void)
{
  return g_atomic_rc_box_new0 (OdmModel);
}

OdmModel *
odm_model_ref (OdmModel *model)
{
  return g_atomic_rc_box_acquire (model);
}

OdmModel *
odm_model_place_in_zone (OdmModel *model, const OdmZone *zone)
{
  if (!zone || model->facts.time_kinds != ODM_CLOCK_TIMES)
    return odm_model_ref (model);
  OdmModel *placed = g_atomic_rc_box_dup (sizeof *model, model);
  placed->owner = odm_model_ref (model);
  placed->facts.zone = zone;
  placed->facts.time_kinds = ODM_INSTANTS;
  placed->facts.first_depart = odm_zone_from_local (zone, model->facts.first_depart);
  placed->facts.last_depart = odm_zone_from_local (zone, model->facts.last_depart);
  return placed;
}

static void
clear (gpointer data)
{
  OdmModel *model = data;
  if (model->owner) {
    odm_model_unref (model->owner);
    return;
  }
  g_clear_pointer (&model->routes, odm_route_table_free);
  g_clear_pointer (&model->ends, odm_ends_model_free);
  g_clear_pointer (&model->inputs, g_ptr_array_unref);
}

void
odm_model_unref (OdmModel *model)
{
  g_atomic_rc_box_release_full (model, clear);
}

void
odm_model_note_fields (OdmModel *model)
{
  OdmModelFacts *facts = &model->facts;
  facts->answers_two_ends = model->ends != NULL;
  facts->uses_depart = !isnan (facts->first_depart);
  const float *used = facts->ends == ODM_ENDS_LINKS ? model->weights.baseline.scales + ODM_SIZE_DIST
                                                    : model->ends->weights.guess_ranges;
  facts->uses_dist = used[0] != 0;
  facts->uses_simple_eta = used[1] != 0;
}

const OdmEndsModel *
odm_model_get_ends (const OdmModel *model)
{
  return model->ends;
}

const OdmModelFacts *
odm_model_get_facts (const OdmModel *model)
{
  return &model->facts;
}

const GPtrArray *
odm_model_get_inputs (const OdmModel *model)
{
  return model->inputs;
}

/* ---- Routes ---- */

OdmRawEstimate
odm_raw_estimate_of (const OdmBaselineOutput *base, const OdmPrediction corrections[ODM_N_MEMBERS],
                     float novelty)
{
  OdmPrediction prediction = base->prediction;
  for (int member = 0; member < ODM_N_MEMBERS; member++) {
    prediction.pace +=
        CLAMP (corrections[member].pace, -LARGEST_CORRECTION, LARGEST_CORRECTION) / ODM_N_MEMBERS;
    prediction.log_scale += corrections[member].log_scale / ODM_N_MEMBERS;
  }
  return (OdmRawEstimate){ prediction, novelty, base->terms[ODM_SIZE_LINKS] };
}

static void
add_hour (float *inputs, const OdmHours hours, float hour)
{
  if (isnan (hour)) {
    odm_add_scaled (inputs, 1, hours[ODM_HOURS_A_WEEK], ODM_WIDTH);
    return;
  }
  gsize before = (gsize) hour, after = (before + 1) % ODM_HOURS_A_WEEK;
  float past = hour - (float) before;
  odm_add_scaled (inputs, 1 - past, hours[before], ODM_WIDTH);
  odm_add_scaled (inputs, past, hours[after], ODM_WIDTH);
}

static OdmRawEstimate
predict (const OdmModel *model, const gint64 *links, const OdmFeatures *features, float *baseline,
         OdmModelFit *fit)
{
  const OdmWeights *weights = &model->weights;
  OdmBaselineOutput base = odm_baseline_predict (&weights->baseline, features, ODM_ALL_SIZES);
  *baseline = base.prediction.pace;
  fit->n_with_dist += (base.pattern & ODM_HAS_DIST) != 0;
  fit->n_with_simple_eta += (base.pattern & ODM_HAS_SIMPLE_ETA) != 0;
  OdmPrediction corrections[ODM_N_MEMBERS] = { 0 };
  if (model->facts.passes == 0)
    return odm_raw_estimate_of (&base, corrections, 0);
  OdmRouteSums sums;
  OdmUnits units;
  odm_route_table_sum (model->routes, links, features->n_links, &sums);
  fit->n_with_known_link += sums.route_usage.usage[ODM_LINK_USE] > 0;
  odm_units_describe (units, &weights->baseline, &base, features, &sums.route_usage);
  float route_weight = odm_route_weight (features);
  for (int member = 0; member < ODM_N_MEMBERS; member++) {
    memset (units + ODM_N_PLAIN_INPUTS, 0, (ODM_N_INPUTS - ODM_N_PLAIN_INPUTS) * sizeof *units);
    odm_add_scaled (units + ODM_ROUTE_INPUTS, route_weight, sums.embedding[member], ODM_WIDTH);
    add_hour (units + ODM_TIME_INPUTS, weights->members[member].hours, features->hour);
    corrections[member] = odm_network_forward (&weights->members[member].network, units);
  }
  return odm_raw_estimate_of (&base, corrections, odm_novelty (features, &sums.route_usage));
}

static OdmLogTimes
estimate_route (const OdmModel *model, const OdmDeparture *departure, OdmModelFit *fit)
{
  const OdmBaseline *sizes = &model->weights.baseline;
  OdmFeatures features = odm_features_of (departure, model->facts.zone);
  float length = features.sizes[ODM_SIZE_LINKS], baseline;
  float oddness =
      (length - sizes->centres[ODM_SIZE_LINKS]) * MIN (sizes->scales[ODM_SIZE_LINKS], 2);
  fit->n_routes++;
  fit->n_shorter += oddness < -ODD_LENGTH;
  fit->n_longer += oddness > ODD_LENGTH;
  OdmRawEstimate raw = predict (model, departure->links, &features, &baseline, fit);
  OdmPaces paces = odm_calibration_apply (&model->weights.calibration, &raw);
  float middle = paces.centre + paces.error * model->centres.middle;
  return (OdmLogTimes){
    { [ODM_TIME_ESTIMATE] = (double) paces.estimate + length,
      [ODM_TIME_P10] = (double) paces.p10 + length,
      [ODM_TIME_P50] = (double) CLAMP (middle, paces.p10, paces.p90) + length,
      [ODM_TIME_P90] = (double) paces.p90 + length,
      [ODM_TIME_MEAN] = (double) (paces.centre + paces.error * model->centres.mean) + length },
    (double) baseline + length,
    NAN,
    FALSE
  };
}

static gboolean
goes_by_route (const OdmModel *model, const OdmDeparture *departure)
{
  if (model->facts.ends != ODM_ENDS_LINKS || departure->n_links == 0)
    return FALSE;
  return !model->ends || departure->n_links != 2 || model->facts.n_turns == 0
         || model->weights.baseline.centres[ODM_SIZE_LINKS] < logf (LONG_ROUTE)
         || odm_route_table_has (model->routes, odm_turn_key (departure->links, 2, 1));
}

/* ---- Two ends ---- */

static gboolean
has_ends (const OdmModel *model, const OdmDeparture *departure)
{
  if (model->facts.ends == ODM_ENDS_POINTS)
    return departure->has_points;
  return model->ends && departure->has_ids;
}

/* Queries that wait to go through the networks together. */
typedef struct {
  OdmEncodedEnd ends[ODM_MLP_ROWS][2];
  OdmEndsPrediction rows[ODM_MLP_ROWS];
  OdmLogTimes *answers[ODM_MLP_ROWS];
  gsize count;
} Waiting;

static void
answer_waiting (const OdmModel *model, Waiting *waiting, OdmModelFit *fit)
{
  odm_ends_predict (model->ends, waiting->rows, waiting->count);
  for (gsize i = 0; i < waiting->count; i++) {
    const OdmEndsPrediction *row = &waiting->rows[i];
    *waiting->answers[i] = row->answer;
    fit->n_with_dist += row->guesses_used & 1;
    fit->n_with_simple_eta += row->guesses_used >> 1;
    fit->n_outside += !row->from->is_near || !row->to->is_near;
  }
  waiting->count = 0;
}

static void
add_waiting (const OdmModel *model, Waiting *waiting, const OdmDeparture *departure,
             OdmLogTimes *answer)
{
  OdmEncodedEnd *ends = waiting->ends[waiting->count];
  for (guint side = 0; side < 2; side++) {
    OdmGivenEnd given = odm_given_end_of (departure, side);
    odm_ends_encode (model->ends, &given, side, &ends[side]);
  }
  waiting->rows[waiting->count] =
      (OdmEndsPrediction){ .from = ends,
                           .to = ends + 1,
                           .hour = odm_hour_of_week (departure->depart, model->facts.zone),
                           .guesses = { (float) log (departure->dist),
                                        (float) log (departure->simple_eta) } };
  waiting->answers[waiting->count++] = answer;
}

/* ---- Either ---- */

void
odm_model_estimate (const OdmModel *model, const OdmDeparture *departures, gsize count,
                    OdmLogTimes *answers, OdmModelFit *fit)
{
  Waiting waiting;
  waiting.count = 0;
  for (gsize i = 0; i < count; i++) {
    const OdmDeparture *departure = &departures[i];
    if (goes_by_route (model, departure)) {
      answers[i] = estimate_route (model, departure, fit);
    } else if (has_ends (model, departure)) {
      add_waiting (model, &waiting, departure, &answers[i]);
    } else {
      answers[i] = (OdmLogTimes){ { NAN, NAN, NAN, NAN, NAN }, NAN, NAN, FALSE };
      continue;
    }
    fit->n_queries++;
    fit->n_with_depart += !isnan (departure->depart);
    fit->n_in_period += departure->depart >= model->facts.first_depart
                        && departure->depart <= model->facts.last_depart;
    if (waiting.count == ODM_MLP_ROWS)
      answer_waiting (model, &waiting, fit);
  }
  if (waiting.count > 0)
    answer_waiting (model, &waiting, fit);
}

/* A model of routes learns from all. */
gboolean
odm_model_distrusts (const OdmModel *model, const OdmLogTimes *answer, double eta)
{
  return model->facts.ends != ODM_ENDS_LINKS
         && odm_time_is_distrusted (log (eta), answer->baseline, model->ends->weights.unknown);
}

void
odm_model_find_areas (const OdmModel *model, const OdmDeparture *departure, guint64 areas[2])
{
  for (guint side = 0; side < 2; side++) {
    OdmGivenEnd given = odm_given_end_of (departure, side);
    areas[side] = has_ends (model, departure) ? odm_ends_find_area (model->ends, &given) : 0;
  }
}

OdmEstimateParts
odm_model_split_estimate (const OdmModel *model, const OdmDeparture *departure)
{
  OdmDeparture both[] = { *departure, *departure };
  OdmLogTimes answers[2];
  both[1].depart = NAN;
  odm_model_estimate (model, both, 2, answers, &(OdmModelFit){ 0 });
  double timeless = answers[1].times[ODM_TIME_ESTIMATE];
  return (OdmEstimateParts){ odm_log_to_seconds (answers->baseline),
                             exp (timeless - answers->baseline),
                             exp (answers->times[ODM_TIME_ESTIMATE] - timeless) };
}

guint
odm_model_find_categories (const OdmModel *model, const OdmDeparture *departure,
                           guint64 keys[ODM_MOST_INPUTS])
{
  guint count = 0;
  for (guint i = 0; model->facts.columns && model->facts.columns[i]; i++)
    if (departure->values[i].key != 0)
      keys[count++] = odm_mix_keys (departure->values[i].key, g_str_hash (model->facts.columns[i]));
  return count;
}
