/* The files in a zip archive, which KMZ and xlsx are too. All under ODM_GDAL_GUARD. */
#pragma once

#include "guard.h"

/* Of all that is held in memory. */
#define ODM_MOST_UNPACKED_MIB 512

/* GDAL's path of a user's file, and of the root of that as an archive. */
char *odm_gdal_get_path (const char *path);
char *odm_gdal_get_root (const char *path);

gboolean odm_gdal_is_archive (const char *path);

/* GDAL's paths of those whose names end so, in any case. */
GPtrArray *odm_gdal_list_members (const char *path, const char *suffix);

typedef gboolean (*OdmChunkFunc) (const char *bytes, gsize size, gpointer data, GError **error);

/* Reads a member whole, which verifies it, and takes its size off `room`. `take` may be NULL. */
gboolean odm_gdal_unpack (const char *member, gint64 *room, OdmChunkFunc take, gpointer data,
                          GError **error);

gboolean odm_gdal_fail_too_large (GError **error);
