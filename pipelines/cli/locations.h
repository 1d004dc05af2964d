/* Several paths -> the one location that an element takes. */
#pragma once

#include <glib.h>

/* `paths` holds at least one file, folder or glob. */
char *cli_join_locations (const GPtrArray *paths, GError **error);

/* Two readers of one pipe would each get a part of its trips, under whatever names they open it. */
gboolean cli_check_no_pipe_is_shared (const GPtrArray *queries, const GPtrArray *histories,
                                      GError **error);
