#include "trips/groups.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "batch/batch.h"
#include "batch/logical-type.h"
#include "read/dialect/values/text.h"
#include "support/settings.h"

#define HOUR 3600
#define DAY 86400
#define MISSING_KEY G_MININT64

static gboolean
is_by_clock (const char *name)
{
  return g_strv_contains ((const char *const[]){ "hour", "weekday", "weekend", NULL }, name);
}

static int
compare_names (gconstpointer one, gconstpointer other)
{
  return strcmp (*(const char *const *) one, *(const char *const *) other);
}

char *
odm_same_normalise (const char *same, GError **error)
{
  g_autofree char *lower = g_ascii_strdown (same ? same : "", -1);
  g_auto (GStrv) names = odm_setting_split ("same", lower, error);
  if (!names)
    return NULL;
  qsort (names, g_strv_length (names), sizeof *names, compare_names);
  return g_strjoinv (",", names);
}

GStrv
odm_same_list_columns (const char *same, GError **error)
{
  GStrv names = odm_setting_split ("same", same, error);
  gsize n_kept = 0;
  for (gsize i = 0; names && names[i]; i++) {
    g_autofree char *name = g_steal_pointer (&names[i]), *lower = g_ascii_strdown (name, -1);
    if (!is_by_clock (lower))
      names[n_kept++] = g_steal_pointer (&name);
  }
  return names;
}

gboolean
odm_same_uses_clock (const char *same)
{
  g_auto (GStrv) names = g_strsplit (same, ",", -1);
  for (char **name = names; *name; name++)
    if (is_by_clock (*name))
      return TRUE;
  return FALSE;
}

/* ---- A value's key, which is the same in whatever format and type the value came ---- */

static gint64
get_value_key (const OdmValue *value)
{
  OdmId id;
  if (odm_value_to_id (value, &id))
    return id.key;
  return value->kind == ODM_VALUE_NIL || isnan (value->real) ? MISSING_KEY
                                                             : value->integer; /* a float's bits */
}

static gint64
get_text_key (OdmText text)
{
  gboolean is_true;
  if (odm_text_size (text) >= strlen ("true") && odm_text_parse_boolean (text, &is_true))
    return is_true;
  OdmValue value = odm_text_to_id (text);
  return get_value_key (&value);
}

static gint64
get_key (const OdmColumn *column, gsize row)
{
  if (!(column = odm_column_find_holder (column, row)))
    return MISSING_KEY;
  const char *bytes = column->values;
  OdmId id = column->type == ODM_TYPE_ID ? odm_get_id (column, row) : (OdmId){ 0 };
  if (id.form == ODM_ID_STRING)
    return get_text_key ((OdmText){ id.text, id.text + id.text_size });
  switch (column->type) {
    case ODM_TYPE_STRING:
      return get_text_key (
          (OdmText){ bytes + column->offsets[row], bytes + column->offsets[row + 1] });
    case ODM_TYPE_FLOAT64:
      return get_value_key (
          &(OdmValue){ ODM_VALUE_FLOAT64, .real = odm_column_get_number (column, row) });
    case ODM_TYPE_UINT8:
      return (guint8) bytes[row];
    default:
      return ((const gint64 *) column->values)[row];
  }
}

static gint64
get_clock_key (const char *name, double local)
{
  if (!(fabs (local) < 1e15))
    return MISSING_KEY;
  gint64 second = (gint64) floor (local), day = second / DAY - (second % DAY < 0 ? 1 : 0);
  gint64 weekday = ((day + 3) % 7 + 7) % 7; /* from Monday; 1970 began on a Thursday */
  if (*name == 'h')
    return (second - day * DAY) / HOUR;
  return name[strlen ("week")] == 'd' ? weekday : weekday >= 5;
}

/* ---- Groups ---- */

static gboolean
holds_single_values (const OdmColumn *column)
{
  gboolean is_single = column->type != ODM_TYPE_LIST
                       && (column->type != ODM_TYPE_STRUCT
                           || odm_format_get_kind (column->format) == ODM_LOGICAL_UNION);
  for (gsize i = 0; is_single && i < column->n_children; i++)
    is_single = holds_single_values (&column->children[i])
                || !odm_column_has_any_value (&column->children[i]);
  return is_single;
}

/* A kept column comes after a field of the same name, and is as the input has it. */
static const OdmColumn *
find_column (const OdmBatch *batch, const char *name, GError **error)
{
  for (gsize i = odm_batch_get_n_columns (batch); i-- > 0;) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if (g_ascii_strcasecmp (odm_column_get_written_name (column), name) != 0)
      continue;
    if (holds_single_values (column))
      return column;
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "same names %s, which holds lists or maps; name a column of single values", name);
    return NULL;
  }
  odm_batch_set_missing_error (batch, name, error);
  g_prefix_error (error, "same names %s, but ", name);
  return NULL;
}

guint64 *
odm_groups_new (const OdmBatch *batch, const char *same, const OdmZone *zone, GError **error)
{
  gsize n_rows = odm_batch_get_n_rows (batch);
  g_autofree guint64 *groups = g_new0 (guint64, n_rows + 1);
  g_auto (GStrv) names = g_strsplit (same, ",", -1);
  for (char **name = names; *name && n_rows > 0; name++) {
    gboolean by_clock = is_by_clock (*name);
    const OdmColumn *column =
        by_clock ? odm_batch_require_column (batch, "depart", ODM_TYPE_FLOAT64, error)
                 : find_column (batch, *name, error);
    if (!column)
      return NULL;
    for (gsize row = 0; row < n_rows; row++) {
      gint64 key =
          by_clock
              ? get_clock_key (*name, odm_zone_to_local (zone, odm_column_get_number (column, row)))
              : get_key (column, row);
      groups[row] = XXH3_64bits_withSeed (&key, sizeof key, groups[row]);
    }
  }
  return g_steal_pointer (&groups);
}
