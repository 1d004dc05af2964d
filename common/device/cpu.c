/* The CPU back end: a pool of threads that share each batch in slices. */
#include <stdatomic.h>

#include "index/build.h"
#include "index/search.h"
#include "support/memory.h"
#include "support/threads.h"

#define SLICE_QUERIES 256

/* Waking a thread costs more than answering this many. */
#define FEW_QUERIES 32

typedef struct {
  OdmEngine engine;
  OdmEngineOptions options;
  GArray *chunks;
  OdmCacheSlot *cache;

  /* Not a GThreadPool, whose threads and memory can outlive it. */
  GPtrArray *helpers;
  GAsyncQueue *calls; /* a search for each helper that it wants; the engine itself means stop */

  /* The lock protects n_helpers, flags and busy_microseconds of every search in flight. */
  GMutex lock;
  GCond search_done;
} Cpu;

typedef struct {
  atomic_size_t next_row;
  guint n_helpers;
} Work;

static void
help (OdmSearch *search, Cpu *cpu)
{
  Work *work = search->work;
  gint64 start = g_get_monotonic_time ();
  gsize n_queries = search->queries.n_queries;
  guint flags = 0;
  for (gsize row; (row = atomic_fetch_add (&work->next_row, SLICE_QUERIES)) < n_queries;)
    flags |=
        odm_index_search (cpu->engine.host_index, cpu->cache, NULL, &search->queries,
                          (OdmRange){ row, MIN (row + SLICE_QUERIES, n_queries) }, &search->totals);
  ODM_LOCK (&cpu->lock);
  search->flags |= flags;
  search->busy_microseconds += (g_get_monotonic_time () - start) / cpu->options.threads;
  if (--work->n_helpers == 0)
    g_cond_broadcast (&cpu->search_done);
}

static gpointer
answer_calls (gpointer data)
{
  Cpu *cpu = data;
  for (gpointer call; (call = g_async_queue_pop (cpu->calls)) != cpu;)
    help (call, cpu);
  return NULL;
}

static void
free_chunk (gpointer chunk)
{
  odm_free (((OdmChunk *) chunk)->bytes);
}

static OdmEngine *
cpu_open (const OdmEngineOptions *options, G_GNUC_UNUSED GError **error)
{
  Cpu *cpu = g_new0 (Cpu, 1);
  cpu->engine = (OdmEngine){ .backend = &odm_backend_cpu, .device = "cpu" };
  g_snprintf (cpu->engine.description, sizeof cpu->engine.description, "%u thread%s",
              options->threads, options->threads == 1 ? "" : "s");
  cpu->options = *options;
  cpu->chunks = g_array_new (FALSE, FALSE, sizeof (OdmChunk));
  g_array_set_clear_func (cpu->chunks, free_chunk);
  cpu->cache = g_malloc0 (ODM_CACHE_SIZE);
  g_mutex_init (&cpu->lock);
  g_cond_init (&cpu->search_done);
  cpu->calls = g_async_queue_new ();
  cpu->helpers = g_ptr_array_new ();
  for (guint i = 0; i < options->threads; i++)
    g_ptr_array_add (cpu->helpers, g_thread_new ("odm-search", answer_calls, cpu));
  return &cpu->engine;
}

static void
cpu_close (OdmEngine *engine)
{
  Cpu *cpu = (Cpu *) engine;
  for (guint i = 0; i < cpu->helpers->len; i++)
    g_async_queue_push (cpu->calls, cpu);
  for (guint i = 0; i < cpu->helpers->len; i++)
    g_thread_join (cpu->helpers->pdata[i]);
  g_ptr_array_unref (cpu->helpers);
  g_async_queue_unref (cpu->calls);
  g_array_unref (cpu->chunks);
  g_clear_pointer (&engine->host_index, odm_index_unref);
  g_mutex_clear (&cpu->lock);
  g_cond_clear (&cpu->search_done);
  g_free (cpu->cache);
  g_free (cpu);
}

static gboolean
cpu_add_chunk (OdmEngine *engine, OdmChunk chunk, G_GNUC_UNUSED GError **error)
{
  g_array_append_val (((Cpu *) engine)->chunks, chunk);
  return TRUE;
}

static gboolean
cpu_adopt (OdmEngine *engine, OdmIndex *index, G_GNUC_UNUSED GError **error)
{
  engine->host_index = g_atomic_rc_box_acquire (index);
  engine->bytes_held = odm_index_count_bytes (index);
  return TRUE;
}

static gboolean
cpu_build (OdmEngine *engine, OdmCancel *cancel, GError **error)
{
  Cpu *cpu = (Cpu *) engine;
  g_autoptr (OdmIndex) index = odm_index_build ((const OdmChunk *) cpu->chunks->data,
                                                cpu->chunks->len, &cpu->options, cancel, error);
  g_array_set_size (cpu->chunks, 0);
  return index && cpu_adopt (engine, index, error);
}

static gboolean
cpu_start (OdmEngine *engine, OdmSearch *search, G_GNUC_UNUSED GError **error)
{
  Cpu *cpu = (Cpu *) engine;
  gsize n_slices = (search->queries.n_queries + SLICE_QUERIES - 1) / SLICE_QUERIES;
  guint n_helpers = (guint) CLAMP (n_slices, 1, cpu->options.threads);
  Work *work = search->work = g_new0 (Work, 1);
  work->n_helpers = n_helpers;
  if (search->queries.n_queries <= FEW_QUERIES)
    help (search, cpu);
  else
    for (guint i = 0; i < n_helpers; i++)
      g_async_queue_push (cpu->calls, search);
  return TRUE;
}

static gboolean
cpu_finish (OdmEngine *engine, OdmSearch *search, G_GNUC_UNUSED GError **error)
{
  Cpu *cpu = (Cpu *) engine;
  ODM_LOCK (&cpu->lock);
  while (((Work *) search->work)->n_helpers > 0)
    g_cond_wait (&cpu->search_done, &cpu->lock);
  g_clear_pointer (&search->work, g_free);
  return TRUE;
}

const OdmBackend odm_backend_cpu = {
  .name = "cpu",
  .open = cpu_open,
  .close = cpu_close,
  .add_chunk = cpu_add_chunk,
  .build = cpu_build,
  .adopt = cpu_adopt,
  .start = cpu_start,
  .finish = cpu_finish,
};
