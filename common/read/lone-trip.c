#include "read/lone-trip.h"

#include "read/formats/syntax.h"

/* A larger message is likely to hold many trips, and would be scanned here in vain. */
#define LARGEST_TRIED ((gsize) 64 << 10)

/* The key "trips", in either case, makes a wrapper even of a map with a route. A false alarm only
 * costs time, so three letters do. The loop has no branch, so that it is vectorised. */
static gboolean
may_spell_trips (const guint8 *bytes, gsize size)
{
  guint8 is_found = 0;
  for (gsize i = 4; i < size; i++)
    is_found |=
        ((bytes[i - 4] | ' ') == 't') & ((bytes[i - 1] | ' ') == 'p') & ((bytes[i] | ' ') == 's');
  return is_found;
}

/* A route beside single values: neither a map of columns, nor one that only holds trips. */
static gboolean
is_plainly_a_trip (const OdmRecord *record)
{
  guint n_values = 0;
  for (OdmField field = 0; field < ODM_N_FIELDS; field++) {
    if (field == ODM_FIELD_LINK_ID || !record->keys[field])
      continue;
    OdmValueKind kind = record->values[field].kind;
    if (kind == ODM_VALUE_LIST || kind == ODM_VALUE_MAP || kind == ODM_VALUE_NUMPY_ARRAY)
      return FALSE;
    n_values++;
  }
  return n_values > 0 && record->keys[ODM_FIELD_LINK_ID] && record->links.size > 0
         && !record->has_bad_link;
}

static gboolean
scan_msgpack (OdmScanner *scanner, OdmRecord *record)
{
  OdmValueKind kind;
  return odm_syntax_msgpack.peek (scanner, &kind) == ODM_SCAN_OK && kind == ODM_VALUE_MAP
         && odm_syntax_msgpack.record (scanner, record) == ODM_SCAN_OK
         && scanner->at == scanner->end;
}

/* An escape could spell any key. */
static gboolean
scan_json (OdmScanner *scanner, OdmRecord *record)
{
  OdmValueKind kind;
  return !memchr (scanner->at, '\\', (gsize) (scanner->end - scanner->at))
         && odm_syntax_json.record (scanner, record) == ODM_SCAN_OK
         && odm_syntax_json.peek (scanner, &kind) == ODM_SCAN_SHORT && scanner->at == scanner->end;
}

gboolean
odm_lone_trip_read (OdmRows *rows, const guint8 *bytes, gsize size)
{
  if (size == 0 || size > LARGEST_TRIED)
    return FALSE;
  OdmRecord *record = &rows->record;
  OdmScanner scanner = { bytes, bytes + size, odm_runs_available ()[0], record->texts };
  return (*bytes == '{' ? scan_json : scan_msgpack) (&scanner, record) && is_plainly_a_trip (record)
         && !may_spell_trips (bytes, size) && odm_rows_add (rows, 0, NULL);
}
