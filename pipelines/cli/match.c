/* odmatch match: an answer for each query. */
#include <stdio.h>
#include <unistd.h>

#include "console.h"
#include "interrupts.h"
#include "outputs.h"
#include "probes.h"
#include "run.h"
#include "support/error.h"
#include "table.h"
#include "write/selection.h"

/* The widths of the table are settled by this many rows at a time. */
#define ROWS_A_PAGE 4096

typedef struct {
  OdmSelection selection;
  CliTable *table; /* NULL before the first batch */
} Screen;

static void
screen_clear (Screen *screen)
{
  odm_selection_clear (&screen->selection);
  g_clear_pointer (&screen->table, cli_table_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Screen, screen_clear)

static gboolean
show_rows (const OdmBatch *batch, gpointer data, GError **error)
{
  Screen *screen = data;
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

/* ---- The pipeline ---- */

/* A model needs no matcher, but then nothing would heed the matcher's options. */
static gboolean
check_options_are_heeded (const CliArguments *arguments, GError **error)
{
  g_autoptr (GList) names = g_hash_table_get_keys (arguments->values);
  for (const GList *name = names; name; name = name->next)
    if (g_str_equal (name->data, "history-fields")
        || (odm_setting_find (name->data, ODM_FOR_ODMATCHGPU)
            && !odm_setting_find (name->data, ODM_FOR_MSGPACKSRC)
            && g_strcmp0 (cli_arguments_get (arguments, name->data), "false") != 0))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "--%s needs --history",
                       (const char *) name->data);
  return TRUE;
}

static gboolean
add_estimators (CliPipeline *pipeline, const CliArguments *arguments, GError **error)
{
  gboolean matches = arguments->histories->len > 0 || cli_arguments_is_on (arguments, "learn");
  if (!matches && !cli_arguments_get (arguments, "model"))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "there is no history; name the finished trips with --history, or a model with --model");
  const char *saved = cli_arguments_get (arguments, "save-history");
  if (saved && !cli_check_history_output ("--save-history", saved, error))
    return FALSE;
  if (!(matches ? cli_pipeline_add_matcher (pipeline, arguments->histories, arguments, error)
                : check_options_are_heeded (arguments, error)))
    return FALSE;
  cli_pipeline_add (pipeline, "etareduce");
  cli_pipeline_apply (pipeline, arguments);
  return TRUE;
}

static gboolean
add_output (CliPipeline *pipeline, const CliArguments *arguments, Screen *screen, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output"),
             *format = cli_arguments_get (arguments, "format"),
             *columns = cli_arguments_get (arguments, "columns");
  if (path && cli_is_standard_output (path))
    path = NULL;
  gboolean is_for_screen =
      !path && isatty (STDOUT_FILENO) && !cli_arguments_is_on (arguments, "print-pipeline");
  if (is_for_screen && g_strcmp0 (format, "msgpack") == 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "MessagePack would garble the terminal; name a file with -o");
  if (!is_for_screen || (format && !g_str_equal (format, "auto"))
      || cli_arguments_get (arguments, "layout")) {
    cli_pipeline_add_writer (pipeline, path, arguments);
    return TRUE;
  }
  cli_pipeline_add_callback (pipeline, show_rows, screen);
  pipeline->writes_to_stdout = TRUE;
  return odm_selection_init (&screen->selection, columns, error);
}

static void
sum_up (const CliPipeline *pipeline, double seconds)
{
  g_autoptr (GstStructure) stats = cli_get_stats (pipeline->matcher);
  cli_console_sum_up ("Queries: %s, with a match: %s, history: %s; %.1f s on %s",
                      ODM_COUNT (cli_stats_get_count (stats, "rows")),
                      ODM_COUNT (cli_stats_get_count (stats, "matched-rows")),
                      ODM_COUNT (cli_stats_get_count (stats, "history-trips")), seconds,
                      gst_structure_get_string (stats, "device"));
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  g_auto (Screen) screen = { 0 };
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_pipeline_add_source (pipeline, arguments, error)
      || !add_estimators (pipeline, arguments, error)
      || !add_output (pipeline, arguments, &screen, error))
    return FALSE;
  if (cli_arguments_is_on (arguments, "print-pipeline"))
    return cli_pipeline_print (pipeline, error);
  g_autoptr (GTimer) timer = g_timer_new ();
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Matching" }, error))
    return FALSE;
  if (pipeline->matcher)
    sum_up (pipeline, g_timer_elapsed (timer, NULL));
  return TRUE;
}

const CliCommand cli_match = {
  .name = "match",
  .synopsis = "QUERY... [--history HISTORY] [--model MODEL] [-o FILE] [OPTION...]",
  .summary = "Estimate the travel time of each query trip",
  .details = "It needs a history, a model or both. There is one row for each query, in order. "
             "Without -o, a terminal gets a table, and "
             "anything else gets JSON Lines. For training features that cannot leak, use "
             "--neighbours past.",
  .examples = CLI_LIST ("odmatch match today.msgpack --history days -o eta.csv",
                        "odmatch match days --history days --neighbours past -o features.msgpack",
                        "odmatch match today.msgpack --history 'days/*.msgpack' | head -3"),
  .missing_files = "there are no queries; name a file or a folder, or - for standard input",
  .options =
      (const CliOption[]){
          CLI_OPTION_HISTORY,
          CLI_OPTION_MODEL,
          { "output", "FILE", "Write CSV to a .csv, JSON Lines to a .jsonl, or else MessagePack",
            .letter = 'o' },
          CLI_OPTION_PRINT_PIPELINE,
          CLI_OPTIONS_FIELDS,
          { "save-history", "FILE", .help = "Save the history to this file when the queries end" },
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODMATCHGPU | ODM_FOR_ETAREDUCE | ODM_FOR_MSGPACKSINK,
  .run = run,
};
