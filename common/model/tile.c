#include "model/tile.h"

/* The engine prefetches the rows of terms beyond the last. */
#define SPARE_TERMS 64

void
odm_tile_grow (OdmTile *tile, const OdmNetwork *network, gsize n_terms)
{
  OdmSamples *samples = &tile->samples;
  if (!samples->numbers) {
    samples->numbers = g_new0 (float, (gsize) ODM_TILE * network->n_numbers);
    samples->starts = g_new (guint32, (gsize) ODM_TILE * (network->n_bags + 1));
    samples->goals = g_new (OdmGoal, ODM_TILE);
  }
  tile->most_terms = 2 * n_terms + 1;
  samples->terms = g_renew (OdmTerm, samples->terms, tile->most_terms + SPARE_TERMS);
  memset (samples->terms + tile->n_terms, 0,
          (tile->most_terms + SPARE_TERMS - tile->n_terms) * sizeof (OdmTerm));
}

void
odm_tile_clear (OdmTile *tile)
{
  g_free (tile->samples.numbers);
  g_free (tile->samples.starts);
  g_free (tile->samples.goals);
  g_free (tile->samples.terms);
}
