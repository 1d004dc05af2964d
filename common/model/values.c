#include "model/values.h"

#include "batch/logical-type.h"
#include "model/arithmetic.h"
#include "model/key-map.h"
#include "read/dialect/values/text.h"
#include "read/dialect/values/times.h"

#define LARGEST_NUMBER 1e30

/* A kept column has a format, and any case. A field or an answer may have its name too. */
const OdmColumn *
odm_batch_find_input (const OdmBatch *batch, const char *name)
{
  for (gsize i = odm_batch_get_n_columns (batch); i-- > 0;) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if (column->format && g_ascii_strcasecmp (odm_column_get_written_name (column), name) == 0)
      return column;
  }
  return odm_batch_find_column (batch, name);
}

static OdmInputValue
from_id (gint64 key, double number)
{
  return (OdmInputValue){ .key = odm_mix_keys ((guint64) key, 0), .number = (float) number };
}

static OdmInputValue
from_number (double number)
{
  if (!(fabs (number) < LARGEST_NUMBER))
    return ODM_NO_VALUE;
  return fabs (number) <= 0x1p53 && number == (double) (gint64) number
             ? from_id ((gint64) number, number)
             : (OdmInputValue){ odm_mix_keys ((OdmFloatBits){ (float) number }.bits, 1),
                                .number = (float) number };
}

/* Leading zeros make it a code, which stays apart from the number. So does 4.10 from 4.1. */
static OdmInputValue
from_text (OdmText text)
{
  text = odm_text_trim (text);
  OdmValue parsed, string = odm_text_as_string (text);
  gboolean is_true, is_code = string.size > 1 && *text.at == '0' && odm_is_digit (text.at[1]);
  double number;
  if (string.size == 0 || odm_text_is_word (text, "nan") || odm_text_is_word (text, "null"))
    return ODM_NO_VALUE;
  if (odm_text_is_word (text, "true") || odm_text_is_word (text, "false"))
    return from_number (odm_text_parse_boolean (text, &is_true) && is_true);
  if (!is_code && odm_text_parse_number (text, &parsed) && odm_value_to_number (&parsed, &number)) {
    if (parsed.kind == ODM_VALUE_SIGNED || parsed.kind == ODM_VALUE_UNSIGNED)
      return from_id (parsed.integer, number);
    if (number != floor (number) && text.end[-1] == '0')
      return from_id ((gint64) XXH3_64bits (text.at, string.size), number);
    if (fabs (number) <= 0x1p53)
      return from_number (number);
  }
  if (string.size >= sizeof "2020-01-31" - 1 && text.at[4] == '-'
      && odm_value_to_time (&string, NULL, &number))
    return from_number (number);
  OdmId id;
  odm_value_to_record_id (&string, &id);
  return from_id (is_code ? (gint64) XXH3_64bits (text.at, string.size) : id.key, NAN);
}

static OdmText
get_text (const OdmColumn *column, gsize row)
{
  const char *text = column->values;
  return (OdmText){ text + column->offsets[row], text + column->offsets[row + 1] };
}

/* Times count in seconds, whatever unit their column has. */
static OdmInputValue
from_integer (const OdmColumn *column, gint64 integer)
{
  const OdmLogicalType *type = column->format ? odm_logical_type_find (column->format) : NULL;
  if (!type || type->kind == ODM_LOGICAL_PLAIN)
    return from_id (integer, (double) integer);
  return from_number (type->ticks ? (double) integer / (double) type->ticks
                                  : (double) integer * 86400);
}

static OdmInputValue
read_scalar (const OdmColumn *column, gsize row)
{
  switch (column ? column->type : ODM_TYPE_STRUCT) {
    case ODM_TYPE_INT64:
      return from_integer (column, ((const gint64 *) column->values)[row]);
    case ODM_TYPE_UINT64:
      return from_id (((const gint64 *) column->values)[row],
                      (double) ((const guint64 *) column->values)[row]);
    case ODM_TYPE_UINT8:
      return from_number (((const guint8 *) column->values)[row]);
    case ODM_TYPE_FLOAT64:
      return from_number (((const double *) column->values)[row]);
    case ODM_TYPE_STRING:
      return from_text (get_text (column, row));
    case ODM_TYPE_ID: {
      OdmId id = odm_get_id (column, row);
      return id.form == ODM_ID_STRING ? from_text ((OdmText){ id.text, id.text + id.text_size })
                                      : from_id (id.key, (double) id.key);
    }
    default:
      return ODM_NO_VALUE;
  }
}

static float
to_item (OdmInputValue value)
{
  return isnan (value.number) && value.key != 0
             ? ODM_FIRST_TEXT_ITEM * (1 + (float) (value.key >> 41) * 0x1p-23F)
             : value.number;
}

/* Moves past the next item, and returns it; an empty one at the end. */
static OdmText
take_item (OdmText *text, const char *parting)
{
  while (text->at < text->end && strchr ("[](){},;| \t\n", *text->at))
    text->at++;
  const char quote[] = { *(text->at < text->end ? text->at : ""), 0 };
  gboolean is_quoted = *quote == '"' || *quote == '\'';
  text->at += is_quoted;
  OdmText item = { text->at, NULL };
  while (text->at < text->end && !strchr (is_quoted ? quote : parting, *text->at))
    text->at++;
  item.end = text->at;
  text->at += is_quoted && text->at < text->end;
  return item;
}

/* Text such as `slow jam` may be one value or a list, so it is given as both. */
static OdmInputValue
read_text (OdmText text, gsize n_links, OdmSlabs *slabs)
{
  OdmInputValue value = from_text (text);
  const char *parting = "[](){} \t\n";
  for (const char *at = text.at; at < text.end; at++)
    parting = *at == ',' || *at == ';' || *at == '|' ? "[](){},;|" : parting;
  gsize count = 0;
  for (OdmText rest = text; take_item (&rest, parting).at < text.end;)
    count++;
  if (count != n_links || value.key == 0)
    return value;
  float *items = odm_slabs_take (slabs, count * sizeof *items);
  for (gsize i = 0; i < count; i++)
    items[i] = to_item (from_text (take_item (&text, parting)));
  value.items = items;
  value.n_items = (guint32) count;
  return value;
}

OdmInputValue
odm_input_value_read (const OdmColumn *column, gsize row, gsize n_links, OdmSlabs *slabs)
{
  column = column ? odm_column_find_holder (column, row) : NULL;
  if (column && column->type == ODM_TYPE_STRING && n_links > 0)
    return read_text (get_text (column, row), n_links, slabs);
  if (!column || column->type != ODM_TYPE_LIST)
    return read_scalar (column, row);
  gsize first = (gsize) column->offsets[row], count = (gsize) column->offsets[row + 1] - first;
  float *items = odm_slabs_take (slabs, count * sizeof *items);
  for (gsize at = first; at < first + count; at++)
    items[at - first] = to_item (read_scalar (odm_column_find_holder (column->children, at), at));
  return (OdmInputValue){ .number = NAN, .n_items = (guint32) count, .items = items };
}
