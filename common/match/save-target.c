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
