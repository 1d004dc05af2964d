#include "history/listing.h"

#include <stdlib.h>

#include "index/search.h"

enum {
  MEMBER_ORDER_ID,
  MEMBER_ETA,
  MEMBER_MASK,
  N_MEMBERS
};

/* A match that will be listed. Bit i of a mask is the flag for place i of that window. */
typedef struct {
  OdmLabel label;
  guint32 head_mask, tail_mask;
} Entry;

/* Matches are found by rank, not in history order, so the newest have to be picked out. */
typedef struct {
  const OdmIndex *index;
  OdmFilter filter;
  gsize most;
  GArray *matches; /* a trip's number in the high half, its rank in the low */
  guint32 oldest_wanted;
  gsize n_steps;
} Picker;

static int
compare_matches (gconstpointer a, gconstpointer b)
{
  guint64 left = *(const guint64 *) a, right = *(const guint64 *) b;
  return (left > right) - (left < right);
}

static void
keep_newest (Picker *picker)
{
  g_array_sort (picker->matches, compare_matches);
  if (picker->matches->len > picker->most) {
    g_array_remove_range (picker->matches, 0, picker->matches->len - (guint) picker->most);
    picker->oldest_wanted = (guint32) (g_array_index (picker->matches, guint64, 0) >> 32);
  }
}

static guint32
offer (guint32 rank, gpointer data)
{
  Picker *picker = data;
  const OdmTrip *trip = &picker->index->trips[rank];
  guint64 match = (guint64) trip->number << 32 | rank;
  if (trip->number >= picker->oldest_wanted && odm_filter_keeps (&picker->filter, trip))
    g_array_append_val (picker->matches, match);
  if (picker->matches->len > 2 * picker->most + 4)
    keep_newest (picker);
  return picker->oldest_wanted;
}

/* Backwards, because trips with the same ending are in history order. */
static gboolean
offer_heads (OdmRange heads, gpointer data)
{
  Picker *picker = data;
  picker->n_steps += odm_range_length (heads);
  for (gsize at = heads.end; at-- > heads.begin;)
    offer (picker->index->heads.values[at], picker);
  return TRUE;
}

/* Returns FALSE if the row's start key has no table. */
static gboolean
pick_from_table (Picker *picker, OdmPairTables *tables, const OdmQueries *queries, gsize row)
{
  const OdmIndex *index = picker->index;
  OdmOrder order = odm_rule_get_order (&queries->rule);
  OdmNewestTree tree = { index, .sorted = odm_pair_tables_get_sorted (tables, order) };
  gsize start_key = odm_lists_find_key (&index->heads, odm_scramble (queries->start_keys[row]));
  if (!tree.sorted || start_key == index->heads.n_keys
      || !(tree.table = odm_pair_tables_find (tables, order, start_key)))
    return FALSE;
  OdmPairEntries pair = odm_pair_table_find (
      tree.table, odm_lists_find_key (&index->tails, odm_scramble (queries->end_keys[row])),
      odm_sorted_trips_find (tree.sorted, index->n_trips, &picker->filter));
  OdmRange entries = odm_pair_entries_to_add (pair, &queries->rule);
  if (odm_range_length (entries) > picker->most + ODM_CHEAP_STEPS)
    tree = odm_pair_tables_get_newest (tables, order, start_key);
  odm_newest_offer (&tree, entries, picker->oldest_wanted, offer, picker);
  return TRUE;
}

static void
pick_from_lists (Picker *picker, OdmPairTables *tables, const OdmQueries *queries, gsize row)
{
  OdmPair pair = odm_queries_find_pair (queries, row, picker->index);
  odm_index_intersect (picker->index, pair, offer_heads, picker);
  odm_pair_tables_charge (tables, odm_rule_get_order (&queries->rule), queries->start_keys[row],
                          picker->n_steps + odm_pair_count_probes (pair));
}

static gsize
count_room (const OdmListing *listing)
{
  return listing->most - listing->entries->len;
}

gboolean
odm_listing_add_older (OdmListing *listing, const OdmPastTrip *past)
{
  if (count_room (listing) == 0)
    return FALSE;
  Entry entry = { .label = past->label };
  gint64 origin = listing->queries->start_keys[listing->lists->length],
         destination = listing->queries->end_keys[listing->lists->length];
  for (guint i = 0, n_keys = past->trip.n_keys; i < n_keys; i++) {
    entry.head_mask |= (guint32) (past->ends.start_keys[i] == origin) << i;
    entry.tail_mask |= (guint32) (odm_ends_get_end_key (&past->ends, n_keys - 1 - i) == destination)
                       << i;
  }
  odm_label_renumber (&entry.label, listing->records_before);
  g_array_append_val (listing->entries, entry);
  return TRUE;
}

void
odm_listing_search (OdmListing *listing, const OdmIndex *index, OdmPairTables *tables,
                    const OdmLabels *labels, guint32 oldest)
{
  if (count_room (listing) == 0)
    return;
  gsize row = listing->lists->length;
  Picker picker = { index,
                    odm_queries_get_filter (listing->queries, row),
                    count_room (listing),
                    g_array_set_size (listing->matches, 0),
                    oldest,
                    0 };
  if (!pick_from_table (&picker, tables, listing->queries, row))
    pick_from_lists (&picker, tables, listing->queries, row);
  keep_newest (&picker);
  for (guint i = picker.matches->len; i-- > 0;) {
    OdmWindowLinks links;
    guint32 rank = (guint32) g_array_index (picker.matches, guint64, i);
    OdmPastTrip past = odm_past_trip_from_index (index, labels, rank, links);
    odm_listing_add_older (listing, &past);
  }
}

static void
add_entry (OdmColumnBuilder *items, gsize window, const Entry *entry)
{
  OdmColumnBuilder *masks = odm_column_builder_get_child (items, MEMBER_MASK);
  guint8 *flags =
      odm_column_builder_extend (odm_column_builder_get_child (masks, 0), 2 * window, 1);
  for (gsize i = 0; i < window; i++) {
    flags[i] = entry->head_mask >> i & 1;
    flags[window + i] = entry->tail_mask >> i & 1;
  }
  odm_column_builder_end_row (masks);
  odm_column_builder_add_id (odm_column_builder_get_child (items, MEMBER_ORDER_ID),
                             &entry->label.id);
  odm_column_builder_add_float64 (odm_column_builder_get_child (items, MEMBER_ETA),
                                  entry->label.eta);
  odm_column_builder_end_row (items);
}

static void
add_earlier_entries (OdmColumnBuilder *entries, const OdmColumn *earlier, gsize row, gsize room)
{
  gsize first, count;
  const OdmColumn *from = odm_column_get_list (earlier, row, &first, &count);
  gsize n_kept = MIN (count, room);
  odm_column_builder_add_rows (entries, from, first + count - n_kept, n_kept);
}

static OdmColumnBuilder *
new_lists (void)
{
  OdmColumnBuilder *lists = odm_column_builder_new ("match_list", ODM_TYPE_LIST);
  OdmColumnBuilder *entries = odm_column_builder_add_child (lists, "item", ODM_TYPE_STRUCT);
  odm_column_builder_add_child (entries, "order_id", ODM_TYPE_ID);
  odm_column_builder_add_child (entries, "eta", ODM_TYPE_FLOAT64);
  odm_column_builder_add_child (odm_column_builder_add_child (entries, "mask", ODM_TYPE_LIST),
                                "item", ODM_TYPE_UINT8);
  return lists;
}

gboolean
odm_listing_accepts (const OdmColumn *column)
{
  if (column->type != ODM_TYPE_LIST || column->children->type != ODM_TYPE_STRUCT
      || column->children->n_children != N_MEMBERS)
    return FALSE;
  const OdmColumn *members = column->children->children;
  return members[MEMBER_ORDER_ID].type == ODM_TYPE_ID
         && members[MEMBER_ETA].type == ODM_TYPE_FLOAT64
         && members[MEMBER_MASK].type == ODM_TYPE_LIST
         && members[MEMBER_MASK].children->type == ODM_TYPE_UINT8;
}

void
odm_listing_begin (OdmListing *listing, const OdmQueries *queries, guint window, gsize most)
{
  listing->queries = queries;
  listing->window = window;
  listing->most = most;
  listing->lists = new_lists ();
  listing->departs = odm_column_builder_new ("match_departs", ODM_TYPE_LIST);
  odm_column_builder_add_child (listing->departs, "item", ODM_TYPE_FLOAT64);
  listing->entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  listing->matches = g_array_new (FALSE, FALSE, sizeof (guint64));
}

void
odm_listing_end_row (OdmListing *listing)
{
  OdmColumnBuilder *items = odm_column_builder_get_child (listing->lists, 0),
                   *departs = odm_column_builder_get_child (listing->departs, 0);
  if (listing->earlier)
    add_earlier_entries (items, listing->earlier, listing->lists->length, count_room (listing));
  if (listing->earlier_departs)
    add_earlier_entries (departs, listing->earlier_departs, listing->lists->length,
                         count_room (listing));
  odm_column_builder_shorten (departs, items->length);
  odm_column_builder_pad (departs, items->length);
  for (guint i = listing->entries->len; i-- > 0;) {
    const Entry *entry = &g_array_index (listing->entries, Entry, i);
    add_entry (items, listing->window, entry);
    odm_column_builder_add_number (departs, entry->label.depart);
  }
  odm_column_builder_end_row (listing->departs);
  g_array_set_size (listing->entries, 0);
  odm_column_builder_end_row (listing->lists);
}

void
odm_listing_clear (OdmListing *listing)
{
  g_clear_pointer (&listing->lists, odm_column_builder_free);
  g_clear_pointer (&listing->departs, odm_column_builder_free);
  g_clear_pointer (&listing->entries, g_array_unref);
  g_clear_pointer (&listing->matches, g_array_unref);
}
