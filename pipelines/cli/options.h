/* A subcommand's options: its own, and its elements' settings. */
#pragma once

#include "command.h"

/* Returns CliOptions, in the order of the help. */
GArray *cli_options_list (const CliCommand *command);

static inline const CliOption *
cli_options_get (const GArray *options, guint index)
{
  return &g_array_index (options, CliOption, index);
}

/* NULL if there is none. */
const CliOption *cli_options_find (const GArray *options, const char *name);

/* "-o, --output FILE", and the text beside it. */
char *cli_option_spell (const CliOption *option);
char *cli_option_describe (const CliCommand *command, const CliOption *option);

/* The value as an element reads it, or NULL with a usage error. `text` is NULL for a bare switch.
 */
char *cli_option_check_value (const CliOption *option, const char *text, GError **error);
