#include "results.h"

#include <unistd.h>

#include "batch/batch.h"
#include "console.h"
#include "interrupts.h"
#include "io/location.h"
#include "outputs.h"

static gboolean
check_location (const OdmTarget *target, const char *location, GError **error)
{
  g_autoptr (GPtrArray) inputs = location ? odm_location_expand (location, NULL) : NULL;
  for (guint i = 0; inputs && i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    if (odm_target_is_file (target, input->id))
      return odm_fail_output_is_input (input->name, error);
  }
  return TRUE;
}

gboolean
cli_check_output_is_no_input (const OdmOutput *output, const CliArguments *arguments,
                              GError **error)
{
  OdmTarget target;
  if (!odm_output_get_target (output, &target))
    return TRUE;
  for (guint i = 0; i < arguments->files->len; i++)
    if (!check_location (&target, arguments->files->pdata[i], error))
      return FALSE;
  return check_location (&target, cli_arguments_get (arguments, "model"), error);
}

gboolean
cli_results_open (CliResults *results, const CliArguments *arguments, const char *columns,
                  gboolean are_for_people, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output");
  if (!path && (are_for_people || isatty (STDOUT_FILENO)))
    return odm_selection_init (&results->screen.selection, columns, error);
  OdmSettings settings = cli_arguments_to_settings (arguments);
  gboolean is_file = path && !cli_is_standard_output (path);
  settings.location = (char *) (is_file ? path : "-");
  settings.format = is_file ? ODM_OUTPUT_FORMAT_AUTO : ODM_OUTPUT_FORMAT_JSONL;
  settings.columns = (char *) columns;
  return (results->writer = odm_writer_new (&settings, error))
         && cli_check_output_is_no_input (odm_writer_get_output (results->writer), arguments,
                                          error);
}

gboolean
cli_results_add (CliResults *results, GBytes *block, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, error);
  g_autoptr (GPtrArray) blocks = g_ptr_array_new ();
  g_ptr_array_add (blocks, block);
  cli_console_yield ();
  return batch && cli_interrupts_check (error)
         && (results->writer ? odm_writer_add (results->writer, blocks, NULL, error)
                             : cli_screen_show (batch, &results->screen, error));
}

gboolean
cli_results_finish (CliResults *results, GError **error)
{
  return !results->writer || odm_writer_finish (results->writer, NULL, error);
}

void
cli_results_clear (CliResults *results)
{
  g_clear_pointer (&results->writer, odm_writer_free);
  cli_screen_clear (&results->screen);
}
