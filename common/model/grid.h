/* A matrix's cell from what has been worked out for its two places, as both the CPU and the GPU go.
 * It has the bytes of the model's answer for that trip. */
#pragma once

#include "model/answering.h"

typedef struct {
  OdmEnd end;
  OdmCorrection correction;
  guint number;
  double point[2]; /* NaN for a place that is given by its id */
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

/* A cell takes these steps in turn. The CPU takes each for many cells, whose waits then overlap. */

ODM_SHARED OdmGuess
odm_grid_guess (const OdmModel *model, float size_of_ends)
{
  const float sizes[ODM_N_SIZES] = { NAN, NAN, NAN, size_of_ends };
  OdmGuess guess = odm_baseline_guess_by_sizes (&model->spec.grounds.baseline, sizes, TRUE);
  guess.metres = NAN; /* which spares the work */
  return guess;
}

/* Writes the pair's part where the sheet stands, by some of its encodings. */
ODM_SHARED OdmOutline
odm_grid_ask (const OdmModel *model, const OdmGridPlace *from, const OdmGridPlace *to, float event,
              const OdmGuess *guess, guint encodings, OdmSheet *sheet)
{
  OdmDeparture departure; /* of which the pair's encodings and the outline read only these */
  departure.n_links = 0;
  departure.is_moving = FALSE;
  OdmPlacedTrip trip = odm_trip_start (&departure, NAN);
  trip.ends[0] = from->end;
  trip.ends[1] = to->end;
  trip.event = event;
  trip.guess = *guess;
  odm_spec_encode (&model->spec, encodings, &trip, sheet);
  return odm_model_outline (model, &trip);
}

/* Corrects the answer, and returns the ln(seconds) that the matrix gives. */
ODM_SHARED double
odm_grid_choose_time (const OdmGrid *grid, const OdmGridPlace *from, const OdmGridPlace *to,
                      OdmLogTimes *answer)
{
  if (grid->is_corrected)
    odm_correction_apply (odm_correction_between (from->correction, to->correction), answer);
  double chosen = 0;
  for (int time = 0; time < ODM_N_TIMES; time++)
    chosen = time == (int) grid->time ? answer->times[time] : chosen;
  return chosen;
}

/* Then the time is 0. Two stops in one zone are not. */
ODM_SHARED gboolean
odm_are_one_place (const OdmGridPlace *from, const OdmGridPlace *to)
{
  return from->number == to->number
         || (from->point[0] == to->point[0] && from->point[1] == to->point[1]);
}
