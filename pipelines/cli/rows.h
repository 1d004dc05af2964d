/* Where a command's rows go: to -o, to a pipe, or as a table to the terminal. */
#pragma once

#include "pipeline.h"
#include "table.h"
#include "write/selection.h"

/* All zeros at first. It must outlive the pipeline. */
typedef struct {
  OdmSelection selection;
  CliTable *table; /* NULL before the first batch */
} CliScreen;

void cli_screen_clear (CliScreen *screen);

/* A CliTakeFunc for a screen. */
gboolean cli_screen_show (const OdmBatch *batch, gpointer data, GError **error);

gboolean cli_pipeline_add_output (CliPipeline *pipeline, const CliArguments *arguments,
                                  CliScreen *screen, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CliScreen, cli_screen_clear)
