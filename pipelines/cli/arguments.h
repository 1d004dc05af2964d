/* A subcommand's command line, parsed and checked. */
#pragma once

#include "command.h"
#include "support/zone.h"

struct CliArguments {
  char **words;                 /* as they were given */
  GPtrArray *files, *histories; /* the operands, and each --history */
  GHashTable *values;           /* option's name -> text */
};

/* argv[0] is the subcommand. Every error is one of usage. */
CliArguments *cli_arguments_parse (const CliCommand *command, int argc, char **argv,
                                   GError **error);
void cli_arguments_free (CliArguments *arguments);

/* NULL if the option was not given. */
const char *cli_arguments_get (const CliArguments *arguments, const char *name);
/* For work without a pipeline. They borrow the strings, and warnings go to the console. */
OdmSettings cli_arguments_to_settings (const CliArguments *arguments);

gboolean cli_arguments_is_on (const CliArguments *arguments, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CliArguments, cli_arguments_free)
