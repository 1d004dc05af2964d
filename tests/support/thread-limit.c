#include "thread-limit.h"

#include <pthread.h>

/* RLIMIT_NPROC does not bind root, and RLIMIT_AS stops the sanitizers. No stack this large fits. */
#define IMPOSSIBLE_STACK_SIZE ((gsize) 1 << 60)

void
refuse_new_threads (gboolean refuses)
{
  static gsize usual_size;
  pthread_attr_t attributes;
  g_assert_cmpint (pthread_getattr_default_np (&attributes), ==, 0);
  if (usual_size == 0)
    pthread_attr_getstacksize (&attributes, &usual_size);
  pthread_attr_setstacksize (&attributes, refuses ? IMPOSSIBLE_STACK_SIZE : usual_size);
  g_assert_cmpint (pthread_setattr_default_np (&attributes), ==, 0);
  pthread_attr_destroy (&attributes);
}
