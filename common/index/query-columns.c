#include "index/query-columns.h"

#include <string.h>

#include "index/fingerprint.h"

/* A bitmap of all ones is NULL, and is made only when a bit has to go. */
static void
unset_bit (guint8 **bitmap, gsize n_bits, gsize bit)
{
  if (!*bitmap)
    *bitmap = memset (g_malloc (odm_bitmap_size (n_bits)), 0xff, odm_bitmap_size (n_bits));
  odm_bitmap_unset (*bitmap, bit);
}

static gboolean
has_order_id (const OdmColumn *ids, gsize row)
{
  return ids && odm_has_value (ids, row) && odm_get_id (ids, row).form != ODM_ID_ROW_NUMBER;
}

/* Once the queries have their keys. A query with neither an order_id nor an eta is nobody. */
static void
find_ids (OdmQueryColumns *asked, const OdmBatch *batch, const OdmKeyColumns *keys)
{
  OdmQueries *queries = &asked->queries;
  const OdmColumn *ids = odm_batch_find_of_type (batch, "order_id", ODM_TYPE_ID),
                  *etas = odm_batch_find_of_type (batch, "eta", ODM_TYPE_FLOAT64),
                  *departs = odm_batch_find_of_type (batch, "depart", ODM_TYPE_FLOAT64);
  gsize n_rows = queries->n_queries, n_named = 0;
  for (gsize row = 0; ids && row < n_rows; row++)
    n_named += has_order_id (ids, row) ? 1 : 0;
  queries->ids = n_named > 0 ? ids->values : NULL;
  if (n_named == n_rows || (n_named == 0 && !(etas && odm_column_has_any_value (etas))))
    return;
  queries->ids = asked->ids = g_new0 (gint64, n_rows);
  for (gsize row = 0; row < n_rows; row++) {
    if (n_named > 0 && has_order_id (ids, row)) {
      asked->ids[row] = odm_get_id (ids, row).key;
      continue;
    }
    unset_bit (&asked->has_id, n_rows, row);
    double eta = etas ? odm_column_get_number (etas, row) : NAN;
    if (eta > 0 && odm_bit_or_true (queries->is_asked, row))
      asked->ids[row] =
          odm_fingerprint_make (queries->start_keys[row], queries->end_keys[row],
                                departs ? odm_column_get_number (departs, row) : NAN, eta)
          | odm_fingerprint_get_detail (keys, row, eta);
  }
  queries->has_id = asked->has_id;
}

static gboolean
has_keys_as_they_are (const OdmKeyColumns *keys)
{
  const OdmEndColumns *ends = &keys->columns;
  return !odm_key_columns_need_room (keys) && ends->origins && ends->destinations
         && !ends->origins->validity && !ends->destinations->validity
         && (!ends->routes || ends->routes->children->length == 0
             || (keys->ends == ODM_ENDS_LINKS && !odm_ends_may_have_zones (ends)));
}

static gboolean
has_all_points (const OdmKeyColumns *keys)
{
  const OdmColumn *const *points = keys->columns.points;
  gboolean has_all = keys->ends == ODM_ENDS_POINTS && points[0] && !keys->groups;
  for (gsize lat = 0; has_all && lat < G_N_ELEMENTS (keys->columns.points); lat += 2)
    has_all = !points[lat]->validity && !points[lat + 1]->validity
              && odm_are_surely_places (points[lat]->values, points[lat + 1]->values,
                                        points[lat]->length);
  return has_all;
}

static void
find_asked (OdmQueryColumns *asked, const OdmKeyColumns *keys, const guint8 *has_needed)
{
  gsize n_rows = asked->n_asked = asked->queries.n_queries;
  gboolean all_have_keys = has_keys_as_they_are (keys) || has_all_points (keys);
  for (gsize row = 0; row < n_rows && (!all_have_keys || has_needed); row++) {
    gboolean has_keys = all_have_keys || odm_key_columns_has_query (keys, row);
    if (has_keys && odm_bit_or_true (has_needed, row))
      continue;
    unset_bit (&asked->is_asked, n_rows, row);
    asked->n_asked--;
    if (odm_has_any_ends (&keys->columns, row) && asked->n_lacking++ == 0) {
      asked->first_lacking = row;
      asked->key_lack = has_keys ? NULL : odm_key_columns_describe_lack (keys, row);
    }
  }
  asked->queries.is_asked = asked->is_asked;
}

/* Our readers never give NaN, but other elements may. */
static guint8 *
find_real_times (const OdmColumn *departs)
{
  const double *times = departs->values;
  gboolean has_nan = FALSE;
  for (gsize row = 0; row < departs->length; row++)
    has_nan |= isnan (times[row]);
  guint8 *has_time = NULL;
  for (gsize row = 0; row < departs->length && (has_nan || departs->validity); row++)
    if (!odm_has_value (departs, row) || isnan (times[row]))
      unset_bit (&has_time, departs->length, row);
  return has_time;
}

gboolean
odm_query_columns_init_without_keys (OdmQueryColumns *asked, const OdmBatch *batch,
                                     const OdmKeyColumns *keys, const OdmRule *rule, GError **error)
{
  const OdmColumn *departs = NULL;
  *asked =
      (OdmQueryColumns){ .queries = { .n_queries = odm_batch_get_n_rows (batch), .rule = *rule } };
  if ((keys->ends == ODM_ENDS_LINKS && !keys->columns.points[0]
       && !odm_ends_require_ids (batch, error))
      || (rule->neighbours == ODM_NEIGHBOURS_PAST
          && !(departs = odm_batch_require_column (batch, "depart", ODM_TYPE_FLOAT64, error))))
    return FALSE;
  asked->queries.departs = departs ? departs->values : NULL;
  g_autofree guint8 *has_time = departs ? find_real_times (departs) : NULL;
  find_asked (asked, keys, has_time);
  return TRUE;
}

gboolean
odm_query_columns_init (OdmQueryColumns *asked, const OdmBatch *batch, const OdmKeyColumns *keys,
                        const OdmRule *rule, gboolean wants_ids, GError **error)
{
  if (!odm_query_columns_init_without_keys (asked, batch, keys, rule, error))
    return FALSE;
  gsize n_rows = asked->queries.n_queries;
  if (!has_keys_as_they_are (keys))
    asked->keys = g_new0 (gint64, 2 * n_rows + 1);
  asked->queries.start_keys = asked->keys ? asked->keys : keys->columns.origins->values;
  asked->queries.end_keys = asked->keys ? asked->keys + n_rows : keys->columns.destinations->values;
  for (gsize row = 0; asked->keys && row < n_rows; row++)
    odm_key_columns_get_query (keys, row, &asked->keys[row], &asked->keys[n_rows + row]);
  if (rule->neighbours == ODM_NEIGHBOURS_OTHERS
      || (rule->neighbours == ODM_NEIGHBOURS_ALL && wants_ids))
    find_ids (asked, batch, keys);
  return TRUE;
}

void
odm_query_columns_clear (OdmQueryColumns *asked)
{
  g_clear_pointer (&asked->is_asked, g_free);
  g_clear_pointer (&asked->has_id, g_free);
  g_clear_pointer (&asked->keys, g_free);
  g_clear_pointer (&asked->ids, g_free);
}

GBytes *
odm_query_columns_make_id_block (const OdmQueryColumns *asked)
{
  const OdmQueries *queries = &asked->queries;
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *ids = odm_column_builder_add_child (table, "order_id", ODM_TYPE_ID);
  for (gsize row = 0; row < queries->n_queries; row++) {
    if (odm_queries_get_filter (queries, row).has_id)
      odm_column_builder_add_id (ids, &(OdmId){ .key = queries->ids[row] });
    else
      odm_column_builder_add_missing (ids);
  }
  return odm_column_builder_to_block (table, queries->n_queries);
}
