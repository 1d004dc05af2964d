/* Prints the man page during the build, from the same descriptions as --help. */
#include <stdio.h>

#include "help.h"
#include "options.h"

static const char introduction[] =
    ".SH DESCRIPTION\n"
    "A trip is a route (link_id, a list of road links), the seconds that it took (eta) and a\n"
    "planner's guess (simple_eta), in MessagePack, JSON, CSV or the GIS Cup 2021 text, plain or\n"
    "with gzip or zstd.\n"
    "Wherever trips are named, a file, a folder, a quoted glob or \\- for standard input will do.\n"
    ".PP\n"
    "Each command runs a GStreamer pipeline, and most options are its elements' properties.\n"
    "A message that says to set neighbours=past means \\-\\-neighbours=past.\n"
    "A switch also takes =true or =false.\n"
    ".PP\n"
    "Progress is shown only on a terminal.\n"
    "After an error or an interrupt, an old output file is untouched.\n";

static const char ending[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nSuccess, with or without warnings\n"
    ".TP\n.B 1\nA failure, such as a file that cannot be read\n"
    ".TP\n.B 2\nWrong usage, such as an unknown option or a value out of range\n"
    ".TP\n.B 130\nInterrupted by Ctrl-C\n"
    ".SH SEE ALSO\n"
    ".BR gst\\-launch\\-1.0 (1),\n"
    ".BR gst\\-inspect\\-1.0 (1)\n";

/* Spelt so that an example can be pasted into a shell. */
static void
print_line (const char *before, const char *text, const char *after)
{
  printf ("%s\\&", before);
  for (const char *at = text; *at; at++) {
    const char *escape = *at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : *at == '\\' ? "\\e" : NULL;
    if (escape)
      fputs (escape, stdout);
    else
      putchar (*at);
  }
  printf ("%s\n", after);
}

static void
print_command (const CliCommand *command)
{
  g_autofree char *title = g_ascii_strup (command->name, -1);
  printf (".SH ODMATCH %s\n", title);
  print_line ("", command->summary, ".");
  print_line ("", command->details, "\n.PP\n.RS 4\n.EX");
  for (const char *const *example = command->examples; *example; example++)
    print_line ("", *example, "");
  printf (".EE\n.RE\n");
  g_autoptr (GArray) options = cli_options_list (command);
  for (guint i = 0; i < options->len; i++) {
    g_autofree char *spelling = cli_option_spell (cli_options_get (options, i)),
                    *help = cli_option_describe (command, cli_options_get (options, i));
    print_line (".TP\n\\fB", spelling, "\\fR");
    print_line ("", help, "");
  }
}

int
main (void)
{
  printf (".nr HY 0\n.TH ODMATCH 1 \"\" \"gst-odmatch %s\"\n.ad l\n", VERSION);
  printf (".SH NAME\nodmatch \\- %s\n.SH SYNOPSIS\n.nf\n", CLI_ABOUT);
  for (const CliCommand *const *command = cli_commands; *command; command++) {
    printf ("\\fBodmatch %s\\fR ", (*command)->name);
    print_line ("", (*command)->synopsis, "");
  }
  printf ("\\fBodmatch \\-\\-help\\fR | \\fB\\-\\-version\\fR\n.fi\n%s", introduction);
  for (const CliCommand *const *command = cli_commands; *command; command++)
    print_command (*command);
  fputs (ending, stdout);
  return fflush (stdout) != 0;
}
