/* Keeps what --adapt knows in the folder of --state. */
#pragma once

#include "service.h"

/* Once the engine has started, and before it is fed. Takes up the file, or warns why not, and then
 * saves on a timer. NULL without those two options, which the other calls accept. */
AdaptState *adapt_state_start (const Service *service, const char *folder, GError **error);

/* Before the engine stops. Saves once more, and returns whether that went well. */
gboolean adapt_state_stop (AdaptState *state);

/* Unix seconds, or 0. */
gint64 adapt_state_get_last_save (const AdaptState *state);
