/* Preloaded, this lets only the first ODM_TEST_THREADS threads start, while that variable is set.
 */
#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <pthread.h>

int
pthread_create (pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine) (void *),
                void *arg)
{
  static int n_asked;
  const char *limit = g_getenv ("ODM_TEST_THREADS");
  if (limit && g_atomic_int_add (&n_asked, 1) >= g_ascii_strtoll (limit, NULL, 10))
    return EAGAIN;
  return ((__typeof__ (pthread_create) *) dlsym (RTLD_NEXT, "pthread_create")) (thread, attr,
                                                                                start_routine, arg);
}
