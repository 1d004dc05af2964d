#include "model/shapes/columns.h"

#include "model/places.h"
#include "read/dialect/values/text.h"
#include "trips/schema.h"
#include "trips/stops.h"

#define MOST_LISTED 5
#define LONGEST_QUOTE 24

/* A column that has fewer of the trips' zones may have them by chance. */
#define LEAST_COVER 0.25

/* A count of the rows may have a few more of the trips' zones than the ids do. */
#define RIVAL_COVER 0.66

static const char *
get_name (const OdmGeoFeatures *features, guint column)
{
  return features->columns->pdata[column];
}

OdmId
odm_cell_to_zone (const char *cell)
{
  OdmValue value = odm_text_to_id (odm_text_from (cell)),
           string = odm_text_as_string (odm_text_from (cell));
  OdmId id;
  if (!odm_value_to_id (&value, &id))
    odm_value_to_id (&string, &id);
  return id;
}

/* 0 if it is missing. */
static guint64
get_key (const OdmGeoFeatures *features, guint feature, guint column)
{
  const char *cell = odm_geo_features_get_cell (features, feature, column);
  return *cell ? odm_id_key (odm_cell_to_zone (cell).key) : 0;
}

static guint
find_column (const OdmGeoFeatures *features, const char *name)
{
  for (guint column = 0; column < features->columns->len; column++)
    if (g_ascii_strcasecmp (get_name (features, column), name) == 0)
      return column;
  return ODM_NO_ZONE_COLUMN;
}

/* Those that are marked, or all, each with its first value. */
static char *
list_columns (const OdmGeoFeatures *features, const gboolean *are_marked)
{
  GString *list = g_string_new (NULL);
  for (guint column = 0; column < features->columns->len; column++) {
    if (are_marked && !are_marked[column])
      continue;
    guint feature = 0;
    while (feature + 1 < odm_geo_features_count (features)
           && !*odm_geo_features_get_cell (features, feature, column))
      feature++;
    const char *cell = odm_geo_features_get_cell (features, feature, column);
    g_autofree char *value =
        g_utf8_substring (cell, 0, MIN (g_utf8_strlen (cell, -1), LONGEST_QUOTE));
    g_string_append_printf (list, "%s%s (%s)", list->len > 0 ? ", " : "",
                            get_name (features, column), value);
  }
  return g_string_free (list, FALSE);
}

static gboolean
check_named (const OdmGeoFeatures *features, const char *setting, const char *name, GError **error)
{
  if (!odm_is_set (name) || find_column (features, name) != ODM_NO_ZONE_COLUMN)
    return TRUE;
  g_autofree char *all = list_columns (features, NULL);
  return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "it has no column %s; set %s to one of %s", name,
                   ODM_NAME (setting), all);
}

gboolean
odm_features_check_columns (const OdmGeoFeatures *features, const OdmSettings *settings,
                            GError **error)
{
  return check_named (features, "zone-id", settings->zone_id, error)
         && check_named (features, "zone-name", settings->zone_name, error);
}

/* ---- Choosing ---- */

typedef gboolean (*NameTest) (const char *name);

/* Without a layer's name, case, spaces and underscores. */
static char *
loosen (const char *name)
{
  char *loose = g_ascii_strdown (strrchr (name, '.') ? strrchr (name, '.') + 1 : name, -1),
       *end = loose;
  for (const char *at = loose; *at; at++)
    if (*at != ' ' && *at != '_')
      *end++ = *at;
  *end = 0;
  return loose;
}

/* The first of the marked columns, if all of them agree on every feature. With a test, only those
 * count whose names pass it. */
static guint
find_only (const OdmGeoFeatures *features, const gboolean *are_marked, NameTest test)
{
  guint only = ODM_NO_ZONE_COLUMN;
  for (guint column = 0; column < features->columns->len; column++) {
    g_autofree char *name = loosen (get_name (features, column));
    if (!are_marked[column] || (test && !test (name)))
      continue;
    only = MIN (only, column);
    for (guint feature = 0; feature < odm_geo_features_count (features); feature++)
      if (get_key (features, feature, column) != get_key (features, feature, only))
        return ODM_NO_ZONE_COLUMN;
  }
  return only;
}

static gboolean
ends_one_of (const char *const *names, const char *end)
{
  for (; *names; names++) {
    g_autofree char *name = loosen (*names);
    if (g_str_has_suffix (name, end))
      return TRUE;
  }
  return FALSE;
}

/* As tables of places or of trips have it: LocationID, or the end of pickup_community_area. */
static gboolean
is_name_of_ids (const char *name)
{
  return g_str_equal (name, "zoneid")
         || (strlen (name) > strlen ("id")
             && (ends_one_of (odm_stop_names[ODM_STOP_ID].names, name)
                 || ends_one_of (odm_trip_names[ODM_FIELD_ORIGIN].names, name)));
}

static guint
count_covered (const OdmGeoFeatures *features, guint column, GHashTable *used)
{
  g_auto (OdmKeyMap) covered = { 0 };
  for (guint feature = 0; feature < odm_geo_features_count (features); feature++) {
    guint64 key = get_key (features, feature, column);
    if (g_hash_table_contains (used, &key))
      odm_key_map_add (&covered, key, NULL);
  }
  return covered.count;
}

static int
compare_ids (gconstpointer one, gconstpointer other)
{
  gsize a = strlen (one), b = strlen (other);
  return a != b ? (a > b) - (a < b) : strcmp (one, other);
}

/* The first few. */
static char *
list_ids (GHashTable *zones)
{
  g_autoptr (GList) sorted = g_list_sort (g_hash_table_get_values (zones), compare_ids);
  GString *list = g_string_new (NULL);
  const GList *id = sorted;
  for (guint i = 0; id && i < MOST_LISTED; i++, id = id->next)
    g_string_append_printf (list, "%s%s", i > 0 ? ", " : "", (const char *) id->data);
  return g_string_free (g_string_append (list, id ? ", ..." : ""), FALSE);
}

static guint
choose_ids (const OdmGeoFeatures *features, const char *given, GHashTable *used, GError **error)
{
  guint n_columns = features->columns->len, most = 0;
  g_autofree guint *covers = g_new0 (guint, n_columns);
  g_autofree gboolean *fits = g_new (gboolean, n_columns);
  for (guint column = 0; column < n_columns; column++) {
    if (odm_is_set (given) ? column == find_column (features, given)
                           : !g_str_equal (get_name (features, column), ODM_FEATURE_NUMBER))
      covers[column] = count_covered (features, column, used);
    most = MAX (most, covers[column]);
  }
  if (most == 0 || (!odm_is_set (given) && most < LEAST_COVER * g_hash_table_size (used))) {
    g_autofree char *ids = list_ids (used), *all = list_columns (features, NULL);
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "%s has %s%s of the trips' %s zones (%s); give the file of those zones, or set %s to "
              "one of %s",
              odm_is_set (given) ? given : "it", most > 0 ? "only " : "",
              most > 0 ? ODM_COUNT (most) : "none", ODM_COUNT (g_hash_table_size (used)), ids,
              ODM_NAME ("zone-id"), all);
    return ODM_NO_ZONE_COLUMN;
  }
  for (guint column = 0; column < n_columns; column++)
    fits[column] = covers[column] >= RIVAL_COVER * most;
  guint chosen = find_only (features, fits, NULL);
  if (chosen == ODM_NO_ZONE_COLUMN
      && (chosen = find_only (features, fits, is_name_of_ids)) == ODM_NO_ZONE_COLUMN) {
    g_autofree char *rivals = list_columns (features, fits);
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "several columns have the trips' zones, and they disagree; set %s to one of %s",
              ODM_NAME ("zone-id"), rivals);
  }
  return chosen;
}

/* Words, and mostly different ones for different zones, unlike those of their borough. */
static gboolean
could_be_names (const OdmGeoFeatures *features, guint column, guint ids)
{
  g_auto (OdmKeyMap) zones = { 0 }, words = { 0 };
  for (guint feature = 0; feature < odm_geo_features_count (features); feature++) {
    OdmText cell = odm_text_from (odm_geo_features_get_cell (features, feature, column));
    guint64 zone = get_key (features, feature, ids);
    if (zone == 0)
      continue;
    odm_key_map_add (&zones, zone, NULL);
    if (odm_text_size (cell) > 0 && !odm_text_parse_number (cell, &(OdmValue){ 0 })
        && !g_regex_match_simple (
            "^\\{?[[:xdigit:]-]{36}\\}?$|^\\d{4}[-/]\\d\\d[-/]|^<|^https?:", cell.at, 0, 0))
      odm_key_map_add (&words, get_key (features, feature, column), NULL);
  }
  return column != ids && 2 * words.count > zones.count;
}

static gboolean
is_name_of_names (const char *name)
{
  return g_str_equal (name, "name") || g_str_equal (name, "zone");
}

static gboolean
speaks_of_names (const char *name)
{
  return strstr (name, "name") != NULL;
}

/* Zones need no names, so it may choose none. */
static gboolean
choose_names (const OdmGeoFeatures *features, const char *given, guint ids, guint *chosen,
              GError **error)
{
  *chosen = odm_is_set (given) ? find_column (features, given) : ODM_NO_ZONE_COLUMN;
  g_autofree gboolean *fits = g_new0 (gboolean, features->columns->len);
  gboolean has_any = FALSE;
  for (guint column = 0; *chosen == ODM_NO_ZONE_COLUMN && column < features->columns->len; column++)
    has_any |= fits[column] = could_be_names (features, column, ids);
  const NameTest tests[] = { NULL, is_name_of_names, speaks_of_names };
  for (gsize i = 0; *chosen == ODM_NO_ZONE_COLUMN && i < G_N_ELEMENTS (tests); i++)
    *chosen = find_only (features, fits, tests[i]);
  if (*chosen != ODM_NO_ZONE_COLUMN || !has_any)
    return TRUE;
  g_autofree char *rivals = list_columns (features, fits);
  return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                   "several columns could be the zones' names; set %s to one of %s",
                   ODM_NAME ("zone-name"), rivals);
}

static void
warn_of_shapeless (const OdmGeoFeatures *features, guint column, GHashTable *used,
                   const OdmListener *listener)
{
  g_autoptr (GHashTable) lacking = g_hash_table_new (g_int64_hash, g_int64_equal);
  GHashTableIter each;
  g_hash_table_iter_init (&each, used);
  for (gpointer key, id; g_hash_table_iter_next (&each, &key, &id);)
    g_hash_table_insert (lacking, key, id);
  for (guint feature = 0; feature < odm_geo_features_count (features); feature++)
    g_hash_table_remove (lacking, &(guint64){ get_key (features, feature, column) });
  g_autofree char *ids = list_ids (lacking);
  if (g_hash_table_size (lacking) > 0)
    odm_warn (listener,
              "%s of the trips' %s zones have no shape by %s (%s); they are learnt from and "
              "answered, but no point is put in them",
              ODM_COUNT (g_hash_table_size (lacking)), ODM_COUNT (g_hash_table_size (used)),
              get_name (features, column), ids);
}

gboolean
odm_features_choose_columns (const OdmGeoFeatures *features, const OdmSettings *settings,
                             GHashTable *used, guint *ids, guint *names, GError **error)
{
  *ids = choose_ids (features, settings->zone_id, used, error);
  if (*ids == ODM_NO_ZONE_COLUMN
      || !choose_names (features, settings->zone_name, *ids, names, error))
    return FALSE;
  warn_of_shapeless (features, *ids, used, &settings->listener);
  return TRUE;
}
