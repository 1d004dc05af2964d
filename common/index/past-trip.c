#include "index/past-trip.h"

#include "index/fingerprint.h"
#include "support/error.h"
#include "support/memory.h"

#define PREFETCH_TRIPS 8

gboolean
odm_trip_columns_init (OdmTripColumns *columns, const OdmBatch *batch, const OdmKeyRule *rule,
                       GError **error)
{
  *columns = (OdmTripColumns){ 0 };
  return odm_key_columns_init (&columns->keys, batch, rule, error)
         && (columns->keys.ends != ODM_ENDS_LINKS || odm_ends_require_routes (batch, error))
         && (columns->etas = odm_batch_require_column (batch, "eta", ODM_TYPE_FLOAT64, error))
         && odm_batch_find_optional (batch, "order_id", ODM_TYPE_ID, &columns->ids, error)
         && odm_batch_find_optional (batch, "depart", ODM_TYPE_FLOAT64, &columns->departs, error);
}

static inline gboolean
read_label (const OdmTripColumns *columns, gsize row, OdmPastTrip *past)
{
  OdmLabel *label = &past->label;
  label->eta = odm_column_get_number (columns->etas, row);
  label->depart = columns->departs ? odm_column_get_number (columns->departs, row) : NAN;
  label->id = columns->ids && odm_has_value (columns->ids, row)
                  ? odm_get_id (columns->ids, row)
                  : (OdmId){ .form = ODM_ID_ROW_NUMBER };
  gboolean has_id = label->id.form != ODM_ID_ROW_NUMBER;
  past->trip = (OdmTrip){ .finish = isnan (label->depart) ? NAN : label->depart + label->eta,
                          .id = has_id ? label->id.key : 0,
                          .has_id = has_id };
  past->block = NULL;
  return odm_eta_is_usable (label->eta);
}

gboolean
odm_trip_columns_peek (const OdmTripColumns *columns, gsize row, OdmPastTrip *past)
{
  const OdmKeyColumns *keys = &columns->keys;
  return odm_has_ends (&keys->columns, keys->ends, row) && odm_key_columns_has_group (keys, row)
         && read_label (columns, row, past);
}

gboolean
odm_trip_columns_get (const OdmTripColumns *columns, gsize row, gint64 *room, OdmPastTrip *past)
{
  gsize n_keys = odm_key_columns_get_past (&columns->keys, row, room, &past->ends);
  if (n_keys == 0 || !read_label (columns, row, past))
    return FALSE;
  past->trip.log_eta = odm_eta_get_log (past->label.eta);
  past->trip.n_keys = (guint8) n_keys;
  if (!past->trip.has_id) {
    odm_past_trip_take_fingerprint (past, columns->keys.ends);
    past->trip.detail = odm_fingerprint_get_detail (&columns->keys, row, past->label.eta);
  }
  return TRUE;
}

void
odm_past_trip_take_fingerprint (OdmPastTrip *past, OdmEndsKind kind)
{
  past->trip.id =
      odm_fingerprint_make_past (kind, &past->ends, past->label.depart, past->label.eta);
}

OdmTripBlock *
odm_trip_block_new (GBytes *bytes)
{
  OdmTripBlock block = { g_bytes_ref (bytes), .batch = odm_batch_new_from_block (bytes, NULL) };
  return g_atomic_rc_box_dup (sizeof block, &block);
}

static void
clear_block (gpointer data)
{
  OdmTripBlock *block = data;
  odm_trip_columns_clear (&block->columns);
  odm_batch_free (block->batch);
  g_bytes_unref (block->bytes);
}

void
odm_trip_block_unref (OdmTripBlock *block)
{
  g_atomic_rc_box_release_full (block, clear_block);
}

void
odm_past_trip_store (const OdmPastTrip *past, guint window, guint32 number, OdmTrip *place)
{
  gint64 *links = (gint64 *) (place + 1);
  guint n_keys = MIN (past->trip.n_keys, window);
  *place = past->trip;
  place->number = number;
  place->n_keys = (guint8) n_keys;
  for (guint i = 0; i < n_keys; i++) {
    links[i] = past->ends.start_keys[i];
    links[window + i] = odm_ends_get_end_key (&past->ends, i);
  }
}

OdmPastTrip
odm_past_trip_from_store (const OdmTrip *place, guint window, const OdmLabel *label)
{
  const gint64 *links = (const gint64 *) (place + 1);
  return (OdmPastTrip){ *place, *label, .ends = { links, links + window, 1 } };
}

static void
copy_window (const OdmLists *lists, gsize first, guint length, gint64 *links)
{
  for (guint i = 0; i < length; i++)
    links[i] = odm_unscramble (lists->keys[lists->windows[first + i]]);
}

OdmPastTrip
odm_past_trip_from_index (const OdmIndex *index, const OdmLabels *labels, gsize rank,
                          OdmWindowLinks links)
{
  const OdmTrip *trip = &index->trips[rank];
  copy_window (&index->heads, rank * index->window, trip->n_keys, links[0]);
  copy_window (&index->tails, rank * index->window, trip->n_keys, links[1]);
  return (OdmPastTrip){ *trip, odm_labels_get (labels, trip->number),
                        .ends = { links[0], links[1], 1 } };
}

static void
prefetch_trip (const OdmIndex *index, gsize rank)
{
  gsize first = rank * index->window, last = first + index->window - 1;
  odm_prefetch (&index->trips[rank]);
  odm_prefetch (&index->heads.windows[first]);
  odm_prefetch (&index->heads.windows[last]);
  odm_prefetch (&index->tails.windows[first]);
  odm_prefetch (&index->tails.windows[last]);
}

gboolean
odm_index_unpack (const OdmIndex *index, const OdmLabels *labels, OdmRange numbers,
                  OdmPastTripFunc take, gpointer data, OdmCancel *cancel, GError **error)
{
  g_autofree guint32 *ranks = g_new0 (guint32, index->n_trips + PREFETCH_TRIPS);
  for (gsize rank = 0; rank < index->n_trips; rank++)
    ranks[index->trips[rank].number] = (guint32) rank;
  for (gsize number = numbers.begin; number < numbers.end; number++) {
    if (number % ODM_CHUNK_TRIPS == 0 && !odm_cancel_check (cancel, error))
      return FALSE;
    OdmWindowLinks links;
    prefetch_trip (index, ranks[number + PREFETCH_TRIPS]);
    OdmPastTrip past = odm_past_trip_from_index (index, labels, ranks[number], links);
    if (!take (&past, data, error))
      return FALSE;
  }
  return TRUE;
}
