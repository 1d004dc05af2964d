#include "read/schema.h"

#include "read/dialect/suggest.h"
#include "read/dialect/text.h"
#include "read/records.h"

static gboolean
is_filler (char c)
{
  return c == ' ' || c == '_';
}

static gsize
count_loosely (OdmText name)
{
  gsize size = 0;
  for (; name.at < name.end; name.at++)
    size += is_filler (*name.at) ? 0 : 1;
  return size;
}

/* They have the same loose size. */
static gboolean
match_loosely (OdmText name, const char *word)
{
  for (; name.at < name.end; name.at++) {
    while (is_filler (*word))
      word++;
    if (!is_filler (*name.at) && g_ascii_tolower (*name.at) != g_ascii_tolower (*word++))
      return FALSE;
  }
  return TRUE;
}

static OdmKey
make_key (const OdmSchema *schema, const char *name, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  return (OdmKey){ name,
                   field,
                   schema->n_keys,
                   info->type,
                   .is_marker = (schema->markers >> field & 1) != 0,
                   .is_incidental = info->flags & ODM_INCIDENTAL && !schema->choices[field] };
}

static void
add_key (OdmSchema *schema, const char *name, guint field, gboolean is_loose)
{
  g_assert (schema->n_keys < ODM_MOST_FIELD_KEYS);
  schema->keys[schema->n_keys] = make_key (schema, name, field);
  schema->keys[schema->n_keys++].loose_size = is_loose ? count_loosely (odm_text_from (name)) : 0;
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
}

/* Adds a word to a list like "a, b or c". */
static void
add_alternative (GString *list, const char *word, gboolean is_last)
{
  g_string_append_printf (list, "%s%s", list->len == 0 ? "" : is_last ? " or " : ", ", word);
}

static gboolean
choose (OdmSchema *schema, const char *choice, GError **error)
{
  const OdmRecordType *type = schema->type;
  g_auto (GStrv) sides = g_strsplit (choice, "=", 2);
  g_autoptr (GString) names = g_string_new (NULL);
  gboolean has_key = sides[0] && sides[1] && *g_strstrip (sides[1]);
  for (guint field = 0; field < type->n_fields; field++) {
    add_alternative (names, type->fields[field].names[0], field + 1 == type->n_fields);
    if (!has_key || strcmp (g_strstrip (sides[0]), type->fields[field].names[0]) != 0)
      continue;
    if (schema->choices[field] || odm_schema_find_key (schema, sides[1], strlen (sides[1])))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "fields: '%s' repeats a field or a key; name each once", choice);
    add_key (schema, schema->choices[field] = g_strdup (sides[1]), field, FALSE);
    return TRUE;
  }
  return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                   "fields: '%s' is not FIELD=KEY, where FIELD is %s", choice, names->str);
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
  for (guint field = 0; field < type->n_fields; field++) {
    const OdmFieldInfo *info = &type->fields[field];
    if (!schema->choices[field])
      add_usual_keys (schema, field);
    schema->lists |= info->type >= ODM_HOLDS_ID_LIST ? 1U << field : 0;
    schema->firm_markers |= info->flags & ODM_LOOSE_NAMES ? 0 : schema->markers & 1U << field;
    schema->optional |= info->flags & ODM_OPTIONAL ? 1U << field : 0;
    schema->incidental |= info->flags & ODM_INCIDENTAL ? 1U << field : 0;
    schema->takes_fractions |= info->flags & ODM_TAKES_FRACTIONS ? 1U << field : 0;
    if (info->flags & ODM_NAMES_RECORD)
      schema->map_key = make_key (schema, g_strdup_printf ("the %s's key", type->one), field);
  }
  for (guint field = 0; field < type->n_fields; field++)
    if (!schema->choices[field])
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
odm_schema_wants_column (const OdmSchema *schema, const char *name)
{
  return (schema->keeps_all && *name) || odm_schema_find_kept (schema, name, strlen (name)) >= 0
         || odm_schema_find_key (schema, name, strlen (name));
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
    if (key->loose_size > 0 ? key->loose_size == loose_size && match_loosely (name, key->name)
                            : odm_text_is_word (name, key->name))
      return key;
  return NULL;
}

gboolean
odm_schema_check_choices (const OdmSchema *schema, guint32 fields_seen, GError **error)
{
  for (guint field = 0; field < schema->type->n_fields; field++)
    if (schema->choices[field] && !(fields_seen >> field & 1))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "no record has the key '%s', which fields names for %s; check its spelling",
                       schema->choices[field], schema->type->fields[field].names[0]);
  return TRUE;
}

static gboolean
has_name (const char *const *names, const char *wanted)
{
  while (*names && !odm_text_is_word (odm_text_trim (odm_text_from (*names)), wanted))
    names++;
  return *names != NULL;
}

gboolean
odm_schema_check_columns (const OdmSchema *schema, const char *const *names, GError **error)
{
  guint32 found = 0;
  for (const char *const *name = names; *name; name++) {
    const OdmKey *key = odm_schema_find_key (schema, *name, strlen (*name));
    found |= key ? 1U << key->field : 0;
  }
  g_autofree char *joined = *names ? g_strjoinv (", ", (char **) names) : g_strdup ("none");
  g_autofree char *listed = g_utf8_make_valid (joined, -1);
  for (guint field = 0; field < schema->type->n_fields; field++)
    if (schema->choices[field] && !(found >> field & 1))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "there is no column '%s', which fields names for %s; the columns are %s",
                       schema->choices[field], schema->type->fields[field].names[0], listed);
  if (!odm_schema_is_marked (schema, found)) {
    g_autofree char *advice = odm_suggest_fields (schema, names, found);
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s; the columns are %s", advice, listed);
  }
  for (guint i = 0; schema->kept && schema->kept[i]; i++)
    if (odm_schema_explain_kept (schema, i) && !has_name (names, schema->kept[i])
        && !odm_schema_has_stand_in (schema, schema->kept[i], found))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "there is no column '%s' %s; the columns are %s", schema->kept[i],
                       odm_schema_explain_kept (schema, i), listed);
  return TRUE;
}

gboolean
odm_fail_repeated_name (const char *name, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT, "two columns are named %s; remove or rename one",
                   name);
}
