#include "read/dialect/tables/csv-lines.h"

#include "read/sample.h"

GStrv
odm_csv_split (OdmText line, char delimiter)
{
  GPtrArray *names = g_ptr_array_new ();
  odm_text_skip_byte_order_mark (&line);
  for (OdmCsvCellEnd end = ODM_CELL_BEFORE_MORE; end == ODM_CELL_BEFORE_MORE;) {
    OdmCsvCell cell;
    end = odm_csv_take_cell (&line, delimiter, &cell);
    g_ptr_array_add (names, g_strdelimit (g_strndup (cell.text.at, odm_text_size (cell.text)),
                                          ODM_CSV_NAME_MARK, ' '));
  }
  if (delimiter == ' ' && names->len > 1 && !*(char *) names->pdata[names->len - 1])
    g_free (g_ptr_array_steal_index (names, names->len - 1));
  g_ptr_array_add (names, NULL);
  return (GStrv) g_ptr_array_free (names, FALSE);
}

GStrv
odm_csv_split_most (OdmText line, char *chosen)
{
  GStrv most = NULL;
  for (const char *delimiter = ODM_CSV_DELIMITERS; *delimiter; delimiter++) {
    if (*delimiter == ' ' && g_strv_length (most) > 1)
      break;
    g_auto (GStrv) names = odm_csv_split (line, *delimiter);
    if (!most || g_strv_length (names) > g_strv_length (most)) {
      g_strfreev (most);
      most = g_steal_pointer (&names);
      *chosen = *delimiter;
    }
  }
  return most;
}

gboolean
odm_csv_is_value (OdmText cell)
{
  return odm_text_size (cell) > ODM_CSV_LONGEST_NAME
         || (cell.at < cell.end && (odm_is_digit (*cell.at) || strchr ("[{(-", *cell.at)));
}

guint
odm_csv_count_values (GStrv cells)
{
  guint count = 0;
  for (; *cells; cells++)
    count += odm_csv_is_value (odm_text_from (*cells)) ? 1 : 0;
  return count;
}

gboolean
odm_csv_is_spaced_table (OdmText line, OdmText rows)
{
  char delimiter, next_delimiter;
  g_auto (GStrv) names = odm_csv_split_most (line, &delimiter),
                 cells = odm_csv_split_most (odm_text_skip_blanks (rows), &next_delimiter);
  return delimiter == ' ' && next_delimiter == ' ' && g_strv_length (names) <= g_strv_length (cells)
         && 2 * odm_csv_count_values (cells) >= g_strv_length (cells);
}

static OdmValue
to_sample (OdmText cell, char delimiter)
{
  if (odm_text_to_quantity (cell).kind == ODM_VALUE_NIL)
    return (OdmValue){ .kind = ODM_VALUE_NIL };
  OdmValue number;
  return delimiter == ';' && odm_text_find (cell, ',') && odm_cell_parse_number (cell, ',', &number)
             ? number
             : odm_text_as_string (cell);
}

gboolean
odm_csv_check_names (const char *const *names, char delimiter, OdmText rows,
                     const OdmCursor *cursor, GError **error)
{
  g_autoptr (OdmSample) sample = odm_sample_new (names);
  while (!cursor->is_last && rows.end > rows.at && !odm_ends_line (rows.end[-1]))
    rows.end--;
  for (guint n_rows = 0, place = 0; rows.at < rows.end && n_rows < ODM_SAMPLE_ROWS;) {
    OdmCsvCell cell;
    OdmCsvCellEnd end = odm_csv_take_cell (&rows, delimiter, &cell);
    gboolean is_blank = place == 0 && end == ODM_CELL_ENDS_LINE && cell.text.at == cell.text.end;
    if (end > ODM_CELL_ENDS_TEXT)
      break;
    if (place < sample->columns->len && !is_blank)
      odm_sample_add_value (sample, place,
                            to_sample (odm_csv_get_text (&cell, sample->texts), delimiter));
    n_rows += end != ODM_CELL_BEFORE_MORE && !is_blank;
    place = end == ODM_CELL_BEFORE_MORE ? place + 1 : 0;
  }
  return odm_schema_check_sample (cursor->rows->records.schema, sample, error);
}
