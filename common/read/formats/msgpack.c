/* MessagePack input. */
#include "read/dialect/shapes.h"
#include "read/formats/numpy.h"
#include "read/formats/scanner.h"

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
take_value (OdmScanner *scanner, OdmValue *value)
{
  ODM_TRY (odm_scan_value (scanner, value));
  return value->kind == ODM_VALUE_MAP ? odm_numpy_unwrap (scanner, value) : ODM_SCAN_OK;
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
  ODM_TRY (take_value (scanner, key));
  return odm_scan_skip_contents (scanner, key, 1);
}

const OdmSyntax odm_syntax_msgpack = {
  .name = "MessagePack",
  .is_counted = TRUE,
  .peek = peek,
  .value = take_value,
  .skip_contents = odm_scan_skip_contents,
  .next = next_item,
  .key = take_key,
  .record = odm_scan_record,
  .field = odm_scan_field,
};

static OdmVerdict
recognise (const guint8 *bytes, gsize size)
{
  if (size == 0)
    return ODM_VERDICT_UNSURE;
  return container_kind (bytes[0]) != ODM_VALUE_NIL ? ODM_VERDICT_YES : ODM_VERDICT_NO;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  return odm_shapes_parse (&odm_syntax_msgpack, cursor, error);
}

static gboolean
guess (OdmCursor *cursor)
{
  return odm_shapes_guess (&odm_syntax_msgpack, cursor);
}

const OdmFormat odm_format_msgpack = { recognise, parse, odm_shapes_may_end, guess,
                                       odm_shapes_join };
