#include "read/formats/numpy.h"

#include "read/formats/scanner.h"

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
  ODM_TRY (odm_scan_value (scanner, &value));
  if (is_word (name, "type"))
    parts->type = value;
  else if (is_word (name, "data"))
    parts->data = value;
  else if (is_word (name, "shape"))
    parts->has_shape = TRUE;
  if (is_word (name, "shape") && value.kind == ODM_VALUE_LIST && value.size == 1) {
    OdmScanner inside = *scanner;
    ODM_TRY (odm_scan_value (&inside, &parts->length));
  }
  return odm_scan_skip_contents (scanner, &value, 2);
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

OdmScanResult
odm_numpy_unwrap (OdmScanner *scanner, OdmValue *value)
{
  OdmScanner inside = *scanner;
  Parts parts = { 0 };
  if (value->size > MOST_PAIRS)
    return ODM_SCAN_OK;
  for (gsize pair = 0; pair < value->size; pair++) {
    OdmValue name = { 0 };
    ODM_TRY (odm_scan_value (&inside, &name));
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
