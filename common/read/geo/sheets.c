#include "read/geo/sheets.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/geo-loader.h"
#include "read/dialect/tables/csv-header.h"
#include "read/geo/layers.h"

/* What a column holds is a set of these. */
enum {
  HAS_GAPS = 1,
  HAS_WORDS = 2,
  HAS_NUMBERS = 4,
  HAS_TIMES = 8
};

typedef struct {
  const OdmSheet *sheet;
  OdmCsvHeader header;
  OdmText names, text; /* the first starts at NULL without a header; the second starts there */
  GByteArray *kinds;   /* by column */
} Table;

static void
clear_table (gpointer table)
{
  g_byte_array_unref (((Table *) table)->kinds);
}

/* ---- One sheet ---- */

/* The line, without empty cells at its end. It starts at NULL if the sheet has none. */
static OdmText
find_header (const OdmBytes *csv, const OdmSchema *schema, OdmCsvHeader *header)
{
  g_autoptr (OdmRows) rows = odm_rows_new (schema);
  OdmCursor cursor = { csv->data,   csv->data + csv->size, csv->size,
                       G_MAXUINT64, .is_last = TRUE,       .rows = rows };
  if (!odm_csv_find_header (&cursor, header, NULL) || header->n_columns == 0)
    return (OdmText){ 0 };
  OdmText line = { (const char *) cursor.at, (const char *) cursor.at };
  for (gboolean is_quoted = FALSE;
       line.at > (const char *) csv->data && (is_quoted || line.at[-1] != '\n');)
    is_quoted ^= *--line.at == '"';
  while (line.end > line.at && line.end[-1] == ',')
    line.end--;
  return line;
}

static guint8
classify (OdmText cell)
{
  if (cell.at == cell.end)
    return HAS_GAPS;
  if (odm_cell_parse_number (cell, '.', &(OdmValue){ 0 }))
    return HAS_NUMBERS;
  return odm_is_digit (*cell.at) ? HAS_TIMES : HAS_WORDS;
}

/* Gives the row's OdmCsvCells, and where the first so many of them end. */
static const char *
take_row (OdmText *text, gsize n_wanted, GArray *cells)
{
  const char *end = NULL;
  g_array_set_size (cells, 0);
  for (OdmCsvCellEnd ending = ODM_CELL_BEFORE_MORE; ending == ODM_CELL_BEFORE_MORE;) {
    OdmCsvCell cell;
    ending = odm_csv_take_cell (text, ',', &cell);
    g_array_append_val (cells, cell);
    end = cells->len <= n_wanted ? text->at - 1 : end;
  }
  return end;
}

static gboolean
take_later_header (OdmCsvHeader *header, OdmText line, const GArray *cells, const OdmSchema *schema)
{
  OdmCsvCell own[ODM_MOST_COLUMNS] = { 0 };
  for (gsize i = 0; i < header->n_columns && header->columns[i].index < cells->len; i++)
    own[i] = g_array_index (cells, OdmCsvCell, header->columns[i].index);
  return odm_csv_take_later_header (header, line, own, schema);
}

/* Notes what its columns hold, and cuts off the notes to the right of its header. In CSV they would
 * be a sign of a stray delimiter. */
static void
tidy_rows (Table *table, const OdmSchema *schema)
{
  g_autoptr (GArray) cells = g_array_new (FALSE, FALSE, sizeof (OdmCsvCell));
  OdmCsvHeader header = table->header;
  gboolean has_names = odm_text_size (table->names) > 0;
  char *out = (char *) table->text.at;
  for (OdmText rest = table->text; rest.at < rest.end;) {
    OdmText line = rest;
    gsize width = has_names ? header.n_cells : G_MAXSIZE;
    const char *cut = take_row (&rest, width, cells);
    line.end = rest.at - 1;
    if (!has_names || !take_later_header (&header, line, cells, schema)) {
      header.has_rows = TRUE;
      line.end = cut;
      gboolean is_blank = odm_text_size (line) < MIN (cells->len, width); /* only commas */
      for (guint i = 0; !is_blank && i < MIN (cells->len, width); i++) {
        g_byte_array_append (table->kinds, &(guint8){ 0 }, i == table->kinds->len);
        table->kinds->data[i] |= classify (g_array_index (cells, OdmCsvCell, i).text);
      }
    }
    out = (char *) memmove (out, line.at, odm_text_size (line)) + odm_text_size (line);
    *out++ = '\n';
  }
  table->text.end = out;
}

static Table
find_table (const OdmSheet *sheet, const OdmSchema *schema)
{
  const char *start = (const char *) sheet->csv.data;
  Table table = { sheet, .kinds = g_byte_array_new () };
  table.names = find_header (&sheet->csv, schema, &table.header);
  table.text = (OdmText){ table.names.at ? table.names.at : start, start + sheet->csv.size };
  tidy_rows (&table, schema);
  return table;
}

/* ---- Choosing among sheets ---- */

static guint8
get_kinds (const Table *table, gssize column)
{
  return column >= 0 && column < table->kinds->len ? table->kinds->data[column] : 0;
}

/* Whether a sheet has the table's fields so many columns further right, and no more numbers. */
static gboolean
is_alike_at (const Table *table, const Table *other, gssize shift)
{
  gboolean has_any = FALSE;
  for (gsize i = 0; i < table->header.n_columns; i++) {
    guint8 own = get_kinds (table, table->header.columns[i].index),
           its = get_kinds (other, table->header.columns[i].index + shift);
    if (own > HAS_GAPS && (own & its) <= HAS_GAPS && (its > HAS_GAPS || !(own & HAS_GAPS)))
      return FALSE;
    has_any |= (own & its) > HAS_GAPS;
  }
  return has_any && get_kinds (other, shift - 1) < HAS_NUMBERS
         && get_kinds (other, shift + table->kinds->len) < HAS_NUMBERS;
}

static gboolean
is_continued_by (const Table *table, const Table *other)
{
  for (gssize shift = -(gssize) table->kinds->len; shift < other->kinds->len; shift++)
    if (is_alike_at (table, other, shift))
      return TRUE;
  return FALSE;
}

/* Only a header would prove that the columns are the same, so such a sheet is not read. */
static gboolean
check_left_out (const GArray *tables, GError **error)
{
  const Table *all = (const Table *) tables->data, *table = NULL;
  for (guint i = tables->len; i-- > 0;)
    table = all[i].names.at && all[i].kinds->len > 0 ? &all[i] : table;
  for (guint i = 0; table && i < tables->len; i++)
    if (!all[i].names.at && is_continued_by (table, &all[i]))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "the sheet '%s' has rows like those of '%s', but not its header; copy the "
                       "header above them, or remove the sheet",
                       all[i].sheet->name, table->sheet->name);
  return TRUE;
}

/* Gives OdmTexts. Without any sheet that fits, the largest gets the message about its columns. */
static gboolean
choose_sheets (const GPtrArray *sheets, const OdmSchema *schema, GArray *chosen, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GArray) tables = g_array_new (FALSE, FALSE, sizeof (Table));
  g_array_set_clear_func (tables, clear_table);
  OdmText first = { 0 }, largest = { 0 };
  gboolean are_alike = TRUE;
  for (guint i = 0; i < sheets->len; i++) {
    const OdmSheet *sheet = sheets->pdata[i];
    if (sheet->csv.size == 0)
      continue;
    Table table = find_table (sheet, schema);
    g_array_append_val (tables, table);
    largest = odm_text_size (table.text) > odm_text_size (largest) ? table.text : largest;
    if (!table.names.at)
      continue;
    first = first.at ? first : table.names;
    are_alike &= odm_text_size (table.names) == odm_text_size (first)
                 && g_ascii_strncasecmp (table.names.at, first.at, odm_text_size (first)) == 0;
    g_array_append_val (chosen, table.text);
    g_ptr_array_add (names, sheet->name);
  }
  if (chosen->len == 0)
    g_array_append_val (chosen, largest);
  return are_alike ? check_left_out (tables, error)
                   : odm_fail_to_choose ("sheets", names, schema, error);
}

/* ---- The file ---- */

static gboolean
write_texts (int fd, const GArray *texts)
{
  for (guint i = 0; i < texts->len; i++) {
    OdmText text = g_array_index (texts, OdmText, i);
    if (write (fd, text.at, odm_text_size (text)) != (gssize) odm_text_size (text))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_file_unpack_workbook (const OdmFile *file, const OdmSchema *schema, OdmFile **unpacked,
                          GError **error)
{
  const OdmInput *input = file->input;
  *unpacked = NULL;
  const OdmGeoLibrary *library = odm_geo_library_get (error);
  if (!library || !library->is_workbook (input->path))
    return library != NULL;
  g_autoptr (GPtrArray) sheets = library->read_workbook (input->path, error);
  g_autoptr (GArray) texts = g_array_new (FALSE, FALSE, sizeof (OdmText));
  if (!sheets || !odm_file_is_unchanged (file, error)
      || !choose_sheets (sheets, schema, texts, error))
    return FALSE;
  g_autoptr (OdmFile) csv = g_atomic_rc_box_new0 (OdmFile);
  csv->input = input;
  if ((csv->fd = memfd_create ("sheets", MFD_CLOEXEC)) < 0 || !write_texts (csv->fd, texts)
      || lseek (csv->fd, 0, SEEK_SET) != 0 || fstat (csv->fd, &csv->status) != 0)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "its sheets cannot be held in memory: %s",
                     g_strerror (errno));
  *unpacked = g_steal_pointer (&csv);
  return TRUE;
}
