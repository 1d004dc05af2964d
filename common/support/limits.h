/* What the machine, the cgroup and the resource limits leave to this process. */
#pragma once

#include <glib.h>

guint64 odm_count_allowed_cores (void);
guint64 odm_count_free_bytes (void);

/* By the resource limits alone, and quick where there are none. */
guint64 odm_count_mappable_bytes (void);
