#include "locations.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/location.h"
#include "support/error.h"

#define LIST_MARKS "{,}"

/* A list has no way to spell its own marks, so a wildcard stands for each. */
static void
add_as_pattern (GString *list, const char *path)
{
  for (const char *at = path; *at; at++) {
    if (strchr ("*?[\\", *at))
      g_string_append_c (list, '\\');
    g_string_append_c (list, strchr (LIST_MARKS, *at) ? '?' : *at);
  }
}

static gboolean
names_same_files (const char *location, const GPtrArray *paths, GError **error)
{
  g_autoptr (GPtrArray) joined = odm_location_expand (location, NULL);
  guint n_seen = 0;
  gboolean is_same = joined != NULL;
  for (guint i = 0; i < paths->len; i++) {
    g_autoptr (GPtrArray) inputs = odm_location_expand (paths->pdata[i], error);
    if (!inputs)
      return FALSE;
    for (guint j = 0; j < inputs->len && is_same; j++, n_seen++)
      is_same = n_seen < joined->len
                && odm_file_ids_are_equal (((OdmInput *) inputs->pdata[j])->id,
                                           ((OdmInput *) joined->pdata[n_seen])->id);
  }
  return (is_same && n_seen == joined->len)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "a comma or a brace in one of these names makes it ambiguous in a list; name "
                      "their folder or a quoted glob instead");
}

char *
cli_join_locations (const GPtrArray *paths, GError **error)
{
  if (paths->len == 1)
    return g_strdup (paths->pdata[0]);
  g_autoptr (GString) list = g_string_new (NULL);
  gboolean has_marks = FALSE;
  for (guint i = 0; i < paths->len; i++) {
    const char *path = paths->pdata[i];
    if (g_str_equal (path, "-")) {
      odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                "standard input cannot be one of several inputs; give - alone");
      return NULL;
    }
    g_string_append_c (list, i == 0 ? '{' : ',');
    has_marks |= strpbrk (path, LIST_MARKS) != NULL;
    if (strpbrk (path, LIST_MARKS) && g_file_test (path, G_FILE_TEST_EXISTS))
      add_as_pattern (list, path);
    else
      g_string_append (list, path);
  }
  g_string_append_c (list, '}');
  return !has_marks || names_same_files (list->str, paths, error) ? g_strdup (list->str) : NULL;
}

static gboolean
find_pipe (const char *path, OdmFileId *id)
{
  struct stat status;
  if ((g_str_equal (path, "-") ? fstat (STDIN_FILENO, &status) : stat (path, &status)) != 0)
    return FALSE;
  *id = (OdmFileId){ status.st_dev, status.st_ino };
  return g_str_equal (path, "-") || S_ISFIFO (status.st_mode);
}

gboolean
cli_check_no_pipe_is_shared (const GPtrArray *queries, const GPtrArray *histories, GError **error)
{
  for (guint i = 0; i < queries->len; i++) {
    const char *path = queries->pdata[i];
    OdmFileId pipe, other;
    if (!find_pipe (path, &pipe))
      continue;
    for (guint j = 0; j < histories->len; j++)
      if (find_pipe (histories->pdata[j], &other) && odm_file_ids_are_equal (pipe, other))
        return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                         "%s cannot be both the queries and the history; name a file for one of "
                         "them",
                         g_str_equal (path, "-") ? "standard input" : path);
  }
  return TRUE;
}
