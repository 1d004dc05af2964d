/* Preloaded, this lets only the first ODM_TEST_PROBES calls of odm_check_memory find room. They are
 * the only writable mappings that reserve nothing, and are made only under a limit. */
#include <dlfcn.h>
#include <glib.h>
#include <sys/mman.h>

void *
mmap (void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
  static int n_asked;
  const char *limit = g_getenv ("ODM_TEST_PROBES");
  if (limit && flags & MAP_NORESERVE && prot & PROT_WRITE
      && g_atomic_int_add (&n_asked, 1) >= g_ascii_strtoll (limit, NULL, 10))
    return MAP_FAILED;
  return ((__typeof__ (mmap) *) dlsym (RTLD_NEXT, "mmap64")) (addr, len, prot, flags, fd, offset);
}
