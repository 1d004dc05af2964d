#include "console.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support/threads.h"

#define USUAL_WIDTH 80
#define CLEAR_TO_END "\033[K"

/* The lock protects these, and the terminal's last line. */
static GMutex lock;
static gboolean is_chatty, shows_progress, has_line;

void
cli_console_open (gboolean is_quiet)
{
  ODM_LOCK (&lock);
  is_chatty = !is_quiet && isatty (STDERR_FILENO);
  shows_progress = is_chatty && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;
}

static void
remove_line (void)
{
  if (has_line)
    fputs ("\r" CLEAR_TO_END, stderr);
  has_line = FALSE;
}

void
cli_console_yield (void)
{
  ODM_LOCK (&lock);
  remove_line ();
  shows_progress = FALSE;
}

static int
get_width (void)
{
  struct winsize size;
  return ioctl (STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                          : USUAL_WIDTH;
}

/* A job that was put in the background would draw over the prompt. */
static gboolean
is_in_background (void)
{
  pid_t foreground = tcgetpgrp (STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp ();
}

void
cli_console_show_progress (const char *line)
{
  ODM_LOCK (&lock);
  if (!line) {
    remove_line ();
  } else if (shows_progress) {
    has_line = !is_in_background ();
    if (has_line)
      fprintf (stderr, "\r%.*s" CLEAR_TO_END, get_width () - 1, line);
  }
}

void
cli_console_complain (const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_autofree char *text = g_strdup_vprintf (format, values);
  va_end (values);
  ODM_LOCK (&lock);
  remove_line ();
  fprintf (stderr, "odmatch: %s\n", text);
}

void
cli_console_sum_up (const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_autofree char *text = g_strdup_vprintf (format, values);
  va_end (values);
  ODM_LOCK (&lock);
  remove_line ();
  if (is_chatty)
    fprintf (stderr, "%s\n", text);
}
