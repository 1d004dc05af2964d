/* A line of elements, which can be run, or printed for gst-launch-1.0. */
#pragma once

#include <gst/gst.h>

#include "arguments.h"

typedef struct {
  GstElement *bin, *first, *last;
  GstElement *matcher; /* or NULL */
  GPtrArray *words;    /* for gst-launch-1.0 */
  gboolean writes_to_stdout;
} CliPipeline;

CliPipeline *cli_pipeline_new (void);
void cli_pipeline_free (CliPipeline *pipeline);

/* Links an element to the end. The pipeline owns it. */
GstElement *cli_pipeline_add (CliPipeline *pipeline, const char *factory);
void cli_pipeline_add_element (CliPipeline *pipeline, GstElement *element, const char *word);

/* Sets a property of the last element, unless the value is NULL. */
void cli_pipeline_set (CliPipeline *pipeline, const char *name, const char *value);

/* Sets each option that is a property of the last element, and not set yet. */
void cli_pipeline_apply (CliPipeline *pipeline, const CliArguments *arguments);

/* msgpacksrc for the operands, and odmatchgpu for a history, with their options. */
gboolean cli_pipeline_add_source (CliPipeline *pipeline, const CliArguments *arguments,
                                  GError **error);
gboolean cli_pipeline_add_source_of_fixes (CliPipeline *pipeline, const CliArguments *arguments,
                                           GError **error);
gboolean cli_pipeline_add_matcher (CliPipeline *pipeline, const GPtrArray *histories,
                                   const CliArguments *arguments, GError **error);

/* Has the source that was just added keep only as much of a route as matching needs. */
void cli_pipeline_keep_route_ends (CliPipeline *pipeline, const CliArguments *arguments);

/* msgpacksink for a file, or with a NULL path for standard output, as JSON Lines by default. */
void cli_pipeline_add_writer (CliPipeline *pipeline, const char *path,
                              const CliArguments *arguments);

/* Prints a line for a POSIX shell. */
gboolean cli_pipeline_print (const CliPipeline *pipeline, GError **error);

/* An element's `stats`, and their fields. */
GstStructure *cli_get_stats (GstElement *element);
guint64 cli_stats_get_count (const GstStructure *stats, const char *name);
double cli_stats_get_number (const GstStructure *stats, const char *name);
OdmEndsKind cli_get_ends (GstElement *matcher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CliPipeline, cli_pipeline_free)
