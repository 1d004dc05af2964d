/* Preloaded, this lets only the first ODM_TEST_CHECKS calls of odm_check_memory find room. Each
 * asks once for the limit on data. */
#include <glib.h>
#include <sys/resource.h>

int
getrlimit (__rlimit_resource_t resource, struct rlimit *rlimits)
{
  static int n_asked;
  const char *limit = g_getenv ("ODM_TEST_CHECKS");
  int status = prlimit (0, resource, NULL, rlimits);
  if (limit && resource == RLIMIT_DATA
      && g_atomic_int_add (&n_asked, 1) >= g_ascii_strtoll (limit, NULL, 10))
    rlimits->rlim_cur = 1;
  return status;
}
