#include "index/query-columns.h"

#include <string.h>

/* A bitmap of all ones is NULL, and is made only when a bit has to go. */
static void
unset_bit (guint8 **bitmap, gsize n_bits, gsize bit)
{
  if (!*bitmap)
    *bitmap = memset (g_malloc (odm_bitmap_size (n_bits)), 0xff, odm_bitmap_size (n_bits));
  odm_bitmap_unset (*bitmap, bit);
}

static void
find_real_ids (OdmQueryColumns *asked, const OdmColumn *ids)
{
  asked->queries.ids = ids->values;
  if (!ids->validity && ids->n_children == 0)
    return;
  for (gsize row = 0; row < ids->length; row++)
    if (!odm_has_value (ids, row) || odm_column_get_id (ids, row).form == ODM_ID_ROW_NUMBER)
      unset_bit (&asked->has_id, ids->length, row);
  asked->queries.has_id = asked->has_id;
}

static gboolean
has_keys_as_they_are (const OdmKeyColumns *keys)
{
  const OdmEndColumns *ends = &keys->columns;
  return !odm_key_columns_need_room (keys) && ends->origins && ends->destinations
         && !ends->origins->validity && !ends->destinations->validity
         && (keys->ends == ODM_ENDS_LINKS || !ends->routes || ends->routes->children->length == 0);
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
                                     const OdmKeyColumns *keys, const OdmRule *rule,
                                     gboolean wants_ids, GError **error)
{
  const OdmColumn *ids = NULL, *departs = NULL;
  *asked =
      (OdmQueryColumns){ .queries = { .n_queries = odm_batch_get_n_rows (batch), .rule = *rule } };
  if ((keys->ends == ODM_ENDS_LINKS && !keys->columns.points[0]
       && !odm_ends_require_ids (batch, error))
      || (rule->neighbours == ODM_NEIGHBOURS_PAST
          && !(departs = odm_batch_require_column (batch, "depart", ODM_TYPE_FLOAT64, error)))
      || (rule->neighbours == ODM_NEIGHBOURS_OTHERS
          && !(ids = odm_batch_require_column (batch, "order_id", ODM_TYPE_ID, error))))
    return FALSE;
  if (rule->neighbours == ODM_NEIGHBOURS_ALL && wants_ids
      && !odm_batch_find_optional (batch, "order_id", ODM_TYPE_ID, &ids, NULL))
    ids = NULL;

  asked->queries.departs = departs ? departs->values : NULL;
  if (ids)
    find_real_ids (asked, ids);
  g_autofree guint8 *has_time = departs ? find_real_times (departs) : NULL;
  find_asked (asked, keys, rule->neighbours == ODM_NEIGHBOURS_OTHERS ? asked->has_id : has_time);
  return TRUE;
}

gboolean
odm_query_columns_init (OdmQueryColumns *asked, const OdmBatch *batch, const OdmKeyColumns *keys,
                        const OdmRule *rule, gboolean wants_ids, GError **error)
{
  if (!odm_query_columns_init_without_keys (asked, batch, keys, rule, wants_ids, error))
    return FALSE;
  gsize n_rows = asked->queries.n_queries;
  if (!has_keys_as_they_are (keys))
    asked->keys = g_new0 (gint64, 2 * n_rows + 1);
  asked->queries.start_keys = asked->keys ? asked->keys : keys->columns.origins->values;
  asked->queries.end_keys = asked->keys ? asked->keys + n_rows : keys->columns.destinations->values;
  for (gsize row = 0; asked->keys && row < n_rows; row++)
    odm_key_columns_get_query (keys, row, &asked->keys[row], &asked->keys[n_rows + row]);
  return TRUE;
}

void
odm_query_columns_clear (OdmQueryColumns *asked)
{
  g_clear_pointer (&asked->is_asked, g_free);
  g_clear_pointer (&asked->has_id, g_free);
  g_clear_pointer (&asked->keys, g_free);
}
