#include "read/dialect/layouts/single-record.h"

#include "read/syntax.h"

/* A larger message is likely to hold many records, and would be scanned here in vain. */
#define LARGEST_TRIED ((gsize) 64 << 10)

/* A key such as "trips", in either case, makes a wrapper even of a map with a marker. A false alarm
 * only costs time, so three letters do. The loop has no branch, so that it is vectorised. */
static gboolean
may_spell (const char *word, const guint8 *bytes, gsize size)
{
  gsize last = strlen (word) - 1;
  guint8 is_found = 0, a = (guint8) word[0], y = (guint8) word[last - 1], z = (guint8) word[last];
  for (gsize i = last; i < size; i++)
    is_found |=
        ((bytes[i - last] | ' ') == a) & ((bytes[i - 1] | ' ') == y) & ((bytes[i] | ' ') == z);
  return is_found;
}

/* A marker beside single values: neither a map of columns, nor one that only holds records. */
static gboolean
is_plainly_a_record (OdmRecords *records)
{
  guint32 others = odm_records_current (records)->fields
                   & ~(records->schema->markers | records->schema->incidental);
  ODM_FOR_BITS (field, others)
    if (odm_value_is_container (&records->columns[field].cells[records->length].value))
      return FALSE;
  return others != 0 && odm_records_get_marker (records) == ODM_MARKER_SOUND;
}

gboolean
odm_single_record_read (OdmRows *rows, const guint8 *bytes, gsize size)
{
  /* An escape in JSON could spell any key. */
  if (size == 0 || size > LARGEST_TRIED || odm_schema_keeps (rows->records.schema)
      || (*bytes == '{' && memchr (bytes, '\\', size)))
    return FALSE;
  const OdmSyntax *syntax = *bytes == '{' ? &odm_syntax_json : &odm_syntax_msgpack;
  OdmScanner scanner = odm_scanner_open (
      syntax, (OdmText){ (const char *) bytes, (const char *) bytes + size }, rows);
  OdmValueKind kind;
  if (syntax->peek (&scanner, &kind) != ODM_SCAN_OK || kind != ODM_VALUE_MAP
      || syntax->record (&scanner) != ODM_SCAN_OK
      || syntax->peek (&scanner, &kind) != ODM_SCAN_SHORT || scanner.at != scanner.end
      || !is_plainly_a_record (&rows->records)
      || may_spell (rows->records.schema->type->many, bytes, size) || !odm_rows_add (rows, 0, NULL))
    return FALSE;
  odm_rows_flush (rows);
  return TRUE;
}
