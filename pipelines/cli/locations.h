/* Several paths -> the one location that an element takes. */
#pragma once

#include <glib.h>

/* `paths` holds at least one file, folder or glob. */
char *cli_join_locations (const GPtrArray *paths, GError **error);
