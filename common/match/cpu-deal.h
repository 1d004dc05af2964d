/* Each slice of ranks deals its keys into piles by their top bits, and keeps their order. */
#pragma once

#include "match/store.h"
#include "support/cancel.h"

#define ODM_PILE_BITS 8
#define ODM_N_PILES (1 << ODM_PILE_BITS)
#define ODM_SLICE_TRIPS 8192

/* Where a key was found: at one slot of the windows of some trips in a row. Only in tails are
 * those more than one. */
typedef struct {
  guint16 first; /* within the slice */
  guint8 slot, n_trips;
} OdmSpot;

/* Keys and their spots, by slice, then by pile. Fresh pages cost as much as dealing does, so one
 * deal's memory serves the next. */
typedef struct {
  gsize n_trips, n_slices;
  guint width; /* the most keys that a trip gives; each slice has room for that */
  guint64 *keys;
  OdmSpot *spots;
  guint32 *numbers; /* for grouping to fill, beside each key; NULL until it does */
  guint32 (*pile_starts)[ODM_N_PILES + 1]; /* within each slice */
} OdmDeal;

/* Clear the deal afterwards, even after a failure. */
gboolean odm_deal_init (OdmDeal *deal, const OdmStore *store, GError **error);
void odm_deal_clear (OdmDeal *deal);

/* A link that a window repeats is dealt each time. */
gboolean odm_deal_keys (OdmDeal *deal, const OdmStore *store, OdmKeyKind kind, guint threads,
                        OdmCancel *cancel, GError **error);

/* Places in `keys` and `spots`. */
static inline OdmRange
odm_deal_get_share (const OdmDeal *deal, gsize slice, gsize pile)
{
  gsize start = slice * ODM_SLICE_TRIPS * deal->width;
  return (OdmRange){ start + deal->pile_starts[slice][pile],
                     start + deal->pile_starts[slice][pile + 1] };
}

static inline guint
odm_deal_count_trips (const OdmDeal *deal, gsize slice)
{
  return (guint) MIN (ODM_SLICE_TRIPS, deal->n_trips - slice * ODM_SLICE_TRIPS);
}
