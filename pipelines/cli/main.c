/* The odmatch command. Each subcommand has its own file. */
#include <errno.h>
#include <fcntl.h>
#include <gst/gst.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "arguments.h"
#include "console.h"
#include "failure.h"
#include "help.h"
#include "interrupts.h"
#include "plugin.h"
#include "support/error.h"

/* The next file to be opened would take a closed stream's number, and be read or written in its
 * stead. One that is open the wrong way round keeps the number, and still fails. */
static void
reserve_closed_streams (void)
{
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl (fd, F_GETFD) < 0)
      open ("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* GLib aborts when one of its own allocations fails. Files are replaced only when complete, so
 * leaving at once loses nothing. */
static void
on_log (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  if (level & G_LOG_LEVEL_ERROR && strstr (message, "failed to allocate")) {
    fputs ("odmatch: out of memory; raise the limit, or use less history or fewer threads\n",
           stderr);
    _exit (EXIT_FAILURE);
  }
  g_log_default_handler (domain, level, message, data);
}

static const CliCommand *
find_command (const char *name)
{
  for (const CliCommand *const *command = cli_commands; *command; command++)
    if (g_str_equal ((*command)->name, name))
      return *command;
  return NULL;
}

static gboolean
run_command (const CliCommand *command, int argc, char **argv, GError **error)
{
  g_autoptr (CliArguments) arguments = cli_arguments_parse (command, argc, argv, error);
  if (!arguments)
    return FALSE;
  if (cli_arguments_is_on (arguments, "help")) {
    cli_print_help (command);
    return TRUE;
  }
  cli_console_open (cli_arguments_is_on (arguments, "quiet"));
  return (command->needs_no_plugin || cli_plugin_load (error)) && command->run (arguments, error);
}

static gboolean
run_without_command (int argc, char **argv, GError **error)
{
  if (argc < 2)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a command is needed, as in: odmatch match QUERY --history HISTORY");
  const CliCommand *topic = argc > 2 ? find_command (argv[2]) : NULL;
  if (g_str_equal (argv[1], "--version"))
    printf ("odmatch %s\n", VERSION);
  else if (!g_strv_contains (CLI_LIST ("--help", "-h", "help"), argv[1]))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "'%s' is not a command", argv[1]);
  else if (topic)
    return run_command (topic, 2, (char *[]){ argv[2], "--help", NULL }, error);
  else if (argc > 2)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "'%s' is not a command", argv[2]);
  else
    cli_print_overview ();
  return TRUE;
}

static gboolean
flush_stdout (GError **error)
{
  return (fflush (stdout) == 0 && !ferror (stdout))
         || odm_fail (error, ODM_JOB_ERROR_WRITE, "standard output: cannot be written: %s",
                      g_strerror (errno));
}

int
main (int argc, char **argv)
{
  reserve_closed_streams ();
  /* Numbers and messages stay the same in every locale. */
  setlocale (LC_CTYPE, "");
  /* Arrow's own allocator would reserve 1 GiB of address space, for the little that we leave it. */
  g_setenv ("ARROW_DEFAULT_MEMORY_POOL", "system", FALSE);
  cli_interrupts_catch ();
  g_log_set_default_handler (on_log, NULL);
  const CliCommand *command = argc > 1 ? find_command (argv[1]) : NULL;
  g_autoptr (GError) error = NULL;
  gboolean succeeded = command ? run_command (command, argc - 1, argv + 1, &error)
                               : run_without_command (argc, argv, &error);
  return succeeded && flush_stdout (&error) ? EXIT_SUCCESS : cli_report_failure (command, error);
}
