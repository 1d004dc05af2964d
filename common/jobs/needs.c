#include "jobs/needs.h"

#include <math.h>

#include "write/encoding.h"
#include "write/selection.h"

void
odm_needs_clear (OdmNeeds *needs)
{
  g_free (needs->timezone);
  g_free (needs->same);
  g_free (needs->inputs);
  g_free (needs->model_inputs);
  g_free (needs->columns);
  *needs = (OdmNeeds){ 0 };
}

static GStrv
split_names (const char *list)
{
  GStrv names = g_strsplit (list ? list : "", ",", -1);
  for (char **name = names; *name; name++)
    g_strstrip (*name);
  return names;
}

static gboolean
has_name (const char *list, const char *name)
{
  g_auto (GStrv) names = split_names (list);
  return g_strv_contains ((const char *const *) names, name);
}

static void
add_names (char **list, const char *more)
{
  g_auto (GStrv) names = split_names (more);
  for (char **name = names; *name; name++) {
    if (has_name (*list, *name))
      continue;
    g_autofree char *before = *list;
    *list = odm_is_set (before) ? g_strconcat (before, ",", *name, NULL) : g_strdup (*name);
  }
}

static void
add_timezone (OdmNeeds *needs, const char *name)
{
  if (!needs->timezone && odm_is_set (name))
    needs->timezone = g_strdup (name);
}

void
odm_needs_add (OdmNeeds *needs, const OdmSettings *settings)
{
  needs->ends |= 1U << settings->ends;
  needs->n_listed = MAX (needs->n_listed, settings->list_matches);
  add_timezone (needs, settings->timezone);
  add_names (&needs->same, settings->same);
  if (!settings->learn && !settings->ages)
    return;
  double min_age =
      settings->ages || settings->neighbours == ODM_NEIGHBOURS_PAST ? settings->min_age : INFINITY;
  needs->min_age = needs->learns ? MIN (needs->min_age, min_age) : min_age;
  needs->learns = TRUE;
  needs->is_service |= settings->learn;
}

void
odm_needs_add_training (OdmNeeds *needs, const OdmSettings *settings)
{
  odm_needs_add (needs, settings);
  add_names (&needs->inputs, settings->inputs);
  needs->ends |= odm_is_set (settings->zones) ? 1U << ODM_ENDS_ZONES : 0;
  needs->trains = TRUE;
}

void
odm_needs_add_writing (OdmNeeds *needs, const OdmSettings *settings)
{
  add_names (&needs->columns, settings->columns);
  needs->draws_lines |= odm_encoding_would_draw (settings);
}

/* A model of routes also takes two ends, of any kind that the queries have. */
void
odm_needs_add_model (OdmNeeds *needs, const OdmModelFacts *facts)
{
  needs->ends |= 1U << (facts->ends == ODM_ENDS_LINKS ? ODM_ENDS_AUTO : facts->ends);
  needs->ends |= facts->has_shapes ? 1U << ODM_ENDS_POINTS : 0;
  if (needs->model_ends == ODM_ENDS_AUTO)
    needs->model_ends = facts->ends;
  add_timezone (needs, odm_zone_get_given_name (facts->zone));
  for (const char *const *name = facts->columns; name && *name; name++)
    add_names (&needs->model_inputs, *name);
}

gboolean
odm_needs_check_model (const OdmNeeds *needs, const OdmModelFacts *facts, GError **error)
{
  for (const char *const *name = facts->columns; name && *name; name++)
    if (!has_name (needs->model_inputs, *name))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "it has the input %s, which the first model lacked and the queries are not "
                       "read with; such a change needs a restart",
                       *name);
  return TRUE;
}

OdmSchema *
odm_needs_new_schema (const OdmNeeds *needs, const OdmSettings *reader,
                      const OdmHistoryNeeds *history, GError **error)
{
  OdmSettings settings = *reader;
  settings.more_ends = needs->ends;
  settings.wants_driven = needs->trains;
  settings.same = needs->same;
  settings.route_ends = needs->draws_lines ? 0 : settings.route_ends;
  if (!odm_is_set (settings.timezone))
    settings.timezone = needs->timezone;
  if ((settings.learn = needs->learns)) {
    settings.neighbours = ODM_NEIGHBOURS_PAST;
    settings.min_age = needs->min_age;
  }
  OdmSchema *schema = odm_trip_schema_new (&settings, history, error);
  g_auto (GStrv) required = split_names (needs->inputs),
                 optional = split_names (needs->model_inputs);
  if (schema)
    odm_schema_add_inputs (schema, required, optional);
  return schema;
}

char *
odm_needs_list_kept (const OdmSettings *job)
{
  char *kept = g_strdup (job->keep);
  g_autofree char *foreign =
      odm_selection_list_foreign (job->columns, job->ages ? "past_" : job->prefix);
  add_names (&kept, foreign);
  return kept;
}

/* A query goes by one link at each end, and a neighbour by a window. */
int
odm_needs_count_route_ends (const OdmSettings *job)
{
  return odm_selection_has_lines (job->columns) ? 0
         : job->learn || job->ages              ? MAX (job->window, 0)
                                                : 1;
}
