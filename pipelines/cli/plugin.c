#include "plugin.h"

#include <gst/gst.h>

#include "support/error.h"

#define PLUGIN_FILE "libgstodmatch.so"

static const char *plugin_path;

/* Looking beside the program lets an installed tree be moved. */
static char *
find_plugin (void)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *here = g_path_get_dirname (program ? program : "/");
  const char *folders[] = { PLUGINS_FROM_BINDIR, PLUGINS_FROM_BUILD_FOLDER };
  for (gsize i = 0; program && i < G_N_ELEMENTS (folders); i++) {
    g_autofree char *relative = g_build_filename (folders[i], PLUGIN_FILE, NULL);
    g_autofree char *path = g_canonicalize_filename (relative, here);
    if (g_file_test (path, G_FILE_TEST_EXISTS))
      return g_steal_pointer (&path);
  }
  return g_build_filename (INSTALLED_PLUGINS, PLUGIN_FILE, NULL);
}

gboolean
cli_plugin_load (GError **error)
{
  /* The registry would scan every plugin of the machine, which takes time, writes to the home
   * folder, and lets others' plugins print. */
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  if (!gst_init_check (NULL, NULL, error))
    return FALSE;
  g_autofree char *path = find_plugin ();
  g_autoptr (GError) cause = NULL;
  g_autoptr (GstPlugin) plugin = gst_plugin_load_file (path, &cause);
  if (!plugin)
    return odm_fail (error, ODM_JOB_ERROR_NOT_FOUND,
                     "the plugin cannot be loaded: %s; install gst-odmatch again",
                     g_strchomp (cause->message));
  if (!g_str_equal (gst_plugin_get_version (plugin), VERSION))
    return odm_fail (error, ODM_JOB_ERROR_NOT_FOUND,
                     "%s is version %s, and this program is %s; install gst-odmatch again", path,
                     gst_plugin_get_version (plugin), VERSION);
  plugin_path = g_intern_string (path);
  return TRUE;
}

const char *
cli_plugin_get_path (void)
{
  return plugin_path;
}

char *
cli_plugin_get_unlisted_folder (void)
{
  g_autofree char *folder = g_path_get_dirname (plugin_path);
  const char *variable = g_getenv ("GST_PLUGIN_PATH_1_0");
  variable = variable ? variable : g_getenv ("GST_PLUGIN_PATH");
  g_auto (GStrv) listed = g_strsplit (variable ? variable : "", G_SEARCHPATH_SEPARATOR_S, -1);
  if (g_str_equal (folder, GSTREAMER_PLUGINS)
      || g_strv_contains ((const char *const *) listed, folder))
    return NULL;
  return g_steal_pointer (&folder);
}
