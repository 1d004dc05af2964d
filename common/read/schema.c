#include "read/schema.h"

#include "read/dialect/values/text.h"
#include "read/dialect/values/units.h"
#include "read/records.h"

static gboolean
is_filler (char c)
{
  return c == ' ' || c == '_' || c == '.' || c == '-';
}

static gsize
count_loosely (OdmText name)
{
  gsize size = 0;
  for (; name.at < name.end; name.at++)
    size += is_filler (*name.at) ? 0 : 1;
  return size;
}

/* What follows the name in the word, or NULL if the word does not start with it. */
static const char *
match_loosely (OdmText name, const char *word)
{
  for (; name.at < name.end; name.at++) {
    if (is_filler (*name.at))
      continue;
    while (is_filler (*word))
      word++;
    if (!*word || g_ascii_tolower (*name.at) != g_ascii_tolower (*word++))
      return NULL;
  }
  return word;
}

static OdmKey
make_key (const OdmSchema *schema, const char *name, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  return (OdmKey){ name,
                   field,
                   ODM_MOST_FIELD_KEYS,
                   info->type,
                   .is_marker = (schema->markers >> field & 1) != 0,
                   .is_incidental = info->flags & ODM_INCIDENTAL && !schema->choices[field],
                   .says_seconds = strcasestr (name, "sec") != NULL,
                   .is_in_degrees = (info->flags & ODM_IN_DEGREES) != 0 };
}

static OdmKey *
add_key (OdmSchema *schema, const char *name, guint field, gboolean is_loose)
{
  g_assert (schema->n_keys < ODM_MOST_FIELD_KEYS);
  OdmKey *key = &schema->keys[schema->n_keys];
  *key = make_key (schema, name, field);
  key->number = schema->n_keys++;
  key->loose_size = is_loose ? count_loosely (odm_text_from (name)) : 0;
  return key;
}

static void
add_usual_keys (OdmSchema *schema, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  for (gsize i = 0; i < ODM_MOST_NAMES && info->names[i]; i++)
    add_key (schema, info->names[i], field, (info->flags & ODM_LOOSE_NAMES) != 0);
}

static void
add_other_keys (OdmSchema *schema, guint field)
{
  const OdmOtherNames *others = schema->type->other_names;
  for (const char *const *name = others ? others[field].names : NULL; name && *name; name++)
    add_key (schema, *name, field, TRUE);
  for (const char *const *name = others ? others[field].dates : NULL; name && *name; name++) {
    OdmKey *key = add_key (schema, *name, field, TRUE);
    key->part = ODM_KEY_DATE;
    key->is_incidental = TRUE;
  }
}

/* Adds a word to a list like "a, b or c". */
static void
add_alternative (GString *list, const char *word, gboolean is_last)
{
  g_string_append_printf (list, "%s%s", list->len == 0 ? "" : is_last ? " or " : ", ", word);
}

/* Returns the value of FIELD=VALUE, where the field is one of these. */
static char *
split_choice (const OdmSchema *schema, const char *setting, const char *choice, guint32 fields,
              guint *chosen, GError **error)
{
  g_auto (GStrv) sides = g_strsplit (choice, "=", 2);
  g_autoptr (GString) names = g_string_new (NULL);
  ODM_FOR_BITS (field, fields) {
    const char *name = schema->type->fields[ *chosen = (guint) field].names[0];
    if (sides[0] && sides[1] && g_str_equal (g_strstrip (sides[0]), name))
      return g_strdup (g_strstrip (sides[1]));
    add_alternative (names, name, fields >> field == 1);
  }
  if (fields)
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s: '%s' is not FIELD=%s, where FIELD is %s", setting,
              choice, g_str_equal (setting, "units") ? "UNIT" : "KEY", names->str);
  else
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s is for trips, and these are %s; leave it out",
              setting, schema->type->many);
  return NULL;
}

/* DATE+CLOCK. The whole stays a key too, as a column may be called "time (UTC+1)". The clock
 * outranks the date, so that a date without its clock is not taken for midnight. */
static void
add_date_and_clock (OdmSchema *schema, guint field)
{
  g_auto (GStrv) parts = g_strsplit (schema->choices[field], "+", 2);
  if (schema->type->fields[field].type != ODM_HOLDS_TIME || !parts[1])
    return;
  add_key (schema, g_intern_string (g_strstrip (parts[1])), field, FALSE)->part = ODM_KEY_CLOCK;
  add_key (schema, g_intern_string (g_strstrip (parts[0])), field, FALSE)->part = ODM_KEY_DATE;
}

static gboolean
choose (OdmSchema *schema, const char *choice, GError **error)
{
  guint field;
  g_autofree char *key = split_choice (schema, "fields", choice,
                                       G_MAXUINT32 >> (32 - schema->type->n_fields), &field, error);
  if (!key)
    return FALSE;
  if (schema->choices[field] || odm_schema_find_key (schema, key, strlen (key)))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "fields: '%s' repeats a field or a key; name each once", choice);
  if (*(schema->choices[field] = g_steal_pointer (&key))) {
    add_key (schema, schema->choices[field], field, FALSE);
    add_date_and_clock (schema, field);
  }
  return TRUE;
}

/* NULL for a field that measures nothing. */
static const OdmUnit *
get_units (const OdmFieldInfo *info)
{
  return info->type == ODM_HOLDS_DURATION ? odm_time_units
         : info->flags & ODM_IN_METRES    ? odm_length_units
                                          : NULL;
}

static gboolean
choose_unit (OdmSchema *schema, const char *choice, GError **error)
{
  const OdmFieldInfo *infos = schema->type->fields;
  guint32 measured = 0;
  guint field;
  for (field = 0; field < schema->type->n_fields; field++)
    if (get_units (&infos[field]))
      measured |= 1U << field;
  g_autofree char *unit = split_choice (schema, "units", choice, measured, &field, error);
  if (!unit)
    return FALSE;
  if (schema->units[field] > 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "units: '%s' repeats a field; name each once",
                     choice);
  const OdmUnit *units = get_units (&infos[field]);
  g_autoptr (GString) names = g_string_new (NULL);
  for (; units->name && !g_str_equal (units->name, unit); units++)
    add_alternative (names, units->name, !units[1].name);
  return (schema->units[field] = units->size) > 0
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS, "units: %s takes %s, not '%s'",
                      infos[field].names[0], names->str, unit);
}

OdmSchema *
odm_schema_new (const OdmRecordType *type, const char *choices, GError **error)
{
  g_assert (type->n_fields <= ODM_MOST_FIELDS);
  g_autoptr (OdmSchema) schema = g_new0 (OdmSchema, 1);
  g_auto (GStrv) list = g_strsplit (choices ? choices : "", ",", -1);
  schema->type = type;
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++)
    schema->markers |= type->markers[i];
  for (char **choice = list; *choice; choice++)
    if (!choose (schema, *choice, error))
      return NULL;
  guint32 replaced = 0; /* by a column of points that the user chose */
  for (guint field = 0; field < type->n_fields; field++)
    if (type->fields[field].type == ODM_HOLDS_POINT && odm_is_set (schema->choices[field]))
      replaced |= 3U << type->fields[field].lat_field;
  for (guint field = 0; field < type->n_fields; field++) {
    const OdmFieldInfo *info = &type->fields[field];
    if (!schema->choices[field] && !(replaced >> field & 1))
      add_usual_keys (schema, field);
    schema->lists |= info->type >= ODM_HOLDS_ID_LIST ? 1U << field : 0;
    schema->firm_markers |= info->flags & ODM_LOOSE_NAMES ? 0 : schema->markers & 1U << field;
    schema->optional |= info->flags & ODM_OPTIONAL ? 1U << field : 0;
    schema->incidental |= info->flags & ODM_INCIDENTAL ? 1U << field : 0;
    schema->takes_fractions |= info->flags & ODM_TAKES_FRACTIONS ? 1U << field : 0;
    schema->times |= info->type == ODM_HOLDS_TIME ? 1U << field : 0;
    schema->named_by_input |=
        info->flags & ODM_NAMES_INPUT && !schema->choices[field] ? 1U << field : 0;
    schema->with_points |= info->lat_field > 0 ? 1U << field : 0;
    if (info->flags & ODM_IN_DEGREES)
      schema->point_keys[field] = make_key (schema, info->names[0], field);
    if (info->flags & ODM_NAMES_RECORD)
      schema->map_key = make_key (schema, g_strdup_printf ("the %s's key", type->one), field);
  }
  for (guint field = 0; field < type->n_fields; field++)
    if (!schema->choices[field] && !(replaced >> field & 1))
      add_other_keys (schema, field);
  return g_steal_pointer (&schema);
}

void
odm_schema_free (OdmSchema *schema)
{
  for (guint field = 0; field < schema->type->n_fields; field++)
    g_free (schema->choices[field]);
  g_free ((char *) schema->map_key.name);
  g_strfreev (schema->header);
  g_strfreev (schema->kept);
  g_free (schema);
}

/* ---- Other columns ---- */

int
odm_schema_find_kept (const OdmSchema *schema, const char *text, gsize size)
{
  OdmText name = odm_text_trim ((OdmText){ text, text + size });
  for (int i = 0; schema->kept && schema->kept[i]; i++)
    if (odm_text_is_word (name, schema->kept[i]))
      return i;
  return -1;
}

/* Returns how many were new. */
static guint
add_kept (OdmSchema *schema, GStrv names, gboolean takes_all)
{
  guint n_new = 0;
  for (char **name = names; name && *name; name++) {
    guint count = schema->kept ? g_strv_length (schema->kept) : 0;
    schema->kept = g_renew (char *, schema->kept, count + 2);
    schema->kept[count] = schema->kept[count + 1] = NULL;
    schema->leaves_gaps = TRUE; /* kept values go by their record's number */
    if (takes_all && g_str_equal (*name, "*"))
      schema->keeps_all = TRUE;
    else if (odm_schema_find_kept (schema, *name, strlen (*name)) < 0)
      schema->kept[count] = g_strdup (*name);
    n_new += schema->kept[count] ? 1 : 0;
  }
  return n_new;
}

gboolean
odm_schema_configure (OdmSchema *schema, const OdmSettings *settings, GStrv needed, GError **error)
{
  g_auto (GStrv) kept = odm_setting_split ("keep", settings->keep, error);
  if (!kept || !odm_zone_find (settings->timezone, &schema->zone, error)
      || (odm_is_set (settings->header)
          && !(schema->header = odm_setting_split ("header", settings->header, error))))
    return FALSE;
  g_auto (GStrv) units = g_strsplit (settings->units ? settings->units : "", ",", -1);
  for (char **choice = units; *choice; choice++)
    if (!choose_unit (schema, *choice, error))
      return FALSE;
  for (guint field = 0; field < schema->type->n_fields; field++) {
    const OdmUnit *possible = get_units (&schema->type->fields[field]);
    if (!possible || !schema->choices[field] || schema->units[field] > 0)
      continue;
    schema->units[field] = odm_find_unit_in_name (possible, schema->choices[field]);
    schema->units_by_name |= schema->units[field] > 0 ? 1U << field : 0;
  }
  schema->date_order = settings->date_order;
  schema->n_shown = add_kept (schema, kept, TRUE);
  add_kept (schema, needed, FALSE);
  return TRUE;
}

void
odm_schema_add_inputs (OdmSchema *schema, GStrv required, GStrv optional)
{
  schema->n_inputs = add_kept (schema, required, FALSE);
  schema->n_inputs += schema->n_optional = add_kept (schema, optional, FALSE);
}

const char *
odm_schema_explain_kept (const OdmSchema *schema, guint place)
{
  guint from_end = g_strv_length (schema->kept) - place;
  return place < schema->n_shown          ? "to keep"
         : from_end <= schema->n_optional ? NULL
         : from_end <= schema->n_inputs   ? "for inputs"
                                          : "for same";
}

gboolean
odm_schema_has_stand_in (const OdmSchema *schema, const char *name, guint32 fields)
{
  ODM_FOR_BITS (field, fields & schema->incidental)
    if (g_ascii_strcasecmp (name, schema->type->fields[field].names[0]) == 0)
      return TRUE;
  return FALSE;
}

gboolean
odm_schema_wants_column (const OdmSchema *schema, const char *name, gboolean may_nest)
{
  return (schema->keeps_all && *name) || odm_schema_find_kept (schema, name, strlen (name)) >= 0
         || odm_schema_find_key (schema, name, strlen (name))
         || (may_nest && odm_schema_has_path (schema, name, strlen (name)));
}

/* ---- Keys ---- */

void
odm_schema_pass_over (OdmSchema *schema, guint32 fields)
{
  guint n_keys = 0;
  for (guint i = 0; i < schema->n_keys; i++) {
    OdmKey key = schema->keys[i];
    const char *name = schema->type->fields[key.field].names[0];
    if (fields >> key.field & 1 && !schema->choices[key.field]
        && odm_schema_find_kept (schema, name, strlen (name)) < 0)
      continue;
    key.number = n_keys;
    schema->keys[n_keys++] = key;
  }
  schema->n_keys = n_keys;
}

gboolean
odm_schema_is_marked (const OdmSchema *schema, guint32 fields)
{
  for (gsize i = 0; i < ODM_MOST_MARKERS && schema->type->markers[i]; i++)
    if ((schema->type->markers[i] & ~fields) == 0)
      return TRUE;
  return FALSE;
}

const OdmKey *
odm_schema_find_key (const OdmSchema *schema, const char *text, gsize size)
{
  OdmText name = odm_text_trim ((OdmText){ text, text + size });
  gsize loose_size = count_loosely (name);
  for (const OdmKey *key = schema->keys; key < schema->keys + schema->n_keys; key++)
    if (key->loose_size > 0
            ? key->loose_size == loose_size && match_loosely (name, key->name) != NULL
            : odm_text_is_word (name, key->name))
      return key;
  return NULL;
}

gboolean
odm_schema_has_path (const OdmSchema *schema, const char *text, gsize size)
{
  OdmText name = { text, text + size };
  for (const OdmKey *key = schema->keys; size > 0 && key < schema->keys + schema->n_keys; key++) {
    const char *rest = match_loosely (name, key->name);
    if (rest && rest > key->name && (key->loose_size > 0 ? is_filler (*rest) : *rest == '.'))
      return TRUE;
  }
  return FALSE;
}

const OdmKey *
odm_schema_find_unseen_choice (const OdmSchema *schema, const OdmKeysSeen *seen)
{
  for (const OdmKey *key = schema->keys; key < schema->keys + schema->n_keys; key++) {
    if (key->name != schema->choices[key->field] || odm_keys_seen_has_key (seen, key))
      continue;
    if (key[1].part != ODM_KEY_CLOCK)
      return key;
    for (const OdmKey *part = key + 1; part <= key + 2; part++)
      if (!odm_keys_seen_has_key (seen, part))
        return part;
  }
  return NULL;
}

gboolean
odm_schema_check_choices (const OdmSchema *schema, const OdmKeysSeen *seen, GError **error)
{
  const OdmKey *key = odm_schema_find_unseen_choice (schema, seen);
  return !key
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "no record has the key '%s', which fields names for %s; check its spelling",
                      key->name, schema->type->fields[key->field].names[0]);
}

gboolean
odm_fail_repeated_name (const char *name, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT, "two columns are named %s; remove or rename one",
                   name);
}
