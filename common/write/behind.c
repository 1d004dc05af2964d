#include "write/behind.h"

#include "support/threads.h"

struct OdmBehind {
  OdmOutput *output;
  GThread *thread; /* NULL until the first write */

  /* The lock protects the flags. The bytes and the error are the thread's while it is busy. */
  GMutex lock;
  GCond changed;
  gboolean is_busy, must_stop;
  OdmBytes bytes;
  GError *error;
};

static gboolean
wait_for_work (OdmBehind *behind)
{
  ODM_LOCK (&behind->lock);
  while (!behind->is_busy && !behind->must_stop)
    g_cond_wait (&behind->changed, &behind->lock);
  return behind->is_busy;
}

static void
set_flag (OdmBehind *behind, gboolean *flag, gboolean value)
{
  ODM_LOCK (&behind->lock);
  *flag = value;
  g_cond_broadcast (&behind->changed);
}

static gpointer
write_all (gpointer data)
{
  OdmBehind *behind = data;
  while (wait_for_work (behind)) {
    odm_output_write (behind->output, &(OdmSpan){ behind->bytes.data, behind->bytes.size }, NULL,
                      &behind->error);
    set_flag (behind, &behind->is_busy, FALSE);
  }
  return NULL;
}

OdmBehind *
odm_behind_new (OdmOutput *output)
{
  OdmBehind *behind = g_new0 (OdmBehind, 1);
  behind->output = output;
  g_mutex_init (&behind->lock);
  g_cond_init (&behind->changed);
  return behind;
}

void
odm_behind_free (OdmBehind *behind)
{
  set_flag (behind, &behind->must_stop, TRUE);
  if (behind->thread)
    g_thread_join (behind->thread);
  g_clear_error (&behind->error);
  odm_bytes_clear (&behind->bytes);
  g_mutex_clear (&behind->lock);
  g_cond_clear (&behind->changed);
  g_free (behind);
}

gboolean
odm_behind_wait (OdmBehind *behind, GError **error)
{
  ODM_LOCK (&behind->lock);
  while (behind->is_busy)
    g_cond_wait (&behind->changed, &behind->lock);
  if (behind->error)
    g_propagate_error (error, g_error_copy (behind->error));
  return !behind->error;
}

gboolean
odm_behind_write (OdmBehind *behind, OdmBytes *bytes, GError **error)
{
  if (!odm_behind_wait (behind, error))
    return FALSE;
  OdmBytes written = behind->bytes;
  behind->bytes = *bytes;
  *bytes = (OdmBytes){ written.data, 0, written.capacity };
  if (!behind->thread)
    behind->thread = g_thread_new ("odm-write", write_all, behind);
  set_flag (behind, &behind->is_busy, TRUE);
  return TRUE;
}
