#include "progress.h"

#include <math.h>

#include "console.h"

#define BAR_WIDTH 24

void
cli_progress_begin (CliProgress *progress, const char *activity, guint64 total)
{
  *progress =
      (CliProgress){ .activity = activity, .start = g_get_monotonic_time (), .total = total };
}

void
cli_progress_advance (CliProgress *progress, guint64 done)
{
  if (done <= progress->done)
    return;
  progress->done = done;
  progress->last_advance = g_get_monotonic_time ();
}

static double
seconds_until (const CliProgress *progress, gint64 time)
{
  return (double) MAX (time - progress->start, 1) / G_USEC_PER_SEC;
}

static void
add_duration (GString *line, double seconds)
{
  guint64 whole = (guint64) seconds;
  if (whole >= 3600)
    g_string_append_printf (line, "  %" G_GUINT64_FORMAT ":%02u:%02u", whole / 3600,
                            (guint) (whole / 60 % 60), (guint) (whole % 60));
  else
    g_string_append_printf (line, "  %u:%02u", (guint) (whole / 60), (guint) (whole % 60));
}

static void
add_size (GString *line, double bytes, const char *suffix)
{
  g_autofree char *size = g_format_size ((guint64) bytes);
  g_autofree char *plain = g_str_to_ascii (size, "C"); /* so that the line can be cut anywhere */
  g_string_append_printf (line, "  %s%s", plain, suffix);
}

static void
add_bar (GString *line, double share)
{
  g_string_append (line, "  [");
  for (int i = 0; i < BAR_WIDTH; i++)
    g_string_append_c (line, i < (int) (share * BAR_WIDTH) ? '#' : '.');
  g_string_append_printf (line, "] %3d%%", (int) (100 * share));
}

void
cli_progress_show (const CliProgress *progress)
{
  g_autoptr (GString) line = g_string_new (progress->activity);
  double done = (double) progress->done, total = (double) progress->total;
  double rate =
      (done - (double) progress->head_start) / seconds_until (progress, progress->last_advance);
  if (total > 0)
    add_bar (line, MIN (done / total, 1));
  else if (done > 0)
    add_size (line, done, "");
  else if (*progress->remark)
    g_string_append_printf (line, "  %s", progress->remark);
  if (rate > 0 && !progress->is_percent)
    add_size (line, rate, "/s");
  if (rate > 0 && total > done) {
    add_duration (line, ceil ((total - done) / rate));
    g_string_append (line, " left");
  } else {
    add_duration (line, seconds_until (progress, g_get_monotonic_time ()));
    g_string_append (line, " so far");
  }
  cli_console_show_progress (line->str);
}
