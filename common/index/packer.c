#include "index/packer.h"

#include "support/error.h"
#include "support/memory.h"

static void
free_chunk (gpointer chunk)
{
  odm_free (((OdmChunk *) chunk)->bytes);
}

GArray *
odm_chunks_new (void)
{
  GArray *chunks = g_array_new (FALSE, FALSE, sizeof (OdmChunk));
  g_array_set_clear_func (chunks, free_chunk);
  return chunks;
}

void
odm_packer_init (OdmPacker *packer, guint window, gboolean keeps_labels)
{
  *packer = (OdmPacker){ .window = window,
                         .chunks = odm_chunks_new (),
                         .labels = keeps_labels ? odm_labels_table_new () : NULL };
}

void
odm_packer_clear (OdmPacker *packer)
{
  g_clear_pointer (&packer->fills, odm_fills_free);
  g_clear_pointer (&packer->chunks, g_array_unref);
  g_clear_pointer (&packer->labels, odm_column_builder_free);
  packer->n_trips = 0;
}

/* They double as they grow, and are copied at the end. */
static gboolean
check_room_for_labels (const OdmPacker *packer, GError **error)
{
  return !packer->labels
         || odm_check_memory (odm_column_builder_count_bytes (packer->labels), error);
}

gboolean
odm_packer_add (OdmPastTrip *past, gpointer data, GError **error)
{
  OdmPacker *packer = data;
  gsize trip_size = odm_stored_trip_size (packer->window);
  if (packer->n_trips == ODM_MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                     "the history has more than the limit of %s trips; split it over two matchers",
                     ODM_COUNT (ODM_MOST_TRIPS));
  if (packer->n_trips % ODM_CHUNK_TRIPS == 0) {
    if (!check_room_for_labels (packer, error))
      return FALSE;
    OdmChunk empty = { odm_try_alloc (ODM_CHUNK_TRIPS * trip_size, error), 0 };
    if (!empty.bytes)
      return FALSE;
    g_array_append_val (packer->chunks, empty);
  }
  OdmChunk *chunk = &g_array_index (packer->chunks, OdmChunk, packer->chunks->len - 1);
  OdmTrip *place = (OdmTrip *) (chunk->bytes + chunk->n_trips++ * trip_size);
  guint32 number = (guint32) packer->n_trips++;
  if (past->block)
    odm_fills_add (packer->fills, past, number, place);
  else
    odm_past_trip_store (past, packer->window, number, place);
  if (packer->labels)
    odm_labels_table_add (packer->labels, &past->label);
  return TRUE;
}

guint
odm_packer_count_ready (OdmPacker *packer, gboolean waits)
{
  guint64 pending = odm_fills_find_pending (packer->fills, waits),
          n_stored = MIN (pending, packer->n_trips);
  guint64 n_chunks = odm_round_up (packer->n_trips, ODM_CHUNK_TRIPS) / ODM_CHUNK_TRIPS;
  return packer->chunks->len - (waits ? 0 : (guint) (n_chunks - n_stored / ODM_CHUNK_TRIPS));
}

gboolean
odm_packer_make_labels (const OdmPacker *packer, OdmLabels *labels, GError **error)
{
  *labels = (OdmLabels){ 0 };
  return !packer->labels
         || (check_room_for_labels (packer, error)
             && odm_labels_init (
                 labels, odm_column_builder_to_block (packer->labels, packer->n_trips), error));
}
