/* From a departure to its answer, as both the CPU and the GPU go: the baseline, the networks'
 * correction, and the interval. */
#pragma once

#include "model/parts.h"

/* The networks are not believed beyond e^4 = 55 times the baseline. */
#define ODM_LARGEST_CORRECTION 4.0F

/* Or rounding alone would put trips that always take the same time outside the interval. */
#define ODM_LEAST_REACH 0.001

/* What each side of the interval grows by: far from all trips, and for each factor of e that a size
 * lies beyond the history's, up to a few. */
#define ODM_REACH_OF_DOUBT 0.4F
#define ODM_REACH_OF_EXCESS 0.08F
#define ODM_LARGEST_EXCESS 5.0F

/* Where routes usually have more links than e^2, two that it has never seen in a row are a trip's
 * ends. */
#define ODM_LONG_ROUTE 2.05F

ODM_SHARED OdmDeparture
odm_model_take_for_ends (const OdmModel *model, OdmDeparture departure)
{
  if (model->facts.ends != ODM_ENDS_LINKS
      || (departure.n_links == 2
          && model->spec.grounds.baseline.times[ODM_SIZE_LINKS].middle > ODM_LONG_ROUTE
          && odm_table_find (&model->vocabulary.rows,
                             odm_turn_key (departure.links[0], departure.links[1]))
                     .key
                 == 0))
    departure.n_links = 0;
  return departure;
}

ODM_SHARED gboolean
odm_trip_is_extrapolated (const OdmModel *model, const OdmPlacedTrip *trip)
{
  if (trip->departure->n_links > 0 && (trip->known_links > 0 || model->facts.passes > 0))
    return trip->known_links < 0.5F && !(trip->ends[0].is_placed && trip->ends[1].is_placed);
  return trip->ends[0].doubt + trip->ends[1].doubt > 0 || !trip->ends[0].is_placed
         || !trip->ends[1].is_placed;
}

ODM_SHARED OdmCase
odm_trip_find_case (const OdmModel *model, const OdmPlacedTrip *trip)
{
  if (odm_trip_is_extrapolated (model, trip))
    return ODM_CASE_EXTRAPOLATED;
  if (trip->departure->is_moving && model->facts.knows_moving)
    return ODM_CASE_MOVING;
  if (trip->guess.best < ODM_SIZE_ENDS)
    return ODM_CASE_USUAL;
  if (model->facts.ends == ODM_ENDS_LINKS || model->facts.uses_dist || model->facts.uses_simple_eta)
    return ODM_CASE_ROUGH;
  return trip->is_new_pair ? ODM_CASE_NEW_PAIR : ODM_CASE_USUAL;
}

ODM_SHARED gboolean
odm_guess_has_usual_size (const OdmGuess *guess, int size)
{
  return !isnan (guess->sizes[size]) && guess->oddness[size] == 0;
}

/* Of a trip that has been encoded. */
ODM_SHARED guint64
odm_trip_get_fit_bits (const OdmModel *model, const OdmPlacedTrip *trip)
{
  const OdmDeparture *departure = trip->departure;
  guint64 bits = ODM_FIT_BIT (n_with_dist, odm_guess_has_usual_size (&trip->guess, ODM_SIZE_DIST))
                 | ODM_FIT_BIT (n_with_simple_eta,
                                odm_guess_has_usual_size (&trip->guess, ODM_SIZE_SIMPLE_ETA))
                 | ODM_FIT_BIT (n_with_input, trip->known_columns);
  if (departure->n_links == 0)
    return bits | ODM_FIT_BIT (n_outside, odm_trip_is_extrapolated (model, trip));
  const OdmCurve *lengths = &model->spec.grounds.baseline.times[ODM_SIZE_LINKS];
  float length = odm_log ((float) departure->n_links);
  return bits | ODM_FIT_BIT (n_routes, 1) | ODM_FIT_BIT (n_with_known_link, trip->known_links > 0)
         | ODM_FIT_BIT (n_shorter, length < MIN (lengths->xs[0], lengths->middle - 1))
         | ODM_FIT_BIT (n_longer,
                        length > MAX (lengths->xs[ODM_CURVE_KNOTS - 1], lengths->middle + 1));
}

/* Of one that is answered, by a model of any format. */
ODM_SHARED guint64
odm_departure_get_fit_bits (const OdmModelFacts *facts, const OdmDeparture *departure)
{
  return ODM_FIT_BIT (n_queries, 1) | ODM_FIT_BIT (n_with_depart, !isnan (departure->depart))
         | ODM_FIT_BIT (n_in_period, departure->depart >= facts->first_depart
                                         && departure->depart <= facts->last_depart)
         | ODM_FIT_BIT (n_moving, departure->is_moving);
}

/* All of an answer that does not come from the networks. */
typedef struct {
  OdmCase own_case;
  float baseline, doubt, reach, shift, width;
  float distance, metres; /* between the ends, and the baseline's logarithm */
} OdmOutline;

/* A time goes with this power of the way between two spots, which starting and stopping add to. */
#define ODM_SPOT_SLOPE 0.7F
#define ODM_SPOT_OVERHEAD 0.03F

/* Trips between zones that are nearer than this share of a usual trip are rounds, as from a station
 * to itself. They say nothing of the straight way. */
#define ODM_NEAREST_ZONES 0.05F

/* The networks have answered for the zones. Points in them may be nearer or further apart. */
ODM_SHARED void
odm_outline_move_to_spots (const OdmModel *model, const OdmPlacedTrip *trip, OdmOutline *outline)
{
  const OdmBaseline *baseline = &model->spec.grounds.baseline;
  float zones = outline->distance, spots = odm_ends_measure_spots (trip->ends, trip->ends + 1);
  gboolean is_exact =
      trip->ends[0].spot[ODM_SITE_RADIUS] + trip->ends[1].spot[ODM_SITE_RADIUS] == 0;
  outline->distance = is_exact ? spots : NAN;
  if (trip->guess.best < ODM_SIZE_ENDS || isnan (zones) || spots == zones)
    return;
  if (zones < ODM_NEAREST_ZONES) {
    zones = 1;
    outline->baseline = baseline->usual_time + trip->event;
    outline->metres = baseline->usual_metres;
    outline->doubt = 1;
    outline->reach = ODM_REACH_OF_DOUBT;
  }
  float longer = odm_log ((spots + ODM_SPOT_OVERHEAD) / (zones + ODM_SPOT_OVERHEAD));
  outline->baseline = odm_clamp (outline->baseline + ODM_SPOT_SLOPE * longer, -30, 30);
  outline->metres += longer;
}

ODM_SHARED OdmOutline
odm_model_outline (const OdmModel *model, const OdmPlacedTrip *trip)
{
  const OdmGuess *guess = &trip->guess;
  OdmCase own_case = odm_trip_find_case (model, trip);
  float doubt = MAX (trip->ends[0].doubt, trip->ends[1].doubt), excess = fabsf (guess->excess);
  if (guess->best < ODM_SIZE_LINKS)
    doubt = MAX (doubt, odm_saturate (excess + 3 * guess->oddness[guess->best], 1));
  OdmOutline outline = { own_case,
                         odm_clamp (odm_trip_get_baseline (trip), -30, 30),
                         doubt,
                         ODM_REACH_OF_DOUBT * doubt
                             + ODM_REACH_OF_EXCESS * odm_clamp (excess, 0, ODM_LARGEST_EXCESS),
                         model->calibration.shifts[own_case],
                         odm_clamp (model->calibration.widths[own_case], 0.1F, 10),
                         odm_ends_measure (trip->ends, trip->ends + 1),
                         guess->metres };
  if (model->facts.has_shapes)
    odm_outline_move_to_spots (model, trip, &outline);
  return outline;
}

/* Off the data, the corrections give way to how trips lie around the baseline anywhere. */
ODM_SHARED float
odm_outline_get_correction (const OdmOutline *outline, const OdmCalibration *calibration,
                            const float *outputs, int which)
{
  return odm_clamp (outputs[which] + outline->doubt * (calibration->plain[which] - outputs[which]),
                    -ODM_LARGEST_CORRECTION, ODM_LARGEST_CORRECTION);
}

ODM_SHARED void
odm_outline_get_times (const OdmOutline *outline, const OdmCalibration *calibration,
                       const float *outputs, double logs[ODM_N_TIMES])
{
  for (int time = 0; time < ODM_N_TIMES; time++)
    logs[time] = (double) outline->baseline
                 + odm_outline_get_correction (outline, calibration, outputs, time)
                 + outline->shift;

  /* The outputs were learnt apart, and may cross. */
  logs[ODM_TIME_P10] = MIN (logs[ODM_TIME_P10], logs[ODM_TIME_P50] - ODM_LEAST_REACH);
  logs[ODM_TIME_P90] = MAX (logs[ODM_TIME_P90], logs[ODM_TIME_P50] + ODM_LEAST_REACH);
  odm_widen_times (logs, outline->width);
  logs[ODM_TIME_P10] -= outline->reach;
  logs[ODM_TIME_P90] += outline->reach;
}

/* For a trip without ends. */
ODM_SHARED OdmLogTimes
odm_no_answer (void)
{
  OdmLogTimes none = { { NAN, NAN, NAN, NAN, NAN }, NAN, NAN, FALSE };
  return none;
}

ODM_SHARED OdmLogTimes
odm_model_finish (const OdmModel *model, const OdmOutline *outline, const float *outputs)
{
  const OdmPlaces *places = &model->spec.grounds.places;
  OdmLogTimes answer = odm_no_answer ();
  odm_outline_get_times (outline, &model->calibration, outputs, answer.times);
  answer.baseline = outline->baseline;
  answer.is_extrapolated = outline->own_case == ODM_CASE_EXTRAPOLATED;
  if (places->kind == ODM_ENDS_POINTS || (places->shapes && !isnan (outline->distance)))
    answer.metres = odm_places_get_metres (places, outline->distance);
  if (model->facts.knows_driven) {
    float driven = odm_exp (
        outline->metres
        + odm_outline_get_correction (outline, &model->calibration, outputs, ODM_OUTPUT_METRES));
    answer.metres = answer.metres > driven ? answer.metres : driven;
  }
  return answer;
}

/* Writes the sample of a departure that has ends, and sets the bits of its fit. */
ODM_SHARED OdmOutline
odm_model_ask (const OdmModel *model, const OdmDeparture *departure, double local_time,
               OdmSheet *sheet, guint64 *fit_bits)
{
  OdmDeparture asked = odm_model_take_for_ends (model, *departure);
  OdmPlacedTrip trip = odm_spec_place_trip (&model->spec, &asked, local_time, FALSE);
  odm_spec_encode (&model->spec, ODM_ALL_ENCODINGS, &trip, sheet);
  *fit_bits =
      odm_departure_get_fit_bits (&model->facts, departure) | odm_trip_get_fit_bits (model, &trip);
  return odm_model_outline (model, &trip);
}
