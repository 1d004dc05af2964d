/* JSON and JSON Lines input, with Python's NaN and Infinity. */
#include <math.h>

#include "read/dialect/layouts/nested.h"
#include "read/dialect/layouts/walk.h"
#include "read/dialect/values/decimals.h"
#include "read/dialect/values/tracks.h"

static inline OdmScanResult
skip_space (OdmScanner *scanner)
{
  for (; scanner->at < scanner->end; scanner->at++) {
    guint8 byte = *scanner->at;
    if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')
      return ODM_SCAN_OK;
  }
  return ODM_SCAN_SHORT;
}

static OdmScanResult
take_word (OdmScanner *scanner, const char *word)
{
  for (; *word; word++, scanner->at++) {
    if (scanner->at == scanner->end)
      return ODM_SCAN_SHORT;
    if (*scanner->at != (guint8) *word)
      return ODM_SCAN_INVALID;
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
take_constant (OdmScanner *scanner, const char *word, OdmValueKind kind, double real,
               OdmValue *value)
{
  *value = (OdmValue){ .kind = kind, .real = real };
  return take_word (scanner, word);
}

/* Starts on the backslash and stops on the escape's last byte. */
static OdmScanResult
check_escape (OdmScanner *scanner)
{
  if (++scanner->at == scanner->end)
    return ODM_SCAN_SHORT;
  if (*scanner->at != 'u')
    return *scanner->at && strchr ("\"\\/bfnrt", *scanner->at) ? ODM_SCAN_OK : ODM_SCAN_INVALID;
  for (int digit = 0; digit < 4; digit++) {
    if (++scanner->at == scanner->end)
      return ODM_SCAN_SHORT;
    if (!g_ascii_isxdigit (*scanner->at))
      return ODM_SCAN_INVALID;
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
take_string (OdmScanner *scanner, gboolean is_wanted, OdmValue *value)
{
  const guint8 *start = ++scanner->at;
  gboolean has_escapes = FALSE;
  for (;; scanner->at++) {
    OdmText rest = { (const char *) scanner->at, (const char *) scanner->end };
    odm_text_skip_to (&rest, '"', '\\');
    if ((scanner->at = (const guint8 *) rest.at) == scanner->end)
      return ODM_SCAN_SHORT;
    if (*scanner->at == '"')
      break;
    if (*scanner->at != '\\')
      return ODM_SCAN_INVALID;
    has_escapes = TRUE;
    ODM_TRY (check_escape (scanner));
  }
  OdmText text = { (const char *) start, (const char *) scanner->at++ };
  text = has_escapes && is_wanted ? odm_text_unescape (text, scanner->records->texts) : text;
  value->kind = ODM_VALUE_STRING;
  value->text = text.at;
  value->size = odm_text_size (text);
  return ODM_SCAN_OK;
}

/* A number is always inside a container, so a byte must follow it. */
static inline OdmScanResult
take_digits (OdmScanner *scanner)
{
  const guint8 *at = scanner->at, *start = at;
  while (at < scanner->end && odm_is_digit ((char) *at))
    at++;
  scanner->at = at;
  return at == scanner->end ? ODM_SCAN_SHORT : at == start ? ODM_SCAN_INVALID : ODM_SCAN_OK;
}

static inline OdmScanResult
check_number (OdmScanner *scanner)
{
  const guint8 *first = scanner->at;
  ODM_TRY (take_digits (scanner));
  if (*first == '0')
    scanner->at = first + 1;
  if (*scanner->at == '.') {
    scanner->at++;
    ODM_TRY (take_digits (scanner));
  }
  if (*scanner->at != 'e' && *scanner->at != 'E')
    return ODM_SCAN_OK;
  if (++scanner->at < scanner->end && (*scanner->at == '+' || *scanner->at == '-'))
    scanner->at++;
  return take_digits (scanner);
}

/* Whether JSON allows it, and it is whole. Others are left to the check above. */
static inline gboolean
is_plain (const OdmDecimal *decimal, const OdmScanner *scanner)
{
  gsize n_leading = decimal->n_digits - decimal->n_decimals;
  char first = decimal->text.at[decimal->is_negative];
  return odm_is_digit (first) && (first != '0' || n_leading == 1)
         && decimal->has_point == (decimal->n_decimals > 0)
         && decimal->text.end < (const char *) scanner->end;
}

static inline OdmScanResult
take_number (OdmScanner *scanner, gboolean is_wanted, OdmValue *value)
{
  const guint8 *start = scanner->at;
  OdmDecimal decimal;
  if (is_wanted
      && odm_decimal_scan (&decimal, (OdmText){ (const char *) start, (const char *) scanner->end })
      && is_plain (&decimal, scanner)) {
    odm_decimal_to_value (&decimal, value);
    scanner->at = (const guint8 *) decimal.text.end;
    return ODM_SCAN_OK;
  }
  if (*start == '-' && ++scanner->at < scanner->end && *scanner->at == 'I')
    return take_constant (scanner, "Infinity", ODM_VALUE_FLOAT64, -INFINITY, value);
  ODM_TRY (check_number (scanner));
  value->kind = ODM_VALUE_NIL;
  if (is_wanted)
    odm_text_parse_number ((OdmText){ (const char *) start, (const char *) scanner->at }, value);
  return ODM_SCAN_OK;
}

/* A scalar that is not wanted is only checked. */
static inline OdmScanResult
take_token (OdmScanner *scanner, gboolean is_wanted, OdmValue *value)
{
  ODM_TRY (skip_space (scanner));
  switch (*scanner->at) {
    case '{':
    case '[':
      *value = (OdmValue){ .kind = *scanner->at++ == '{' ? ODM_VALUE_MAP : ODM_VALUE_LIST,
                           .size = ODM_UNCOUNTED };
      return ODM_SCAN_OK;
    case '"':
      return take_string (scanner, is_wanted, value);
    case 'n':
      return take_constant (scanner, "null", ODM_VALUE_NIL, 0, value);
    case 't':
      return take_constant (scanner, "true", ODM_VALUE_BOOLEAN, 1, value);
    case 'f':
      return take_constant (scanner, "false", ODM_VALUE_BOOLEAN, 0, value);
    case 'N':
      return take_constant (scanner, "NaN", ODM_VALUE_FLOAT64, NAN, value);
    case 'I':
      return take_constant (scanner, "Infinity", ODM_VALUE_FLOAT64, INFINITY, value);
    default:
      return take_number (scanner, is_wanted, value);
  }
}

static OdmScanResult
take_value (OdmScanner *scanner, OdmValue *value)
{
  return take_token (scanner, TRUE, value);
}

static inline OdmScanResult
next_item (OdmScanner *scanner, OdmContainer *container, gboolean *has_item)
{
  ODM_TRY (skip_space (scanner));
  *has_item = container->has_comma || *scanner->at != (container->is_map ? '}' : ']');
  if (!*has_item) {
    scanner->at++;
  } else if (container->needs_comma) {
    ODM_TRY (take_word (scanner, ","));
    ODM_TRY (skip_space (scanner));
    container->needs_comma = FALSE;
    container->has_comma = TRUE;
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
take_key (OdmScanner *scanner, OdmValue *key)
{
  if (*scanner->at != '"')
    return ODM_SCAN_INVALID;
  ODM_TRY (take_string (scanner, TRUE, key));
  ODM_TRY (skip_space (scanner));
  return take_word (scanner, ":");
}

static OdmScanResult skip_items (OdmScanner *scanner, OdmContainer container, guint depth);

static inline OdmScanResult
skip_contents (OdmScanner *scanner, const OdmValue *value, guint depth)
{
  if (value->kind != ODM_VALUE_LIST && value->kind != ODM_VALUE_MAP)
    return ODM_SCAN_OK;
  return skip_items (scanner, odm_container_open (value), depth + 1);
}

static OdmScanResult
skip_items (OdmScanner *scanner, OdmContainer container, guint depth)
{
  if (depth > ODM_DEEPEST_NESTING)
    return ODM_SCAN_TOO_DEEP;
  for (gboolean has_item;; odm_container_count (&container)) {
    OdmValue item;
    ODM_TRY (next_item (scanner, &container, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (container.is_map)
      ODM_TRY (take_key (scanner, &item));
    ODM_TRY (take_token (scanner, FALSE, &item));
    ODM_TRY (skip_contents (scanner, &item, depth));
  }
}

static OdmScanResult
take_ids (OdmScanner *scanner, OdmContainer list, OdmCells *column)
{
  for (gboolean has_item;; odm_container_count (&list)) {
    OdmValue item = { 0 };
    ODM_TRY (next_item (scanner, &list, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (ODM_UNCOUNTED - list.left == ODM_LONGEST_LIST)
      return ODM_SCAN_TOO_LONG;
    ODM_TRY (take_token (scanner, TRUE, &item));
    ODM_TRY (skip_contents (scanner, &item, 2));
    odm_cells_add_item (column, &item);
  }
}

static inline OdmScanResult
take_named (OdmScanner *scanner, const OdmValue *name, const OdmKey *key)
{
  OdmValue value = { 0 };
  ODM_TRY (take_token (scanner, key != NULL, &value));
  if (G_UNLIKELY (value.kind == ODM_VALUE_MAP))
    return odm_scan_nested (scanner, name, key, &value);
  OdmCells *column = key ? odm_records_set (scanner->records, key, &value) : NULL;
  if (column)
    return key->type == ODM_HOLDS_ID_LIST ? take_ids (scanner, odm_container_open (&value), column)
                                          : odm_scan_numbers (scanner, &value, column);
  return skip_contents (scanner, &value, 1);
}

static OdmScanResult
take_field (OdmScanner *scanner, const OdmKey *key)
{
  return take_named (scanner, NULL, key);
}

static OdmScanResult
take_record (OdmScanner *scanner)
{
  OdmValue whole = { 0 }, name;
  ODM_TRY (take_value (scanner, &whole));
  odm_record_begin (odm_records_current (scanner->records), &whole);
  if (whole.kind != ODM_VALUE_MAP)
    return skip_contents (scanner, &whole, 0);
  OdmContainer map = odm_container_open (&whole);
  for (gboolean has_item;; odm_container_count (&map)) {
    ODM_TRY (next_item (scanner, &map, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    ODM_TRY (take_key (scanner, &name));
    const OdmKey *key =
        odm_records_find_key (scanner->records, ODM_UNCOUNTED - map.left, name.text, name.size);
    ODM_TRY (take_named (scanner, &name, key));
  }
}

/* Files that were joined may each bring a byte order mark. */
static OdmScanResult
peek (OdmScanner *scanner, OdmValueKind *kind)
{
  ODM_TRY (skip_space (scanner));
  while (*scanner->at == (guint8) ODM_BYTE_ORDER_MARK[0]) {
    if (scanner->end - scanner->at < 3)
      return ODM_SCAN_SHORT;
    ODM_TRY (take_word (scanner, ODM_BYTE_ORDER_MARK));
    ODM_TRY (skip_space (scanner));
  }
  *kind = *scanner->at == '{'   ? ODM_VALUE_MAP
          : *scanner->at == '[' ? ODM_VALUE_LIST
                                : ODM_VALUE_NIL;
  return ODM_SCAN_OK;
}

const OdmSyntax odm_syntax_json = {
  .name = "JSON",
  .peek = peek,
  .value = take_value,
  .skip_contents = skip_contents,
  .next = next_item,
  .key = take_key,
  .record = take_record,
  .field = take_field,
};

static OdmDetection
recognise (const guint8 *bytes, gsize size)
{
  OdmScanner scanner = { .at = bytes, .end = bytes + size };
  OdmValueKind kind = ODM_VALUE_NIL;
  if (peek (&scanner, &kind) == ODM_SCAN_SHORT)
    return ODM_DETECTED_UNSURE;
  return kind != ODM_VALUE_NIL ? ODM_DETECTED_YES : ODM_DETECTED_NO;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  return odm_walk_parse (&odm_syntax_json, cursor, error);
}

static gboolean
guess (OdmCursor *cursor)
{
  return odm_walk_guess (&odm_syntax_json, cursor);
}

const OdmFormat odm_format_json = { "JSON", recognise,     parse, odm_walk_may_end,
                                    guess,  odm_walk_join, NULL };
