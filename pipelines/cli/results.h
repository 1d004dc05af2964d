/* Where rows go that the command has made itself, without a pipeline. */
#pragma once

#include "rows.h"
#include "write/writer.h"

/* All zeros at first. */
typedef struct {
  OdmWriter *writer; /* NULL for the screen */
  CliScreen screen;
} CliResults;

/* Fails if the output is one of the operands, or the model. */
gboolean cli_check_output_is_no_input (const OdmOutput *output, const CliArguments *arguments,
                                       GError **error);

/* To -o. Without that, a terminal gets a table, and so does anything else if `are_for_people`. */
gboolean cli_results_open (CliResults *results, const CliArguments *arguments, const char *columns,
                           gboolean are_for_people, GError **error);
gboolean cli_results_add (CliResults *results, GBytes *block, GError **error);
gboolean cli_results_finish (CliResults *results, GError **error);
void cli_results_clear (CliResults *results);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CliResults, cli_results_clear)
