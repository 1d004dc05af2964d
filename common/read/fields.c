#include "read/fields.h"

#include <string.h>

#include "support/error.h"

static const char *const usual_names[ODM_N_FIELDS][ODM_MOST_NAMES] = {
  [ODM_FIELD_ORDER_ID] = { "order_id", "trip_id", "id" },
  [ODM_FIELD_LINK_ID] = { "link_id", "link_ids", "links" },
  [ODM_FIELD_ETA] = { "eta", "ata", "travel_time", "duration" },
  [ODM_FIELD_SIMPLE_ETA] = { "simple_eta" },
  [ODM_FIELD_DIST] = { "dist", "distance" },
  [ODM_FIELD_DEPART] = { "depart", "departure", "start_time" },
  [ODM_FIELD_SLICE_ID] = { "slice_id" },
};

struct OdmFields {
  char *choices[ODM_N_FIELDS];
  OdmKey keys[ODM_MOST_FIELD_KEYS]; /* chosen ones first, so that they take over a usual name */
  gsize n_keys;
};

const char *
odm_field_name (OdmField field)
{
  return usual_names[field][0];
}

static gboolean
choose (OdmFields *fields, const char *choice, GError **error)
{
  g_auto (GStrv) sides = g_strsplit (choice, "=", 2);
  OdmField field = 0;
  while (sides[0] && field < ODM_N_FIELDS
         && strcmp (g_strstrip (sides[0]), odm_field_name (field)) != 0)
    field++;
  if (!sides[0] || field == ODM_N_FIELDS || !sides[1] || !*g_strstrip (sides[1]))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "fields: '%s' is not FIELD=KEY, where FIELD is order_id, link_id, eta, "
                     "simple_eta, dist, depart or slice_id",
                     choice);
  if (fields->choices[field] || odm_fields_find (fields, sides[1], strlen (sides[1])))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "fields: '%s' repeats a field or a key; name each once", choice);
  fields->choices[field] = g_strdup (sides[1]);
  fields->keys[fields->n_keys++] = (OdmKey){ fields->choices[field], field };
  return TRUE;
}

OdmFields *
odm_fields_new (const char *choices, GError **error)
{
  g_autoptr (OdmFields) fields = g_new0 (OdmFields, 1);
  g_auto (GStrv) list = g_strsplit (choices ? choices : "", ",", -1);
  for (char **choice = list; *choice; choice++)
    if (!choose (fields, *choice, error))
      return NULL;
  for (OdmField field = 0; field < ODM_N_FIELDS; field++)
    for (gsize i = 0; i < ODM_MOST_NAMES && usual_names[field][i] && !fields->choices[field]; i++)
      fields->keys[fields->n_keys++] = (OdmKey){ usual_names[field][i], field };
  return g_steal_pointer (&fields);
}

void
odm_fields_free (OdmFields *fields)
{
  for (OdmField field = 0; field < ODM_N_FIELDS; field++)
    g_free (fields->choices[field]);
  g_free (fields);
}

const OdmKey *
odm_fields_find (const OdmFields *fields, const char *text, gsize size)
{
  for (; size > 0 && g_ascii_isspace (text[0]); size--)
    text++;
  while (size > 0 && g_ascii_isspace (text[size - 1]))
    size--;
  for (const OdmKey *key = fields->keys; key < fields->keys + fields->n_keys; key++)
    if (strlen (key->name) == size && g_ascii_strncasecmp (key->name, text, size) == 0)
      return key;
  return NULL;
}

const char *
odm_fields_get_choice (const OdmFields *fields, OdmField field)
{
  return fields->choices[field];
}
