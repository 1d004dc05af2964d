#include "read/dialect/tracks.h"

#define OPENERS "[({"
#define CLOSERS "])}"

/* ---- In text ---- */

static void
skip_space (OdmText *text)
{
  while (text->at < text->end && g_ascii_isspace (*text->at))
    text->at++;
}

/* Returns the mark that came next, or 0. */
static char
take_mark (OdmText *text, const char *marks)
{
  skip_space (text);
  if (text->at < text->end && *text->at && strchr (marks, *text->at))
    return *text->at++;
  return '\0';
}

static gboolean
take_closer (OdmText *text, char opener)
{
  return take_mark (text, (char[]){ CLOSERS[strchr (OPENERS, opener) - OPENERS], '\0' }) != '\0';
}

static gboolean
take_word (OdmText *text, const char *word)
{
  skip_space (text);
  gboolean is_there = odm_text_size (*text) >= strlen (word)
                      && g_ascii_strncasecmp (text->at, word, strlen (word)) == 0;
  text->at += is_there ? strlen (word) : 0;
  return is_there;
}

static gboolean
take_number (OdmText *text, OdmValue *number)
{
  skip_space (text);
  OdmText word = { text->at, text->at };
  while (
      word.end < text->end
      && (g_ascii_isalnum (*word.end) || *word.end == '.' || *word.end == '-' || *word.end == '+'))
    word.end++;
  if (!odm_text_parse_number (word, number))
    return FALSE;
  text->at = word.end;
  return TRUE;
}

/* A height or a time may follow the two, and is left out. */
static gboolean
take_point (OdmText *text, const char *separators, OdmCells *list)
{
  OdmValue lon, lat, more;
  if (!take_number (text, &lon))
    return FALSE;
  take_mark (text, separators);
  if (!take_number (text, &lat))
    return FALSE;
  odm_cells_add_point (list, &lon, &lat);
  for (int n_more = 0; n_more < 2; n_more++) {
    take_mark (text, separators);
    take_number (text, &more);
  }
  return TRUE;
}

static gboolean
take_wkt_start (OdmText *text)
{
  take_word (text, "SRID=4326;");
  return take_word (text, "LINESTRING");
}

static gboolean
take_wkt_points (OdmText *text, OdmCells *list)
{
  take_word (text, "Z");
  take_word (text, "M");
  if (take_word (text, "EMPTY"))
    return TRUE;
  if (!take_mark (text, "("))
    return FALSE;
  do
    if (!take_point (text, "", list))
      return FALSE;
  while (take_mark (text, ","));
  return take_closer (text, '(');
}

static gboolean
take_track (OdmText *text, OdmCells *list)
{
  char outer = take_mark (text, OPENERS);
  if (!outer)
    return take_wkt_start (text) && take_wkt_points (text, list);
  for (char inner; (inner = take_mark (text, OPENERS)); take_mark (text, ","))
    if (!take_point (text, ",", list) || !take_closer (text, inner))
      return FALSE;
  return take_closer (text, outer);
}

static gboolean
take_numbers (OdmText *text, OdmCells *list)
{
  char opener = take_mark (text, OPENERS);
  for (OdmValue number; take_number (text, &number); take_mark (text, ",;|"))
    odm_cells_add_item (list, &number);
  return !opener || take_closer (text, opener);
}

gboolean
odm_text_could_be_track (OdmText text)
{
  return take_mark (&text, OPENERS) || take_wkt_start (&text);
}

void
odm_cells_read_text (OdmCells *list)
{
  OdmCell *cell = list->open_list;
  OdmValue whole = cell->value;
  OdmText text = odm_text_trim (odm_text_of (&whole));
  gboolean is_read = (list->type == ODM_HOLDS_TRACK ? take_track : take_numbers) (&text, list)
                     && text.at == text.end && !cell->is_bad_item;
  cell->value = is_read ? (OdmValue){ .kind = ODM_VALUE_LIST } : whole;
  cell->is_bad_item = FALSE;
}

/* ---- In MessagePack and JSON ---- */

static OdmScanResult
scan_point (OdmScanner *scanner, const OdmValue *header, OdmCells *list)
{
  OdmValue numbers[2] = { *header, *header };
  OdmContainer point = odm_container_open (header);
  for (gsize i = 0;; i++, odm_container_count (&point)) {
    OdmValue item = { 0 };
    gboolean has_item;
    ODM_TRY (odm_scan_item (scanner, &point, &has_item, NULL, &item));
    if (!has_item)
      break;
    ODM_TRY (scanner->syntax->skip_contents (scanner, &item, 3));
    if (i < G_N_ELEMENTS (numbers))
      numbers[i] = item;
  }
  odm_cells_add_point (list, &numbers[0], &numbers[1]);
  return ODM_SCAN_OK;
}

OdmScanResult
odm_scan_numbers (OdmScanner *scanner, const OdmValue *header, OdmCells *list)
{
  OdmContainer items = odm_container_open (header);
  for (gsize count = 0;; count++, odm_container_count (&items)) {
    OdmValue item = { 0 };
    gboolean has_item;
    ODM_TRY (odm_scan_item (scanner, &items, &has_item, NULL, &item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (count == ODM_LONGEST_LIST)
      return ODM_SCAN_TOO_LONG;
    if (list->type == ODM_HOLDS_TRACK && item.kind == ODM_VALUE_LIST) {
      ODM_TRY (scan_point (scanner, &item, list));
    } else {
      ODM_TRY (scanner->syntax->skip_contents (scanner, &item, 2));
      odm_cells_add_item (list, &item);
    }
  }
}
