#include "support/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "support/error.h"
#include "support/limits.h"
#include "support/threads.h"

#define HUGE_PAGE ((gsize) 2 << 20)
#define MOST_KEPT_BYTES ((gsize) 64 << 20)
#define MOST_KEPT 256
#define SPARE_BYTES ((gsize) 48 << 20)

/* AddressSanitizer must see each allocation to guard it. */
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_MAPPED G_MAXSIZE
#else
#define SMALLEST_MAPPED ((gsize) 128 << 10)
#endif

/* Stands just before the caller's memory. */
typedef struct {
  _Alignas(ODM_ALIGNMENT) gsize mapped_size; /* 0 if it came from malloc */
} Header;

/* The lock protects the freed mappings, oldest first, and their total size. */
static GMutex kept_lock;
static Header *kept[MOST_KEPT];
static guint n_kept;
static gsize kept_bytes;

static void
lock_kept (void)
{
  g_mutex_lock (&kept_lock);
}

static void
unlock_kept (void)
{
  g_mutex_unlock (&kept_lock);
}

/* A child must not inherit the lock from a thread that it does not have. */
__attribute__ ((constructor)) static void
prepare_for_forks (void)
{
  pthread_atfork (lock_kept, unlock_kept, unlock_kept);
}

/* Four sizes to each power of two, so that similar batches can trade memory. */
static gsize
size_class (gsize size)
{
  if (size > MOST_KEPT_BYTES)
    return odm_round_up (size, HUGE_PAGE);
  return odm_round_up (size, (gsize) 1 << (g_bit_storage (size) - 3));
}

static Header *
remove_kept (guint index)
{
  Header *header = kept[index];
  kept_bytes -= header->mapped_size;
  n_kept--;
  for (guint i = index; i < n_kept; i++)
    kept[i] = kept[i + 1];
  return header;
}

static Header *
reuse (gsize size)
{
  ODM_LOCK (&kept_lock);
  for (guint i = n_kept; i-- > 0;)
    if (kept[i]->mapped_size == size)
      return remove_kept (i);
  return NULL;
}

/* A huge page must be aligned, so more is mapped than needed, and the ends are given back.
 * Small pages are all asked for at once, which costs far less than a fault for each. */
static Header *
map (gsize size)
{
  gsize slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | (slack > 0 ? 0 : MAP_POPULATE);
  guint8 *start = mmap (NULL, size + slack, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  if (slack > 0) {
    gsize lead = -(guintptr) start % HUGE_PAGE;
    if (lead > 0)
      munmap (start, lead);
    start += lead;
    munmap (start + size, slack - lead);
    madvise (start, size, MADV_HUGEPAGE);
  }
  ((Header *) start)->mapped_size = size;
  return (Header *) start;
}

static Header *
allocate (gsize size)
{
  if (size >= SMALLEST_MAPPED) {
    Header *header = reuse (size_class (size));
    return header ? header : map (size_class (size));
  }
  void *memory = NULL;
  if (posix_memalign (&memory, ODM_ALIGNMENT, size) != 0)
    return NULL;
  ((Header *) memory)->mapped_size = 0;
  return memory;
}

static gboolean
fail_to_allocate (gsize size, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                   "out of memory when asking for %s more bytes; raise the limit, or use less "
                   "history or a smaller window",
                   ODM_COUNT (size));
}

/* Each further arena of malloc reserves 64 MiB of addresses unasked. That can take all the spare
 * room, and GLib crashes when it lacks the memory to say so. */
#ifdef M_ARENA_MAX
__attribute__ ((constructor)) static void
share_one_arena_under_a_limit (void)
{
  struct rlimit limit;
  if (getrlimit (RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    mallopt (M_ARENA_MAX, 1);
}
#endif

/* A trial mapping would not do: while it stood, other threads would lack the spare room. */
gboolean
odm_check_memory (gsize size, GError **error)
{
  size = MIN (size, G_MAXSSIZE) + SPARE_BYTES;
  return size <= odm_count_mappable_bytes () || fail_to_allocate (size, error);
}

gpointer
odm_try_alloc (gsize size, GError **error)
{
  gboolean has_room =
      size < G_MAXSSIZE && (size < SMALLEST_MAPPED || odm_check_memory (size, NULL));
  Header *header = has_room ? allocate (size + sizeof (Header)) : NULL;
  if (!header)
    fail_to_allocate (size, error);
  return header ? header + 1 : NULL;
}

gpointer
odm_try_recycle (gpointer old, gsize size, GError **error)
{
  Header *header = old ? (Header *) old - 1 : NULL;
  gsize whole = size < G_MAXSSIZE ? size + sizeof (Header) : G_MAXSIZE;
  if (!header || whole < HUGE_PAGE || whole > header->mapped_size) {
    odm_free (old);
    return odm_try_alloc (size, error);
  }
  gsize needed = size_class (whole);
  if (needed < header->mapped_size)
    munmap ((guint8 *) header + needed, header->mapped_size - needed);
  header->mapped_size = needed;
  return old;
}

gpointer
odm_alloc (gsize size)
{
  Header *header = size < G_MAXSSIZE ? allocate (size + sizeof (Header)) : NULL;
  if (!header)
    g_error ("failed to allocate %" G_GSIZE_FORMAT " bytes", size);
  return header + 1;
}

static void
keep (Header *header)
{
  Header *evicted[MOST_KEPT];
  guint n_evicted = 0;
  g_mutex_lock (&kept_lock);
  while (n_kept == MOST_KEPT || kept_bytes + header->mapped_size > MOST_KEPT_BYTES)
    evicted[n_evicted++] = remove_kept (0);
  kept[n_kept++] = header;
  kept_bytes += header->mapped_size;
  g_mutex_unlock (&kept_lock);
  for (guint i = 0; i < n_evicted; i++)
    munmap (evicted[i], evicted[i]->mapped_size);
}

void
odm_free (gpointer memory)
{
  if (!memory)
    return;
  Header *header = (Header *) memory - 1;
  if (header->mapped_size == 0)
    free (header);
  else if (header->mapped_size <= MOST_KEPT_BYTES / 4)
    keep (header);
  else
    munmap (header, header->mapped_size);
}
