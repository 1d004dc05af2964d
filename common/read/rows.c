#include "read/rows.h"

#include <math.h>

#include "batch/batch.h"
#include "support/error.h"

#define SLICE_SECONDS 300
#define DAY_SECONDS 86400
#define TEXTS_SIZE 1024

/* A record's fields with their meaning. A missing number is NaN. */
typedef struct {
  gboolean has_id;
  OdmId id;
  double numbers[ODM_N_FIELDS];
  guint unreadable; /* a bit a field */
} Trip;

OdmRows *
odm_rows_new (const OdmFields *fields, const OdmHistoryNeeds *history)
{
  OdmRows *rows = g_new0 (OdmRows, 1);
  rows->record.fields = fields;
  rows->record.texts = g_string_chunk_new (TEXTS_SIZE);
  rows->history = history;
  rows->day_start = NAN;
  OdmColumnBuilder *table = rows->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  rows->columns[ODM_FIELD_ORDER_ID] = odm_column_builder_add_child (table, "order_id", ODM_TYPE_ID);
  rows->origin = odm_column_builder_add_child (table, "origin", ODM_TYPE_INT64);
  rows->destination = odm_column_builder_add_child (table, "destination", ODM_TYPE_INT64);
  rows->columns[ODM_FIELD_LINK_ID] = odm_column_builder_add_child (table, "link_id", ODM_TYPE_LIST);
  rows->links =
      odm_column_builder_add_child (rows->columns[ODM_FIELD_LINK_ID], "item", ODM_TYPE_INT64);
  for (OdmField field = ODM_FIELD_ETA; field <= ODM_FIELD_DEPART; field++)
    rows->columns[field] =
        odm_column_builder_add_child (table, odm_field_name (field), ODM_TYPE_FLOAT64);
  return rows;
}

void
odm_rows_free (OdmRows *rows)
{
  odm_bytes_clear (&rows->record.links);
  g_string_chunk_free (rows->record.texts);
  odm_column_builder_free (rows->table);
  g_free (rows);
}

/* Finds eight digits like 20200801, with no digit on either side. */
static double
day_in_name (const char *name)
{
  while (*name) {
    gsize n_digits = strspn (name, "0123456789");
    gint64 date = n_digits == 8 ? g_ascii_strtoll (name, NULL, 10) : 0;
    if (date >= 19700101 && date < 22000101) {
      g_autoptr (GDateTime) day = g_date_time_new_utc (
          (int) (date / 10000), (int) (date / 100 % 100), (int) (date % 100), 0, 0, 0);
      if (day)
        return (double) g_date_time_to_unix (day);
    }
    name += MAX (n_digits, 1);
  }
  return NAN;
}

void
odm_rows_set_file (OdmRows *rows, const char *path)
{
  g_autofree char *name = g_path_get_basename (path ? path : "");
  rows->day_start = day_in_name (name);
}

/* ---- What a record means ---- */

/* NaN is how pandas says "missing". */
static const OdmValue *
value_of (const OdmRecord *record, OdmField field)
{
  const OdmValue *value = &record->values[field];
  if (!record->keys[field] || value->kind == ODM_VALUE_NIL)
    return NULL;
  gboolean is_float = value->kind == ODM_VALUE_FLOAT64 || value->kind == ODM_VALUE_FLOAT32;
  return is_float && isnan (value->real) ? NULL : value;
}

static double
read_number (const OdmRecord *record, OdmField field, Trip *trip)
{
  const OdmValue *value = value_of (record, field);
  double number;
  if (!value)
    return NAN;
  if ((field == ODM_FIELD_DEPART ? odm_value_to_time : odm_value_to_number) (value, &number))
    return number;
  trip->unreadable |= 1U << field;
  return NAN;
}

static double
depart_from_slice (const OdmRows *rows, Trip *trip)
{
  double seconds = SLICE_SECONDS * read_number (&rows->record, ODM_FIELD_SLICE_ID, trip);
  if (seconds < 0 || seconds >= DAY_SECONDS) {
    trip->unreadable |= 1U << ODM_FIELD_SLICE_ID;
    return NAN;
  }
  return rows->day_start + seconds;
}

static void
read_trip (const OdmRows *rows, Trip *trip)
{
  const OdmValue *id = value_of (&rows->record, ODM_FIELD_ORDER_ID);
  trip->has_id = id && odm_value_to_id (id, &trip->id);
  trip->unreadable = id && !trip->has_id ? 1U << ODM_FIELD_ORDER_ID : 0;
  if (!trip->has_id)
    trip->id = (OdmId){ .form = ODM_ID_ROW_NUMBER, .key = (gint64) rows->parsed.n_records };
  for (OdmField field = ODM_FIELD_ETA; field <= ODM_FIELD_DEPART; field++)
    trip->numbers[field] = read_number (&rows->record, field, trip);
  if (!isnan (rows->day_start) && !value_of (&rows->record, ODM_FIELD_DEPART))
    trip->numbers[ODM_FIELD_DEPART] = depart_from_slice (rows, trip);
}

static gboolean
has_route (const OdmRecord *record)
{
  return record->keys[ODM_FIELD_LINK_ID] && record->links.size > 0 && !record->has_bad_link;
}

/* The field that makes the record a bad one, or ODM_N_FIELDS. */
static OdmField
find_bad_field (const OdmRows *rows, const Trip *trip)
{
  if (!has_route (&rows->record))
    return ODM_FIELD_LINK_ID;
  if (!rows->history)
    return ODM_N_FIELDS;
  if (!(trip->numbers[ODM_FIELD_ETA] > 0))
    return ODM_FIELD_ETA;
  if (rows->history->needs_depart && isnan (trip->numbers[ODM_FIELD_DEPART]))
    return ODM_FIELD_DEPART;
  return rows->history->needs_order_id && !trip->has_id ? ODM_FIELD_ORDER_ID : ODM_N_FIELDS;
}

/* ---- What is wrong with it ---- */

static char *
describe_absence (const OdmRecord *record, OdmField field)
{
  const char *choice = odm_fields_get_choice (record->fields, field);
  const char *name = odm_field_name (field);
  if (choice)
    return g_strdup_printf ("it has no key '%s', which fields names for %s", choice, name);
  const char *need = field == ODM_FIELD_DEPART     ? ", which neighbours=past needs"
                     : field == ODM_FIELD_ORDER_ID ? ", which neighbours=others needs"
                                                   : "";
  return g_strdup_printf ("it has no %s%s (for another key, set fields=%s=KEY)", name, need, name);
}

static char *
describe_fault (const OdmRecord *record, OdmField field)
{
  static const char *const wanted[ODM_N_FIELDS] = {
    [ODM_FIELD_ORDER_ID] = "an id",
    [ODM_FIELD_LINK_ID] = "a list of ids",
    [ODM_FIELD_ETA] = "a number of seconds above 0",
    [ODM_FIELD_SIMPLE_ETA] = "a number of seconds",
    [ODM_FIELD_DIST] = "a finite number",
    [ODM_FIELD_DEPART] = "a time",
    [ODM_FIELD_SLICE_ID] = "a number from 0 to 287",
  };
  if (record->whole.kind != ODM_VALUE_MAP) {
    g_autofree char *found = odm_value_describe (&record->whole);
    return g_strdup_printf ("it is %s, not a map of a trip's fields", found);
  }
  if (!record->keys[field])
    return describe_absence (record, field);
  const char *key = record->keys[field]->name;
  gboolean is_item = field == ODM_FIELD_LINK_ID && record->values[field].kind == ODM_VALUE_LIST;
  if (is_item && !record->has_bad_link)
    return g_strdup_printf ("%s is an empty list", key);
  g_autofree char *found =
      odm_value_describe (is_item ? &record->bad_link : &record->values[field]);
  return g_strdup_printf ("%s holds %s, which is not %s", key, found,
                          is_item ? "an id" : wanted[field]);
}

static void
count_fault (OdmRows *rows, OdmFaults *faults, OdmField field, guint64 byte)
{
  g_autofree char *cause =
      odm_faults_want_cause (faults) ? describe_fault (&rows->record, field) : NULL;
  odm_faults_add (faults, (OdmPlace){ rows->parsed.n_records, byte }, cause);
}

/* ---- Its row ---- */

static void
add_links (OdmRows *rows, const gint64 *links, gsize count)
{
  memcpy (odm_column_builder_extend (rows->links, count, sizeof *links), links,
          count * sizeof *links);
}

static void
add_route (OdmRows *rows)
{
  if (!has_route (&rows->record)) {
    odm_column_builder_add_missing (rows->origin);
    odm_column_builder_add_missing (rows->destination);
    odm_column_builder_add_missing (rows->columns[ODM_FIELD_LINK_ID]);
    return;
  }
  const gint64 *links = (const gint64 *) rows->record.links.data;
  gsize count = rows->record.links.size / sizeof *links;
  gsize window = rows->history ? rows->history->window : count;
  odm_column_builder_add_int64 (rows->origin, links[0]);
  odm_column_builder_add_int64 (rows->destination, links[count - 1]);
  if (count > 2 * window) {
    add_links (rows, links, window);
    add_links (rows, links + count - window, window);
  } else {
    add_links (rows, links, count);
  }
  odm_column_builder_end_row (rows->columns[ODM_FIELD_LINK_ID]);
}

static void
add_row (OdmRows *rows, const Trip *trip)
{
  odm_column_builder_add_id (rows->columns[ODM_FIELD_ORDER_ID], &trip->id);
  add_route (rows);
  for (OdmField field = ODM_FIELD_ETA; field <= ODM_FIELD_DEPART; field++)
    odm_column_builder_add_number (rows->columns[field], trip->numbers[field]);
  rows->parsed.has_row_numbers |= !trip->has_id;
  rows->parsed.n_rows++;
}

gboolean
odm_rows_add (OdmRows *rows, guint64 byte, GError **error)
{
  const OdmRecord *record = &rows->record;
  if (record->second_eta_key)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "both %s and %s could be the travel time; name the one that trips really took "
                     "with fields=eta=KEY",
                     record->keys[ODM_FIELD_ETA]->name, record->second_eta_key->name);
  Trip trip;
  read_trip (rows, &trip);
  OdmField bad_field = find_bad_field (rows, &trip);
  if (bad_field != ODM_N_FIELDS)
    count_fault (rows, &rows->parsed.bad_records, bad_field, byte);
  else if (trip.unreadable)
    count_fault (rows, &rows->parsed.bad_values, g_bit_nth_lsf (trip.unreadable, -1), byte);
  /* Queries keep their row whatever is wrong with them, so that output lines up with input. */
  if (bad_field == ODM_N_FIELDS || !rows->history)
    add_row (rows, &trip);
  for (OdmField field = 0; field < ODM_N_FIELDS; field++)
    rows->parsed.fields_seen |= record->keys[field] ? 1U << field : 0;
  rows->parsed.n_records++;
  return TRUE;
}

void
odm_rows_add_unreadable (OdmRows *rows, guint64 byte, const char *cause)
{
  Trip trip;
  odm_record_begin_map (&rows->record);
  read_trip (rows, &trip);
  odm_faults_add (&rows->parsed.bad_records, (OdmPlace){ rows->parsed.n_records, byte }, cause);
  add_row (rows, &trip);
  rows->parsed.n_records++;
}

/* ---- Taking rows back ---- */

/* Rows that come later count on their bits being set. */
static void
shorten_validity (OdmBytes *validity, gsize length)
{
  validity->size = MIN (validity->size, odm_bitmap_size (length));
  if (validity->size > length / 8)
    validity->data[length / 8] |= (guint8) (0xff << length % 8);
}

static void
shorten (OdmColumnBuilder *column, gsize length)
{
  /* An ID's children may be shorter than it is. */
  if (column->length <= length)
    return;
  gsize width = odm_type_width (column->type), n_items = length;
  if (width == 0) {
    n_items = (gsize) ((const gint64 *) column->offsets.data)[length];
    column->offsets.size = (length + 1) * sizeof (gint64);
  }
  column->length = length;
  column->values.size = column->type == ODM_TYPE_STRING ? n_items : length * width;
  shorten_validity (&column->validity, length);
  for (guint i = 0; i < column->children->len; i++)
    shorten (odm_column_builder_get_child (column, i), n_items);
}

void
odm_rows_keep (OdmRows *rows, gsize n_rows)
{
  for (guint i = 0; i < rows->table->children->len; i++)
    shorten (odm_column_builder_get_child (rows->table, i), n_rows);
  rows->parsed.n_rows = n_rows;
  rows->parsed.has_row_numbers &= n_rows > 0;
}

OdmRowsMark
odm_rows_mark (const OdmRows *rows)
{
  const OdmParsed *parsed = &rows->parsed;
  return (OdmRowsMark){ parsed->n_rows, parsed->n_records, parsed->bad_records.count,
                        parsed->bad_values.count, parsed->fields_seen };
}

void
odm_rows_go_back (OdmRows *rows, const OdmRowsMark *mark)
{
  odm_rows_keep (rows, mark->n_rows);
  rows->parsed.n_records = mark->n_records;
  rows->parsed.bad_records.count = mark->n_bad_records;
  rows->parsed.bad_values.count = mark->n_bad_values;
  rows->parsed.fields_seen = mark->fields_seen;
}

/* ---- Handing them over ---- */

OdmParsed
odm_rows_take (OdmRows *rows)
{
  OdmParsed parsed = rows->parsed;
  if (parsed.n_rows > 0)
    parsed.block = odm_column_builder_to_block (rows->table, parsed.n_rows);
  odm_column_builder_reset (rows->table);
  rows->parsed = (OdmParsed){ 0 };
  return parsed;
}

GBytes *
odm_rows_new_empty_block (void)
{
  g_autoptr (OdmRows) rows = odm_rows_new (NULL, NULL);
  return odm_column_builder_to_block (rows->table, 0);
}

void
odm_parsed_number_rows (OdmParsed *parsed, guint64 first_record)
{
  if (!parsed->has_row_numbers)
    return;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (parsed->block, NULL);
  const OdmColumn *ids = odm_batch_find_column (batch, "order_id");
  for (gsize row = 0; row < ids->length; row++)
    if (odm_column_get_id (ids, row).form == ODM_ID_ROW_NUMBER)
      ((gint64 *) ids->values)[row] += (gint64) first_record;
}
