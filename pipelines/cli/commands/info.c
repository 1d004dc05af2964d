/* odmatch info: the machine's devices, or what some files hold. */
#include <stdio.h>

#include "console.h"
#include "devices.h"
#include "index/saved.h"
#include "interrupts.h"
#include "model/model.h"
#include "plugin.h"
#include "probes.h"
#include "run.h"
#include "support/error.h"
#include "support/threads.h"
#include "table.h"
#include "trips/stats.h"

#define LABEL "  %-12s "

static void
print_machine (void)
{
  g_autofree char *gstreamer = gst_version_string ();
  printf ("odmatch  %s, on %s\n", VERSION, gstreamer);
  printf ("plugin   %s\n", cli_plugin_get_path ());
  printf ("cpu      usable: %u threads\n", odm_thread_count (0));
  g_autofree char *gpus = cli_describe_gpus (odm_backend_get_cuda ());
  fputs (gpus, stdout);
}

/* ---- Files ---- */

static void
print_heading (const OdmInput *input, const char *format)
{
  printf ("%s\n" LABEL "%s\n", input->name, "format", format);
  if (input->is_regular)
    printf (LABEL "%s\n", "bytes", ODM_COUNT (input->size));
}

static void
print_span (const char *label, OdmTimeSpan span, guint kinds)
{
  if (span.first > span.last) {
    printf (LABEL "unknown, since no trip has a depart\n", label);
    return;
  }
  g_autofree char *first = cli_describe_time (span.first, kinds),
                  *last = cli_describe_time (span.last, kinds);
  printf (LABEL "%s to %s\n", label, first, last);
}

/* Adds what some trip has, with a count if others lack it. */
static void
add_counted (GString *list, const char *name, guint64 count, guint64 n_trips)
{
  if (count > 0)
    g_string_append_printf (list, "%s%s", list->len > 0 ? ", " : "", name);
  if (count > 0 && count < n_trips)
    g_string_append_printf (list, " (in %s)", ODM_COUNT (count));
}

static void
print_fields (const guint64 n_with[ODM_N_FIELDS], guint64 n_trips)
{
  g_autoptr (GString) list = g_string_new (NULL);
  for (OdmField field = 0; field < ODM_N_FIELDS; field++)
    add_counted (list, odm_field_name (field), n_with[field], n_trips);
  printf (LABEL "%s\n", "fields", list->len > 0 ? list->str : "none");
}

static void
print_zone (const OdmZone *zone, guint time_kinds)
{
  printf (LABEL "%s\n", "timezone",
          zone                            ? odm_zone_get_name (zone)
          : time_kinds == 0               ? "none given"
          : time_kinds == ODM_CLOCK_TIMES ? "none given; it has clock times"
                                          : "none given; its hours are those of UTC");
}

static gboolean
describe_saved (const OdmInput *input, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!odm_saved_read (input, FALSE, odm_thread_count (0), &saved, NULL, error))
    return FALSE;
  const OdmSavedFacts *facts = &saved.facts;
  const OdmKeyRule *keys = &facts->keys;
  OdmTimeSpan finishes = ODM_NO_TIME_SPAN;
  for (gsize rank = 0; rank < facts->n_trips; rank++)
    odm_time_span_add (&finishes, saved.index->trips[rank].finish);
  print_heading (input, "saved history");
  print_fields (
      (guint64[ODM_N_FIELDS]){ [ODM_FIELD_ORDER_ID] = facts->n_trips - facts->n_without_id,
                               [ODM_FIELD_LINK_ID] =
                                   keys->ends == ODM_ENDS_LINKS ? facts->n_trips : 0,
                               [ODM_FIELD_ETA] = facts->n_trips,
                               [ODM_FIELD_DEPART] = facts->n_trips - facts->n_without_depart },
      facts->n_trips);
  printf (LABEL "%s\n", "trips", ODM_COUNT (facts->n_trips));
  printf (LABEL "%s\n", "ends", odm_ends_name (keys->ends));
  if (keys->ends == ODM_ENDS_POINTS)
    printf (LABEL "%g\n", "cell", keys->cell);
  else if (keys->ends != ODM_ENDS_ZONES)
    printf (LABEL "%u\n", "window", keys->window);
  if (*keys->same)
    printf (LABEL "%s\n", "same", keys->same);
  print_zone (keys->zone, facts->provenance.time_kinds);
  print_span ("finished", finishes, facts->provenance.time_kinds);
  return TRUE;
}

static gboolean
describe_model (const OdmInput *input, GError **error)
{
  g_autoptr (OdmModel) model = odm_model_open (input->path, error);
  if (!model)
    return FALSE;
  const OdmModelFacts *facts = odm_model_get_facts (model);
  OdmTimeSpan departures = ODM_NO_TIME_SPAN;
  odm_time_span_add (&departures, facts->first_depart);
  odm_time_span_add (&departures, facts->last_depart);
  print_heading (input, "model");
  print_fields ((guint64[ODM_N_FIELDS]){ [ODM_FIELD_LINK_ID] = facts->ends == ODM_ENDS_LINKS,
                                         [ODM_FIELD_SIMPLE_ETA] = facts->uses_simple_eta != 0,
                                         [ODM_FIELD_DIST] = facts->uses_dist != 0,
                                         [ODM_FIELD_DEPART] = facts->uses_depart != 0 },
                1);
  g_autofree char *inputs = facts->columns ? g_strjoinv (", ", (GStrv) facts->columns) : NULL;
  if (inputs)
    printf (LABEL "%s\n", "inputs", inputs);
  printf (LABEL "%s\n", "trips", ODM_COUNT (facts->n_trips));
  printf (LABEL "%s\n", "ends", odm_ends_name (facts->ends));
  if (facts->has_shapes)
    printf (LABEL "%s\n", "shapes", ODM_COUNT (odm_model_get_shapes (model)->count));
  if (facts->ends == ODM_ENDS_LINKS)
    printf (LABEL "%s\n", "links", ODM_COUNT (facts->n_links));
  else
    printf (LABEL "%s\n", "distrusted", ODM_COUNT (facts->n_distrusted));
  print_zone (facts->zone, facts->time_kinds);
  print_span ("departed", departures, facts->time_kinds);
  return TRUE;
}

/* Each kind that a trip has, in the order of ends=auto. */
static void
print_ends (const OdmInputStats *stats)
{
  g_autoptr (GString) list = g_string_new (NULL);
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++)
    add_counted (list, odm_ends_name (kind), stats->n_by_ends[kind], stats->n_trips);
  printf (LABEL "%s\n", "ends", list->len > 0 ? list->str : "none");
}

/* The fields that were read under another name than their own. */
static void
print_names (GstElement *source)
{
  g_autoptr (GstStructure) stats = cli_get_stats (source);
  g_auto (GStrv) pairs = g_strsplit (gst_structure_get_string (stats, "fields"), ",", -1);
  const char *label = "names";
  for (char **pair = pairs; *pair; pair++) {
    g_auto (GStrv) sides = g_strsplit (*pair, "=", 2);
    if (!g_str_equal (sides[0], sides[1])) {
      printf (LABEL "%s from %s\n", label, sides[0], sides[1]);
      label = "";
    }
  }
}

static gboolean
count_rows (const OdmBatch *batch, gpointer stats, G_GNUC_UNUSED GError **error)
{
  odm_input_stats_add (stats, batch);
  return TRUE;
}

static gboolean
describe_trips (const OdmInput *input, const CliArguments *arguments, GError **error)
{
  OdmInputStats stats = { .departures = ODM_NO_TIME_SPAN };
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  cli_pipeline_add (pipeline, "msgpacksrc");
  cli_pipeline_set (pipeline, "location", input->path ? input->path : "-");
  cli_pipeline_apply (pipeline, arguments);
  cli_pipeline_add_callback (pipeline, count_rows, &stats);
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Reading" }, error))
    return FALSE;
  g_autofree char *format = odm_input_describe_format (input);
  print_heading (input, format);
  print_ends (&stats);
  print_fields (stats.n_with, stats.n_trips);
  print_names (pipeline->first);
  printf (LABEL "%s\n", "trips", ODM_COUNT (stats.n_trips));
  printf (LABEL "%s\n", "for history", ODM_COUNT (stats.n_finished));
  if (stats.n_finished > 0)
    printf (LABEL "%.1f s\n", "mean eta", stats.seconds / (double) stats.n_finished);
  printf (LABEL "%s\n", "bad records", ODM_COUNT (stats.n_bad_records));
  print_span ("departed", stats.departures, stats.time_kinds);
  return TRUE;
}

static gboolean
describe_input (const OdmInput *input, const CliArguments *arguments, GError **error)
{
  if (odm_saved_recognise (input))
    return describe_saved (input, error);
  if (odm_model_recognise (input))
    return describe_model (input, error);
  return describe_trips (input, arguments, error);
}

/* One bad file does not hide the others, so each failure is told when the next is due. */
static void
note_failure (GError **last, GError *failure)
{
  if (*last)
    cli_console_complain ("%s", (*last)->message);
  g_clear_error (last);
  *last = failure;
}

/* A wrong option would be wrong for every file. */
static gboolean
should_go_on (const GError *last)
{
  return !cli_interrupts_get_status ()
         && !g_error_matches (last, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  if (arguments->files->len == 0)
    print_machine ();
  GError *last = NULL;
  for (guint i = 0; i < arguments->files->len && should_go_on (last); i++) {
    GError *failure = NULL;
    g_autoptr (GPtrArray) inputs = odm_location_expand (arguments->files->pdata[i], &failure);
    if (!inputs)
      note_failure (&last, g_steal_pointer (&failure));
    for (guint j = 0; inputs && j < inputs->len && should_go_on (last); j++) {
      if (!describe_input (inputs->pdata[j], arguments, &failure))
        note_failure (&last, g_steal_pointer (&failure));
      fflush (stdout);
    }
  }
  if (!last)
    return cli_interrupts_check (error);
  g_propagate_error (error, last);
  return FALSE;
}

const CliCommand cli_info = {
  .name = "info",
  .synopsis = "[FILE...] [OPTION...]",
  .summary = "Show which GPUs are usable, or what files hold",
  .details =
      "Without files, it starts each GPU and says why it is or is not usable. With files, it "
      "reads each one whole, and gives its format, its kind of ends, its fields and the names that "
      "they were read under, its trips, those of them "
      "that a history can use and their mean eta, its bad records and its time span.",
  .examples = CLI_LIST ("odmatch info today.msgpack days", "odmatch info"),
  .elements = ODM_FOR_MSGPACKSRC,
  .left_out = CLI_LIST ("batch-size", "keep"),
  .run = run,
};
