/* One stage of a job, as a bar with its rate and the time left. */
#pragma once

#include <glib.h>

typedef struct {
  const char *activity;
  gint64 start, last_advance; /* monotonic */
  guint64 done, total;        /* bytes; the total is 0 if it is unknown */
  guint64 head_start;         /* done before the stage began, so no part of its rate */
  gboolean is_percent;        /* they are not bytes, so there is no rate to show */
  char remark[64];            /* stands in for figures that are unknown */
} CliProgress;

void cli_progress_begin (CliProgress *progress, const char *activity, guint64 total);
void cli_progress_advance (CliProgress *progress, guint64 done);
void cli_progress_show (const CliProgress *progress);
