#include "trips/keys.h"

#include "trips/groups.h"

gboolean
odm_key_rule_init (OdmKeyRule *rule, const OdmSettings *settings, GError **error)
{
  *rule = (OdmKeyRule){ settings->ends, (guint) settings->window, .cell = settings->cell };
  g_autofree char *same = odm_same_normalise (settings->same, error);
  if (same && g_strlcpy (rule->same, same, sizeof rule->same) > ODM_LONGEST_SAME)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "same is longer than %d bytes; name fewer columns", ODM_LONGEST_SAME);
  return same && odm_zone_find (settings->timezone, &rule->zone, error);
}

guint
odm_key_rule_count_keys (const OdmKeyRule *rule)
{
  return rule->ends == ODM_ENDS_ZONES    ? 1
         : rule->ends == ODM_ENDS_POINTS ? ODM_CELLS_AROUND
                                         : rule->window;
}

gboolean
odm_key_rule_compares_times (const OdmKeyRule *rule, OdmNeighbours neighbours)
{
  return neighbours == ODM_NEIGHBOURS_PAST || odm_same_uses_clock (rule->same);
}

gboolean
odm_key_columns_init (OdmKeyColumns *keys, const OdmBatch *batch, const OdmKeyRule *rule,
                      GError **error)
{
  OdmKeyRule settled = { rule->ends == ODM_ENDS_AUTO
                             ? odm_ends_get_first (odm_ends_find_kinds (batch))
                             : rule->ends,
                         .window = rule->window };
  *keys = (OdmKeyColumns){ odm_end_columns_find (batch), settled.ends,
                           odm_key_rule_count_keys (&settled), .cell = rule->cell };
  if (!*rule->same)
    return TRUE;
  keys->departs = odm_same_uses_clock (rule->same) ? odm_batch_find_column (batch, "depart") : NULL;
  return (keys->groups = odm_groups_new (batch, rule->same, rule->zone, error)) != NULL;
}

void
odm_key_columns_clear (OdmKeyColumns *keys)
{
  g_clear_pointer (&keys->groups, g_free);
}

const char *
odm_key_columns_describe_lack (const OdmKeyColumns *keys, gsize row)
{
  static const char *const lacks[ODM_N_ENDS] = {
    [ODM_ENDS_LINKS] = "links, which the history is matched by",
    [ODM_ENDS_ZONES] = "zones, which the history is matched by",
    [ODM_ENDS_POINTS] = "points, which the history is matched by",
  };
  return odm_key_columns_has_group (keys, row) ? lacks[keys->ends] : "depart, which same needs";
}

static inline const gint64 *
get_id (const OdmColumn *ids, gsize row)
{
  return (const gint64 *) ids->values + row;
}

gboolean
odm_key_columns_get_query (const OdmKeyColumns *keys, gsize row, gint64 *start, gint64 *end)
{
  const OdmEndColumns *columns = &keys->columns;
  if (!odm_key_columns_has_query (keys, row))
    return FALSE;
  OdmEnds route;
  if (keys->ends == ODM_ENDS_LINKS && columns->routes
      && odm_ends_get (columns->routes, row, &route) > 0) {
    *start = *route.start_keys;
    *end = *route.end_keys;
  } else if (keys->ends == ODM_ENDS_POINTS) {
    *start = odm_cell_get_key (odm_get_coordinate (columns, 0, row),
                               odm_get_coordinate (columns, 1, row), keys->cell);
    *end = odm_cell_get_key (odm_get_coordinate (columns, 2, row),
                             odm_get_coordinate (columns, 3, row), keys->cell);
  } else {
    *start = *get_id (columns->origins, row);
    *end = *get_id (columns->destinations, row);
  }
  *start ^= keys->groups ? (gint64) keys->groups[row] : 0;
  return TRUE;
}

gsize
odm_key_columns_make_past (const OdmKeyColumns *keys, gsize row, gint64 *room, OdmEnds *ends)
{
  const OdmEndColumns *columns = &keys->columns;
  gsize n_keys = keys->n_keys;
  if (!odm_has_ends (columns, keys->ends, row) || !odm_key_columns_has_group (keys, row))
    return 0;
  if (keys->ends == ODM_ENDS_POINTS) {
    for (gsize side = 0; side < 2; side++)
      odm_cell_list_around (odm_get_coordinate (columns, 2 * side, row),
                            odm_get_coordinate (columns, 2 * side + 1, row), keys->cell,
                            room + side * n_keys);
    *ends = (OdmEnds){ room, room + n_keys, 1 };
  } else if (keys->ends == ODM_ENDS_ZONES) {
    *ends = (OdmEnds){ get_id (columns->origins, row), get_id (columns->destinations, row), 1 };
  } else {
    gsize n_links = odm_ends_get (columns->routes, row, ends);
    n_keys = MIN (n_keys, n_links);
  }
  for (gsize i = 0; keys->groups && i < n_keys; i++)
    room[i] = ends->start_keys[i] ^ (gint64) keys->groups[row];
  if (keys->groups)
    ends->start_keys = room;
  return n_keys;
}

GBytes *
odm_key_columns_to_routes (const OdmKeyColumns *keys, gsize n_rows, gboolean are_queries,
                           gsize *n_lacking)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *routes = odm_column_builder_add_child (table, "keys", ODM_TYPE_LIST);
  OdmColumnBuilder *links = odm_column_builder_add_child (routes, "item", ODM_TYPE_INT64);
  guint window = are_queries ? 1 : keys->n_keys;
  *n_lacking = 0;
  for (gsize row = 0; row < n_rows; row++) {
    gint64 room[2 * ODM_LARGEST_WINDOW];
    OdmEnds ends = { room, room + 1, 1 };
    guint n_keys = are_queries ? (guint) odm_key_columns_get_query (keys, row, room, room + 1)
                               : (guint) odm_key_columns_get_past (keys, row, room, &ends);
    /* A key that a window repeats counts once. */
    for (guint i = 0; i < window && n_keys > 0; i++)
      odm_column_builder_add_int64 (links, ends.start_keys[MIN (i, n_keys - 1)]);
    for (guint i = window; i-- > 0 && n_keys > 0;)
      odm_column_builder_add_int64 (links, odm_ends_get_end_key (&ends, MIN (i, n_keys - 1)));
    (n_keys > 0 ? odm_column_builder_end_row : odm_column_builder_add_missing) (routes);
    *n_lacking += n_keys == 0 && odm_has_any_ends (&keys->columns, row) ? 1 : 0;
  }
  return odm_column_builder_to_block (table, n_rows);
}
