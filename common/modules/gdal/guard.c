#include "guard.h"

#include <cpl_conv.h>
#include <cpl_http.h>

static const char *const options[][2] = {
  /* Each of these would read what a file points to. */
  { "SPATIALITE_LOAD", "NO" },
  { "OGR_SQLITE_STATIC_VIRTUAL_OGR", "NO" },
  { "LIBKML_EXTERNAL_STYLE", "NO" },
};

static _Thread_local OdmGdalGuard *current;

static void
note_failure (CPLErr level, G_GNUC_UNUSED CPLErrorNum number, const char *message)
{
  if (level >= CE_Failure && !current->failure)
    current->failure = g_strchomp (g_utf8_make_valid (message, -1));
}

static CPLHTTPResult *
refuse_url (const char *url, CSLConstList settings, G_GNUC_UNUSED GDALProgressFunc progress,
            G_GNUC_UNUSED void *progress_data, G_GNUC_UNUSED CPLHTTPFetchWriteFunc write,
            G_GNUC_UNUSED void *write_data, G_GNUC_UNUSED void *data)
{
  if (!CSLFetchNameValue (settings, "CLOSE_PERSISTENT"))
    CPLError (CE_Failure, CPLE_AppDefined, "it points to %s, which is not followed", url);
  CPLHTTPResult *result = CPLCalloc (1, sizeof *result);
  result->nStatus = 1;
  return result;
}

void
odm_gdal_guard_begin (OdmGdalGuard *guard)
{
  *guard = (OdmGdalGuard){ .outer = current };
  current = guard;
  CPLPushErrorHandler (note_failure);
  CPLHTTPPushFetchCallback (refuse_url, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    CPLSetThreadLocalConfigOption (options[i][0], options[i][1]);
}

void
odm_gdal_guard_end (OdmGdalGuard *guard)
{
  for (gsize i = 0; !guard->outer && i < G_N_ELEMENTS (options); i++)
    CPLSetThreadLocalConfigOption (options[i][0], NULL);
  CPLHTTPPopFetchCallback ();
  CPLPopErrorHandler ();
  g_free (guard->failure);
  current = guard->outer;
}

gboolean
odm_gdal_check (GError **error)
{
  g_autofree char *failure = g_steal_pointer (&current->failure);
  return !failure
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "cannot be read: %s; if it is truncated or damaged, write it again", failure);
}
