#include "match/save-target.h"

#include "history/load.h"

typedef struct {
  char *path; /* absolute, as the program may change its folder; NULL unless it is a file's */
  OdmFileVersion version;
  gboolean is_checked;
} Loaded;

struct OdmSaveTargets {
  const GPtrArray *inputs;
  Loaded each[];
};

/* NULL unless the matcher would save over a saved history. */
static GPtrArray *
find_state (const OdmSettings *settings)
{
  const char *path = settings->save_history;
  g_autoptr (GPtrArray) found = odm_is_set (path) && g_file_test (path, G_FILE_TEST_IS_REGULAR)
                                    ? odm_location_expand (path, NULL)
                                    : NULL;
  return found && odm_saved_recognise (found->pdata[0]) ? g_steal_pointer (&found) : NULL;
}

static gboolean
check_nothing_is_lost (const OdmInput *state, const GPtrArray *inputs, gboolean learns,
                       GError **error)
{
  for (guint i = 0; i < inputs->len; i++)
    if (odm_file_ids_are_equal (((const OdmInput *) inputs->pdata[i])->id, state->id))
      return TRUE;
  OdmSavedFacts facts;
  if (!odm_saved_read_facts (state, &facts, learns ? error : NULL))
    return !learns;
  gboolean is_sure = (facts.provenance.learnt & ODM_HAS_LEARNT) != 0;
  return facts.n_trips == 0 || !(is_sure || (learns && facts.provenance.learnt))
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: saving over it would lose %s, since the history is another; %s to go on "
                      "from its %s trips, or remove it",
                      state->name,
                      is_sure ? "the trips that it has learnt" : "any trips that it has learnt",
                      learns ? "give no other history" : "name it as a history too",
                      ODM_COUNT (facts.n_trips));
}

GPtrArray *
odm_save_targets_list_inputs (const OdmSettings *settings, GError **error)
{
  g_autoptr (GPtrArray) state = find_state (settings);
  gboolean has_history = odm_is_set (settings->history);
  if (state && settings->learn && !has_history)
    return g_steal_pointer (&state);
  g_autoptr (GPtrArray) inputs =
      has_history ? odm_location_expand (settings->history, error) : g_ptr_array_new ();
  return inputs
                 && (!state
                     || check_nothing_is_lost (state->pdata[0], inputs, settings->learn, error))
             ? g_steal_pointer (&inputs)
             : NULL;
}

OdmSaveTargets *
odm_save_targets_new (const GPtrArray *inputs)
{
  OdmSaveTargets *targets = g_malloc0 (sizeof *targets + inputs->len * sizeof (Loaded));
  g_autofree char *here = g_get_current_dir ();
  targets->inputs = inputs;
  for (guint i = 0; i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    struct stat status;
    if (input->is_regular && stat (input->path, &status) == 0)
      targets->each[i] = (Loaded){ .path = g_canonicalize_filename (input->path, here),
                                   .version = odm_file_version_of (&status) };
  }
  return targets;
}

void
odm_save_targets_free (OdmSaveTargets *targets)
{
  for (guint i = 0; i < targets->inputs->len; i++)
    g_free (targets->each[i].path);
  g_free (targets);
}

static gboolean
is_at_path (const OdmTarget *target, const char *path)
{
  struct stat status;
  return path && stat (path, &status) == 0
         && odm_target_is_file (target, odm_file_version_of (&status).id);
}

OdmOutput *
odm_save_targets_open (OdmSaveTargets *targets, const char *path, const OdmHistoryNeeds *needs,
                       GError **error)
{
  g_autoptr (OdmOutput) output = odm_output_new (path, ODM_OUTPUT_ATOMIC, error);
  OdmTarget target;
  gboolean is_file = output && odm_output_get_target (output, &target);
  for (guint i = 0; is_file && i < targets->inputs->len; i++) {
    const OdmInput *input = targets->inputs->pdata[i];
    Loaded *loaded = &targets->each[i];
    if (!odm_target_is_file (&target, input->id) && !is_at_path (&target, loaded->path))
      continue;
    if (!loaded->is_checked
        && !(loaded->is_checked = odm_history_may_replace (input, needs, error)))
      return NULL;
    odm_output_expect_version (output, &loaded->version);
    break;
  }
  return g_steal_pointer (&output);
}
