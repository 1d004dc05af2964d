#include "estimate/answer-block.h"
#include "estimate/classic.h"
#include "estimate/reducer-parts.h"
#include "trips/time-kinds.h"

#define LONGEST_PREFIX 64

static gboolean
check_settings (const OdmSettings *settings, GError **error)
{
  const char *prefix = settings->prefix ? settings->prefix : "";
  if (strlen (prefix) > LONGEST_PREFIX || strpbrk (prefix, ", ")
      || !g_utf8_validate (prefix, -1, NULL))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "prefix cannot start a column's name; use up to %d bytes of UTF-8 without commas or spaces",
        LONGEST_PREFIX);
  return odm_settings_check (settings, ODM_FOR_ETAREDUCE, error);
}

static void
warn_of_other_zone (const OdmModel *model, const OdmZone *given, const OdmListener *listener)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  const char *own = odm_zone_get_name (facts->zone);
  if (given && !g_str_equal (odm_zone_get_name (given), own) && facts->uses_depart
      && (facts->zone || facts->time_kinds == 0))
    odm_warn (listener,
              "the model keeps its own hours, those of %s, though %s is %s; if it learnt from "
              "local times, train it again with that zone",
              own, ODM_NAME ("timezone"), odm_zone_get_name (given));
}

static gboolean
asks_for_metres (const OdmSettings *settings)
{
  g_auto (GStrv) written = odm_setting_split ("columns", settings->columns, NULL);
  g_autofree char *name = g_strconcat (settings->prefix ? settings->prefix : "", "metres", NULL);
  return written && g_strv_contains ((const char *const *) written, name);
}

static void
warn_of_unlearnt_metres (const OdmModelFacts *facts, const OdmSettings *settings)
{
  if (!facts->knows_driven && asks_for_metres (settings))
    odm_warn (
        &settings->listener,
        "the model saw no distances that were driven, so %smetres is %s; train it on tracks, or "
        "with %s",
        settings->prefix ? settings->prefix : "",
        facts->ends == ODM_ENDS_POINTS ? "the straight line"
        : facts->has_shapes            ? "the straight line between points, and empty between zones"
                                       : "empty",
        ODM_ASSIGN_KEY ("driven"));
}

static void
free_room (gpointer room)
{
  odm_bytes_clear (room);
  g_free (room);
}

OdmReducer *
odm_reducer_new_with_runner (const OdmSettings *settings, OdmRunner *runner, GError **error)
{
  OdmModel *model = runner ? odm_runner_get_model (runner) : NULL;
  OdmClassicRule rule;
  const OdmZone *zone;
  if (!odm_classic_rule_init (&rule, settings, error) || !check_settings (settings, error)
      || !odm_zone_find (settings->timezone, &zone, error))
    return NULL;
  if (settings->adapt && !model) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "adapt corrects a model; set model, or leave adapt out");
    return NULL;
  }
  if (model) {
    warn_of_other_zone (model, zone, &settings->listener);
    warn_of_unlearnt_metres (odm_model_get_facts (model), settings);
  }
  OdmReducer *reducer = g_atomic_rc_box_new0 (OdmReducer);
  reducer->adapter = settings->adapt ? odm_adapter_new () : NULL;
  reducer->settings = *settings;
  reducer->settings.prefix = g_strdup (settings->prefix ? settings->prefix : "");
  reducer->settings.model = NULL;
  reducer->runner = runner ? odm_runner_ref (runner) : NULL;
  reducer->model = model;
  reducer->rule = rule;
  reducer->spares_metres = !*reducer->settings.prefix && !asks_for_metres (settings);
  reducer->pool = odm_pool_new ("odm-estimate", (guint) settings->threads);
  reducer->finishing_pool = odm_pool_new ("odm-correct", (guint) settings->threads);
  reducer->batch_rooms = g_async_queue_new_full (free_room);
  reducer->slice_rooms = g_async_queue_new_full (free_room);
  return reducer;
}

OdmRunner *
odm_runner_new_in_zone (OdmModel *model, const OdmSettings *settings, GError **error)
{
  const OdmZone *zone;
  g_autoptr (OdmModel) placed = odm_zone_find (settings->timezone, &zone, error)
                                    ? odm_model_place_in_zone (model, zone)
                                    : NULL;
  return placed ? odm_runner_new (placed, settings, error) : NULL;
}

OdmReducer *
odm_reducer_new_with_model (const OdmSettings *settings, OdmModel *model, GError **error)
{
  g_autoptr (OdmRunner) runner = NULL;
  if (model && !(runner = odm_runner_new_in_zone (model, settings, error)))
    return NULL;
  return odm_reducer_new_with_runner (settings, runner, error);
}

OdmReducer *
odm_reducer_new (const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmModel) model = NULL;
  if (settings->model && !(model = odm_model_open (settings->model, error)))
    return NULL;
  return odm_reducer_new_with_model (settings, model, error);
}

static void
clear (gpointer data)
{
  OdmReducer *reducer = data;
  odm_pool_free (reducer->pool);
  odm_pool_free (reducer->finishing_pool);
  g_async_queue_unref (reducer->batch_rooms);
  g_async_queue_unref (reducer->slice_rooms);
  g_clear_pointer (&reducer->runner, odm_runner_unref);
  g_clear_pointer (&reducer->adapter, odm_adapter_unref);
  g_free (reducer->settings.prefix);
}

void
odm_reducer_free (OdmReducer *reducer)
{
  g_atomic_rc_box_release_full (reducer, clear);
}

gboolean
odm_reducer_check_alike (const OdmReducer *reducer, const OdmReducer *other, GError **error)
{
  if (!reducer->model || !other->model
      || !g_str_equal (reducer->settings.prefix, other->settings.prefix))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "only a model can replace a model, and under the same prefix");
  const OdmModelFacts *facts = odm_model_get_facts (reducer->model),
                      *others = odm_model_get_facts (other->model);
  if (others->answers_two_ends && !facts->answers_two_ends)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "it is of format 1, and answers fewer queries than the one in use; such a "
                     "change needs a restart");
  if (others->has_shapes && !facts->has_shapes)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "it has no shapes, and so answers no points as the one in use does; train it "
                     "with %s, or restart",
                     ODM_NAME ("zones"));
  if ((facts->time_kinds | others->time_kinds) == ODM_MIXED_TIMES)
    return odm_time_kinds_check_pair ("it", facts->time_kinds, "the one in use", others->time_kinds,
                                      error);
  return (facts->ends == others->ends && facts->zone == others->zone)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "it learnt from %s in %s, and the one in use from %s in %s; such a change "
                      "needs a restart",
                      odm_ends_name (facts->ends), odm_zone_get_name (facts->zone),
                      odm_ends_name (others->ends), odm_zone_get_name (others->zone));
}

void
odm_reducer_take_over (OdmReducer *reducer, const OdmReducer *old)
{
  if (reducer->adapter && old->adapter
      && odm_model_get_facts (reducer->model)->checksum
             == odm_model_get_facts (old->model)->checksum) {
    odm_adapter_unref (reducer->adapter);
    reducer->adapter = odm_adapter_ref (old->adapter);
  }
}

void
odm_reducer_take_zone (OdmReducer *reducer, const OdmZone *zone)
{
  if (!reducer->runner)
    return;
  odm_runner_take_zone (reducer->runner, zone);
  reducer->model = odm_runner_get_model (reducer->runner);
}

void
odm_reducer_give_only (OdmReducer *reducer, GStrv names)
{
  for (OdmAnswerColumn i = 0; i < ODM_N_ANSWERS; i++) {
    g_autofree char *name =
        g_strconcat (reducer->settings.prefix, odm_answer_column_name (i), NULL);
    reducer->left_out |= g_strv_contains ((const char *const *) names, name) ? 0 : 1U << i;
  }
}

void
odm_reducer_give_only_usual (OdmReducer *reducer)
{
  reducer->left_out |= 1U << ODM_ANSWER_DISTRUSTED | 1U << ODM_ANSWER_METRES | 1U << ODM_ANSWER_P50
                       | 1U << ODM_ANSWER_MEAN;
}

void
odm_reducer_set_lender (OdmReducer *reducer, OdmLender lender)
{
  reducer->lender = lender;
}

OdmModel *
odm_reducer_get_model (const OdmReducer *reducer)
{
  return reducer->model;
}

OdmRunner *
odm_reducer_get_runner (const OdmReducer *reducer)
{
  return reducer->runner;
}

OdmAdapter *
odm_reducer_get_adapter (const OdmReducer *reducer)
{
  return reducer->adapter;
}
