/* A few records as a format found them: a column of cells for each field of the schema.
 *
 * A format begins a record, sets the values of the keys that it finds, and calls odm_rows_add. A
 * record that is not added is overwritten by the next, so it also serves to look ahead. Strings are
 * borrowed until odm_rows_flush. The ids of a list go straight into the finished column. A format
 * that has typed columns may set one for all the records at once, and make no cells. */
#pragma once

#include "batch/column-builder.h"
#include "read/survey.h"
#include "read/value.h"

#define ODM_LARGEST_RECORD ((gsize) 64 << 20)
#define ODM_LONGEST_LIST 1000000
#define ODM_DEEPEST_NESTING 64

/* A double holds any smaller integer, and no trip takes so many seconds, or nanoseconds. */
#define ODM_NUMBER_LIMIT 0x1p53

/* So that a set of records has a bit for each in one word, and all cells fit the nearest cache. */
#define ODM_MOST_RECORDS 64

#define ODM_REMEMBERED_KEYS 64

/* Gives `bit` the place of each bit of a set, from the lowest. */
#define ODM_FOR_BITS(bit, set)                                                                     \
  for (guint64 bit##_rest = (set), bit;                                                            \
       bit##_rest && ((bit) = (guint64) __builtin_ctzll (bit##_rest), TRUE);                       \
       bit##_rest &= bit##_rest - 1)

typedef struct {
  const OdmKey *key;
  OdmValue value;
  gboolean is_bad_item; /* it holds a list, and `value` is the first item that does not fit */
  guint32 n_items;      /* of a list, before its middle is dropped */
  guint32 n_ids;        /* or numbers, of a list, once its record is added */
} OdmCell;

typedef struct {
  OdmCell cells[ODM_MOST_RECORDS];
  OdmColumnBuilder *builder;
  OdmColumnBuilder *items; /* of a list; the ids being read are in its values, past its length */
  OdmCell *open_list;
  OdmFieldType type;
  OdmCell *seconds; /* of a time: the cells under its second best keys, for a date and a clock */

  /* Of a typed column: what its cells would have been. Those that are not present are nil. */
  const OdmKey *typed_key;
  OdmValueKind typed_kind;
  guint64 present;

  /* From odm_records_convert on. */
  guint64 named;              /* the records that have its key, unless that yields */
  guint64 usable, unreadable; /* the records that have a value of the right type; of a wrong one */
  guint64 rejected;           /* those that are bad because of this field */
  guint64 local, by_clock;    /* those whose time has no zone; and gets none from the schema */
  guint64 with_unit;          /* those whose duration says its unit */
  union {
    double numbers[ODM_MOST_RECORDS]; /* NaN unless usable; not set if no record names an optional
                                         one */
    OdmId ids[ODM_MOST_RECORDS];
  };
} OdmCells;

typedef struct {
  OdmValue whole; /* a map, unless the record is something else */
  guint32 fields; /* those whose cells are set */
  guint32 paired; /* those that also have a second cell */
  const OdmKey *second_key;
  guint64 byte;
} OdmRecord;

typedef struct {
  char text[24];
  gsize size;
  const OdmKey *key;
} OdmRememberedKey;

typedef struct {
  char text[48];
  gsize size;
  const OdmKey *key;
  gboolean leads_on; /* to the key of a member */
} OdmRememberedPath;

struct OdmRecords {
  const OdmSchema *schema;
  guint length; /* of those added; the one at this place is being read */
  OdmRecord each[ODM_MOST_RECORDS];
  OdmCells *columns;
  guint32 typed;         /* the fields whose columns are, until the records are flushed */
  guint64 all, rejected; /* from odm_records_convert on */
  OdmKeysSeen seen;      /* the same */
  double day_start;      /* of the date in the input's name, or NaN */
  GStringChunk *texts;   /* strings that had to be rewritten, and so cannot be borrowed */
  OdmRememberedKey remembered[ODM_REMEMBERED_KEYS];
  OdmRememberedPath paths[ODM_REMEMBERED_KEYS];

  char *input_name;   /* NULL if it has none */
  gboolean is_table;  /* all its records have the same keys */
  OdmHabits habits;   /* as these records and those before them show */
  guint units;        /* a bit for each that these records were read in, or are sure to be in */
  double length_unit; /* that these records were taken to count, in metres; or 0 */
  OdmSurvey *survey;  /* of the input; may be NULL */
};

/* ---- For formats ---- */

static inline OdmRecord *
odm_records_current (OdmRecords *records)
{
  return &records->each[records->length];
}

/* `whole` may be NULL for a map. */
static inline void
odm_record_begin (OdmRecord *record, const OdmValue *whole)
{
  record->whole.kind = ODM_VALUE_MAP;
  if (whole && whole->kind != ODM_VALUE_MAP)
    record->whole = *whole;
  record->fields = record->paired = 0;
  record->second_key = NULL;
}

const OdmKey *odm_records_learn_key (OdmRecords *records, gsize position, const char *text,
                                     gsize size);

/* Keys are so short that calling memcmp would cost more than comparing. The words overlap. */
static inline gboolean
odm_short_texts_equal (const char *a, const char *b, gsize size)
{
  if (size >= 8)
    return memcmp (a, b, 8) == 0 && memcmp (a + size - 8, b + size - 8, 8) == 0
           && (size <= 16 || memcmp (a + 8, b + 8, 8) == 0);
  if (size >= 4)
    return memcmp (a, b, 4) == 0 && memcmp (a + size - 4, b + size - 4, 4) == 0;
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

/* Records nearly always repeat the keys of the one before, in the same order. */
static inline const OdmKey *
odm_records_find_key (OdmRecords *records, gsize position, const char *text, gsize size)
{
  const OdmRememberedKey *last = &records->remembered[position % ODM_REMEMBERED_KEYS];
  if (last->size == size && odm_short_texts_equal (last->text, text, size))
    return last->key;
  return odm_records_learn_key (records, position, text, size);
}

/* The same for the keys of nested maps. The result lasts until the next call. */
const OdmRememberedPath *odm_records_find_path (OdmRecords *records, const char *text, gsize size);

/* For a cell that is set under another key already. Returns whether the new value outranks it. */
gboolean odm_records_set_again (OdmRecords *records, gsize row, const OdmKey *key,
                                const OdmValue *value);

/* Sets a cell, unless it has a value under a better name. If that starts a list, which only
 * the current record can, returns the column to add them to. */
static inline OdmCells *
odm_records_set_in (OdmRecords *records, gsize row, const OdmKey *key, const OdmValue *value)
{
  OdmRecord *record = &records->each[row];
  OdmCells *column = &records->columns[key->field];
  OdmCell *cell = &column->cells[row];
  if (G_UNLIKELY (record->fields >> key->field & 1) && cell->key != key
      && !odm_records_set_again (records, row, key, value))
    return NULL;
  record->fields |= 1U << key->field;
  cell->key = key;
  odm_value_copy (&cell->value, value);
  if (!odm_key_holds_list (key))
    return NULL;
  cell->is_bad_item = FALSE;
  column->items->values.size = column->items->length * sizeof (gint64);
  column->open_list = cell;
  return value->kind == ODM_VALUE_LIST ? column : NULL;
}

static inline OdmCells *
odm_records_set (OdmRecords *records, const OdmKey *key, const OdmValue *value)
{
  return odm_records_set_in (records, records->length, key, value);
}

/* Says that the column's `numbers`, with NaN for those that are not present, or its `ids` are set
 * for the records that come next. Each must be just what a value of that kind would convert to. */
static inline void
odm_records_set_typed (OdmRecords *records, const OdmKey *key, OdmValueKind kind, guint64 present)
{
  OdmCells *column = &records->columns[key->field];
  column->typed_key = key;
  column->typed_kind = kind;
  column->present = present;
  records->typed |= 1U << key->field;
}

/* Adds an item to the open list. Keys of ids may also be written to items->values directly. */
void odm_cells_add_item (OdmCells *list, const OdmValue *item);
void odm_cells_add_point (OdmCells *track, const OdmValue *lon, const OdmValue *lat);

static inline gsize
odm_cells_count_open_ids (const OdmCells *list)
{
  return list->items->values.size / sizeof (gint64) - list->items->length;
}

/* How surely the current record is one of the schema's. */
typedef enum {
  ODM_MARKER_ABSENT,
  ODM_MARKER_WRONG,  /* a list for a single value, or the other way round */
  ODM_MARKER_FAULTY, /* a list with an item that is no id */
  ODM_MARKER_EMPTY,
  ODM_MARKER_SOUND,
} OdmMarker;

OdmMarker odm_records_get_marker (const OdmRecords *records);

/* ---- For the rows, and a record type's `validate` ---- */

/* The value that a record names for a field that is no list. */
static inline OdmValue
odm_records_get_value (const OdmRecords *records, guint field, gsize row)
{
  const OdmCells *column = &records->columns[field];
  if (!(records->typed >> field & 1))
    return column->cells[row].value;
  OdmValue value = { .kind = column->present >> row & 1 ? column->typed_kind : ODM_VALUE_NIL };
  if (value.kind == ODM_VALUE_SIGNED)
    value.integer =
        column->type == ODM_HOLDS_ID ? column->ids[row].key : (gint64) column->numbers[row];
  else if (value.kind != ODM_VALUE_NIL)
    value.real = column->numbers[row];
  return value;
}

static inline const OdmKey *
odm_records_get_key (const OdmRecords *records, guint field, gsize row)
{
  const OdmCells *column = &records->columns[field];
  return records->typed >> field & 1 ? column->typed_key : column->cells[row].key;
}

/* The items of each added record's list follow those of the one before, from here on. */
static inline gpointer
odm_cells_get_first_item (const OdmCells *list)
{
  return (gint64 *) list->items->values.data
         + ((const gint64 *) list->builder->offsets.data)[list->builder->length];
}

static inline gsize
odm_records_count_items (const OdmRecords *records, guint field, gsize row)
{
  return records->each[row].fields >> field & 1 ? records->columns[field].cells[row].n_ids : 0;
}

/* The records that have named all of these fields, and those that have a usable value for each. */
guint64 odm_records_find_named (const OdmRecords *records, guint32 fields);
guint64 odm_records_find_usable (const OdmRecords *records, guint32 fields);

/* Makes these records bad because of a field, unless they are already. */
static inline void
odm_records_reject (OdmRecords *records, guint field, guint64 which)
{
  records->columns[field].rejected |= which & records->all & ~records->rejected;
  records->rejected |= which & records->all;
}

/* The same because of the first of these fields that has no usable value, if there is one. */
static inline void
odm_records_reject_unusable (OdmRecords *records, guint32 fields, guint64 which)
{
  ODM_FOR_BITS (field, which ? fields : 0)
    odm_records_reject (records, (guint) field, which & ~records->columns[field].usable);
}

/* Why a record's field is rejected or unreadable. */
char *odm_records_describe_fault (const OdmRecords *records, gsize row, guint field);
