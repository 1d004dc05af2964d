/* The thread for a pad's task, started ahead of it.
 *
 * If GStreamer cannot start a task's thread, it posts no error, and then hangs to stop the task. */
#pragma once

#include <gst/gst.h>

/* For one task at a time. */
GstTaskPool *gst_odm_task_pool_new (GError **error);

/* If this STREAM_STATUS message tells of a new task, that will run in the pool. */
void gst_odm_task_pool_adopt (GstTaskPool *pool, GstMessage *message);
