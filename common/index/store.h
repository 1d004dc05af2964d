/* Trips that wait for their index, and what each adds to it. The CPU and the GPU both compile this.
 *
 * Three times, the index is built by one step: list the trips under the keys that each gives. */
#pragma once

#include "index/layout.h"

#define ODM_CHUNK_TRIPS 32768

/* A trip, then its first `window` links, then its last ones from the end inwards. All chunks but
 * the last are full. */
typedef struct {
  guint8 *bytes;
  gsize n_trips;
} OdmChunk;

typedef struct {
  guint window;
  gsize n_trips;
  const OdmChunk *chunks;
  const guint32 *numbers; /* by rank; NULL until the trips are ordered */
} OdmStore;

typedef enum {
  ODM_KEYS_ORDER, /* one key a trip; the values then are OdmStore.numbers */
  ODM_KEYS_HEAD,
  ODM_KEYS_TAIL,
} OdmKeyKind;

#define ODM_MOST_KEYS (2 * ODM_LARGEST_WINDOW)

ODM_SHARED gsize
odm_stored_trip_size (guint window)
{
  return sizeof (OdmTrip) + 2 * sizeof (gint64) * window;
}

ODM_SHARED const OdmTrip *
odm_store_get_trip (const OdmStore *store, gsize rank)
{
  gsize number = store->numbers ? store->numbers[rank] : rank;
  return (const OdmTrip *) (store->chunks[number / ODM_CHUNK_TRIPS].bytes
                            + number % ODM_CHUNK_TRIPS * odm_stored_trip_size (store->window));
}

typedef struct {
  const gint64 *links;
  guint length;
} OdmWindow;

/* Empty for a rank that no trip has. */
ODM_SHARED OdmWindow
odm_store_get_window (const OdmStore *store, gsize rank, OdmKeyKind kind)
{
  OdmWindow window = { NULL, 0 };
  if (rank < store->n_trips) {
    const OdmTrip *trip = odm_store_get_trip (store, rank);
    window.links = (const gint64 *) (trip + 1) + (kind == ODM_KEYS_HEAD ? 0 : store->window);
    window.length = trip->n_keys;
  }
  return window;
}

/* The tail lists have one step more, which closes the runs of the last trip. */
ODM_SHARED gsize
odm_store_count_steps (const OdmStore *store, OdmKeyKind kind)
{
  return store->n_trips + (kind == ODM_KEYS_TAIL ? 1 : 0);
}

ODM_SHARED guint
odm_store_most_keys (const OdmStore *store, OdmKeyKind kind)
{
  return kind == ODM_KEYS_ORDER ? 1 : kind == ODM_KEYS_HEAD ? store->window : 2 * store->window;
}

/* Packs a hash of each of the last links, the very last in the top bits. A collision costs a few
 * more runs, never a wrong answer. */
ODM_SHARED guint64
odm_order_key (OdmWindow tail)
{
  guint64 key = 0;
  for (guint i = 0, free_bits = 64; i < tail.length && free_bits > 0; i++) {
    guint bits = i == 0 ? 24 : i == 1 ? 8 : 4;
    free_bits -= bits;
    guint64 hash = odm_scramble (tail.links[i]);
    key |= odm_scramble ((gint64) (hash ^ hash >> 32)) >> (64 - bits) << free_bits;
  }
  return key;
}

ODM_SHARED gboolean
odm_has_link (const gint64 *links, guint length, gint64 link)
{
  gboolean found = FALSE;
  for (guint i = 0; i < length; i++)
    found |= links[i] == link;
  return found;
}

/* Gives a key, once, for each link of `window` from `first` on that `without` lacks. */
ODM_SHARED guint
odm_keys_of_difference (OdmWindow window, OdmWindow without, guint first, guint64 *keys)
{
  guint n_keys = 0;
  for (guint i = first; i < window.length; i++) {
    gint64 link = window.links[i];
    if (!odm_has_link (window.links, i, link)
        && !odm_has_link (without.links, without.length, link))
      keys[n_keys++] = odm_scramble (link);
  }
  return n_keys;
}

/* The keys whose lists get this rank. Returns how many. */
ODM_SHARED guint
odm_store_get_keys (const OdmStore *store, OdmKeyKind kind, gsize rank, guint64 *keys)
{
  OdmWindow window = odm_store_get_window (store, rank, kind), before = { NULL, 0 };
  if (kind == ODM_KEYS_ORDER) {
    keys[0] = odm_order_key (window);
    return 1;
  }
  if (kind == ODM_KEYS_TAIL && rank > 0)
    before = odm_store_get_window (store, rank - 1, kind);
  guint n_alike = 0;
  while (n_alike < MIN (window.length, before.length)
         && window.links[n_alike] == before.links[n_alike])
    n_alike++;
  /* A run opens for each link that the trip before lacks, and closes for each that only it has. */
  guint n_opened = odm_keys_of_difference (window, before, n_alike, keys);
  return n_opened + odm_keys_of_difference (before, window, n_alike, keys + n_opened);
}

ODM_SHARED guint32
odm_lists_compute_bucket (const OdmLists *lists, gsize bucket)
{
  if (bucket >> lists->bucket_bits != 0)
    return (guint32) lists->n_keys;
  return (guint32) odm_first_key_from (lists->keys, 0, lists->n_keys,
                                       (guint64) bucket << (64 - lists->bucket_bits));
}

/* No search uses the summary of a span that crosses from one list into the next. */
ODM_SHARED gboolean
odm_index_needs_summary (const OdmIndex *index, gsize number)
{
  const guint32 *ranks = index->heads.values + number * ODM_SUMMARY_SPAN;
  guint n_falls = 0;
  for (guint i = 1; i < ODM_SUMMARY_SPAN; i++)
    n_falls += ranks[i] <= ranks[i - 1] ? 1 : 0;
  return n_falls == 0;
}

ODM_SHARED OdmSummary
odm_index_compute_summary (const OdmIndex *index, gsize number)
{
  OdmFound found = odm_found_nothing ();
  OdmFilter filter = odm_filter_everything ();
  if (odm_index_needs_summary (index, number))
    for (gsize i = number * ODM_SUMMARY_SPAN; i < (number + 1) * ODM_SUMMARY_SPAN; i++)
      odm_found_add_trip (&found, &filter, &index->trips[index->heads.values[i]]);
  return found.summary;
}
