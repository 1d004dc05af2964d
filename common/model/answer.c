/* Departures -> answers: the baseline, the networks' correction, and the interval. */
#include "model/parts.h"

/* The networks are not believed beyond e^4 = 55 times the baseline. */
#define LARGEST_CORRECTION 4.0F

/* Or rounding alone would put trips that always take the same time outside the interval. */
#define LEAST_REACH 0.001

/* What each side of the interval grows by: far from all trips, and for each factor of e that a size
 * lies beyond the history's, up to a few. */
#define REACH_OF_DOUBT 0.4F
#define REACH_OF_EXCESS 0.08F
#define LARGEST_EXCESS 5.0F

/* Where routes usually have more links than e^2, two that it has never seen in a row are a trip's
 * ends. */
#define LONG_ROUTE 2.05F

static OdmDeparture
take_for_ends (const OdmModel *model, OdmDeparture departure)
{
  if (model->facts.ends != ODM_ENDS_LINKS
      || (departure.n_links == 2
          && model->spec.grounds.baseline.times[ODM_SIZE_LINKS].middle > LONG_ROUTE
          && odm_table_find (&model->vocabulary.rows,
                             odm_turn_key (departure.links[0], departure.links[1]))
                     ->key
                 == 0))
    departure.n_links = 0;
  return departure;
}

static gboolean
is_extrapolated (const OdmModel *model, const OdmTrip *trip)
{
  if (trip->departure->n_links > 0 && (trip->known_links > 0 || model->facts.passes > 0))
    return trip->known_links < 0.5F && !(trip->ends[0].is_placed && trip->ends[1].is_placed);
  return trip->ends[0].doubt + trip->ends[1].doubt > 0 || !trip->ends[0].is_placed
         || !trip->ends[1].is_placed;
}

static OdmCase
find_case (const OdmModel *model, const OdmTrip *trip)
{
  if (is_extrapolated (model, trip))
    return ODM_CASE_EXTRAPOLATED;
  if (trip->departure->is_moving && model->facts.knows_moving)
    return ODM_CASE_MOVING;
  if (trip->guess.best < ODM_SIZE_ENDS)
    return ODM_CASE_USUAL;
  if (model->facts.ends == ODM_ENDS_LINKS || model->facts.uses_dist || model->facts.uses_simple_eta)
    return ODM_CASE_ROUGH;
  return trip->is_new_pair ? ODM_CASE_NEW_PAIR : ODM_CASE_USUAL;
}

static gboolean
has_usual_size (const OdmGuess *guess, OdmSize size)
{
  return !isnan (guess->sizes[size]) && guess->oddness[size] == 0;
}

static void
count_fit (const OdmModel *model, const OdmTrip *trip, OdmCase own_case, OdmModelFit *fit)
{
  const OdmDeparture *departure = trip->departure;
  fit->n_with_dist += has_usual_size (&trip->guess, ODM_SIZE_DIST);
  fit->n_with_simple_eta += has_usual_size (&trip->guess, ODM_SIZE_SIMPLE_ETA);
  for (guint i = 0; model->spec.columns[i]; i++)
    fit->n_with_input[i] += trip->known_columns >> i & 1;
  if (departure->n_links == 0) {
    fit->n_outside += own_case == ODM_CASE_EXTRAPOLATED;
    return;
  }
  const OdmCurve *lengths = &model->spec.grounds.baseline.times[ODM_SIZE_LINKS];
  float length = odm_log ((float) departure->n_links);
  fit->n_routes++;
  fit->n_with_known_link += trip->known_links > 0;
  fit->n_shorter += length < MIN (lengths->xs[0], lengths->middle - 1);
  fit->n_longer += length > MAX (lengths->xs[ODM_CURVE_KNOTS - 1], lengths->middle + 1);
}

/* Off the data, the corrections give way to how trips lie around the baseline anywhere. */
static OdmLogTimes
finish (const OdmModel *model, const OdmTrip *trip, OdmCase own_case, const float *outputs)
{
  const OdmCalibration *calibration = &model->calibration;
  const OdmPlaces *places = &model->spec.grounds.places;
  float doubt = MAX (trip->ends[0].doubt, trip->ends[1].doubt), corrections[ODM_N_OUTPUTS];
  if (trip->guess.best < ODM_SIZE_LINKS)
    doubt = MAX (
        doubt,
        odm_saturate (fabsf (trip->guess.excess) + 3 * trip->guess.oddness[trip->guess.best], 1));
  for (guint i = 0; i < ODM_N_OUTPUTS; i++)
    corrections[i] = odm_clamp (outputs[i] + doubt * (calibration->plain[i] - outputs[i]),
                                -LARGEST_CORRECTION, LARGEST_CORRECTION);
  OdmLogTimes answer = { .baseline = odm_clamp (trip->guess.time, -30, 30),
                         .metres = NAN,
                         .is_extrapolated = own_case == ODM_CASE_EXTRAPOLATED };
  double *logs = answer.times;
  for (OdmTime time = 0; time < ODM_N_TIMES; time++)
    logs[time] = answer.baseline + corrections[time] + calibration->shifts[own_case];

  /* The outputs were learnt apart, and may cross. */
  logs[ODM_TIME_P10] = MIN (logs[ODM_TIME_P10], logs[ODM_TIME_P50] - LEAST_REACH);
  logs[ODM_TIME_P90] = MAX (logs[ODM_TIME_P90], logs[ODM_TIME_P50] + LEAST_REACH);
  odm_widen_times (logs, odm_clamp (calibration->widths[own_case], 0.1F, 10));
  float reach = REACH_OF_DOUBT * doubt
                + REACH_OF_EXCESS * odm_clamp (fabsf (trip->guess.excess), 0, LARGEST_EXCESS);
  logs[ODM_TIME_P10] -= reach;
  logs[ODM_TIME_P90] += reach;

  if (places->kind == ODM_ENDS_POINTS)
    answer.metres = odm_places_get_metres (places, odm_ends_measure (trip->ends, trip->ends + 1));
  if (model->facts.knows_driven)
    answer.metres =
        fmax (answer.metres, odm_exp (trip->guess.metres + corrections[ODM_OUTPUT_METRES]));
  return answer;
}

void
odm_model_answer (const OdmModel *model, const OdmDeparture *departures, gsize count,
                  OdmSheet *sheet, OdmLogTimes *answers, OdmCase *cases, OdmModelFit *fit)
{
  OdmDeparture asked[ODM_BATCH];
  OdmTrip trips[ODM_BATCH];
  gsize rows[ODM_BATCH], n_asked = 0;
  for (gsize row = 0; row < count; row++) {
    answers[row] = (OdmLogTimes){ { NAN, NAN, NAN, NAN, NAN }, NAN, NAN, FALSE };
    if (!odm_departure_has_ends (&departures[row], model->facts.ends))
      continue;
    rows[n_asked++] = row;
    asked[row] = take_for_ends (model, departures[row]);
    trips[row] = odm_spec_place_trip (&model->spec, model->facts.zone, &asked[row], FALSE);
    odm_spec_encode (&model->spec, &trips[row], -1, sheet);
    odm_sheet_end_sample (sheet);
  }
  OdmSamples samples = odm_sheet_take_samples (sheet);
  float outputs[ODM_BATCH][ODM_N_OUTPUTS];
  if (n_asked > 0)
    odm_network_run (&model->network, &samples, outputs);
  for (gsize i = 0; i < n_asked; i++) {
    gsize row = rows[i];
    cases[row] = find_case (model, &trips[row]);
    answers[row] = finish (model, &trips[row], cases[row], outputs[i]);
    count_fit (model, &trips[row], cases[row], fit);
  }
}

void
odm_model_estimate (const OdmModel *model, const OdmDeparture *departures, gsize count,
                    OdmLogTimes *answers, OdmModelFit *fit)
{
  g_auto (OdmSheet) sheet = { &model->vocabulary, .network = &model->network };
  OdmCase cases[ODM_BATCH];
  if (model->released)
    odm_released_model_estimate (model->released, model->facts.zone, departures, count, answers,
                                 fit);
  for (gsize first = 0; !model->released && first < count; first += ODM_BATCH)
    odm_model_answer (model, departures + first, MIN (count - first, ODM_BATCH), &sheet,
                      answers + first, cases, fit);
  for (gsize i = 0; i < count; i++) {
    if (isnan (answers[i].baseline))
      continue;
    fit->n_queries++;
    fit->n_with_depart += !isnan (departures[i].depart);
    fit->n_in_period += departures[i].depart >= model->facts.first_depart
                        && departures[i].depart <= model->facts.last_depart;
    fit->n_moving += departures[i].is_moving ? 1 : 0;
  }
}
