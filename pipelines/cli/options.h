/* A subcommand's options: its own, and its elements' properties. */
#pragma once

#include <glib-object.h>

#include "command.h"

typedef struct {
  const char *name;
  char letter;
  char *spelling; /* "-o, --output FILE" */
  char *help;
  gboolean is_switch;
  GParamSpec *property; /* or NULL */
} CliOptionInfo;

/* Returns CliOptionInfos, in the order of the help. The plugin must be loaded. */
GPtrArray *cli_options_list (const CliCommand *command);

/* The value as an element reads it, or NULL with a usage error. `text` is NULL for a bare switch.
 */
char *cli_option_check_value (const CliOptionInfo *option, const char *text, GError **error);
