/* Makes threads fail to start, as a limit on processes would. */
#pragma once

#include <glib.h>

/* For the whole process, until it is called with FALSE. */
void refuse_new_threads (gboolean refuses);
