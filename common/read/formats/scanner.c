#include "read/formats/scanner.h"

#include "read/formats/numpy.h"

#define TIMESTAMP_TYPE 0xff

#define ALWAYS_INLINE inline __attribute__ ((always_inline))

static ALWAYS_INLINE gsize
bytes_left (const OdmScanner *scanner)
{
  return (gsize) (scanner->end - scanner->at);
}

static ALWAYS_INLINE guint64
big_endian (const guint8 *bytes, gsize size)
{
  guint64 bits = 0;
  memcpy (&bits, bytes, size);
  return GUINT64_FROM_BE (bits) >> (64 - 8 * size);
}

static ALWAYS_INLINE OdmScanResult
take_bits (OdmScanner *scanner, gsize size, guint64 *bits)
{
  if (bytes_left (scanner) < size)
    return ODM_SCAN_SHORT;
  *bits = big_endian (scanner->at, size);
  scanner->at += size;
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_integer (OdmScanner *scanner, gsize size, gboolean is_signed, OdmValue *value)
{
  guint64 bits;
  ODM_TRY (take_bits (scanner, size, &bits));
  gsize unused = is_signed ? 64 - 8 * size : 0;
  value->integer = (gint64) (bits << unused) >> unused;
  value->kind = is_signed || value->integer >= 0 ? ODM_VALUE_SIGNED : ODM_VALUE_UNSIGNED;
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_float (OdmScanner *scanner, gsize size, OdmValue *value)
{
  union {
    guint64 bits;
    double wide;
    float narrow;
  } number;
  ODM_TRY (take_bits (scanner, size, &number.bits));
  value->kind = size == 8 ? ODM_VALUE_FLOAT64 : ODM_VALUE_FLOAT32;
  value->real = size == 8 ? number.wide : number.narrow;
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_string (OdmScanner *scanner, guint64 size, OdmValue *value)
{
  if (bytes_left (scanner) < size)
    return size > ODM_LARGEST_RECORD ? ODM_SCAN_TOO_LARGE : ODM_SCAN_SHORT;
  *value = (OdmValue){ .kind = ODM_VALUE_STRING, .text = (const char *) scanner->at, .size = size };
  scanner->at += size;
  return ODM_SCAN_OK;
}

static OdmScanResult
take_extension (OdmScanner *scanner, guint64 size, OdmValue *value)
{
  ODM_TRY (take_string (scanner, size + 1, value));
  const guint8 *payload = (const guint8 *) value->text + 1;
  value->kind = ODM_VALUE_EXTENSION;
  if (payload[-1] != TIMESTAMP_TYPE || (size != 4 && size != 8 && size != 12))
    return ODM_SCAN_OK;
  guint64 nanoseconds = 0, seconds = big_endian (payload, 4);
  if (size == 8) {
    nanoseconds = big_endian (payload, 8) >> 34;
    seconds = big_endian (payload, 8) & (((guint64) 1 << 34) - 1);
  } else if (size == 12) {
    nanoseconds = seconds;
    seconds = big_endian (payload + 4, 8);
  }
  value->kind = ODM_VALUE_TIMESTAMP;
  value->real = (double) (gint64) seconds + (double) nanoseconds / 1e9;
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_counted (OdmScanner *scanner, gsize count_size, OdmValueKind kind, OdmValue *value)
{
  guint64 count;
  ODM_TRY (take_bits (scanner, count_size, &count));
  if (kind == ODM_VALUE_STRING)
    return take_string (scanner, count, value);
  if (kind == ODM_VALUE_EXTENSION)
    return take_extension (scanner, count, value);
  *value = (OdmValue){ .kind = kind, .size = count };
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_tagged (OdmScanner *scanner, guint8 tag, OdmValue *value)
{
  /* clang-format off */
  switch (tag) {
    case 0xc0: value->kind = ODM_VALUE_NIL; return ODM_SCAN_OK;
    case 0xc1: scanner->at--; return ODM_SCAN_INVALID;
    case 0xc2: case 0xc3: value->kind = ODM_VALUE_BOOLEAN; return ODM_SCAN_OK;
    case 0xc4: case 0xd9: return take_counted (scanner, 1, ODM_VALUE_STRING, value);
    case 0xc5: case 0xda: return take_counted (scanner, 2, ODM_VALUE_STRING, value);
    case 0xc6: case 0xdb: return take_counted (scanner, 4, ODM_VALUE_STRING, value);
    case 0xc7: return take_counted (scanner, 1, ODM_VALUE_EXTENSION, value);
    case 0xc8: return take_counted (scanner, 2, ODM_VALUE_EXTENSION, value);
    case 0xc9: return take_counted (scanner, 4, ODM_VALUE_EXTENSION, value);
    case 0xca: return take_float (scanner, 4, value);
    case 0xcb: return take_float (scanner, 8, value);
    case 0xcc: return take_integer (scanner, 1, FALSE, value);
    case 0xcd: return take_integer (scanner, 2, FALSE, value);
    case 0xce: return take_integer (scanner, 4, FALSE, value);
    case 0xcf: return take_integer (scanner, 8, FALSE, value);
    case 0xd0: return take_integer (scanner, 1, TRUE, value);
    case 0xd1: return take_integer (scanner, 2, TRUE, value);
    case 0xd2: return take_integer (scanner, 4, TRUE, value);
    case 0xd3: return take_integer (scanner, 8, TRUE, value);
    case 0xdc: return take_counted (scanner, 2, ODM_VALUE_LIST, value);
    case 0xdd: return take_counted (scanner, 4, ODM_VALUE_LIST, value);
    case 0xde: return take_counted (scanner, 2, ODM_VALUE_MAP, value);
    case 0xdf: return take_counted (scanner, 4, ODM_VALUE_MAP, value);
    default: return take_extension (scanner, 1U << (tag - 0xd4), value);
  }
  /* clang-format on */
}

static ALWAYS_INLINE OdmScanResult
take_value (OdmScanner *scanner, OdmValue *value)
{
  if (scanner->at == scanner->end)
    return ODM_SCAN_SHORT;
  guint8 tag = *scanner->at++;
  if (tag < 0x80 || tag >= 0xe0)
    *value = (OdmValue){ .kind = ODM_VALUE_SIGNED, .integer = (gint8) tag };
  else if (tag >= 0xc0)
    return take_tagged (scanner, tag, value);
  else if (tag >= 0xa0)
    return take_string (scanner, tag & 0x1f, value);
  else
    *value = (OdmValue){ .kind = tag >= 0x90 ? ODM_VALUE_LIST : ODM_VALUE_MAP, .size = tag & 0xf };
  return ODM_SCAN_OK;
}

OdmScanResult
odm_scan_value (OdmScanner *scanner, OdmValue *value)
{
  return take_value (scanner, value);
}

static OdmScanResult skip_items (OdmScanner *scanner, gsize count, guint depth);

static ALWAYS_INLINE OdmScanResult
skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth)
{
  if (value->kind != ODM_VALUE_LIST && value->kind != ODM_VALUE_MAP)
    return ODM_SCAN_OK;
  return skip_items (scanner, value->kind == ODM_VALUE_MAP ? 2 * value->size : value->size,
                     depth + 1);
}

OdmScanResult
odm_scan_skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth)
{
  return skip_contents (scanner, value, depth);
}

/* How many of the next `count` items could be float64s that are wholly in hand. */
static ALWAYS_INLINE gsize
most_float64s (const OdmScanner *scanner, gsize count)
{
  if (scanner->at == scanner->end || *scanner->at != ODM_FLOAT64_TAG)
    return 0;
  gsize fitting = bytes_left (scanner) / ODM_FLOAT64_SIZE;
  return MIN (count, fitting);
}

static OdmScanResult
skip_items (OdmScanner *scanner, gsize count, guint depth)
{
  if (depth > ODM_DEEPEST_NESTING)
    return ODM_SCAN_TOO_DEEP;
  if (count > ODM_LARGEST_RECORD)
    return ODM_SCAN_TOO_LARGE;
  while (count > 0) {
    gsize most = most_float64s (scanner, count);
    if (most > 0) {
      gsize run = scanner->runs->count_float64s (scanner->at, most);
      scanner->at += run * ODM_FLOAT64_SIZE;
      count -= run;
    } else {
      OdmValue item;
      ODM_TRY (take_value (scanner, &item));
      ODM_TRY (skip_contents (scanner, &item, depth));
      count--;
    }
  }
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE gsize
take_run_of_links (OdmScanner *scanner, gsize count, OdmBytes *links)
{
  gint64 *ids = odm_bytes_reserve (links, count * sizeof *ids);
  gsize run, most = most_float64s (scanner, count);
  if (most > 0) {
    run = scanner->runs->read_float64_ids (scanner->at, most, ids);
    scanner->at += run * ODM_FLOAT64_SIZE;
  } else {
    run = scanner->runs->read_uint_ids (&scanner->at, scanner->end, count, ids);
  }
  links->size += run * sizeof *ids;
  return run;
}

static OdmScanResult
take_links (OdmScanner *scanner, gsize count, OdmRecord *record)
{
  if (count > ODM_MOST_LINKS)
    return ODM_SCAN_TOO_MANY_LINKS;
  for (gboolean try_run = TRUE; count > 0;) {
    gsize run = try_run ? take_run_of_links (scanner, count, &record->links) : 0;
    if (run == 0) {
      OdmValue link;
      ODM_TRY (take_value (scanner, &link));
      if (G_UNLIKELY (link.kind == ODM_VALUE_MAP))
        ODM_TRY (odm_numpy_unwrap (scanner, &link));
      ODM_TRY (skip_contents (scanner, &link, 2));
      odm_record_add_link (record, &link);
      /* Names and wide integers come in runs of their own. */
      try_run = link.kind != ODM_VALUE_STRING
                && (link.kind != ODM_VALUE_SIGNED || (guint64) link.integer <= G_MAXUINT32);
    }
    count -= MAX (run, 1);
  }
  return ODM_SCAN_OK;
}

static G_GNUC_NO_INLINE OdmScanResult
take_map_as_field (OdmScanner *scanner, OdmValue value, const OdmKey *key, OdmRecord *record)
{
  ODM_TRY (odm_numpy_unwrap (scanner, &value));
  if (value.kind != ODM_VALUE_NUMPY_ARRAY || key->field != ODM_FIELD_LINK_ID) {
    odm_record_set (record, key, &value);
    return skip_contents (scanner, &value, 1);
  }
  if (!odm_record_set (record, key, &(OdmValue){ .kind = ODM_VALUE_LIST, .size = value.size }))
    return ODM_SCAN_OK;
  if (value.size > ODM_MOST_LINKS)
    return ODM_SCAN_TOO_MANY_LINKS;
  for (gsize i = 0; i < value.size; i++) {
    OdmValue link = odm_numpy_get_item (&value, i);
    odm_record_add_link (record, &link);
  }
  return ODM_SCAN_OK;
}

static ALWAYS_INLINE OdmScanResult
take_field (OdmScanner *scanner, const OdmKey *key, OdmRecord *record)
{
  OdmValue value = { 0 };
  ODM_TRY (take_value (scanner, &value));
  if (G_UNLIKELY (key && value.kind == ODM_VALUE_MAP))
    return take_map_as_field (scanner, value, key, record);
  if (key && odm_record_set (record, key, &value) && key->field == ODM_FIELD_LINK_ID
      && value.kind == ODM_VALUE_LIST)
    return take_links (scanner, value.size, record);
  return skip_contents (scanner, &value, 1);
}

OdmScanResult
odm_scan_field (OdmScanner *scanner, const OdmKey *key, OdmRecord *record)
{
  return take_field (scanner, key, record);
}

static ALWAYS_INLINE OdmScanResult
take_pair (OdmScanner *scanner, gsize position, OdmRecord *record)
{
  OdmValue name;
  const OdmKey *key = NULL;
  ODM_TRY (take_value (scanner, &name));
  if (name.kind == ODM_VALUE_STRING)
    key = odm_record_find_key (record, position, name.text, name.size);
  else
    ODM_TRY (skip_contents (scanner, &name, 1));
  return take_field (scanner, key, record);
}

OdmScanResult
odm_scan_record (OdmScanner *scanner, OdmRecord *record)
{
  OdmValue whole = { 0 };
  ODM_TRY (odm_scan_value (scanner, &whole));
  odm_record_begin (record, &whole);
  if (whole.kind != ODM_VALUE_MAP)
    return skip_contents (scanner, &whole, 0);
  if (whole.size > ODM_LARGEST_RECORD / 2)
    return ODM_SCAN_TOO_LARGE;
  for (gsize position = 0; position < whole.size; position++)
    ODM_TRY (take_pair (scanner, position, record));
  return ODM_SCAN_OK;
}
