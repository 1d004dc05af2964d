/* Runs a pipeline to its end, with its progress and its warnings on the console. */
#pragma once

#include "pipeline.h"

typedef struct {
  const char *reading;   /* the activity while the source is read, such as "Matching" */
  gboolean is_rereading; /* the source's warnings have been shown before */

  /* Asked once the source has ended, which may be before the history has loaded. May be NULL. */
  gboolean (*check_input) (gpointer data, GError **error);
  /* Asked once the history has loaded, and before it is saved. May be NULL. */
  gboolean (*check_history) (gpointer data, GError **error);
  gpointer data;
} CliRunOptions;

/* A setting that an element refuses is ODM_JOB_ERROR_SETTINGS, and an interrupt is
 * ODM_JOB_ERROR_CANCELLED. */
gboolean cli_run (CliPipeline *pipeline, const CliRunOptions *options, GError **error);

/* Sets the error from an element's message, and returns FALSE. */
gboolean cli_take_error (GstMessage *message, GError **error);
