#include "failure.h"

#include <gst/gst.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "console.h"
#include "interrupts.h"

#define EXIT_USAGE 2

/* As under `| head`. */
static gboolean
reader_has_left (const GError *error)
{
  struct pollfd output = { .fd = STDOUT_FILENO };
  return g_error_matches (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE)
         && poll (&output, 1, 0) > 0 && (output.revents & POLLERR);
}

int
cli_report_failure (const CliCommand *command, const GError *error)
{
  /* Whatever else went wrong, such as a pipe that was cut short, is likely its doing. */
  if (cli_interrupts_get_status () != 0)
    return cli_interrupts_get_status ();
  if (reader_has_left (error))
    raise (SIGPIPE);
  cli_console_complain ("%s", error->message);
  if (!g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS))
    return EXIT_FAILURE;
  fprintf (stderr, "See 'odmatch %s%s--help'.\n", command ? command->name : "", command ? " " : "");
  return EXIT_USAGE;
}
