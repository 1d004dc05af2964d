#include "read/records.h"

#include "read/dialect/times.h"
#include "support/settings.h"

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

void
odm_cells_add_item (OdmCells *list, const OdmValue *item)
{
  OdmId id;
  if (odm_value_to_id (item, &id)) {
    odm_bytes_append (&list->items->values, &id.key, sizeof id.key);
  } else if (!list->open_list->is_bad_item) {
    list->open_list->is_bad_item = TRUE;
    list->open_list->value = *item;
  }
}

static OdmMarker
judge_marker (const OdmCells *column, const OdmCell *cell)
{
  if (!column->items)
    return odm_value_is_container (&cell->value) ? ODM_MARKER_WRONG : ODM_MARKER_SOUND;
  if (cell->is_bad_item)
    return ODM_MARKER_FAULTY;
  if (cell->value.kind != ODM_VALUE_LIST)
    return ODM_MARKER_WRONG;
  return odm_cells_count_open_ids (column) > 0 ? ODM_MARKER_SOUND : ODM_MARKER_EMPTY;
}

OdmMarker
odm_records_get_marker (const OdmRecords *records)
{
  OdmMarker best = ODM_MARKER_ABSENT;
  ODM_FOR_BITS (field, records->each[records->length].fields & records->schema->markers) {
    const OdmCells *column = &records->columns[field];
    OdmMarker marker = judge_marker (column, &column->cells[records->length]);
    best = MAX (best, marker);
  }
  return best;
}

/* ---- From values to types ---- */

/* NaN is how pandas says "missing". */
static inline gboolean
is_missing (const OdmValue *value)
{
  gboolean is_float = value->kind == ODM_VALUE_FLOAT64 || value->kind == ODM_VALUE_FLOAT32;
  return value->kind == ODM_VALUE_NIL || (is_float && isnan (value->real));
}

static inline gboolean
convert_cell (OdmCells *column, OdmFieldType type, gsize row)
{
  const OdmCell *cell = &column->cells[row];
  switch (type) {
    case ODM_HOLDS_ID:
      return odm_value_to_id (&cell->value, &column->ids[row]);
    case ODM_HOLDS_ID_LIST:
      return cell->n_ids > 0;
    case ODM_HOLDS_TIME:
      return odm_value_to_time (&cell->value, &column->numbers[row]);
    default:
      return odm_value_to_number (&cell->value, &column->numbers[row]);
  }
}

static void
convert_column (const OdmRecords *records, guint field, OdmCells *column)
{
  OdmFieldType type = records->schema->type->fields[field].type;
  guint64 usable = 0, unreadable = 0;
  for (gsize row = 0, length = records->length; row < length; row++) {
    gboolean is_set = (records->each[row].fields >> field & 1) != 0;
    if (is_set && convert_cell (column, type, row)) {
      usable |= (guint64) 1 << row;
      continue;
    }
    if (is_set && (column->cells[row].is_bad_item || !is_missing (&column->cells[row].value)))
      unreadable |= (guint64) 1 << row;
    if (type != ODM_HOLDS_ID)
      column->numbers[row] = NAN;
  }
  column->usable = usable;
  column->unreadable = unreadable;
  column->rejected = 0;
}

void
odm_records_convert (OdmRecords *records)
{
  const OdmSchema *schema = records->schema;
  guint64 marked = 0;
  records->all = G_MAXUINT64 >> (ODM_MOST_RECORDS - records->length);
  records->rejected = 0;
  for (guint field = 0; field < schema->type->n_fields; field++) {
    convert_column (records, field, &records->columns[field]);
    marked |= schema->markers >> field & 1 ? records->columns[field].usable : 0;
  }
  odm_records_reject (records, (guint) __builtin_ctz (schema->markers), ~marked);
}

/* ---- What is wrong ---- */

static char *
describe_absence (const OdmSchema *schema, guint field)
{
  const OdmFieldInfo *info = &schema->type->fields[field];
  const char *name = info->names[0];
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
  const OdmCell *cell = &records->columns[field].cells[row];
  if (record->whole.kind != ODM_VALUE_MAP) {
    g_autofree char *found = odm_value_describe (&record->whole);
    return g_strdup_printf ("it is %s, not a map of a %s's fields", found, type->one);
  }
  if (!(record->fields >> field & 1))
    return describe_absence (records->schema, field);
  if (cell->key->type == ODM_HOLDS_ID_LIST && cell->value.kind == ODM_VALUE_LIST
      && !cell->is_bad_item)
    return g_strdup_printf ("%s is an empty list", cell->key->name);
  g_autofree char *found = odm_value_describe (&cell->value);
  return g_strdup_printf ("%s holds %s, which is not %s", cell->key->name, found,
                          cell->is_bad_item ? "an id" : type->fields[field].wanted);
}
