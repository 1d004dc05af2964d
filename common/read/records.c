#include "read/records.h"

#include "read/dialect/hints.h"
#include "read/dialect/values/cells.h"
#include "read/dialect/values/geometry.h"
#include "read/dialect/values/swar.h"

const OdmKey *
odm_records_learn_key (OdmRecords *records, gsize position, const char *text, gsize size)
{
  const OdmKey *key = odm_schema_find_key (records->schema, text, size);
  OdmRememberedKey *last = &records->remembered[position % ODM_REMEMBERED_KEYS];
  if (size <= sizeof last->text) {
    memcpy (last->text, text, size);
    last->size = size;
    last->key = key;
  }
  return key;
}

const OdmRememberedPath *
odm_records_find_path (OdmRecords *records, const char *text, gsize size)
{
  /* Paths differ in their first or their last name. */
  guint64 head = odm_text_peek ((OdmText){ text, text + size }),
          tail = odm_text_peek ((OdmText){ text + size - MIN (size, sizeof tail), text + size });
  guint64 hash = (31 * head + tail + size) * 0x9e3779b97f4a7c15;
  OdmRememberedPath *path = &records->paths[hash / (G_MAXUINT64 / ODM_REMEMBERED_KEYS + 1)];
  if (path->size == size && memcmp (path->text, text, size) == 0)
    return path;
  path->size = size <= sizeof path->text ? size : 0;
  memcpy (path->text, text, path->size);
  path->key = odm_schema_find_key (records->schema, text, size);
  path->leads_on = odm_schema_has_path (records->schema, text, size);
  return path;
}

gboolean
odm_records_set_again (OdmRecords *records, gsize row, const OdmKey *key, const OdmValue *value)
{
  OdmRecord *record = &records->each[row];
  OdmCells *column = &records->columns[key->field];
  const OdmCell *old = &column->cells[row];
  OdmCell worse = old->key < key ? (OdmCell){ key, .value = *value } : *old;
  if (records->schema->type->fields[key->field].if_two_keys && worse.key->loose_size == 0)
    record->second_key = worse.key;
  if (column->seconds
      && (!(record->paired >> key->field & 1) || worse.key < column->seconds[row].key)) {
    column->seconds[row] = worse;
    record->paired |= 1U << key->field;
  }
  return key < old->key;
}

static void
refuse_item (OdmCells *list, const OdmValue *item)
{
  if (!list->open_list->is_bad_item)
    list->open_list->value = *item;
  list->open_list->is_bad_item = TRUE;
}

static void
add_number (OdmCells *list, const OdmValue *item)
{
  double number;
  if (odm_value_to_number (item, &number))
    odm_bytes_append (&list->items->values, &number, sizeof number);
  else
    refuse_item (list, item);
}

void
odm_cells_add_item (OdmCells *list, const OdmValue *item)
{
  OdmId id;
  if (list->type == ODM_HOLDS_ID_LIST && odm_value_to_id (item, &id))
    odm_bytes_append (&list->items->values, &id.key, sizeof id.key);
  else if (list->type == ODM_HOLDS_NUMBER_LIST)
    add_number (list, item);
  else
    refuse_item (list, item);
}

void
odm_cells_add_point (OdmCells *track, const OdmValue *lon, const OdmValue *lat)
{
  add_number (track, lon);
  add_number (track, lat);
}

static OdmMarker
judge_marker (const OdmCells *column, const OdmCell *cell)
{
  if (!column->items)
    return odm_value_is_container (&cell->value) ? ODM_MARKER_WRONG : ODM_MARKER_SOUND;
  if (cell->is_bad_item)
    return ODM_MARKER_FAULTY;
  if (cell->value.kind == ODM_VALUE_STRING
      && (column->type == ODM_HOLDS_ID_LIST ? odm_text_could_be_ids
                                            : odm_text_could_be_track) (odm_text_of (&cell->value)))
    return ODM_MARKER_SOUND;
  if (cell->value.kind != ODM_VALUE_LIST)
    return ODM_MARKER_WRONG;
  return odm_cells_count_open_ids (column) > 0 ? ODM_MARKER_SOUND : ODM_MARKER_EMPTY;
}

OdmMarker
odm_records_get_marker (const OdmRecords *records)
{
  const guint32 *markers = records->schema->type->markers;
  OdmMarker best = ODM_MARKER_ABSENT;
  for (gsize i = 0; i < ODM_MOST_MARKERS && markers[i] && best != ODM_MARKER_SOUND; i++) {
    if (markers[i] & ~records->each[records->length].fields)
      continue;
    OdmMarker worst = ODM_MARKER_SOUND;
    ODM_FOR_BITS (field, markers[i]) {
      const OdmCells *column = &records->columns[field];
      OdmMarker marker = judge_marker (column, &column->cells[records->length]);
      worst = MIN (worst, marker);
    }
    best = MAX (best, worst);
  }
  return best;
}

guint64
odm_records_find_named (const OdmRecords *records, guint32 fields)
{
  guint64 named = records->all;
  ODM_FOR_BITS (field, fields)
    named &= records->columns[field].named;
  return named;
}

guint64
odm_records_find_usable (const OdmRecords *records, guint32 fields)
{
  guint64 usable = records->all;
  ODM_FOR_BITS (field, fields)
    usable &= records->columns[field].usable;
  return usable;
}

/* ---- What is wrong ---- */

static char *
describe_absence (const OdmSchema *schema, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  const char *name = info->names[0];
  if (schema->choices[field] && !*schema->choices[field])
    return g_strdup_printf ("it has no %s, which fields switches off", name);
  if (schema->choices[field])
    return g_strdup_printf ("it has no key '%s', which fields names for %s", schema->choices[field],
                            name);
  g_autofree char *need =
      info->needed_by
          ? g_strdup_printf (", which %s needs", ODM_ASSIGN ("neighbours", info->needed_by))
          : g_strdup ("");
  return g_strdup_printf ("it has no %s%s (for another key, set %s)", name, need,
                          ODM_ASSIGN_KEY (name));
}

char *
odm_records_describe_fault (const OdmRecords *records, gsize row, guint field)
{
  const OdmRecordType *type = records->schema->type;
  const OdmRecord *record = &records->each[row];
  const OdmCells *column = &records->columns[field];
  const OdmCell *cell =
      records->typed >> field & 1
          ? &(OdmCell){ column->typed_key, .value = odm_records_get_value (records, field, row) }
          : &column->cells[row];
  if (record->whole.kind != ODM_VALUE_MAP) {
    g_autofree char *found = odm_value_describe (&record->whole);
    return g_strdup_printf ("it is %s, not a map of a %s's fields", found, type->one);
  }
  const char *reason = type->explain ? type->explain (records, row, field) : NULL;
  if (reason)
    return g_strdup (reason);
  if (!(column->named >> row & 1))
    return describe_absence (records->schema, field);
  if (odm_key_holds_list (cell->key) && cell->value.kind == ODM_VALUE_LIST && !cell->is_bad_item)
    return g_strdup_printf ("%s is an empty list", cell->key->name);
  const OdmCell *second = record->paired >> field & 1 ? &column->seconds[row] : NULL;
  g_autofree char *found = odm_value_describe (&cell->value),
                  *beside = second ? odm_value_describe (&second->value) : NULL;
  if (second && (second->key->part == ODM_KEY_DATE || cell->value.kind == ODM_VALUE_SIGNED))
    return g_strdup_printf ("%s and %s hold %s and %s, which are not a date and a clock",
                            second->key->name, cell->key->name, beside, found);
  const char *item = cell->key->type == ODM_HOLDS_ID_LIST ? "an id"
                     : cell->key->type == ODM_HOLDS_TRACK ? "a pair [lon, lat]"
                                                          : "a number";
  const char *hint = odm_hint_for (&cell->value, cell->key),
             *wanted = cell->is_bad_item ? item : type->fields[field].wanted;
  /* It takes the place of any advice in brackets. */
  return g_strdup_printf ("%s holds %s, which is not %.*s%s", cell->key->name, found,
                          (int) (*hint && strstr (wanted, " (") ? strstr (wanted, " (") - wanted
                                                                : (gssize) strlen (wanted)),
                          wanted, hint);
}
