#include "read/dialect/values/cells.h"

#include "read/dialect/values/times.h"
#include "read/format.h"
#include "support/error.h"

#define LONGEST_NUMBER 64

/* ---- Lists ---- */

static char
closer_of (OdmText cell)
{
  if (cell.at == cell.end)
    return '\0';
  return (char) (*cell.at == '[' ? ']' : *cell.at == '{' ? '}' : *cell.at == '(' ? ')' : '\0');
}

gboolean
odm_cell_is_unclosed (OdmText cell)
{
  return closer_of (cell) && cell.end[-1] != closer_of (cell);
}

/* A space stands for any white space. */
static char
find_separator (OdmText items)
{
  for (const char *mark = ",;|"; *mark; mark++)
    if (odm_text_find (items, *mark))
      return *mark;
  return ' ';
}

static gboolean
is_quote (char c)
{
  return c == '\'' || c == '"';
}

static gboolean
take_quoted (OdmText *items, GStringChunk *texts, OdmValue *item)
{
  OdmText name = { items->at + 1, items->at + 1 };
  for (; name.end < items->end && *name.end != *items->at; name.end++)
    if (*name.end == '\\' && name.end + 1 < items->end)
      name.end++;
  if (name.end == items->end)
    return FALSE;
  items->at = name.end + 1;
  *item = odm_text_as_string (odm_text_find (name, '\\') ? odm_text_unescape (name, texts) : name);
  return TRUE;
}

/* Like 40:65.5. Whole numbers could be two nodes. */
static gboolean
is_id_with_measure (OdmText word)
{
  const char *colon = odm_text_find (word, ':');
  OdmValue measure;
  return colon && odm_text_parse_number ((OdmText){ colon + 1, word.end }, &measure)
         && measure.kind == ODM_VALUE_FLOAT64 && odm_text_find ((OdmText){ colon, word.end }, '.');
}

/* Any word can be an id, so the pieces of a list that we do not understand must not. */
static gboolean
could_be_name (OdmText word)
{
  gboolean has_space = FALSE, has_letter = FALSE;
  for (const char *c = word.at; c < word.end; c++) {
    if (strchr ("[]{}()\";|", *c))
      return FALSE;
    has_space |= g_ascii_isspace (*c);
    has_letter |= g_ascii_isalpha (*c) || (guint8) *c >= 0x80;
  }
  return (has_letter || !has_space) && !is_id_with_measure (word);
}

/* Printers also cut inside an item, or leave out the separator: [1, 2, 3...] and [1, 2, ... 9]. */
static gboolean
has_ellipsis (OdmText word)
{
  for (; word.at < word.end; word.at++)
    if (odm_text_starts_with (word, "...") || odm_text_starts_with (word, "\u2026"))
      return TRUE;
  return FALSE;
}

/* Python's b'a' and u'a'. */
static gboolean
has_string_prefix (OdmText word)
{
  return odm_text_size (word) > 2 && (*word.at == 'b' || *word.at == 'u') && is_quote (word.at[1])
         && word.end[-1] == word.at[1];
}

static gboolean
take_bare (OdmText *items, char separator, GStringChunk *texts, OdmValue *item)
{
  const char *start = items->at;
  while (items->at < items->end && *items->at != separator
         && (separator != ' ' || !g_ascii_isspace (*items->at)))
    items->at++;
  *item = odm_text_to_id (odm_text_trim ((OdmText){ start, items->at }));
  if (item->kind != ODM_VALUE_STRING)
    return TRUE;
  OdmText word = odm_text_of (item);
  if (has_string_prefix (word)) {
    /* Escapes in bytes do not stand for characters. */
    if (*word.at == 'b' && odm_text_find (word, '\\'))
      return FALSE;
    word.at++;
  }
  /* What is left of np.str_('a'). */
  if (is_quote (*word.at))
    return take_quoted (&word, texts, item) && word.at == word.end;
  if (!has_ellipsis (word))
    return could_be_name (word);
  *item = (OdmValue){ .kind = ODM_VALUE_STRING, .text = "...", .size = strlen ("...") };
  return TRUE;
}

static gboolean
is_ellipsis (const OdmValue *item)
{
  return item->kind == ODM_VALUE_STRING
         && (odm_text_is_word (odm_text_of (item), "...")
             || odm_text_is_word (odm_text_of (item), "\u2026"));
}

static gboolean
fail_on_ellipsis (const OdmRecords *records, const OdmKey *key, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s was shortened with ... when it was printed, so %s are lost; turn arrays "
                   "into lists (tolist) before saving",
                   key->name, records->schema->type->marker);
}

/* GDAL writes (3:5,6,7) where a format has no lists. */
static const char *
skip_count (OdmText items)
{
  const char *at = items.at;
  gsize count = 0, n_commas = 0;
  for (; at < items.end && odm_is_digit (*at); at++)
    count = count * 10 + (gsize) (*at - '0');
  if (at == items.at || at == items.end || *at++ != ':')
    return items.at;
  for (const char *c = at; c < items.end; c++)
    n_commas += *c == ',';
  OdmText rest = { at, items.end };
  return count == n_commas + (at < items.end) || has_ellipsis (rest) ? at : items.at;
}

/* What turns out to be no list is kept as a string, to be named in the record's fault. */
static gboolean
read_list (OdmText cell, const OdmKey *key, OdmRecords *records, GError **error)
{
  OdmValue whole = odm_text_as_string (cell), item;
  if (odm_cell_is_unclosed (cell)) {
    odm_records_set (records, key, &whole);
    return odm_text_size (cell) <= 3 || memcmp (cell.end - 3, "...", 3) != 0
           || fail_on_ellipsis (records, key, error);
  }
  OdmCells *list = odm_records_set (records, key, &(OdmValue){ .kind = ODM_VALUE_LIST });
  OdmText items = closer_of (cell) ? (OdmText){ cell.at + 1, cell.end - 1 } : cell;
  if (closer_of (cell) == ')')
    items.at = skip_count (items);
  char separator = find_separator (items);
  items = odm_text_trim (items);
  for (gsize count = 0; list && items.at < items.end; count++) {
    if (count == ODM_LONGEST_LIST)
      return odm_fail_list_too_long (records->schema, error);
    if (!(is_quote (*items.at) ? take_quoted (&items, records->texts, &item)
                               : take_bare (&items, separator, records->texts, &item))) {
      odm_records_set (records, key, &whole);
      break;
    }
    if (is_ellipsis (&item))
      return fail_on_ellipsis (records, key, error);
    odm_cells_add_item (list, &item);
    items = odm_text_trim (items);
    if (items.at < items.end && *items.at == separator)
      items = odm_text_trim ((OdmText){ items.at + 1, items.end });
  }
  return TRUE;
}

gboolean
odm_text_could_be_ids (OdmText text)
{
  gboolean has_only_numbers = text.at < text.end;
  for (const char *c = text.at; c < text.end; c++) {
    if (*c && strchr ("[{(,;|", *c))
      return TRUE;
    has_only_numbers &= odm_is_digit (*c) || *c == ' ' || *c == '-';
  }
  return has_only_numbers;
}

void
odm_cell_read_string_of_ids (OdmCell *cell, OdmRecords *records)
{
  OdmValue whole = cell->value;
  OdmText text = odm_text_trim (odm_text_of (&whole));
  if (odm_text_could_be_ids (text) && !read_list (text, cell->key, records, NULL))
    odm_records_set (records, cell->key, &whole);
}

/* ---- Numbers ---- */

/* The size of the mark that may stand between thousands, or 0. */
static gsize
group_mark_size (OdmText text, char decimal_mark)
{
  static const char *const marks[] = { ",", ".", " ", "'", "\u00a0", "\u202f", "\u2019" };
  for (gsize i = 0; i < G_N_ELEMENTS (marks); i++)
    if (*marks[i] != decimal_mark && odm_text_starts_with (text, marks[i]))
      return strlen (marks[i]);
  return 0;
}

/* Some locales have a minus sign that is no hyphen. */
static gsize
count_sign_bytes (OdmText text)
{
  return odm_text_starts_with (text, "\u2212") ? strlen ("\u2212")
         : odm_text_starts_with (text, "-")    ? 1
                                               : 0;
}

static gsize
copy_digits (OdmText *text, char **out)
{
  gsize count = 0;
  for (; text->at < text->end && odm_is_digit (*text->at); count++)
    *(*out)++ = *text->at++;
  return count;
}

gboolean
odm_cell_parse_number (OdmText text, char decimal_mark, OdmValue *value)
{
  char plain[LONGEST_NUMBER], *out = plain;
  if (odm_text_size (text) >= LONGEST_NUMBER)
    return FALSE;
  gsize sign_size = count_sign_bytes (text);
  text.at += sign_size;
  if (sign_size > 0)
    *out++ = '-';
  gboolean may_group = !odm_text_starts_with (text, "0");
  gsize n_leading = copy_digits (&text, &out);
  for (gsize mark_size; (mark_size = group_mark_size (text, decimal_mark)) > 0;) {
    text.at += mark_size;
    if (!may_group || n_leading < 1 || n_leading > 3 || copy_digits (&text, &out) != 3)
      return FALSE;
  }
  for (; text.at < text.end; text.at++) {
    if (group_mark_size (text, decimal_mark) > 0)
      return FALSE;
    *out++ = *(*text.at == decimal_mark ? "." : text.at);
  }
  return odm_text_parse_number ((OdmText){ plain, out }, value);
}

static gboolean
is_plain (OdmText cell, const OdmValue *value, char decimal_mark)
{
  if (value->kind == ODM_VALUE_SIGNED || (value->kind == ODM_VALUE_FLOAT64 && decimal_mark == '.'))
    return TRUE;
  for (const char *c = cell.at + (odm_text_starts_with (cell, "-") ? 1 : 0); c < cell.end; c++)
    if (!odm_is_digit (*c) && (*c != '.' || decimal_mark != '.'))
      return FALSE;
  return TRUE;
}

/* 1.260 or -12,345. */
static gboolean
could_be_thousands (OdmText cell, char mark)
{
  gsize size = odm_text_size (cell) - count_sign_bytes (cell);
  return size >= strlen ("1.260") && size <= strlen ("123.456") && cell.end[-4] == mark
         && *(cell.end - size) != '0';
}

char
odm_cell_find_decimal_mark (OdmText cell)
{
  OdmValue number;
  for (const char *mark = ".,"; *mark; mark++)
    if (odm_text_find (cell, *mark) && !could_be_thousands (cell, *mark)
        && odm_cell_parse_number (cell, *mark, &number))
      return *mark;
  return '\0';
}

static gboolean
fail_on_mark (OdmText cell, const OdmKey *key, char mark, const char *doubt, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s holds %.*s, so '%c' %s; save numbers without thousands separators, and "
                   "with decimal commas only if semicolons part the cells",
                   key->name, (int) odm_text_size (cell), cell.at, mark, doubt);
}

static gboolean
settle_number (OdmText cell, const OdmKey *key, OdmNumberStyle *style, OdmValue *value,
               GError **error)
{
  char other_mark = style->decimal_mark == '.' ? ',' : '.';
  if (odm_cell_parse_number (cell, style->decimal_mark, value))
    return style->groups_by_commas || !could_be_thousands (cell, other_mark)
           || fail_on_mark (cell, key, other_mark, "could mark thousands or decimals", error);
  if (!odm_cell_parse_number (cell, other_mark, value) || !odm_text_find (cell, other_mark))
    return TRUE;
  if (style->has_relied_on_mark || style->groups_by_commas)
    return fail_on_mark (cell, key, style->decimal_mark, "may have marked thousands above", error);
  style->decimal_mark = other_mark;
  return TRUE;
}

gboolean
odm_cell_read (OdmText cell, const OdmKey *key, OdmNumberStyle *style, OdmRecords *records,
               GError **error)
{
  if (key->type == ODM_HOLDS_ID_LIST)
    return read_list (cell, key, records, error);
  /* These are no numbers, and are read when their column is converted. */
  OdmValue string = odm_text_as_string (cell);
  if (key->type == ODM_HOLDS_TIME ? odm_text_could_be_time (cell)
                                  : odm_text_starts_with (cell, "POINT")) {
    odm_records_set (records, key, &string);
    return TRUE;
  }
  OdmValue value = key->type == ODM_HOLDS_ID ? odm_text_to_id (cell) : odm_text_to_quantity (cell);
  if (key->type == ODM_HOLDS_ID) {
    /* Such an id keeps its digits, as 5329.10. */
    if (value.kind == ODM_VALUE_FLOAT64 && records->schema->takes_fractions >> key->field & 1
        && value.real != rint (value.real))
      value = odm_text_as_string (cell);
  } else if (key->type >= ODM_HOLDS_POINT) {
    /* A bare number is a list of one. */
    value = value.kind == ODM_VALUE_NIL ? value : odm_text_as_string (cell);
  } else if (key->is_incidental) {
    /* It has no say in how the table spells numbers, and one in doubt is no number. */
    if (!is_plain (cell, &value, style->decimal_mark)
        && !settle_number (cell, key, (OdmNumberStyle[]){ *style }, &value, NULL))
      value = (OdmValue){ .kind = ODM_VALUE_EXTENSION };
  } else if (key->is_in_degrees
             && (could_be_thousands (cell, '.') || could_be_thousands (cell, ','))) {
    /* No latitude or longitude has thousands. */
    odm_cell_parse_number (cell, cell.end[-4], &value);
  } else {
    if (!is_plain (cell, &value, style->decimal_mark)
        && !settle_number (cell, key, style, &value, error))
      return FALSE;
    style->has_relied_on_mark |= could_be_thousands (cell, style->decimal_mark);
  }
  odm_records_set (records, key, &value);
  return TRUE;
}
