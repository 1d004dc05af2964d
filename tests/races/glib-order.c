/* Tells ThreadSanitizer about the order that GLib's and GStreamer's own locks and reference counts
 * give. They use futexes and atomics in code that it cannot see. Preload this. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

/* The function that this file stands in for. */
#define REAL(name)                                                                                 \
  ({                                                                                               \
    static __typeof__ (name) *_Atomic real;                                                        \
    if (!real)                                                                                     \
      real = (__typeof__ (name) *) dlsym (RTLD_NEXT, #name);                                       \
    (__typeof__ (name) *) real;                                                                    \
  })

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define LOCK(name, Type)                                                                           \
  void (name) (Type * lock)                                                                        \
  {                                                                                                \
    (REAL (name)) (lock);                                                                          \
    __tsan_acquire (lock);                                                                         \
  }

#define UNLOCK(name, Type)                                                                         \
  void (name) (Type * lock)                                                                        \
  {                                                                                                \
    __tsan_release (lock);                                                                         \
    (REAL (name)) (lock);                                                                          \
  }

/* Whoever lets go last frees it, after all that the others did. */
#define UNREF(name, Type)                                                                          \
  void (name) (Type * object)                                                                      \
  {                                                                                                \
    __tsan_release (object);                                                                       \
    __tsan_acquire (object);                                                                       \
    (REAL (name)) (object);                                                                        \
  }

#define PUSH(name)                                                                                 \
  void (name) (GAsyncQueue * queue, gpointer data)                                                 \
  {                                                                                                \
    __tsan_release (queue);                                                                        \
    (REAL (name)) (queue, data);                                                                   \
  }

#define POP(name)                                                                                  \
  gpointer (name) (GAsyncQueue * queue)                                                            \
  {                                                                                                \
    gpointer data = (REAL (name)) (queue);                                                         \
    __tsan_acquire (queue);                                                                        \
    return data;                                                                                   \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

LOCK (g_mutex_lock, GMutex)
UNLOCK (g_mutex_unlock, GMutex)
LOCK (g_rec_mutex_lock, GRecMutex)
UNLOCK (g_rec_mutex_unlock, GRecMutex)
LOCK (g_rw_lock_reader_lock, GRWLock)
UNLOCK (g_rw_lock_reader_unlock, GRWLock)
LOCK (g_rw_lock_writer_lock, GRWLock)
UNLOCK (g_rw_lock_writer_unlock, GRWLock)
UNREF (g_bytes_unref, GBytes)
UNREF (g_ptr_array_unref, GPtrArray)
UNREF (gst_mini_object_unref, GstMiniObject)
PUSH (g_async_queue_push)
PUSH (g_async_queue_push_front)
POP (g_async_queue_pop)
POP (g_async_queue_try_pop)

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  __tsan_release (mutex);
  gboolean is_woken = REAL (g_cond_wait_until) (cond, mutex, end_time);
  __tsan_acquire (mutex);
  return is_woken;
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue, guint64 timeout)
{
  gpointer data = REAL (g_async_queue_timeout_pop) (queue, timeout);
  __tsan_acquire (queue);
  return data;
}

static _Thread_local GDestroyNotify clear_box;

/* Only here is it certain that all others have let go. */
static void
acquire_and_clear (gpointer mem_block)
{
  __tsan_acquire (mem_block);
  if (clear_box)
    clear_box (mem_block);
}

void
g_atomic_rc_box_release_full (gpointer mem_block, GDestroyNotify clear_func)
{
  __tsan_release (mem_block);
  clear_box = clear_func;
  REAL (g_atomic_rc_box_release_full) (mem_block, acquire_and_clear);
}
