/* A matrix's cell from what has been worked out for its two places, as both the CPU and the GPU go.
 * It has the bytes of the model's answer for that trip. */
#pragma once

#include "model/answering.h"

typedef struct {
  OdmEnd end;
  OdmCorrection correction;
  guint number;
  double point[2]; /* NaN unless the model is of points */
} OdmGridPlace;

/* The origins, and the destinations. */
typedef struct {
  gsize counts[2];
  OdmGridPlace *places[2];
  OdmFirstRow *shares[2]; /* for each place and member */
  OdmTime time;
  float event; /* of the day */
  gboolean is_corrected;
} OdmGrid;

/* Of the pair's part of a sample. */
enum {
  ODM_MOST_PAIR_NUMBERS = 32,
  ODM_MOST_PAIR_BAGS = 1,
  ODM_MOST_PAIR_TERMS = 1
};

/* Writes the pair's part where the sheet stands. */
ODM_SHARED OdmOutline
odm_grid_ask (const OdmModel *model, const OdmGridPlace *from, const OdmGridPlace *to, float event,
              OdmSheet *sheet)
{
  const OdmGrounds *grounds = &model->spec.grounds;
  OdmDeparture departure = {};
  odm_departure_hide_sizes (&departure);
  departure.is_direct = TRUE;
  OdmPlacedTrip trip = {};
  trip.departure = &departure;
  trip.ends[0] = from->end;
  trip.ends[1] = to->end;
  trip.event = event;
  trip.guess = odm_baseline_guess (&grounds->baseline, &grounds->places, &departure, trip.ends);
  trip.guess.metres = NAN; /* which spares the work */
  odm_spec_encode (&model->spec, TRUE, &trip, sheet);
  return odm_model_outline (model, &trip);
}

/* Two stops in one zone are not in one place. */
ODM_SHARED float
odm_grid_get_seconds (const OdmGrid *grid, const OdmGridPlace *from, const OdmGridPlace *to,
                      OdmLogTimes *answer)
{
  if (grid->is_corrected)
    odm_correction_apply (odm_correction_between (from->correction, to->correction), answer);
  double chosen = 0;
  for (int time = 0; time < ODM_N_TIMES; time++)
    chosen = time == (int) grid->time ? answer->times[time] : chosen;
  return from->number == to->number
                 || (from->point[0] == to->point[0] && from->point[1] == to->point[1])
             ? 0
             : (float) odm_log_to_seconds (chosen);
}

ODM_SHARED float
odm_grid_finish (const OdmModel *model, const OdmGrid *grid, const OdmGridPlace *from,
                 const OdmGridPlace *to, const OdmOutline *outline, const float *outputs)
{
  OdmLogTimes answer;
  odm_outline_get_times (outline, &model->calibration, outputs, answer.times);
  return odm_grid_get_seconds (grid, from, to, &answer);
}
