#include "match/listing.h"

#include <stdlib.h>

#include "match/cpu-search.h"

enum {
  MEMBER_ORDER_ID,
  MEMBER_ETA,
  MEMBER_MASK,
  N_MEMBERS
};

/* Matches are found by rank, not in history order, so the newest have to be picked out. */
typedef struct {
  const OdmIndex *index;
  OdmFilter filter;
  gsize most;
  GArray *matches; /* a trip's number in the high half, its rank in the low */
  guint64 oldest_wanted;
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
    picker->oldest_wanted = g_array_index (picker->matches, guint64, 0);
  }
}

/* Backwards, because trips with the same ending are in history order. */
static gboolean
pick (OdmRange heads, gpointer data)
{
  Picker *picker = data;
  for (gsize at = heads.end; at-- > heads.begin;) {
    guint32 rank = picker->index->heads.values[at];
    const OdmTrip *trip = &picker->index->trips[rank];
    guint64 match = (guint64) trip->number << 32 | rank;
    if (match < picker->oldest_wanted || !odm_filter_keeps (&picker->filter, trip))
      continue;
    g_array_append_val (picker->matches, match);
    if (picker->matches->len > 2 * picker->most + 64)
      keep_newest (picker);
  }
  return TRUE;
}

static gboolean
is_link_at (const OdmLists *lists, gsize place, gint64 link)
{
  return lists->keys[lists->windows[place]] == odm_link_to_key (link);
}

static void
add_mask (OdmColumnBuilder *masks, const OdmIndex *index, gsize rank, gint64 origin,
          gint64 destination)
{
  gsize window = index->window, reach = index->trips[rank].reach;
  guint8 *flags =
      odm_column_builder_extend (odm_column_builder_get_child (masks, 0), 2 * window, 1);
  for (gsize i = 0; i < window; i++) {
    flags[i] = i < reach && is_link_at (&index->heads, rank * window + i, origin);
    flags[window + i] =
        i < reach && is_link_at (&index->tails, rank * window + reach - 1 - i, destination);
  }
  odm_column_builder_end_row (masks);
}

static void
add_entry (OdmColumnBuilder *entries, const OdmListing *listing, guint64 match, gint64 origin,
           gint64 destination)
{
  OdmId id = odm_labels_get_id (listing->labels, match >> 32, listing->records_before);
  odm_column_builder_add_id (odm_column_builder_get_child (entries, MEMBER_ORDER_ID), &id);
  odm_column_builder_add_float64 (odm_column_builder_get_child (entries, MEMBER_ETA),
                                  odm_labels_get_eta (listing->labels, match >> 32));
  add_mask (odm_column_builder_get_child (entries, MEMBER_MASK), listing->index, (guint32) match,
            origin, destination);
  odm_column_builder_end_row (entries);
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

OdmColumnBuilder *
odm_listing_build (const OdmListing *listing, const OdmQueries *queries, const guint64 *counts)
{
  OdmColumnBuilder *lists = new_lists (), *entries = odm_column_builder_get_child (lists, 0);
  g_autoptr (GArray) matches = g_array_new (FALSE, FALSE, sizeof (guint64));
  for (gsize row = 0; row < queries->n_queries; row++) {
    g_array_set_size (matches, 0);
    if (counts[row] > 0) {
      Picker picker = { listing->index, odm_queries_get_filter (queries, row), listing->most,
                        matches, 0 };
      odm_cpu_intersect (listing->index, odm_queries_find_pair (queries, row, listing->index), pick,
                         &picker);
      keep_newest (&picker);
    }
    if (listing->earlier)
      add_earlier_entries (entries, listing->earlier, row, listing->most - matches->len);
    for (guint i = 0; i < matches->len; i++)
      add_entry (entries, listing, g_array_index (matches, guint64, i), queries->origins[row],
                 queries->destinations[row]);
    odm_column_builder_end_row (lists);
  }
  return lists;
}
