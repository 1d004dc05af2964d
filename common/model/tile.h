/* Room on the host for the samples that go through the engine together. */
#pragma once

#include "model/parts.h"

/* It starts as zeros. To use it again, set the samples' count to 0. */
typedef struct {
  OdmSamples samples;
  gsize most_terms;
  guint32 n_terms;
} OdmTile;

/* For a function that encodes many trips. With all inlined, a sheet stays in registers. */
#define ODM_HOT __attribute__ ((flatten))

void odm_tile_grow (OdmTile *tile, const OdmNetwork *network, gsize n_terms);

/* For the next sample, of a trip with so many links. */
static inline OdmSheet
odm_tile_start_sample (OdmTile *tile, const OdmModel *model, guint32 n_links)
{
  tile->n_terms = tile->samples.count > 0 ? tile->n_terms : 0;
  gsize n_terms = tile->n_terms + odm_spec_bound_terms (&model->spec, n_links);
  if (G_UNLIKELY (n_terms >= tile->most_terms))
    odm_tile_grow (tile, &model->network, n_terms);
  return odm_sheet_start (&model->vocabulary, &model->network, &tile->samples, tile->samples.count,
                          tile->n_terms);
}

static inline void
odm_tile_end_sample (OdmTile *tile, const OdmSheet *sheet)
{
  tile->samples.count++;
  tile->n_terms = sheet->n_terms;
}

void odm_tile_clear (OdmTile *tile);

/* odm_model_estimate, for up to ODM_TILE. In answer.c. */
void odm_model_answer (const OdmModel *model, const OdmDeparture *departures, gsize count,
                       OdmTile *tile, OdmLogTimes *answers, OdmCase *cases, OdmModelFit *fit);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmTile, odm_tile_clear)
