/* A subcommand's command line, parsed and checked. */
#pragma once

#include "command.h"

struct CliArguments {
  GPtrArray *files, *histories; /* the operands, and each --history */
  GHashTable *values;           /* option's name -> text */
};

/* argv[0] is the subcommand. Every error is one of usage. */
CliArguments *cli_arguments_parse (const CliCommand *command, int argc, char **argv,
                                   GError **error);
void cli_arguments_free (CliArguments *arguments);

/* NULL if the option was not given. */
const char *cli_arguments_get (const CliArguments *arguments, const char *name);
gboolean cli_arguments_is_on (const CliArguments *arguments, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CliArguments, cli_arguments_free)
