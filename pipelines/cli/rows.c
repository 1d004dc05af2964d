#include "rows.h"

#include <unistd.h>

#include "interrupts.h"
#include "outputs.h"
#include "probes.h"

/* The widths of the table are settled by this many rows at a time. */
#define ROWS_A_PAGE 4096

void
cli_screen_clear (CliScreen *screen)
{
  odm_selection_clear (&screen->selection);
  g_clear_pointer (&screen->table, cli_table_free);
}

gboolean
cli_screen_show (const OdmBatch *batch, gpointer data, GError **error)
{
  CliScreen *screen = data;
  if (!odm_selection_find (&screen->selection, batch, error))
    return FALSE;
  const OdmColumn **columns = screen->selection.columns;
  if (!screen->table) {
    screen->table = cli_table_new ();
    for (gsize i = 0; i < screen->selection.n_columns; i++)
      cli_table_add_column (screen->table, columns[i]->name, columns[i]->type <= ODM_TYPE_FLOAT64);
  }
  for (gsize row = 0; row < odm_batch_get_n_rows (batch) && !cli_interrupts_get_status (); row++) {
    for (gsize i = 0; i < screen->selection.n_columns; i++)
      cli_table_add_value (screen->table, columns[i], row);
    if ((row + 1) % ROWS_A_PAGE == 0)
      cli_table_print (screen->table);
  }
  cli_table_print (screen->table);
  return TRUE;
}

gboolean
cli_pipeline_add_output (CliPipeline *pipeline, const CliArguments *arguments, CliScreen *screen,
                         GError **error)
{
  const char *path = cli_arguments_get (arguments, "output"),
             *format = cli_arguments_get (arguments, "format"),
             *columns = cli_arguments_get (arguments, "columns");
  if (path && cli_is_standard_output (path))
    path = NULL;
  gboolean is_for_screen =
      !path && isatty (STDOUT_FILENO) && !cli_arguments_is_on (arguments, "print-pipeline");
  if (is_for_screen && format && g_strv_contains (CLI_LIST ("msgpack", "parquet", "arrow"), format))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s would garble the terminal; name a file with -o",
                     g_str_equal (format, "msgpack") ? "MessagePack" : format);
  if (!is_for_screen || (format && !g_str_equal (format, "auto"))
      || cli_arguments_get (arguments, "layout")) {
    cli_pipeline_add_writer (pipeline, path, arguments);
    return TRUE;
  }
  cli_pipeline_add_callback (pipeline, cli_screen_show, screen);
  cli_pipeline_tell_needs (pipeline, odm_needs_add_writing,
                           &(OdmSettings){ .columns = (char *) columns });
  pipeline->writes_to_stdout = TRUE;
  return odm_selection_init (&screen->selection, columns, error);
}
