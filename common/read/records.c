#include "read/records.h"

#include "read/dialect/cells.h"
#include "read/dialect/durations.h"
#include "read/dialect/hints.h"
#include "read/dialect/times.h"
#include "read/dialect/tracks.h"
#include "support/digits.h"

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

/* ---- From values to types ---- */

/* NaN is how pandas says "missing". */
static inline gboolean
is_missing (const OdmValue *value)
{
  gboolean is_float = value->kind == ODM_VALUE_FLOAT64 || value->kind == ODM_VALUE_FLOAT32;
  return value->kind == ODM_VALUE_NIL || (is_float && isnan (value->real));
}

/* Such an id is its digits, as it would be in text. */
static gboolean
convert_place (const OdmRecords *records, OdmValue *value, OdmId *id)
{
  if (value->kind == ODM_VALUE_STRING && value->size == 0)
    value->kind = ODM_VALUE_NIL;
  gboolean is_float32 = value->kind == ODM_VALUE_FLOAT32;
  if ((value->kind != ODM_VALUE_FLOAT64 && !is_float32)
      || !(fabs (value->real - rint (value->real)) > 0))
    return odm_value_to_id (value, id);
  char digits[ODM_LONGEST_DIGITS];
  gssize size = (is_float32 ? odm_print_float32_digits (digits, (float) value->real)
                            : odm_print_digits (digits, value->real))
                - digits;
  const char *text = g_string_chunk_insert_len (records->texts, digits, size);
  return odm_value_to_id (&(OdmValue){ ODM_VALUE_STRING, .text = text, .size = (gsize) size }, id);
}

static inline gboolean
convert_time (const OdmRecords *records, OdmCells *column, gsize row)
{
  guint kind =
      odm_value_to_time (&column->cells[row].value, records->schema->zone, &column->numbers[row]);
  column->by_clock |= (guint64) (kind == ODM_CLOCK_TIMES) << row;
  return kind != 0;
}

static inline gboolean
convert_cell (const OdmRecords *records, guint field, OdmCells *column, gsize row)
{
  OdmCell *cell = &column->cells[row];
  switch (column->type) {
    case ODM_HOLDS_ID:
      if (records->schema->type->fields[field].flags & ODM_NAMES_RECORD)
        return odm_value_to_record_id (&cell->value, &column->ids[row]);
      return records->schema->takes_fractions >> field & 1
                 ? convert_place (records, &cell->value, &column->ids[row])
                 : odm_value_to_id (&cell->value, &column->ids[row]);
    case ODM_HOLDS_NUMBER:
      return odm_value_to_number (&cell->value, &column->numbers[row]);
    case ODM_HOLDS_DURATION:
      return odm_value_to_duration (&cell->value, &column->numbers[row])
             && fabs (column->numbers[row]) < ODM_NUMBER_LIMIT;
    case ODM_HOLDS_TIME:
      return convert_time (records, column, row);
    case ODM_HOLDS_FLAG:
      return odm_value_to_flag (&cell->value, &column->numbers[row]);
    default:
      return cell->n_ids > 0;
  }
}

static void
see_key (OdmRecords *records, const OdmKey *key)
{
  if (key != &records->schema->map_key)
    records->seen.keys[key->number / 64] |= (guint64) 1 << key->number % 64;
}

/* A column that is typed, or that no record has. */
static void
accept_column (OdmRecords *records, guint field)
{
  OdmCells *column = &records->columns[field];
  column->named = records->typed >> field & 1 ? records->all : 0;
  column->usable = column->named & column->present;
  if (column->typed_kind == ODM_VALUE_LOCAL_TIME && !records->schema->zone)
    column->by_clock = column->usable;
  if (column->named) {
    see_key (records, column->typed_key);
    records->seen.fields |= 1U << field;
  }
  for (gsize row = 0; row < ODM_MOST_RECORDS && column->type != ODM_HOLDS_ID && !column->named;
       row++)
    column->numbers[row] = NAN;
}

static void
convert_column (OdmRecords *records, guint field)
{
  OdmCells *column = &records->columns[field];
  guint64 named = 0, usable = 0, unreadable = 0;
  const OdmKey *last_key = NULL;
  for (gsize row = 0, length = records->length; row < length; row++) {
    const OdmCell *cell = &column->cells[row];
    guint64 bit = (guint64) 1 << row;
    if (records->each[row].fields >> field & 1) {
      named |= bit;
      if (G_UNLIKELY (cell->key != last_key))
        see_key (records, last_key = cell->key);
      if (convert_cell (records, field, column, row)) {
        usable |= bit;
        continue;
      }
      unreadable |= cell->is_bad_item || !is_missing (&cell->value) ? bit : 0;
    }
    if (column->type != ODM_HOLDS_ID)
      column->numbers[row] = NAN;
  }
  column->named = named;
  column->usable = usable;
  column->unreadable = unreadable;
  records->seen.fields |= named ? 1U << field : 0;
}

void
odm_records_convert (OdmRecords *records)
{
  const OdmSchema *schema = records->schema;
  guint32 with_cells = 0;
  for (gsize row = 0; row < records->length; row++)
    with_cells |= records->each[row].fields;
  guint32 fields = with_cells | records->typed
                   | (G_MAXUINT32 >> (32 - schema->type->n_fields) & ~schema->optional);
  records->all = records->length > 0 ? G_MAXUINT64 >> (ODM_MOST_RECORDS - records->length) : 0;
  records->rejected = 0;
  records->seen = (OdmKeysSeen){ 0 };
  for (OdmCells *column = records->columns; column < records->columns + schema->type->n_fields;
       column++)
    column->named = column->usable = column->unreadable = column->rejected = column->by_clock = 0;
  ODM_FOR_BITS (field, fields)
    (with_cells >> field & 1 ? convert_column : accept_column) (records, (guint) field);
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
  g_autofree char *found = odm_value_describe (&cell->value);
  const char *item = cell->key->type == ODM_HOLDS_ID_LIST ? "an id"
                     : cell->key->type == ODM_HOLDS_TRACK ? "a pair [lon, lat]"
                                                          : "a number";
  return g_strdup_printf ("%s holds %s, which is not %s%s", cell->key->name, found,
                          cell->is_bad_item ? item : type->fields[field].wanted,
                          odm_hint_for (&cell->value, cell->key->type));
}
