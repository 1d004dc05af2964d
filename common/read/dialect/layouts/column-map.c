#include "read/dialect/layouts/column-map.h"

#include "read/keep/kept.h"

#define MOST_ROWS 2000000
#define MOST_IDS_IN_ALL 32000000

#define WAY_OUT "save the %s one by one, as to_dict('records') does"

typedef struct {
  const char *name;
  const OdmKey *key; /* or else `kept` */
  OdmColumnBuilder *kept;
  OdmValue header;
  OdmScanner scanner; /* at the next row's value */
  OdmContainer container;
  gsize length;
} Column;

typedef struct {
  OdmCursor *cursor;
  const OdmRecordType *type;
  GError **error;
  Column *columns;
  gsize n_columns, n_ids;
} Table;

OdmScanResult
odm_refuse_large_map (const OdmRecordType *type, GError **error)
{
  return ODM_REFUSE (error,
                     "the map is past the limit of 64 MiB for a record, or that of 256 MiB, %s %s "
                     "and %s %s for a map of columns; " WAY_OUT,
                     ODM_COUNT (MOST_ROWS), type->many, ODM_COUNT (MOST_IDS_IN_ALL), type->marker,
                     type->many);
}

static gboolean
is_incidental (const Column *column)
{
  return column->key && column->key->is_incidental;
}

/* Counts the values of the column that was just opened, and moves past them. */
static OdmScanResult
add_column (Table *table, OdmScanner *scanner, Column found, const OdmValue *header)
{
  for (gsize i = 0; i < table->n_columns; i++)
    if (table->columns[i].name == found.name && !is_incidental (&found)
        && !odm_fail_repeated_name (found.name, table->error))
      return ODM_SCAN_REFUSED;
  if (!odm_value_is_container (header)) {
    g_autofree char *value = odm_value_describe (header);
    return ODM_REFUSE (table->error,
                       "this is a map of columns, but %s holds %s; give it a value for each %s",
                       found.name, value, table->type->one);
  }
  OdmContainer items = odm_container_open (header);
  table->columns = g_renew (Column, table->columns, table->n_columns + 1);
  Column *column = &table->columns[table->n_columns++];
  gboolean is_numpy = header->kind == ODM_VALUE_NUMPY_ARRAY;
  *column = (Column){
    found.name, found.key, found.kept, *header, *scanner, items, is_numpy ? header->size : 0
  };
  for (gboolean has_item; !is_numpy; odm_container_count (&items), column->length++) {
    OdmValue label, item = { 0 };
    ODM_TRY (odm_scan_item (scanner, &items, &has_item, &label, &item));
    if (!has_item)
      break;
    ODM_TRY (scanner->syntax->skip_contents (scanner, &item, 1));
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
note_column (Table *table, OdmScanner *scanner, const OdmValue *name, const OdmValue *header)
{
  const OdmKey *key = odm_key_of (scanner, name);
  OdmColumnBuilder *kept = name->kind == ODM_VALUE_STRING
                               ? odm_rows_find_kept (table->cursor->rows, odm_text_of (name))
                               : NULL;
  OdmScanner again = *scanner;
  if (kept)
    ODM_TRY (add_column (table, &again, (Column){ kept->name, .kept = kept }, header));
  return key && (!key->is_incidental || odm_value_is_container (header))
             ? add_column (table, scanner, (Column){ key->name, .key = key }, header)
             : scanner->syntax->skip_contents (scanner, header, 1);
}

static OdmScanResult
note_columns (Table *table, OdmScanner *scanner)
{
  OdmValue name = { 0 }, header = { 0 };
  ODM_TRY (scanner->syntax->value (scanner, &header));
  OdmContainer map = odm_container_open (&header);
  for (gboolean has_item;; odm_container_count (&map)) {
    ODM_TRY (odm_scan_item (scanner, &map, &has_item, &name, &header));
    if (!has_item)
      return ODM_SCAN_OK;
    ODM_TRY (note_column (table, scanner, &name, &header));
  }
}

/* One that is not laid out as the others is about something else. */
static void
drop_incidental_misfits (Table *table)
{
  Column *end = table->columns + table->n_columns, *first = table->columns;
  while (first < end && is_incidental (first))
    first++;
  Column model = first < end ? *first : (Column){ 0 };
  table->n_columns = 0;
  for (Column *column = table->columns; column < end; column++)
    if (!is_incidental (column)
        || (column->length == model.length
            && (!column->container.is_map || model.container.is_map)))
      table->columns[table->n_columns++] = *column;
}

static OdmScanResult
check_lengths (const Table *table)
{
  const Column *first = table->columns;
  for (const Column *other = first; other < first + table->n_columns; other++)
    if (other->length != first->length)
      return ODM_REFUSE (table->error,
                         "the columns differ in length: %s has %s values and %s has %s; give each "
                         "a value for each %s%s",
                         first->name, ODM_COUNT (first->length), other->name,
                         ODM_COUNT (other->length), table->type->one,
                         MIN (first->length, other->length) == 1
                             ? ", or if this is one record, unbox each list of one"
                             : "");
  return first->length <= MOST_ROWS ? ODM_SCAN_OK
                                    : odm_refuse_large_map (table->type, table->error);
}

/* Values are paired by their place, so labelled columns must agree on the label. */
static OdmScanResult
take_label (Table *table, Column *column, OdmSpan *row_label)
{
  OdmValue key;
  const guint8 *start = column->scanner.at;
  ODM_TRY (column->scanner.syntax->key (&column->scanner, &key));
  OdmSpan label = { start, (gsize) (column->scanner.at - start) };
  if (!row_label->data)
    *row_label = label;
  if (label.size == row_label->size && memcmp (label.data, row_label->data, label.size) == 0)
    return ODM_SCAN_OK;
  return ODM_REFUSE (table->error,
                     "the column %s labels its rows otherwise than those before it; " WAY_OUT,
                     column->name, table->type->many);
}

static OdmScanResult
keep_value (Table *table, Column *column, const OdmValue *value)
{
  return odm_kept_scan (column->kept, odm_rows_count (table->cursor->rows), &column->scanner, value,
                        &table->n_ids, table->error);
}

static OdmScanResult
take_cell (Table *table, Column *column, gsize row, OdmSpan *row_label)
{
  OdmScanner *scanner = &column->scanner;
  gboolean has_item;
  if (column->header.kind == ODM_VALUE_NUMPY_ARRAY) {
    OdmValue item = odm_numpy_get_item (&column->header, row);
    if (column->kept)
      return keep_value (table, column, &item);
    odm_records_set (scanner->records, column->key, &item);
    return ODM_SCAN_OK;
  }
  ODM_TRY (scanner->syntax->next (scanner, &column->container, &has_item));
  if (column->container.is_map)
    ODM_TRY (take_label (table, column, row_label));
  odm_container_count (&column->container);
  if (!column->kept)
    return scanner->syntax->field (scanner, column->key);
  OdmValue value = { 0 };
  ODM_TRY (scanner->syntax->value (scanner, &value));
  return keep_value (table, column, &value);
}

static OdmScanResult
add_row (Table *table, gsize row)
{
  OdmRecords *records = &table->cursor->rows->records;
  OdmSpan label = { 0 };
  guint64 offset = 0;
  odm_record_begin (odm_records_current (records), NULL);
  for (Column *column = table->columns; column < table->columns + table->n_columns; column++) {
    if (column->key && column->key->is_marker)
      offset = odm_cursor_offset (table->cursor, column->scanner.at);
    ODM_TRY (take_cell (table, column, row, &label));
  }
  ODM_FOR_BITS (field, odm_records_current (records)->fields & records->schema->lists)
    table->n_ids += odm_cells_count_open_ids (&records->columns[field]);
  if (table->n_ids > MOST_IDS_IN_ALL)
    return odm_refuse_large_map (table->type, table->error);
  return odm_rows_add (table->cursor->rows, offset, table->error) ? ODM_SCAN_OK : ODM_SCAN_REFUSED;
}

static OdmScanResult
read_table (Table *table, OdmScanner *scanner)
{
  ODM_TRY (note_columns (table, scanner));
  if (table->n_columns > 0)
    drop_incidental_misfits (table);
  if (table->n_columns > 0)
    ODM_TRY (check_lengths (table));
  for (gsize row = 0; table->n_columns > 0 && row < table->columns->length; row++)
    ODM_TRY (add_row (table, row));
  return ODM_SCAN_OK;
}

OdmScanResult
odm_column_map_read (OdmScanner *scanner, OdmCursor *cursor, GError **error)
{
  Table table = { .cursor = cursor, .type = scanner->records->schema->type, .error = error };
  OdmScanResult result = read_table (&table, scanner);
  g_free (table.columns);
  return result;
}
