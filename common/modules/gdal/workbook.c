#include "workbook.h"

#include <cpl_vsi.h>
#include <math.h>

#include "archive.h"

#define MOST_COLUMNS 16384
#define DAY_MS 86400000

/* GDate's numbers of the days that Excel counts from. */
#define DAY_0_OF_1900 693594
#define DAY_0_OF_1904 695056

/* A cell that is shown as a clock alone, but holds more days than this, has a date too. */
#define MOST_DURATION_DAYS 366

/* What a cell's format makes of its number. */
typedef enum {
  SHOWS_NUMBER,
  SHOWS_DATE,
  SHOWS_CLOCK,
  SHOWS_BOTH
} Shows;

typedef struct {
  char *root;
  gint64 xml_room, text_room;
  GHashTable *parts;   /* by the id of their relationship, and by the last word of its type */
  GPtrArray *sheets;   /* OdmSheets... */
  GPtrArray *ids;      /* ...and their relationships */
  GHashTable *formats; /* the workbook's own: Shows by id */
  GByteArray *styles;  /* Shows */
  GPtrArray *strings;
  guint day_0;

  /* Of the part that is being read. */
  gboolean is_in_styles, is_in_text, is_in_phonetics;
  GString *text;
  OdmBytes *csv;
  guint n_cells, most_cells;
  char type; /* of the cell: n, s, b, or t for any that holds its own text */
  guint style;
} Workbook;

/* ---- Numbers ---- */

static Shows
classify_own_format (const char *code)
{
  g_autoptr (GRegex) literals = g_regex_new (
      "\"[^\"]*\"|[\\\\_*].|\\[(?![hms]+\\])[^]]*\\]|general", G_REGEX_CASELESS, 0, NULL);
  g_autofree char *bare = g_regex_replace_literal (literals, code, -1, 0, "", 0, NULL);
  gboolean has_clock = bare && (strpbrk (bare, "hHsS[") != NULL);
  gboolean has_date = bare && strpbrk (bare, has_clock ? "yYdD" : "yYdDmM");
  return (has_date ? SHOWS_DATE : 0) | (has_clock ? SHOWS_CLOCK : 0);
}

static Shows
classify_format (const Workbook *book, const char *id)
{
  gpointer own;
  guint64 number = g_ascii_strtoull (id, NULL, 10);
  if (g_hash_table_lookup_extended (book->formats, id, NULL, &own))
    return GPOINTER_TO_INT (own);
  if ((number >= 18 && number <= 21) || (number >= 45 && number <= 47) || number == 32
      || number == 33)
    return SHOWS_CLOCK;
  if (number == 22)
    return SHOWS_BOTH;
  return (number >= 14 && number <= 17) || (number >= 27 && number <= 36)
                 || (number >= 50 && number <= 58)
             ? SHOWS_DATE
             : SHOWS_NUMBER;
}

/* What a format hides is spelt too. */
static void
spell_time (Workbook *book, double days, Shows shows)
{
  gint64 ms = llround (days * DAY_MS);
  g_string_truncate (book->text, 0);
  if (shows == SHOWS_CLOCK ? days > MOST_DURATION_DAYS : days >= 1) {
    GDate date = { 0 };
    g_date_set_julian (&date, book->day_0 + (guint) (ms / DAY_MS));
    g_string_printf (book->text, "%04d-%02d-%02d", g_date_get_year (&date),
                     g_date_get_month (&date), g_date_get_day (&date));
    if ((ms %= DAY_MS) == 0 && shows == SHOWS_DATE)
      return;
    g_string_append_c (book->text, ' ');
  }
  g_string_append_printf (book->text, "%02d:%02d:%02d", (int) (ms / 3600000),
                          (int) (ms / 60000 % 60), (int) (ms / 1000 % 60));
  if (ms % 1000 != 0)
    g_string_append_printf (book->text, ".%03d", (int) (ms % 1000));
}

static void
spell_number (Workbook *book)
{
  Shows shows = book->style < book->styles->len ? book->styles->data[book->style] : SHOWS_NUMBER;
  double number = g_ascii_strtod (book->text->str, NULL);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (shows != SHOWS_NUMBER && number >= 0 && number < 3e6)
    spell_time (book, number, shows);
  /* Excel stores 4.1 as 4.0999999999999996. */
  else if (book->text->len > 16 && fabs (number) < 1e15
           && g_ascii_strtod (g_ascii_formatd (digits, sizeof digits, "%.15g", number), NULL)
                  == number)
    g_string_assign (book->text, digits);
}

/* ---- Cells ---- */

static void
add_cells_until (Workbook *book, guint n_cells)
{
  for (; book->n_cells < n_cells; book->n_cells++)
    odm_bytes_append (book->csv, ",", book->n_cells > 0);
  book->most_cells = MAX (book->most_cells, n_cells);
}

/* A reference is like AB12. */
static void
begin_cell (Workbook *book, const char *reference, const char *type, const char *style)
{
  guint column = 0;
  for (; g_ascii_isupper (*reference) && column <= MOST_COLUMNS; reference++)
    column = column * 26 + (guint) (*reference - 'A' + 1);
  add_cells_until (book, MAX (MIN (column, MOST_COLUMNS), book->n_cells + 1));
  book->type = (char) (!*type ? 'n' : !type[1] && strchr ("nsb", *type) ? *type : 't');
  book->style = (guint) g_ascii_strtoull (style, NULL, 10);
}

static void
end_cell (Workbook *book, GError **error)
{
  if (book->text->len == 0)
    return;
  if (book->type == 'n')
    spell_number (book);
  const char *text = book->text->str;
  guint64 place = book->type == 's' ? g_ascii_strtoull (text, NULL, 10) : 0;
  if (book->type == 'b')
    text = *text == '0' ? "false" : "true";
  else if (book->type == 's' && place < book->strings->len)
    text = book->strings->pdata[place];
  else if (book->type == 's')
    odm_fail (error, ODM_JOB_ERROR_FORMAT, "a cell's text is missing");
  gboolean needs_quotes = strpbrk (text, "\",;|\t\r\n") != NULL;
  odm_bytes_append (book->csv, "\"", needs_quotes);
  for (const char *quote; (quote = strchr (text, '"')); text = quote + 1) {
    odm_bytes_append (book->csv, text, (gsize) (quote - text));
    odm_bytes_append (book->csv, "\"\"", 2);
  }
  odm_bytes_append (book->csv, text, strlen (text));
  odm_bytes_append (book->csv, "\"", needs_quotes);
}

/* ---- XML. No two parts use one name for different things. ---- */

static const char *
drop_prefix (const char *name)
{
  return strchr (name, ':') ? strchr (name, ':') + 1 : name;
}

static const char *
get_attribute (const char **names, const char **values, const char *wanted)
{
  for (; *names; names++, values++)
    if (g_str_equal (drop_prefix (*names), wanted))
      return *values;
  return "";
}

#define IS(word) (strcmp (name, word) == 0)
#define GET(attribute) get_attribute (names, values, attribute)

static void
add_part (Workbook *book, const char *id, const char *type, const char *target)
{
  char *path = g_strconcat (book->root, *target == '/' ? "" : "/xl/", target, NULL);
  g_hash_table_insert (book->parts, g_path_get_basename (type), g_strdup (path));
  g_hash_table_insert (book->parts, g_strdup (id), path);
}

static void
start_outside_sheet (Workbook *book, const char *name, const char **names, const char **values)
{
  if (IS ("Relationship") && !strstr (GET ("Target"), "..") && !*GET ("TargetMode")) {
    add_part (book, GET ("Id"), GET ("Type"), GET ("Target"));
  } else if (IS ("workbookPr") && *GET ("date1904") && strchr ("1t", *GET ("date1904"))) {
    book->day_0 = DAY_0_OF_1904;
  } else if (IS ("sheet")) {
    g_ptr_array_add (book->sheets,
                     g_memdup2 (&(OdmSheet){ .name = g_strdup (GET ("name")) }, sizeof (OdmSheet)));
    g_ptr_array_add (book->ids, g_strdup (GET ("id")));
  } else if (IS ("numFmt")) {
    g_hash_table_insert (book->formats, g_strdup (GET ("numFmtId")),
                         GINT_TO_POINTER (classify_own_format (GET ("formatCode"))));
  } else if (IS ("xf") && book->is_in_styles) {
    g_byte_array_append (book->styles, &(guint8){ classify_format (book, GET ("numFmtId")) }, 1);
  }
  book->is_in_styles |= IS ("cellXfs");
}

/* What a small part of XML may cost in our tables. */
#define ENTRY_SIZE 64

static void
start_element (G_GNUC_UNUSED GMarkupParseContext *context, const char *name, const char **names,
               const char **values, gpointer data, GError **error)
{
  Workbook *book = data;
  name = drop_prefix (name);
  book->is_in_phonetics |= IS ("rPh");
  book->is_in_text = (IS ("v") || IS ("t")) && !book->is_in_phonetics;
  if (IS ("c") || IS ("si"))
    g_string_truncate (book->text, 0);
  if (book->csv && IS ("c"))
    begin_cell (book, GET ("r"), GET ("t"), GET ("s"));
  if (book->csv)
    return;
  start_outside_sheet (book, name, names, values);
  if ((book->text_room -= ENTRY_SIZE) < 0)
    odm_gdal_fail_too_large (error);
}

static void
end_element (G_GNUC_UNUSED GMarkupParseContext *context, const char *name, gpointer data,
             GError **error)
{
  Workbook *book = data;
  name = drop_prefix (name);
  book->is_in_text = FALSE;
  book->is_in_phonetics &= !IS ("rPh");
  book->is_in_styles &= !IS ("cellXfs");
  if (IS ("si")) {
    g_ptr_array_add (book->strings, g_strdup (book->text->str));
  } else if (book->csv && IS ("c")) {
    end_cell (book, error);
  } else if (book->csv && IS ("row")) {
    add_cells_until (book, book->most_cells);
    odm_bytes_append (book->csv, "\n", 1);
    book->n_cells = 0;
  }
  if (book->csv && (gint64) book->csv->size > book->text_room && !*error)
    odm_gdal_fail_too_large (error);
}

static void
add_text (G_GNUC_UNUSED GMarkupParseContext *context, const char *text, gsize size, gpointer data,
          G_GNUC_UNUSED GError **error)
{
  Workbook *book = data;
  if (book->is_in_text)
    g_string_append_len (book->text, text, (gssize) size);
}

typedef struct {
  GMarkupParseContext *context;
  gboolean has_begun;
} Parsing;

static gboolean
parse_chunk (const char *bytes, gsize size, gpointer data, GError **error)
{
  Parsing *parsing = data;
  gsize n_skipped =
      !parsing->has_begun && size >= 3 && memcmp (bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  parsing->has_begun = TRUE;
  return g_markup_parse_context_parse (parsing->context, bytes + n_skipped,
                                       (gssize) (size - n_skipped), error);
}

/* A part that the workbook does not have is NULL. */
static gboolean
read_part (Workbook *book, const char *path, GError **error)
{
  static const GMarkupParser parser = { start_element, end_element, .text = add_text };
  g_autoptr (GMarkupParseContext) context =
      g_markup_parse_context_new (&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, book, NULL);
  g_autoptr (GError) fault = NULL;
  if (!path
      || (odm_gdal_unpack (path, &book->xml_room, parse_chunk, &(Parsing){ context, FALSE }, &fault)
          && g_markup_parse_context_end_parse (context, &fault)))
    return TRUE;
  if (fault->domain == G_MARKUP_ERROR)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "cannot be read: %s; save it again",
                     fault->message);
  g_propagate_error (error, g_steal_pointer (&fault));
  return FALSE;
}

static gboolean
read_parts (Workbook *book, GError **error)
{
  g_autofree char *links = g_strconcat (book->root, "/xl/_rels/workbook.xml.rels", NULL),
                  *index = g_strconcat (book->root, "/xl/workbook.xml", NULL);
  if (!read_part (book, links, error) || !read_part (book, index, error))
    return FALSE;
  g_autofree char *styles = g_strdup (g_hash_table_lookup (book->parts, "styles")),
                  *strings = g_strdup (g_hash_table_lookup (book->parts, "sharedStrings"));
  if (!read_part (book, styles, error) || !read_part (book, strings, error))
    return FALSE;
  for (guint i = 0; i < book->sheets->len; i++) {
    book->csv = &((OdmSheet *) book->sheets->pdata[i])->csv;
    book->most_cells = 0;
    if (!read_part (book, g_hash_table_lookup (book->parts, book->ids->pdata[i]), error))
      return FALSE;
    book->text_room -= (gint64) book->csv->size;
  }
  return TRUE;
}

static void
free_sheet (gpointer data)
{
  OdmSheet *sheet = data;
  odm_bytes_clear (&sheet->csv);
  g_free (sheet->name);
  g_free (sheet);
}

GPtrArray *
odm_gdal_read_workbook (const char *path, GError **error)
{
  ODM_GDAL_GUARD;
  g_autofree char *root = odm_gdal_get_root (path);
  g_autoptr (GHashTable) parts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
                         formats = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) sheets = g_ptr_array_new_with_free_func (free_sheet),
                        ids = g_ptr_array_new_with_free_func (g_free),
                        strings = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GByteArray) styles = g_byte_array_new ();
  g_autoptr (GString) text = g_string_new (NULL);
  gint64 room = (gint64) ODM_MOST_UNPACKED_MIB << 20;
  Workbook book = { root,    room,   room,    parts,         sheets,      ids,
                    formats, styles, strings, DAY_0_OF_1900, .text = text };
  return read_parts (&book, error) ? g_steal_pointer (&sheets) : NULL;
}

gboolean
odm_gdal_is_workbook (const char *path)
{
  ODM_GDAL_GUARD;
  g_autofree char *root = odm_gdal_get_root (path),
                  *index = g_strconcat (root, "/xl/workbook.xml", NULL);
  VSIStatBufL status;
  return odm_gdal_is_archive (path) && VSIStatL (index, &status) == 0;
}
