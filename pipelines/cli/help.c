#include "help.h"

#include <stdio.h>

#include "options.h"

#define LINE_WIDTH 80
#define HELP_COLUMN 28

/* The cursor stands at `indent` already. */
static void
print_wrapped (const char *text, int indent)
{
  g_auto (GStrv) words = g_strsplit (text, " ", -1);
  int column = indent;
  for (char **word = words; *word; word++) {
    if (column > indent && column + 1 + (int) strlen (*word) > LINE_WIDTH)
      column = printf ("\n%*s", indent, "") - 1;
    column += printf ("%s%s", column > indent ? " " : "", *word);
  }
  putchar ('\n');
}

static void
print_entry (const char *term, const char *meaning, int column)
{
  int used = printf ("  %s", term);
  if (used + 2 > column)
    printf ("\n%*s", column, "");
  else
    printf ("%*s", column - used, "");
  print_wrapped (meaning, column);
}

void
cli_print_overview (void)
{
  printf ("Usage: odmatch COMMAND [ARGUMENT...]\n\n%s.\n\nCommands:\n", CLI_ABOUT);
  for (const CliCommand *const *command = cli_commands; *command; command++)
    print_entry ((*command)->name, (*command)->summary, 12);
  printf ("\nExamples:\n");
  for (const CliCommand *const *command = cli_commands; *command; command++)
    printf ("  %s\n", (*command)->examples[0]);
  printf ("\nodmatch COMMAND --help lists a command's options, and odmatch --version gives the\n"
          "version. The exit status is 0, 1 for a failure, 2 for wrong usage, or 130 after\n"
          "Ctrl-C.\n");
}

void
cli_print_help (const CliCommand *command)
{
  printf ("Usage: odmatch %s %s\n\n%s.\n\n", command->name, command->synopsis, command->summary);
  print_wrapped (command->details, 0);
  printf ("\nExamples:\n");
  for (const char *const *example = command->examples; *example; example++)
    printf ("  %s\n", *example);
  printf ("\nOptions:\n");
  g_autoptr (GArray) options = cli_options_list (command);
  for (guint i = 0; i < options->len; i++) {
    g_autofree char *spelling = cli_option_spell (cli_options_get (options, i)),
                    *help = cli_option_describe (command, cli_options_get (options, i));
    print_entry (spelling, help, HELP_COLUMN);
  }
}
