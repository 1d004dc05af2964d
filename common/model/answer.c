/* Answers trips on the CPU. */
#include "model/answering.h"
#include "model/model.h"
#include "model/released/released.h"
#include "model/tile.h"

static inline void
count_fit (OdmModelFit *fit, guint64 bits)
{
  for (; bits != 0; bits &= bits - 1)
    ((guint64 *) fit)[__builtin_ctzll (bits)]++;
}

ODM_HOT void
odm_model_answer (const OdmModel *model, const OdmDeparture *departures, gsize count, OdmTile *tile,
                  OdmLogTimes *answers, OdmCase *cases, OdmModelFit *fit)
{
  OdmOutline outlines[ODM_TILE];
  gsize rows[ODM_TILE], n_asked = tile->samples.count = 0;
  for (gsize row = 0; row < count; row++) {
    const OdmDeparture *departure = &departures[row];
    if (!odm_departure_has_ends (departure, model->facts.ends)) {
      answers[row] = odm_no_answer ();
      continue;
    }
    guint64 bits;
    OdmSheet sheet = odm_tile_start_sample (tile, model, departure->n_links);
    outlines[n_asked] = odm_model_ask (
        model, departure, odm_zone_to_local (model->facts.zone, departure->depart), &sheet, &bits);
    odm_tile_end_sample (tile, &sheet);
    count_fit (fit, bits);
    rows[n_asked++] = row;
  }
  float outputs[ODM_TILE][ODM_N_OUTPUTS];
  if (n_asked > 0)
    odm_network_run (&model->network, &tile->samples, NULL, outputs);
  for (gsize i = 0; i < n_asked; i++) {
    cases[rows[i]] = outlines[i].own_case;
    answers[rows[i]] = odm_model_finish (model, &outlines[i], outputs[i]);
  }
}

void
odm_model_estimate (const OdmModel *model, const OdmDeparture *departures, gsize count,
                    OdmLogTimes *answers, OdmModelFit *fit)
{
  if (model->released) {
    odm_released_model_estimate (model->released, model->facts.zone, departures, count, answers,
                                 fit);
    for (gsize i = 0; i < count; i++)
      count_fit (fit, isnan (answers[i].baseline)
                          ? 0
                          : odm_departure_get_fit_bits (&model->facts, &departures[i]));
    return;
  }
  g_auto (OdmTile) tile = { 0 };
  OdmCase cases[ODM_TILE];
  for (gsize first = 0; first < count; first += ODM_TILE)
    odm_model_answer (model, departures + first, MIN (count - first, ODM_TILE), &tile,
                      answers + first, cases, fit);
}
