/* A finished trip on its way from a batch or an index into a history. */
#pragma once

#include "index/labels.h"
#include "index/store.h"
#include "support/cancel.h"
#include "trips/keys.h"
#include "trips/schema.h"

typedef struct OdmTripBlock OdmTripBlock;

/* It borrows its keys and the text of its id. */
typedef struct {
  OdmTrip trip;
  OdmLabel label;
  OdmEnds ends;
  OdmTripBlock
      *block; /* unless NULL, its keys and log_eta have yet to be read from a row of this */
  gsize row;
} OdmPastTrip;

typedef gboolean (*OdmPastTripFunc) (OdmPastTrip *past, gpointer data, GError **error);

static inline gboolean
odm_trip_meets_needs (const OdmTrip *trip, const OdmHistoryNeeds *needs)
{
  return !(needs->needs_depart && isnan (trip->finish));
}

/* For a trip that has its keys, and no order_id. Leaves the detail as it is. */
void odm_past_trip_take_fingerprint (OdmPastTrip *past, OdmEndsKind kind);

static inline gboolean
odm_eta_is_usable (double eta)
{
  return eta > 0 && !isinf (eta);
}

static inline gint64
odm_eta_get_log (double eta)
{
  return llrint (log (eta) * ODM_LOG_SCALE);
}

/* ---- In a batch ---- */

typedef struct {
  OdmKeyColumns keys;
  const OdmColumn *etas;
  const OdmColumn *ids, *departs; /* may be NULL */
} OdmTripColumns;

/* Clear it even if this fails. */
gboolean odm_trip_columns_init (OdmTripColumns *columns, const OdmBatch *batch,
                                const OdmKeyRule *rule, GError **error);

static inline void
odm_trip_columns_clear (OdmTripColumns *columns)
{
  odm_key_columns_clear (&columns->keys);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmTripColumns, odm_trip_columns_clear)

/* Whether the row claims to have finished, be its eta usable or not. */
static inline gboolean
odm_trip_columns_has_eta (const OdmTripColumns *columns, gsize row)
{
  return !isnan (odm_column_get_number (columns->etas, row));
}

/* FALSE if the row lacks its keys or a usable eta. Without an id it gets that of row 0. `room` is
 * as for odm_key_columns_get_past. */
gboolean odm_trip_columns_get (const OdmTripColumns *columns, gsize row, gint64 *room,
                               OdmPastTrip *past);

/* The same without the keys, log_eta and any fingerprint, which take most of the time. */
gboolean odm_trip_columns_peek (const OdmTripColumns *columns, gsize row, OdmPastTrip *past);

/* A GAtomicRcBox, so that its rows can be read later, on other threads. */
struct OdmTripBlock {
  GBytes *bytes;
  OdmBatch *batch;
  OdmTripColumns columns; /* for its maker to initialise */
};

/* The block must be valid. */
OdmTripBlock *odm_trip_block_new (GBytes *bytes);
void odm_trip_block_unref (OdmTripBlock *block);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTripBlock, odm_trip_block_unref)

/* ---- In a chunk ---- */

void odm_past_trip_store (const OdmPastTrip *past, guint window, guint32 number, OdmTrip *place);
OdmPastTrip odm_past_trip_from_store (const OdmTrip *place, guint window, const OdmLabel *label);

/* ---- In an index that has its windows ---- */

typedef gint64 OdmWindowLinks[2][ODM_LARGEST_WINDOW];

OdmPastTrip odm_past_trip_from_index (const OdmIndex *index, const OdmLabels *labels, gsize rank,
                                      OdmWindowLinks links);

/* Takes the trips with these numbers out again, in history order. */
gboolean odm_index_unpack (const OdmIndex *index, const OdmLabels *labels, OdmRange numbers,
                           OdmPastTripFunc take, gpointer data, OdmCancel *cancel, GError **error);
