/* Where the command may write. */
#pragma once

#include <glib.h>

gboolean cli_is_standard_output (const char *path);
gboolean cli_file_has_content (const char *path);

/* Each takes the value of `option`, which may be NULL. It must name a file that is absent, empty or
 * of the same kind. */
gboolean cli_check_history_output (const char *option, const char *path, GError **error);
gboolean cli_check_model_output (const char *option, const char *path, GError **error);
