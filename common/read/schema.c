#include "read/schema.h"

#include "read/dialect/text.h"
#include "support/settings.h"

static OdmKey
make_key (const OdmSchema *schema, const char *name, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  return (OdmKey){ name, field, schema->n_keys, info->type, (info->flags & ODM_MARKS_RECORD) != 0 };
}

static void
add_key (OdmSchema *schema, const char *name, guint field)
{
  g_assert (schema->n_keys < ODM_MOST_FIELD_KEYS);
  schema->keys[schema->n_keys] = make_key (schema, name, field);
  schema->n_keys++;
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
    add_key (schema, schema->choices[field] = g_strdup (sides[1]), field);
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
  for (char **choice = list; *choice; choice++)
    if (!choose (schema, *choice, error))
      return NULL;
  for (guint field = 0; field < type->n_fields; field++) {
    const OdmFieldInfo *info = &type->fields[field];
    for (gsize i = 0; i < ODM_MOST_NAMES && info->names[i] && !schema->choices[field]; i++)
      add_key (schema, info->names[i], field);
    schema->markers |= info->flags & ODM_MARKS_RECORD ? 1U << field : 0;
    schema->lists |= info->type == ODM_HOLDS_ID_LIST ? 1U << field : 0;
    if (info->flags & ODM_NAMES_RECORD)
      schema->map_key = make_key (schema, g_strdup_printf ("the %s's key", type->one), field);
  }
  return g_steal_pointer (&schema);
}

void
odm_schema_free (OdmSchema *schema)
{
  for (guint field = 0; field < schema->type->n_fields; field++)
    g_free (schema->choices[field]);
  g_free ((char *) schema->map_key.name);
  g_free (schema);
}

const OdmKey *
odm_schema_find_key (const OdmSchema *schema, const char *text, gsize size)
{
  OdmText name = odm_text_trim ((OdmText){ text, text + size });
  for (const OdmKey *key = schema->keys; key < schema->keys + schema->n_keys; key++)
    if (odm_text_is_word (name, key->name))
      return key;
  return NULL;
}

char *
odm_schema_list_keys (const OdmSchema *schema, guint field)
{
  GString *list = g_string_new (NULL);
  for (const OdmKey *key = schema->keys, *end = key + schema->n_keys; key < end; key++)
    if (key->field == field)
      add_alternative (list, key->name, key + 1 == end || key[1].field != field);
  return g_string_free (list, FALSE);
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

gboolean
odm_schema_check_columns (const OdmSchema *schema, const char *const *names, GError **error)
{
  guint32 found = 0;
  for (const char *const *name = names; *name; name++) {
    const OdmKey *key = odm_schema_find_key (schema, *name, strlen (*name));
    found |= key ? 1U << key->field : 0;
  }
  guint lost = 0;
  while (lost < schema->type->n_fields && (!schema->choices[lost] || found >> lost & 1))
    lost++;
  if (lost == schema->type->n_fields && found & schema->markers)
    return TRUE;

  g_autofree char *joined = *names ? g_strjoinv (", ", (char **) names) : g_strdup ("none");
  g_autofree char *listed = g_utf8_make_valid (joined, -1);
  if (lost < schema->type->n_fields)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there is no column '%s', which fields names for %s; the columns are %s",
                     schema->choices[lost], schema->type->fields[lost].names[0], listed);
  const char *marker = schema->type->fields[__builtin_ctz (schema->markers)].names[0];
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "there is no column %s; name the routes with %s; the columns are %s", marker,
                   ODM_ASSIGN_KEY (marker), listed);
}

gboolean
odm_fail_repeated_key (const OdmKey *key, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT, "two columns are named %s; remove or rename one",
                   key->name);
}
