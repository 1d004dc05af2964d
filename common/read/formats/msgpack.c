/* MessagePack input. The scanner allocates nothing and believes no header. */
#include "read/dialect/layouts/nested.h"
#include "read/dialect/layouts/walk.h"
#include "read/dialect/values/tracks.h"
#include "support/inline.h"

#define TIMESTAMP_TYPE 0xff

static ODM_ALWAYS_INLINE gsize
bytes_left (const OdmScanner *scanner)
{
  return (gsize) (scanner->end - scanner->at);
}

static ODM_ALWAYS_INLINE guint64
big_endian (const guint8 *bytes, gsize size)
{
  guint64 bits = 0;
  memcpy (&bits, bytes, size);
  return GUINT64_FROM_BE (bits) >> (64 - 8 * size);
}

static ODM_ALWAYS_INLINE OdmScanResult
take_bits (OdmScanner *scanner, gsize size, guint64 *bits)
{
  if (bytes_left (scanner) < size)
    return ODM_SCAN_SHORT;
  *bits = big_endian (scanner->at, size);
  scanner->at += size;
  return ODM_SCAN_OK;
}

static ODM_ALWAYS_INLINE OdmScanResult
take_integer (OdmScanner *scanner, gsize size, gboolean is_signed, OdmValue *value)
{
  guint64 bits;
  ODM_TRY (take_bits (scanner, size, &bits));
  gsize unused = is_signed ? 64 - 8 * size : 0;
  value->integer = (gint64) (bits << unused) >> unused;
  value->kind = is_signed || value->integer >= 0 ? ODM_VALUE_SIGNED : ODM_VALUE_UNSIGNED;
  return ODM_SCAN_OK;
}

static ODM_ALWAYS_INLINE OdmScanResult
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

static ODM_ALWAYS_INLINE OdmScanResult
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

static ODM_ALWAYS_INLINE OdmScanResult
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

static ODM_ALWAYS_INLINE OdmScanResult
take_tagged (OdmScanner *scanner, guint8 tag, OdmValue *value)
{
  /* clang-format off */
  switch (tag) {
    case 0xc0: value->kind = ODM_VALUE_NIL; return ODM_SCAN_OK;
    case 0xc1: scanner->at--; return ODM_SCAN_INVALID;
    case 0xc2: case 0xc3: value->kind = ODM_VALUE_BOOLEAN; value->real = tag & 1; return ODM_SCAN_OK;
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

static ODM_ALWAYS_INLINE OdmScanResult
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

/* For all but the inner loops. */
static G_GNUC_NO_INLINE OdmScanResult
scan_value (OdmScanner *scanner, OdmValue *value)
{
  return take_value (scanner, value);
}

static OdmScanResult skip_items (OdmScanner *scanner, gsize count, guint depth);

static ODM_ALWAYS_INLINE OdmScanResult
skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth)
{
  if (value->kind != ODM_VALUE_LIST && value->kind != ODM_VALUE_MAP)
    return ODM_SCAN_OK;
  return skip_items (scanner, value->kind == ODM_VALUE_MAP ? 2 * value->size : value->size,
                     depth + 1);
}

/* How many of the next `count` items could be float64s that are wholly in hand. */
static ODM_ALWAYS_INLINE gsize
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

/* ---- NumPy's arrays and scalars, as the msgpack-numpy package lays them out ---- */

#define MOST_PAIRS 5

typedef struct {
  OdmValue type, data, length;
  gboolean has_shape;
} Parts;

static gboolean
is_word (const OdmValue *value, const char *word)
{
  return value->kind == ODM_VALUE_STRING && value->size == strlen (word)
         && memcmp (value->text, word, value->size) == 0;
}

static OdmScanResult
take_part (OdmScanner *scanner, const OdmValue *name, Parts *parts)
{
  OdmValue value = { 0 };
  ODM_TRY (scan_value (scanner, &value));
  if (is_word (name, "type"))
    parts->type = value;
  else if (is_word (name, "data"))
    parts->data = value;
  else if (is_word (name, "shape"))
    parts->has_shape = TRUE;
  if (is_word (name, "shape") && value.kind == ODM_VALUE_LIST && value.size == 1) {
    OdmScanner inside = *scanner;
    ODM_TRY (scan_value (&inside, &parts->length));
  }
  return skip_contents (scanner, &value, 2);
}

/* Like "<i8". */
static gboolean
parse_type (const OdmValue *name, OdmItemType *type)
{
  if (name->kind != ODM_VALUE_STRING || name->size != 3)
    return FALSE;
  *type = (OdmItemType){ .letter = name->text[1],
                         .size = (guint8) (name->text[2] - '0'),
                         .is_big_endian = name->text[0] == '>' };
  if (type->size == 4 || type->size == 8)
    return type->letter == 'i' || type->letter == 'u' || type->letter == 'f';
  return (type->size == 1 || type->size == 2) && (type->letter == 'i' || type->letter == 'u');
}

static gboolean
assemble (const Parts *parts, OdmValue *value)
{
  OdmValue array = { .kind = ODM_VALUE_NUMPY_ARRAY, .text = parts->data.text, .size = 1 };
  if (!parse_type (&parts->type, &array.item_type) || parts->data.kind != ODM_VALUE_STRING
      || (parts->has_shape && parts->length.kind != ODM_VALUE_SIGNED))
    return FALSE;
  if (parts->has_shape)
    array.size = (gsize) parts->length.integer;
  if (array.size > parts->data.size || array.size * array.item_type.size != parts->data.size)
    return FALSE;
  *value = parts->has_shape ? array : odm_numpy_get_item (&array, 0);
  return TRUE;
}

/* If the map whose header was just read is a number, or an array of numbers in one dimension,
 * reads the rest and makes `value` that. Leaves any other map as it is. */
static OdmScanResult
unwrap_numpy (OdmScanner *scanner, OdmValue *value)
{
  OdmScanner inside = *scanner;
  Parts parts = { 0 };
  if (value->size > MOST_PAIRS)
    return ODM_SCAN_OK;
  for (gsize pair = 0; pair < value->size; pair++) {
    OdmValue name = { 0 };
    ODM_TRY (scan_value (&inside, &name));
    if (pair == 0 ? !is_word (&name, "nd") : name.kind != ODM_VALUE_STRING)
      return ODM_SCAN_OK;
    OdmScanResult result = take_part (&inside, &name, &parts);
    /* The caller meets any other fault again, in its place. */
    if (result != ODM_SCAN_OK)
      return result == ODM_SCAN_SHORT ? result : ODM_SCAN_OK;
  }
  if (assemble (&parts, value))
    *scanner = inside;
  return ODM_SCAN_OK;
}

OdmValue
odm_numpy_get_item (const OdmValue *array, gsize index)
{
  OdmItemType type = array->item_type;
  guint unused = 64 - 8U * type.size;
  union {
    guint64 bits;
    double wide;
    float narrow;
  } item = { 0 };
  memcpy (&item, array->text + index * type.size, type.size);
  if (type.is_big_endian)
    item.bits = GUINT64_FROM_BE (item.bits) >> unused;
  if (type.letter == 'f')
    return type.size == 8 ? (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = item.wide }
                          : (OdmValue){ .kind = ODM_VALUE_FLOAT32, .real = item.narrow };
  if (type.letter == 'i')
    return (OdmValue){ .kind = ODM_VALUE_SIGNED,
                       .integer = (gint64) (item.bits << unused) >> unused };
  return (OdmValue){ .kind = item.bits > G_MAXINT64 ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED,
                     .integer = (gint64) item.bits };
}

static OdmScanResult
take_unwrapped (OdmScanner *scanner, OdmValue *value)
{
  ODM_TRY (take_value (scanner, value));
  return value->kind == ODM_VALUE_MAP ? unwrap_numpy (scanner, value) : ODM_SCAN_OK;
}

/* ---- Records ---- */

static ODM_ALWAYS_INLINE gsize
take_run_of_ids (OdmScanner *scanner, gsize count, OdmBytes *column)
{
  gint64 *ids = odm_bytes_reserve (column, count * sizeof *ids);
  gsize run, most = most_float64s (scanner, count);
  if (most > 0) {
    run = scanner->runs->read_float64_ids (scanner->at, most, ids);
    scanner->at += run * ODM_FLOAT64_SIZE;
  } else {
    run = scanner->runs->read_uint_ids (&scanner->at, scanner->end, count, ids);
  }
  column->size += run * sizeof *ids;
  return run;
}

static OdmScanResult
take_ids (OdmScanner *scanner, gsize count, OdmCells *list)
{
  if (count > ODM_LONGEST_LIST)
    return ODM_SCAN_TOO_LONG;
  for (gboolean try_run = TRUE; count > 0;) {
    gsize run = try_run ? take_run_of_ids (scanner, count, &list->items->values) : 0;
    if (run == 0) {
      OdmValue item;
      ODM_TRY (take_value (scanner, &item));
      if (G_UNLIKELY (item.kind == ODM_VALUE_MAP))
        ODM_TRY (unwrap_numpy (scanner, &item));
      ODM_TRY (skip_contents (scanner, &item, 2));
      odm_cells_add_item (list, &item);
      /* Names and wide integers come in runs of their own. */
      try_run = item.kind != ODM_VALUE_STRING
                && (item.kind != ODM_VALUE_SIGNED || (guint64) item.integer <= G_MAXUINT32);
    }
    count -= MAX (run, 1);
  }
  return ODM_SCAN_OK;
}

static G_GNUC_NO_INLINE OdmScanResult
take_map_as_field (OdmScanner *scanner, const guint8 *name_at, OdmValue value, const OdmKey *key)
{
  if (key)
    ODM_TRY (unwrap_numpy (scanner, &value));
  if (!key || value.kind == ODM_VALUE_MAP) {
    OdmValue name = { 0 };
    if (name_at)
      ODM_TRY (scan_value (&(OdmScanner){ .at = name_at, .end = scanner->at }, &name));
    return odm_scan_nested (scanner, &name, key, &value);
  }
  gboolean is_list = value.kind == ODM_VALUE_NUMPY_ARRAY && odm_key_holds_list (key);
  OdmCells *list = odm_records_set (scanner->records, key,
                                    is_list ? &(OdmValue){ .kind = ODM_VALUE_LIST } : &value);
  if (list && value.size > ODM_LONGEST_LIST)
    return ODM_SCAN_TOO_LONG;
  for (gsize i = 0; list && i < value.size; i++) {
    OdmValue item = odm_numpy_get_item (&value, i);
    odm_cells_add_item (list, &item);
  }
  return skip_contents (scanner, &value, 1);
}

/* The name is read again where it counts, so that it need not leave the registers. */
static ODM_ALWAYS_INLINE OdmScanResult
take_named (OdmScanner *scanner, const guint8 *name_at, const OdmKey *key)
{
  OdmValue value = { 0 };
  ODM_TRY (take_value (scanner, &value));
  if (G_UNLIKELY (value.kind == ODM_VALUE_MAP))
    return take_map_as_field (scanner, name_at, value, key);
  OdmCells *list = key ? odm_records_set (scanner->records, key, &value) : NULL;
  if (G_UNLIKELY (list && key->type != ODM_HOLDS_ID_LIST)) {
    OdmValue header = value; /* or `value` could not stay in registers */
    return odm_scan_numbers (scanner, &header, list);
  }
  return list ? take_ids (scanner, value.size, list) : skip_contents (scanner, &value, 1);
}

static OdmScanResult
take_field (OdmScanner *scanner, const OdmKey *key)
{
  return take_named (scanner, NULL, key);
}

static OdmScanResult
take_record (OdmScanner *scanner)
{
  OdmValue whole = { 0 };
  ODM_TRY (scan_value (scanner, &whole));
  odm_record_begin (odm_records_current (scanner->records), &whole);
  if (whole.kind != ODM_VALUE_MAP)
    return skip_contents (scanner, &whole, 0);
  if (whole.size > ODM_LARGEST_RECORD / 2)
    return ODM_SCAN_TOO_LARGE;
  for (gsize position = 0; position < whole.size; position++) {
    OdmValue name;
    const OdmKey *key = NULL;
    const guint8 *name_at = scanner->at;
    ODM_TRY (take_value (scanner, &name));
    if (name.kind == ODM_VALUE_STRING)
      key = odm_records_find_key (scanner->records, position, name.text, name.size);
    else
      ODM_TRY (skip_contents (scanner, &name, 1));
    ODM_TRY (take_named (scanner, name_at, key));
  }
  return ODM_SCAN_OK;
}

/* ---- The format ---- */

static OdmValueKind
container_kind (guint8 tag)
{
  if ((tag & 0xf0) == 0x80 || tag == 0xde || tag == 0xdf)
    return ODM_VALUE_MAP;
  return (tag & 0xf0) == 0x90 || tag == 0xdc || tag == 0xdd ? ODM_VALUE_LIST : ODM_VALUE_NIL;
}

static OdmScanResult
peek (OdmScanner *scanner, OdmValueKind *kind)
{
  if (scanner->at == scanner->end)
    return ODM_SCAN_SHORT;
  *kind = container_kind (*scanner->at);
  return ODM_SCAN_OK;
}

static OdmScanResult
next_item (G_GNUC_UNUSED OdmScanner *scanner, OdmContainer *container, gboolean *has_item)
{
  *has_item = container->left > 0;
  return ODM_SCAN_OK;
}

static OdmScanResult
take_key (OdmScanner *scanner, OdmValue *key)
{
  ODM_TRY (take_unwrapped (scanner, key));
  return skip_contents (scanner, key, 1);
}

const OdmSyntax odm_syntax_msgpack = {
  .name = "MessagePack",
  .is_counted = TRUE,
  .peek = peek,
  .value = take_unwrapped,
  .skip_contents = skip_contents,
  .next = next_item,
  .key = take_key,
  .record = take_record,
  .field = take_field,
};

static OdmDetection
recognise (const guint8 *bytes, gsize size)
{
  if (size == 0)
    return ODM_DETECTED_UNSURE;
  return container_kind (bytes[0]) != ODM_VALUE_NIL ? ODM_DETECTED_YES : ODM_DETECTED_NO;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  return odm_walk_parse (&odm_syntax_msgpack, cursor, error);
}

static gboolean
guess (OdmCursor *cursor)
{
  return odm_walk_guess (&odm_syntax_msgpack, cursor);
}

const OdmFormat odm_format_msgpack = { "MessagePack", recognise,     parse, odm_walk_may_end,
                                       guess,         odm_walk_join, NULL };
