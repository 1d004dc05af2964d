/* What the machine, the cgroup and the resource limits leave to this process. */
#pragma once

#include <glib.h>

guint64 odm_count_allowed_cores (void);
guint64 odm_count_free_bytes (void);

/* What ulimit -v and -d leave. Without either it is G_MAXUINT64, and reads no file. */
guint64 odm_count_mappable_bytes (void);
