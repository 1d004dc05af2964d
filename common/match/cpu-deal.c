#include "match/cpu-deal.h"

#include "support/memory.h"
#include "support/pool.h"

#define PREFETCH_TRIPS 16
#define LONGEST_SPOT G_MAXUINT8

typedef struct {
  OdmDeal *deal;
  const OdmStore *store;
  OdmKeyKind kind;
} Dealing;

/* A slice's keys in the order of its ranks. */
typedef struct {
  guint64 *keys;
  OdmSpot *spots;
  gsize n_keys;
  guint32 *counts; /* by pile */
} Hand;

gboolean
odm_deal_init (OdmDeal *deal, const OdmStore *store, GError **error)
{
  gsize n_slices = (store->n_trips + ODM_SLICE_TRIPS - 1) / ODM_SLICE_TRIPS;
  gsize most_keys = store->n_trips * store->window;
  *deal = (OdmDeal){ .n_trips = store->n_trips, .n_slices = n_slices };
  return (deal->keys = odm_try_alloc (most_keys * sizeof *deal->keys, error))
         && (deal->spots = odm_try_alloc (most_keys * sizeof *deal->spots, error))
         && (deal->pile_starts = odm_try_alloc (n_slices * sizeof *deal->pile_starts, error));
}

void
odm_deal_clear (OdmDeal *deal)
{
  g_clear_pointer (&deal->keys, odm_free);
  g_clear_pointer (&deal->spots, odm_free);
  g_clear_pointer (&deal->numbers, odm_free);
  g_clear_pointer (&deal->pile_starts, odm_free);
}

/* Ranks lead all over the store, so this also asks for a later window. */
static inline OdmWindow
get_window (const OdmStore *store, gsize rank, OdmKeyKind kind)
{
  const OdmTrip *later =
      odm_store_get_trip (store, MIN (rank + PREFETCH_TRIPS, store->n_trips - 1));
  const gint64 *links = (const gint64 *) (later + 1) + (kind == ODM_KEYS_HEAD ? 0 : store->window);
  odm_prefetch (&later->reach);
  odm_prefetch_bytes (links, store->window * sizeof *links);
  return odm_store_get_window (store, rank, kind);
}

static inline guint
pile_of (guint64 key)
{
  return (guint) (key >> (64 - ODM_PILE_BITS));
}

static inline void
add_key (Hand *hand, guint64 key, guint step, guint slot)
{
  hand->counts[pile_of (key)]++;
  hand->keys[hand->n_keys] = key;
  hand->spots[hand->n_keys++] = (OdmSpot){ (guint16) step, (guint8) slot, 1 };
}

static Hand
draw_endings (Hand hand, OdmStore store, gsize first_rank, guint n_trips)
{
  for (guint step = 0; step < n_trips; step++)
    add_key (&hand, odm_order_key (get_window (&store, first_rank + step, ODM_KEYS_ORDER)), step,
             0);
  return hand;
}

static Hand
draw_heads (Hand hand, OdmStore store, gsize first_rank, guint n_trips)
{
  for (guint step = 0; step < n_trips; step++) {
    OdmWindow head = get_window (&store, first_rank + step, ODM_KEYS_HEAD);
    for (guint slot = 0; slot < head.length; slot++)
      add_key (&hand, odm_link_to_key (head.links[slot]), step, slot);
  }
  return hand;
}

static inline guint
count_alike (OdmWindow one, OdmWindow other)
{
  guint n_alike = 0;
  while (n_alike < MIN (one.length, other.length) && one.links[n_alike] == other.links[n_alike])
    n_alike++;
  return n_alike;
}

/* Neighbours in rank share most of their ending, and that part's spots only grow longer. */
static Hand
draw_tails (Hand hand, OdmStore store, gsize first_rank, guint n_trips)
{
  OdmSpot *growing[ODM_LARGEST_WINDOW];
  OdmWindow before = { NULL, 0 }, none = before;
  for (guint step = 0; step <= n_trips; step++) {
    OdmWindow tail = step < n_trips ? get_window (&store, first_rank + step, ODM_KEYS_TAIL) : none;
    guint n_alike = step % LONGEST_SPOT == 0 ? 0 : count_alike (tail, before);
    for (guint slot = n_alike; slot < before.length; slot++)
      growing[slot]->n_trips = (guint8) (step - growing[slot]->first);
    for (guint slot = n_alike; slot < tail.length; slot++) {
      growing[slot] = &hand.spots[hand.n_keys];
      add_key (&hand, odm_link_to_key (tail.links[slot]), step, slot);
    }
    before = tail;
  }
  return hand;
}

static void
deal_hand (Hand hand, const OdmDeal *deal, gsize slice)
{
  guint32 next[ODM_N_PILES], *starts = deal->pile_starts[slice];
  starts[0] = 0;
  for (guint pile = 0; pile < ODM_N_PILES; pile++) {
    starts[pile + 1] = starts[pile] + hand.counts[pile];
    next[pile] = starts[pile];
  }
  gsize start = odm_deal_get_share (deal, slice, 0).begin;
  guint64 *keys = deal->keys + start;
  OdmSpot *spots = deal->spots + start;
  for (gsize i = 0; i < hand.n_keys; i++) {
    guint64 key = hand.keys[i];
    gsize place = next[pile_of (key)]++;
    odm_prefetch ((guint8 *) &keys[place] + ODM_ALIGNMENT);
    odm_prefetch ((guint8 *) &spots[place] + ODM_ALIGNMENT);
    keys[place] = key;
    spots[place] = hand.spots[i];
  }
}

static gboolean
deal_slice (gsize slice, gpointer data, GError **error)
{
  const Dealing *dealing = data;
  guint n_trips = odm_deal_count_trips (dealing->deal, slice);
  gsize first_rank = slice * ODM_SLICE_TRIPS, most_keys = (gsize) n_trips * dealing->deal->width;
  guint64 *room = odm_try_alloc (most_keys * (sizeof (guint64) + sizeof (OdmSpot)), error);
  if (!room)
    return FALSE;
  guint32 counts[ODM_N_PILES] = { 0 };
  Hand hand = { room, (OdmSpot *) (room + most_keys), 0, counts };
  if (dealing->kind == ODM_KEYS_ORDER)
    hand = draw_endings (hand, *dealing->store, first_rank, n_trips);
  else if (dealing->kind == ODM_KEYS_HEAD)
    hand = draw_heads (hand, *dealing->store, first_rank, n_trips);
  else
    hand = draw_tails (hand, *dealing->store, first_rank, n_trips);
  deal_hand (hand, dealing->deal, slice);
  odm_free (room);
  return TRUE;
}

gboolean
odm_deal_keys (OdmDeal *deal, const OdmStore *store, OdmKeyKind kind, guint threads,
               OdmCancel *cancel, GError **error)
{
  Dealing dealing = { deal, store, kind };
  deal->width = kind == ODM_KEYS_ORDER ? 1 : store->window;
  return odm_run_tasks (threads, deal->n_slices, deal_slice, &dealing, cancel, error);
}
