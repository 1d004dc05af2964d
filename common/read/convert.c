#include "read/convert.h"

#include "read/dialect/values/durations.h"
#include "read/dialect/values/geometry.h"
#include "read/dialect/values/times.h"
#include "support/digits.h"
#include "support/inline.h"

/* Beside a date, 830 is more likely a clock without its colon than a time in 1970. */
#define LAST_CLOCK_DIGITS 2400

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

/* ---- Times ---- */

/* The value that has a time's date. If another has its clock, also gives that. */
static inline const OdmValue *
find_date (const OdmRecords *records, guint field, gsize row, OdmWrittenTime *clock)
{
  const OdmCells *column = &records->columns[field];
  const OdmCell *best = &column->cells[row], *second = &column->seconds[row];
  *clock = (OdmWrittenTime){ NAN, FALSE };
  if (G_LIKELY (!(records->each[row].paired >> field & 1)))
    return &best->value;
  *clock = odm_value_read_clock (&best->value, best->key->part == ODM_KEY_CLOCK);
  return isnan (clock->seconds) ? &best->value : &second->value;
}

static inline gboolean
convert_time (const OdmRecords *records, guint field, OdmCells *column, gsize row)
{
  const OdmZone *zone = records->schema->zone;
  OdmWrittenTime clock, time = odm_value_read_time (find_date (records, field, row, &clock),
                                                    records->habits.date_order);
  if (G_UNLIKELY (records->each[row].paired >> field & 1) && isnan (clock.seconds) && time.is_local
      && fmod (time.seconds, 86400) == 0)
    clock = odm_value_read_clock (&column->seconds[row].value, FALSE);
  if (!isnan (clock.seconds))
    time = odm_time_join (time, clock, zone);
  else if (column->cells[row].key->part == ODM_KEY_CLOCK
           || (G_UNLIKELY (time.seconds >= 0 && time.seconds <= LAST_CLOCK_DIGITS)
               && records->each[row].paired >> field & 1
               && odm_value_read_time (&column->seconds[row].value, ODM_DAY_FIRST).is_local))
    return FALSE;
  guint kind = odm_time_place (time, zone, &column->numbers[row]);
  column->local |= (guint64) (kind && time.is_local) << row;
  return kind != 0;
}

static gboolean
settle_date_order (OdmRecords *records, const OdmKey *key, const OdmValue *date, GError **error)
{
  const OdmSchema *schema = records->schema;
  OdmDateOrder shown, *order = &records->habits.date_order;
  if (!odm_text_needs_order (odm_text_of (date), &shown))
    return TRUE;
  if (!*order && records->survey && schema->question != ODM_ASK_DATE_ORDER)
    *order = odm_survey_ask (records->survey, schema, ODM_ASK_DATE_ORDER).date_order;
  *order = *order ? *order : shown;
  if (schema->question || (*order && (!shown || shown == *order)))
    return TRUE;
  g_autofree char *found = odm_value_describe (date);
  return odm_fail (error, *order ? ODM_JOB_ERROR_FORMAT : ODM_JOB_ERROR_DATE_ORDER,
                   "%s holds %s, %s; set %s if the day is first, or %s if the month is", key->name,
                   found,
                   *order ? "but earlier dates have the day and the month the other way round"
                          : "which is ambiguous, and no other date tells the day from the month",
                   ODM_ASSIGN ("date-order", "dmy"), ODM_ASSIGN ("date-order", "mdy"));
}

gboolean
odm_records_settle_date (OdmRecords *records, guint field, GError **error)
{
  const OdmCells *column = &records->columns[field];
  const OdmCell *cell = &column->cells[records->length];
  OdmWrittenTime clock;
  const OdmValue *date = find_date (records, field, records->length, &clock);
  return records->schema->date_order || cell->key->part == ODM_KEY_DATE
         || !odm_value_may_need_order (date)
         || settle_date_order (
             records, (date == &cell->value ? cell : &column->seconds[records->length])->key, date,
             error);
}

/* A date counts only beside a clock. */
static void
drop_lone_dates (OdmRecords *records, guint field)
{
  for (gsize row = 0; row < records->length; row++) {
    OdmRecord *record = &records->each[row];
    const OdmCells *column = &records->columns[field];
    if (record->paired >> field & 1)
      odm_keys_seen_add_key (&records->seen, column->seconds[row].key);
    if (record->fields >> field & 1 && column->cells[row].key->part == ODM_KEY_DATE)
      record->fields &= ~(1U << field);
  }
}

/* ---- Points ---- */

/* Moves them to the fields of their latitude and longitude, which they yield to. */
static void
spread_points (OdmRecords *records, guint field)
{
  const OdmSchema *schema = records->schema;
  guint lat_field = schema->type->fields[field].lat_field;
  gboolean only_points = records->columns[field].type == ODM_HOLDS_POINT;
  for (gsize row = 0; row < records->length; row++) {
    OdmRecord *record = &records->each[row];
    OdmCell *cell = &records->columns[field].cells[row];
    if (!(record->fields >> field & 1)
        || (!only_points && cell->value.kind != ODM_VALUE_POINT
            && !odm_value_may_spell_point (&cell->value)))
      continue;
    gboolean yields = ((record->fields | records->typed) >> lat_field & 3) != 0;
    if (!(yields && only_points) && odm_point_read_text (&cell->value, records) == ODM_POINT_FAULTY)
      records->columns[field].unreadable |= (guint64) 1 << row;
    if (cell->value.kind != ODM_VALUE_POINT && !(yields && only_points))
      continue;
    record->fields &= ~(1U << field);
    odm_keys_seen_add_key (&records->seen, cell->key);
    for (guint i = 0; i < 2 && !yields; i++)
      odm_records_set_in (records, row, &schema->point_keys[lat_field + i],
                          &(OdmValue){ ODM_VALUE_FLOAT64,
                                       .real = i == 0 ? cell->value.latitude : cell->value.real });
  }
}

/* ---- Columns ---- */

static inline gboolean
convert_duration (OdmCells *column, gsize row)
{
  const OdmValue *value = &column->cells[row].value;
  if (!odm_value_to_number (value, &column->numbers[row])) {
    column->with_unit |= (guint64) 1 << row;
    if (!odm_value_to_duration (value, &column->numbers[row]))
      return FALSE;
  }
  return fabs (column->numbers[row]) < ODM_NUMBER_LIMIT;
}

static ODM_ALWAYS_INLINE gboolean
convert_cell (const OdmRecords *records, guint field, OdmCells *column, OdmFieldType type,
              gsize row)
{
  OdmCell *cell = &column->cells[row];
  switch (type) {
    case ODM_HOLDS_ID:
      if (records->schema->type->fields[field].flags & ODM_NAMES_RECORD)
        return odm_value_to_record_id (&cell->value, &column->ids[row]);
      return records->schema->takes_fractions >> field & 1
                 ? convert_place (records, &cell->value, &column->ids[row])
                 : odm_value_to_id (&cell->value, &column->ids[row]);
    case ODM_HOLDS_NUMBER:
      return odm_value_to_number (&cell->value, &column->numbers[row]);
    case ODM_HOLDS_DURATION:
      return convert_duration (column, row);
    case ODM_HOLDS_TIME:
      return convert_time (records, field, column, row);
    case ODM_HOLDS_FLAG:
      return odm_value_to_flag (&cell->value, &column->numbers[row]);
    case ODM_HOLDS_POINT:
      return FALSE;
    default:
      return cell->n_ids > 0;
  }
}

/* A column that is typed, or that no record has. */
static void
accept_column (OdmRecords *records, guint field)
{
  OdmCells *column = &records->columns[field];
  column->named = records->typed >> field & 1 ? records->all : 0;
  column->usable = column->named & column->present;
  column->local = column->typed_kind == ODM_VALUE_LOCAL_TIME ? column->usable : 0;
  column->with_unit = column->typed_kind == ODM_VALUE_DURATION ? column->usable : 0;
  if (column->named) {
    odm_keys_seen_add_key (&records->seen, column->typed_key);
    records->seen.fields |= 1U << field;
  }
  for (gsize row = 0; row < ODM_MOST_RECORDS && column->type != ODM_HOLDS_ID && !column->named;
       row++)
    column->numbers[row] = NAN;
}

static ODM_ALWAYS_INLINE void
convert_cells (OdmRecords *records, guint field, OdmFieldType type)
{
  OdmCells *column = &records->columns[field];
  guint64 named = 0, usable = 0, unreadable = column->unreadable;
  const OdmKey *last_key = NULL;
  for (gsize row = 0, length = records->length; row < length; row++) {
    const OdmCell *cell = &column->cells[row];
    guint64 bit = (guint64) 1 << row;
    if (records->each[row].fields >> field & 1) {
      named |= bit;
      if (G_UNLIKELY (cell->key != last_key))
        odm_keys_seen_add_key (&records->seen, last_key = cell->key);
      if (!(unreadable & bit) && convert_cell (records, field, column, type, row)) {
        usable |= bit;
        continue;
      }
      unreadable |= cell->is_bad_item || !odm_value_is_missing (&cell->value) ? bit : 0;
    }
    if (type != ODM_HOLDS_ID)
      column->numbers[row] = NAN;
  }
  column->named = named;
  column->usable = usable;
  column->unreadable = unreadable;
  records->seen.fields |= named ? 1U << field : 0;
}

/* Most are of numbers, which get a loop of their own. */
static void
convert_column (OdmRecords *records, guint field)
{
  if (records->columns[field].type == ODM_HOLDS_NUMBER)
    convert_cells (records, field, ODM_HOLDS_NUMBER);
  else
    convert_cells (records, field, records->columns[field].type);
}

void
odm_cells_apply_unit (OdmCells *column, double size)
{
  ODM_FOR_BITS (row, size != 1 ? column->usable & ~column->with_unit : 0)
    column->numbers[row] = odm_from_unit (column->numbers[row], size);
}

static guint32
find_fields_with_cells (const OdmRecords *records)
{
  guint32 fields = 0;
  for (gsize row = 0; row < records->length; row++)
    fields |= records->each[row].fields;
  return fields;
}

void
odm_records_convert (OdmRecords *records)
{
  const OdmSchema *schema = records->schema;
  records->all = records->length > 0 ? G_MAXUINT64 >> (ODM_MOST_RECORDS - records->length) : 0;
  records->rejected = records->units = 0;
  records->length_unit = 0;
  records->seen = (OdmKeysSeen){ 0 };
  for (OdmCells *column = records->columns; column < records->columns + schema->type->n_fields;
       column++)
    column->named = column->usable = column->unreadable = column->rejected = column->local =
        column->by_clock = column->with_unit = 0;
  guint32 with_cells = find_fields_with_cells (records);
  ODM_FOR_BITS (field, with_cells & schema->times)
    drop_lone_dates (records, (guint) field);
  ODM_FOR_BITS (field, with_cells & schema->with_points)
    spread_points (records, (guint) field);
  if (with_cells & schema->with_points)
    with_cells = find_fields_with_cells (records);
  guint32 fields = with_cells | records->typed
                   | (G_MAXUINT32 >> (32 - schema->type->n_fields) & ~schema->optional);
  ODM_FOR_BITS (field, fields) {
    OdmCells *column = &records->columns[field];
    (with_cells >> field & 1 ? convert_column : accept_column) (records, (guint) field);
    column->by_clock = schema->zone ? 0 : column->local;
    if (schema->units[field] > 0)
      odm_cells_apply_unit (column, schema->units[field]);
  }
  records->habits.fields |= records->seen.fields;
}

OdmHabits
odm_records_ask (const OdmRecords *records, OdmQuestion question)
{
  return records->survey && records->survey->is_repeatable && !records->schema->question
             ? odm_survey_ask (records->survey, records->schema, question)
             : records->habits;
}
