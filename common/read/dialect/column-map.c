#include "read/dialect/column-map.h"

#include "read/formats/numpy.h"
#include "support/error.h"

#define MOST_ROWS 2000000
#define MOST_LINKS_IN_ALL 32000000

#define WAY_OUT "save the trips one by one, as to_dict('records') does"

typedef struct {
  const OdmKey *key;
  OdmValue header;
  OdmScanner scanner; /* at the next row's value */
  OdmContainer container;
  gsize length;
} Column;

typedef struct {
  const OdmSyntax *syntax;
  OdmCursor *cursor;
  GError **error;
  Column columns[ODM_MOST_FIELD_KEYS];
  gsize n_columns, n_links;
} Table;

gboolean
odm_fail_map_too_large (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the map is past the limit of 64 MiB for a record, or that of 256 MiB, %s trips "
                   "and %s links for a map of columns; " WAY_OUT,
                   ODM_COUNT (MOST_ROWS), ODM_COUNT (MOST_LINKS_IN_ALL));
}

/* Moves past the column's values. */
static OdmScanResult
measure (const OdmSyntax *syntax, OdmScanner *scanner, Column *column)
{
  if (column->header.kind == ODM_VALUE_NUMPY_ARRAY) {
    column->length = column->header.size;
    return ODM_SCAN_OK;
  }
  OdmContainer container = column->container;
  for (gboolean has_item;; odm_container_count (&container), column->length++) {
    OdmValue item = { 0 };
    ODM_TRY (syntax->next (scanner, &container, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (container.is_map)
      ODM_TRY (syntax->key (scanner, &item));
    ODM_TRY (syntax->value (scanner, &item));
    ODM_TRY (syntax->skip_contents (scanner, &item, 1));
  }
}

static gboolean
check_column (const Table *table, const OdmKey *key, const OdmValue *header)
{
  for (const Column *other = table->columns; other < table->columns + table->n_columns; other++)
    if (other->key == key)
      return odm_fail (table->error, ODM_JOB_ERROR_FORMAT,
                       "two columns are named %s; remove or rename one", key->name);
  if (header->kind == ODM_VALUE_LIST || header->kind == ODM_VALUE_MAP
      || header->kind == ODM_VALUE_NUMPY_ARRAY)
    return TRUE;
  g_autofree char *found = odm_value_describe (header);
  return odm_fail (table->error, ODM_JOB_ERROR_FORMAT,
                   "this is a map of columns, but %s holds %s; give it a value for each trip",
                   key->name, found);
}

static OdmScanResult
find_column (Table *table, OdmScanner *scanner)
{
  OdmValue name = { 0 }, header = { 0 };
  ODM_TRY (table->syntax->key (scanner, &name));
  ODM_TRY (table->syntax->value (scanner, &header));
  const OdmKey *key = odm_key_of (&table->cursor->rows->record, &name);
  if (!key)
    return table->syntax->skip_contents (scanner, &header, 1);
  if (!check_column (table, key, &header))
    return ODM_SCAN_REFUSED;
  Column *column = &table->columns[table->n_columns++];
  *column = (Column){ key, header, *scanner, odm_container_open (&header), 0 };
  return measure (table->syntax, scanner, column);
}

static OdmScanResult
find_columns (Table *table, OdmScanner *scanner)
{
  OdmValue header = { 0 };
  ODM_TRY (table->syntax->value (scanner, &header));
  OdmContainer map = odm_container_open (&header);
  for (gboolean has_item;; odm_container_count (&map)) {
    ODM_TRY (table->syntax->next (scanner, &map, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    ODM_TRY (find_column (table, scanner));
  }
}

static gboolean
check_lengths (const Table *table)
{
  const Column *first = table->columns;
  for (const Column *other = first; other < first + table->n_columns; other++)
    if (other->length != first->length)
      return odm_fail (table->error, ODM_JOB_ERROR_FORMAT,
                       "the columns differ in length: %s has %s values and %s has %s; give each a "
                       "value for each trip",
                       first->key->name, ODM_COUNT (first->length), other->key->name,
                       ODM_COUNT (other->length));
  return first->length <= MOST_ROWS || odm_fail_map_too_large (table->error);
}

/* Values are paired by their place, so labelled columns must agree on the label. */
static OdmScanResult
take_label (Table *table, Column *column, OdmSpan *row_label)
{
  OdmValue key;
  const guint8 *start = column->scanner.at;
  ODM_TRY (table->syntax->key (&column->scanner, &key));
  OdmSpan label = { start, (gsize) (column->scanner.at - start) };
  if (!row_label->data)
    *row_label = label;
  if (label.size == row_label->size && memcmp (label.data, row_label->data, label.size) == 0)
    return ODM_SCAN_OK;
  odm_fail (table->error, ODM_JOB_ERROR_FORMAT,
            "the column %s labels its rows otherwise than those before it; " WAY_OUT,
            column->key->name);
  return ODM_SCAN_REFUSED;
}

static OdmScanResult
take_cell (Table *table, Column *column, gsize row, OdmSpan *row_label)
{
  OdmRecord *record = &table->cursor->rows->record;
  gboolean has_item;
  if (column->header.kind == ODM_VALUE_NUMPY_ARRAY) {
    OdmValue item = odm_numpy_get_item (&column->header, row);
    odm_record_set (record, column->key, &item);
    return ODM_SCAN_OK;
  }
  ODM_TRY (table->syntax->next (&column->scanner, &column->container, &has_item));
  if (column->container.is_map)
    ODM_TRY (take_label (table, column, row_label));
  odm_container_count (&column->container);
  return table->syntax->field (&column->scanner, column->key, record);
}

static OdmScanResult
add_row (Table *table, gsize row)
{
  OdmRows *rows = table->cursor->rows;
  OdmSpan label = { 0 };
  guint64 offset = 0;
  odm_record_forget_texts (&rows->record);
  odm_record_begin_map (&rows->record);
  for (Column *column = table->columns; column < table->columns + table->n_columns; column++) {
    if (column->key->field == ODM_FIELD_LINK_ID)
      offset = odm_cursor_offset (table->cursor, column->scanner.at);
    ODM_TRY (take_cell (table, column, row, &label));
  }
  table->n_links += rows->record.links.size / sizeof (gint64);
  gboolean is_added = table->n_links <= MOST_LINKS_IN_ALL
                          ? odm_rows_add (rows, offset, table->error)
                          : odm_fail_map_too_large (table->error);
  return is_added ? ODM_SCAN_OK : ODM_SCAN_REFUSED;
}

OdmScanResult
odm_column_map_read (const OdmSyntax *syntax, OdmScanner *scanner, OdmCursor *cursor,
                     GError **error)
{
  Table table = { .syntax = syntax, .cursor = cursor, .error = error };
  ODM_TRY (find_columns (&table, scanner));
  if (!check_lengths (&table))
    return ODM_SCAN_REFUSED;
  for (gsize row = 0; row < table.columns->length; row++)
    ODM_TRY (add_row (&table, row));
  return ODM_SCAN_OK;
}
