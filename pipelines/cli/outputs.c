#include "outputs.h"

#include <sys/stat.h>

#include "index/saved.h"
#include "io/location.h"
#include "model/model.h"
#include "support/error.h"

typedef gboolean (*RecogniseFunc) (const OdmInput *input);

gboolean
cli_is_standard_output (const char *path)
{
  return g_str_equal (path, "-") || g_str_equal (path, "/dev/stdout");
}

gboolean
cli_file_has_content (const char *path)
{
  struct stat status;
  return stat (path, &status) == 0 && S_ISREG (status.st_mode) && status.st_size > 0;
}

static gboolean
holds_another_kind (const char *path, RecogniseFunc is_same_kind)
{
  g_autoptr (GPtrArray) inputs =
      cli_file_has_content (path) ? odm_location_expand (path, NULL) : NULL;
  return inputs && !is_same_kind (inputs->pdata[0]);
}

/* Nobody means to turn trips into a model, so that is a slip such as swapped names. */
static gboolean
check_output (const char *option, const char *path, const char *kind, RecogniseFunc is_same_kind,
              GError **error)
{
  if (!path || cli_is_standard_output (path))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "name the file to write with %s FILE", option);
  return !holds_another_kind (path, is_same_kind)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: it is not %s, and %s would destroy it; name another file, or remove "
                      "this one",
                      path, kind, option);
}

gboolean
cli_check_history_output (const char *option, const char *path, GError **error)
{
  return check_output (option, path, "a saved history", odm_saved_recognise, error);
}

gboolean
cli_check_model_output (const char *option, const char *path, GError **error)
{
  return check_output (option, path, "a model", odm_model_recognise, error);
}
