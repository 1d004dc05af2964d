#include "engine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/file.h>

#include "base/buffers.h"
#include "base/needs-query.h"
#include "base/reports.h"
#include "estimate/suitability.h"
#include "history/load.h"
#include "io/output.h"
#include "locations.h"
#include "trips/groups.h"
#include "trips/time-kinds.h"

struct Engine {
  CliPipeline *pipeline;
  GstElement *history, *learner; /* either may be NULL */
  GstElement *reducer;
  GstPad *source;
  OdmSettings *settings; /* with what saved histories say */
  OdmSchema *schema;
  char *state_path; /* or NULL */
  CliTakeFunc take;
  gpointer data;
  atomic_bool is_ready;
  atomic_uint n_reloads, n_failed_reloads;

  /* For the thread that feeds it. */
  OdmEndsKind ends; /* of the matchers */
  OdmTimeGuard times;
  gboolean has_times, compares_times;
  guint64 n_rows;
};

/* ---- Building ---- */

/* The lock lasts as long as the process. */
static gboolean
open_state (Engine *engine, const char *folder, GError **error)
{
  int fd = g_mkdir_with_parents (folder, 0777) == 0
               ? open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
               : -1;
  if (fd < 0 || flock (fd, LOCK_EX | LOCK_NB) < 0)
    return odm_fail (error, ODM_JOB_ERROR_WRITE, "%s: cannot hold the state: %s", folder,
                     errno == EWOULDBLOCK ? "another service is using it" : g_strerror (errno));
  odm_remove_temporaries (folder);
  if (engine->settings->learn)
    engine->state_path = g_build_filename (folder, "learnt.odm", NULL);
  return TRUE;
}

static gboolean
adopt_settings (const Engine *engine, const char *location, GError **error)
{
  g_autoptr (GPtrArray) inputs = location ? odm_location_expand (location, error) : NULL;
  return !location || (inputs && odm_history_adopt_settings (inputs, engine->settings, error));
}

/* A saved history in UTC fits any zone, so it must not say how the queries are read. */
static gboolean
prefer_models_zone (OdmSettings *settings, GError **error)
{
  if (!settings->model || g_strcmp0 (settings->timezone, "UTC") != 0)
    return TRUE;
  g_autoptr (OdmModel) model = odm_model_open (settings->model, error);
  const OdmZone *zone = model ? odm_model_get_facts (model)->zone : NULL;
  if (zone)
    odm_settings_give_string (settings, "timezone", odm_zone_get_name (zone));
  return model != NULL;
}

/* Matchers in a row must have one rule, so both get what either has adopted. */
static GstElement *
add_matcher (const Engine *engine, const CliArguments *arguments, const char *history)
{
  const OdmSettings *settings = engine->settings;
  GstElement *matcher = cli_pipeline_add (engine->pipeline, "odmatchgpu");
  g_object_set (matcher, "history", history, "ends", settings->ends, "cell", settings->cell, NULL);
  cli_pipeline_set (engine->pipeline, "same", settings->same);
  if (odm_is_set (settings->timezone))
    cli_pipeline_set (engine->pipeline, "timezone", settings->timezone);
  for (const char *const *name =
           CLI_LIST ("threads", "neighbours", "min-age", "max-age", "window", "device", "unique");
       *name; name++)
    cli_pipeline_set (engine->pipeline, *name, cli_arguments_get (arguments, *name));
  return matcher;
}

static gboolean
add_matchers (Engine *engine, const CliArguments *arguments, GError **error)
{
  const OdmSettings *settings = engine->settings;
  const char *folder = cli_arguments_get (arguments, "state");
  g_autofree char *history = NULL;
  if ((arguments->histories->len > 0
       && !(history = cli_join_locations (arguments->histories, error)))
      || (folder && !open_state (engine, folder, error)))
    return FALSE;
  const char *learnt = engine->state_path && g_file_test (engine->state_path, G_FILE_TEST_EXISTS)
                           ? engine->state_path
                           : NULL;
  if (!adopt_settings (engine, history, error) || !adopt_settings (engine, learnt, error)
      || (!cli_arguments_get (arguments, "timezone")
          && !prefer_models_zone (engine->settings, error)))
    return FALSE;
  OdmKeyRule keys;
  if (!odm_key_rule_init (&keys, settings, error))
    return FALSE;
  engine->compares_times =
      (history || settings->learn) && odm_key_rule_compares_times (&keys, settings->neighbours);
  if (history)
    g_object_set (engine->history = add_matcher (engine, arguments, history), "fields",
                  settings->fields, "units", settings->units, "date-order", settings->date_order,
                  NULL);
  if (settings->learn)
    g_object_set (engine->learner = add_matcher (engine, arguments, learnt), "learn", TRUE,
                  "unique", !cli_arguments_get (arguments, "unique") || settings->unique,
                  "max-trips", settings->max_trips, "save-history", engine->state_path,
                  "save-every", folder ? settings->save_every : 0, NULL);
  return TRUE;
}

static gboolean
take_answers (const OdmBatch *batch, gpointer data, GError **error)
{
  Engine *engine = data;
  gboolean is_taken = engine->take (batch, engine->data, error);
  engine->is_ready = is_taken;
  return is_taken;
}

Engine *
engine_new (const CliArguments *arguments, CliTakeFunc take, gpointer data, GError **error)
{
  OdmSettings settings = cli_arguments_to_settings (arguments);
  Engine *engine = g_new0 (Engine, 1);
  engine->pipeline = cli_pipeline_new ();
  engine->settings = odm_settings_copy (&settings);
  engine->take = take;
  engine->data = data;
  if (!add_matchers (engine, arguments, error))
    return NULL;
  engine->reducer = cli_pipeline_add (engine->pipeline, "etareduce");
  if (odm_is_set (engine->settings->timezone))
    cli_pipeline_set (engine->pipeline, "timezone", engine->settings->timezone);
  cli_pipeline_apply (engine->pipeline, arguments);
  cli_pipeline_add_callback (engine->pipeline, take_answers, engine);
  cli_pipeline_tell_needs (engine->pipeline, odm_needs_add_writing, engine->settings);
  engine->source = gst_pad_new ("requests", GST_PAD_SRC);
  gst_pad_link (engine->source, engine->pipeline->first->sinkpads->data);
  return engine;
}

/* ---- Running ---- */

static gboolean
make_schema (Engine *engine, GError **error)
{
  g_auto (OdmNeeds) needs = { 0 };
  odm_needs_add (&needs, engine->settings);
  gst_odm_gather_needs (engine->source, &needs);
  return (engine->schema = odm_needs_new_schema (&needs, engine->settings, NULL, error)) != NULL;
}

gboolean
engine_start (Engine *engine, GstBusSyncHandler hear, gpointer data)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (engine->pipeline->bin);
  g_autoptr (GError) error = NULL;
  gst_bus_set_sync_handler (bus, hear, data, NULL);
  if (gst_element_set_state (engine->pipeline->bin, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  gst_pad_set_active (engine->source, TRUE);
  if (!make_schema (engine, &error)) {
    gst_odm_post_error (engine->reducer, error);
    return FALSE;
  }
  g_autoptr (GstCaps) caps = gst_caps_from_string (ODM_CAPS);
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (engine->source, gst_event_new_stream_start ("requests"));
  gst_pad_push_event (engine->source, gst_event_new_caps (caps));
  gst_pad_push_event (engine->source, gst_event_new_segment (&segment));
  return TRUE;
}

gboolean
engine_stop (Engine *engine)
{
  gint64 n_saved = 0;
  if (engine->state_path && engine->is_ready)
    g_signal_emit_by_name (engine->learner, "save", &n_saved);
  gst_element_set_state (engine->pipeline->bin, GST_STATE_NULL);
  return n_saved >= 0;
}

gboolean
engine_reload (Engine *engine)
{
  gboolean has_model = TRUE, has_history = TRUE;
  if (engine->settings->model)
    g_signal_emit_by_name (engine->reducer, "reload", &has_model);
  if (engine->history)
    g_signal_emit_by_name (engine->history, "reload", &has_history);
  ++*(has_model && has_history ? &engine->n_reloads : &engine->n_failed_reloads);
  return has_model && has_history;
}

/* ---- Feeding ---- */

static guint
get_time_kinds (GstElement *matcher)
{
  g_autoptr (GstStructure) stats = matcher ? cli_get_stats (matcher) : NULL;
  guint kinds = stats ? ODM_MIXED_TIMES : 0;
  while (kinds > 0
         && !g_str_equal (odm_time_kinds_name (kinds), gst_structure_get_string (stats, "times")))
    kinds--;
  return kinds;
}

/* Batches are in flight, so it cannot ask the matchers each time. */
static OdmTimeGuard
start_time_guard (const Engine *engine)
{
  gboolean compares = engine->compares_times;
  return (OdmTimeGuard){ get_time_kinds (engine->learner)
                             | (compares ? get_time_kinds (engine->history) : 0),
                         compares, engine->learner != NULL, engine->state_path != NULL };
}

static gboolean
has_settled_ends (GstElement *matcher)
{
  g_autoptr (GstStructure) stats = matcher ? cli_get_stats (matcher) : NULL;
  gboolean is_settled;
  return stats && gst_structure_get_boolean (stats, "ends-settled", &is_settled) && is_settled;
}

/* An empty matcher takes its kind of ends from the first trips that it learns. */
static gboolean
check_ends (Engine *engine, const OdmBatch *batch, GError **error)
{
  if (engine->ends == ODM_ENDS_AUTO && engine->history)
    engine->ends = cli_get_ends (engine->history);
  if (engine->ends == ODM_ENDS_AUTO && has_settled_ends (engine->learner))
    engine->ends = cli_get_ends (engine->learner);
  guint kinds = odm_ends_find_kinds (batch);
  return engine->ends == ODM_ENDS_AUTO || kinds == 0 || kinds & odm_ends_get_fitting (engine->ends)
         || odm_ends_fail_mismatch ("the queries", kinds, engine->ends, error);
}

/* A list in a column of `same` would fail the matcher, and the service with it. */
static gboolean
check_groups (const Engine *engine, const OdmBatch *batch, GError **error)
{
  if (!odm_is_set (engine->settings->same))
    return TRUE;
  g_autofree char *same = odm_same_normalise (engine->settings->same, error);
  g_autofree guint64 *groups = same ? odm_groups_new (batch, same, NULL, error) : NULL;
  return groups != NULL;
}

gboolean
engine_uses_times (const Engine *engine)
{
  return engine->compares_times || engine->settings->model;
}

gboolean
engine_check (Engine *engine, const GPtrArray *batches, GError **error)
{
  g_auto (GstOdmSharedModel) shared = engine_share_model (engine);
  OdmTimeGuard times = engine->has_times ? engine->times : start_time_guard (engine);
  for (guint i = 0; i < batches->len; i++) {
    const OdmBatch *batch = batches->pdata[i];
    if (!odm_time_guard_admit (&times, batch, error) || !check_groups (engine, batch, error)
        || !(shared.model
                 ? odm_suitability_check (&(OdmSuitability){ 0 }, shared.model, batch, error)
                 : check_ends (engine, batch, error)))
      return FALSE;
  }
  engine->times = times;
  engine->has_times = TRUE;
  return TRUE;
}

void
engine_push (Engine *engine, GBytes *block)
{
  gst_pad_push (engine->source, gst_odm_buffer_new (block, &engine->n_rows));
}

/* ---- Looking ---- */

gboolean
engine_is_ready (const Engine *engine)
{
  return engine->is_ready;
}

const OdmSchema *
engine_get_schema (const Engine *engine)
{
  return engine->schema;
}

GstOdmSharedModel
engine_share_model (const Engine *engine)
{
  return gst_odm_model_query_ask (engine->reducer);
}

EngineStats
engine_get_stats (const Engine *engine)
{
  EngineStats sums = { .n_reloads = engine->n_reloads,
                       .n_failed_reloads = engine->n_failed_reloads };
  GstElement *matchers[] = { engine->history, engine->learner };
  for (gsize i = 0; i < G_N_ELEMENTS (matchers); i++) {
    g_autoptr (GstStructure) stats = matchers[i] ? cli_get_stats (matchers[i]) : NULL;
    gint64 finish;
    if (stats && gst_structure_get_int64 (stats, "newest-finish", &finish)) {
      sums.n_trips += cli_stats_get_count (stats, "history-trips");
      sums.newest_finish = MAX (sums.newest_finish, finish);
    }
  }
  struct stat status;
  sums.last_save =
      engine->state_path && stat (engine->state_path, &status) == 0 ? status.st_mtime : 0;
  return sums;
}
