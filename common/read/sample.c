#include "read/sample.h"

#include "read/dialect/layouts/nested.h"
#include "read/dialect/tables/suggest.h"
#include "read/dialect/values/geometry.h"
#include "read/formats/arrow-cells.h"

#define LONGEST_VALUE 65536
#define LONGEST_SHOWN_NAME 60

static void
clear_column (gpointer data)
{
  g_clear_pointer (&((OdmSampleColumn *) data)->values, g_array_unref);
}

guint
odm_sample_add_column (OdmSample *sample, const char *name)
{
  OdmSampleColumn column = { g_string_chunk_insert (sample->texts, name), NULL };
  return g_array_append_val (sample->columns, column)->len - 1;
}

OdmSample *
odm_sample_new (const char *const *names)
{
  OdmSample *sample = g_new (OdmSample, 1);
  *sample = (OdmSample){ g_array_new (FALSE, FALSE, sizeof (OdmSampleColumn)),
                         g_string_chunk_new (1024), FALSE };
  g_array_set_clear_func (sample->columns, clear_column);
  for (; names && *names; names++)
    odm_sample_add_column (sample, *names);
  return sample;
}

void
odm_sample_free (OdmSample *sample)
{
  g_array_unref (sample->columns);
  g_string_chunk_free (sample->texts);
  g_free (sample);
}

void
odm_sample_add_value (OdmSample *sample, guint place, OdmValue value)
{
  OdmSampleColumn *column = &g_array_index (sample->columns, OdmSampleColumn, place);
  if (!column->values)
    column->values = g_array_new (FALSE, FALSE, sizeof value);
  if (value.kind == ODM_VALUE_STRING && value.size > 0 && value.size <= LONGEST_VALUE)
    value.text = g_string_chunk_insert_len (sample->texts, value.text, (gssize) value.size);
  else if (value.kind == ODM_VALUE_STRING || odm_value_is_missing (&value))
    return;
  g_array_append_val (column->values, value);
}

static void
add_members (OdmSample *sample, const OdmArrowView *parent, gsize first, gsize n_rows,
             char path[ODM_LONGEST_PATH], gsize size)
{
  for (const OdmArrowView *view = parent->children; view < parent->children + parent->n_children;
       view++) {
    const char *name = view->name ? view->name : "";
    gsize longer = odm_path_extend (path, size, odm_text_from (name));
    if (size > 0 && longer == 0)
      continue;
    guint place = odm_sample_add_column (sample, size > 0 ? path : name);
    for (gsize row = 0; row < n_rows; row++) {
      OdmValue value = { 0 };
      odm_arrow_get_time (view, parent->offset + first + row, &value);
      odm_sample_add_value (sample, place, value);
    }
    if (view->kind == ODM_ARROW_STRUCT && longer > 0)
      add_members (sample, view, parent->offset + first, n_rows, path, longer);
  }
}

void
odm_sample_add_batch (OdmSample *sample, const OdmArrowView *batch, gsize n_rows)
{
  add_members (sample, batch, 0, MIN (n_rows, ODM_SAMPLE_ROWS), (char[ODM_LONGEST_PATH]){ 0 }, 0);
}

/* ---- Checking ---- */

static gboolean
has_points (const OdmSampleColumn *column, const OdmSchema *schema)
{
  g_autoptr (OdmRows) scratch = odm_rows_new (schema);
  for (guint i = 0; column->values && i < column->values->len; i++) {
    OdmValue value = g_array_index (column->values, OdmValue, i);
    if (value.kind == ODM_VALUE_EXTENSION /* such as a struct */
        || (value.kind == ODM_VALUE_STRING && odm_point_read_text (&value, &scratch->records)))
      return TRUE;
  }
  return FALSE;
}

gboolean
odm_sample_may_hold (const OdmSample *sample, const OdmSampleColumn *column, const OdmKey *key,
                     const OdmSchema *schema)
{
  if (key->type != ODM_HOLDS_POINT || schema->choices[key->field])
    return key->part != ODM_KEY_DATE;
  return !sample->is_probe
         && (!column->values || column->values->len == 0 || has_points (column, schema));
}

guint32
odm_sample_find_fields (const OdmSampleColumn *column, const OdmSchema *schema)
{
  const OdmKey *key = odm_schema_find_key (schema, column->name, strlen (column->name));
  if (!key || key->part == ODM_KEY_DATE)
    return 0;
  guint lat_field = schema->type->fields[key->field].lat_field;
  return lat_field > 0 && has_points (column, schema) ? 3U << lat_field : 1U << key->field;
}

static gboolean
has_name (const OdmSample *sample, const char *wanted)
{
  for (guint i = 0; i < sample->columns->len; i++)
    if (odm_text_is_word (odm_text_trim (odm_text_from (
                              g_array_index (sample->columns, OdmSampleColumn, i).name)),
                          wanted))
      return TRUE;
  return FALSE;
}

static char *
find_fault (const OdmSchema *schema, const OdmSample *sample)
{
  OdmKeysSeen seen = { 0 };
  for (guint i = 0; i < sample->columns->len; i++) {
    const char *name = g_array_index (sample->columns, OdmSampleColumn, i).name;
    const OdmKey *key = odm_schema_find_key (schema, name, strlen (name));
    if (key) {
      odm_keys_seen_add_key (&seen, key);
      seen.fields |= odm_sample_may_hold (
                         sample, &g_array_index (sample->columns, OdmSampleColumn, i), key, schema)
                         ? 1U << key->field
                         : 0;
    }
  }
  const OdmKey *unseen = odm_schema_find_unseen_choice (schema, &seen);
  if (unseen)
    return g_strdup_printf ("there is no column '%s', which fields names for %s", unseen->name,
                            schema->type->fields[unseen->field].names[0]);
  char *advice = odm_suggest_fields (schema, sample, seen.fields);
  for (guint i = 0; !advice && schema->kept && schema->kept[i]; i++)
    if (odm_schema_explain_kept (schema, i) && !has_name (sample, schema->kept[i])
        && !odm_schema_has_stand_in (schema, schema->kept[i], seen.fields))
      return g_strdup_printf ("there is no column '%s' %s", schema->kept[i],
                              odm_schema_explain_kept (schema, i));
  return advice;
}

gboolean
odm_schema_check_sample (const OdmSchema *schema, const OdmSample *sample, GError **error)
{
  g_autofree char *fault = find_fault (schema, sample);
  if (!fault)
    return TRUE;
  g_autoptr (GString) names = g_string_new (sample->columns->len > 0 ? NULL : "none");
  for (guint i = 0; i < sample->columns->len; i++)
    g_string_append_printf (names, "%s%.*s", i > 0 ? ", " : "", LONGEST_SHOWN_NAME,
                            g_array_index (sample->columns, OdmSampleColumn, i).name);
  g_autofree char *listed = g_utf8_make_valid (names->str, -1);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s; the columns are %s", fault, listed);
}

gboolean
odm_schema_check_columns (const OdmSchema *schema, const char *const *names, GError **error)
{
  g_autoptr (OdmSample) sample = odm_sample_new (names);
  return odm_schema_check_sample (schema, sample, error);
}
