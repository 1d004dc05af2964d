#include "history/memtable.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/memory.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define TEXTS_SIZE 4096

/* A list's block is a power of two, and doubles when it is filled. */
#define LEAST_BLOCK 8U
#define LONGEST_LIST 8192U
#define N_BLOCK_SIZES 32
#define NO_BLOCK G_MAXUINT32
#define SLAB_ENTRIES 256U

/* A list can pass LONGEST_LIST by so many trips before that is noticed. */
#define MOST_PENDING 4096

/* A query takes a step for each match, so trips with the very same ends soon go to an index. Pairs
 * share their counts, of which a full memtable without a hot spot has 64 each. */
#define MOST_AT_A_PAIR 512
#define PAIR_BITS 12

#define MOST_SHARDS 8
#define FEWEST_TRIPS_A_SHARD 128
#define ENTRIES_TOGETHER 1024
#define PREFETCH_TRIPS 8
#define PREFETCH_ENTRIES ((gsize) 16)

/* Looking up each entry of a list pays if the other is so many times longer. */
#define LOPSIDED 24
#define MOST_PREFETCHED 256U
#define PREFETCH_ROWS 3

typedef struct {
  guint32 start, length; /* in the arena; the numbers ascend, and may repeat */
} List;

/* One thread's part in listing. */
typedef struct {
  /* By size: the first entry of each block leads to the next. */
  _Alignas(ODM_ALIGNMENT) guint32 free_blocks[N_BLOCK_SIZES];
  gboolean has_long_list;
} Shard;

struct OdmMemtable {
  Shard shards[MOST_SHARDS];
  _Atomic guint32 arena_used;

  guint window, bucket_bits;
  gsize n_trips, capacity;
  gboolean has_hot_spot;
  guint16 pair_counts[1 << PAIR_BITS];
  atomic_size_t n_bytes;

  List *heads, *tails; /* `heads` is the allocation for all arrays */
  guint8 *trips;
  OdmLabel *labels;
  guint32 *arena;
  GStringChunk *texts;

  OdmPastTrip *pending; /* beside n_trips */
  gsize n_pending, n_shards;
};

static gsize
count_table_bytes (const OdmMemtable *memtable)
{
  return 2 * sizeof (List) << memtable->bucket_bits;
}

OdmMemtable *
odm_memtable_new (guint window, gsize capacity, GError **error)
{
  g_return_val_if_fail (capacity <= ODM_MOST_MEMTABLE_TRIPS, NULL);
  OdmMemtable memtable = { .window = window,
                           .bucket_bits = odm_bucket_bits (capacity / 2),
                           .capacity = capacity };
  gsize tables_size = count_table_bytes (&memtable);
  gsize trips_size = capacity * odm_stored_trip_size (window);
  gsize labels_size = capacity * sizeof (OdmLabel);
  /* All blocks that a list ever had add up to under four times its length, or to the least. Each
   * shard may have begun a slab of each size. Pages that stay untouched cost nothing. */
  gsize n_entries = 4 * (2 * capacity * window) + LEAST_BLOCK * tables_size / sizeof (List)
                    + (gsize) MOST_SHARDS * N_BLOCK_SIZES * SLAB_ENTRIES;
  guint8 *memory =
      odm_try_alloc (tables_size + trips_size + labels_size + n_entries * sizeof (guint32), error);
  if (!memory)
    return NULL;
  memtable.heads = memset (memory, 0, tables_size);
  memtable.tails = (List *) (memory + tables_size / 2);
  memtable.trips = memory + tables_size;
  memtable.labels = (OdmLabel *) (memtable.trips + trips_size);
  memtable.arena = (guint32 *) (memtable.labels + capacity);
  for (Shard *shard = memtable.shards; shard < memtable.shards + MOST_SHARDS; shard++)
    memset (shard->free_blocks, 0xff, sizeof shard->free_blocks);
  memtable.pending = g_new (OdmPastTrip, MIN (capacity, MOST_PENDING));
  memtable.texts = g_string_chunk_new (TEXTS_SIZE);
  return memcpy (odm_alloc (sizeof memtable), &memtable, sizeof memtable);
}

void
odm_memtable_free (OdmMemtable *memtable)
{
  g_string_chunk_free (memtable->texts);
  g_free (memtable->pending);
  odm_free (memtable->heads);
  odm_free (memtable);
}

gsize
odm_memtable_count_bytes (const OdmMemtable *memtable)
{
  return atomic_load_explicit (&memtable->n_bytes, memory_order_relaxed);
}

gboolean
odm_memtable_is_full (const OdmMemtable *memtable)
{
  return memtable->n_trips + memtable->n_pending == memtable->capacity || memtable->has_hot_spot;
}

static inline gsize
find_bucket (const OdmMemtable *memtable, gint64 link)
{
  return odm_scramble (link) >> (64 - memtable->bucket_bits);
}

static inline OdmTrip *
get_trip (const OdmMemtable *memtable, gsize number)
{
  return (OdmTrip *) (memtable->trips + number * odm_stored_trip_size (memtable->window));
}

/* ---- Listing trips. Each thread takes a range of the buckets. ---- */

/* Small blocks come by the slab, so that threads seldom share a cache line. */
static void
add_free_blocks (OdmMemtable *memtable, guint32 *spare, guint32 size)
{
  guint32 slab = MAX (size, SLAB_ENTRIES);
  *spare = atomic_fetch_add_explicit (&memtable->arena_used, slab, memory_order_relaxed);
  for (guint32 start = *spare, end = start + slab; start < end; start += size)
    memtable->arena[start] = start + size < end ? start + size : NO_BLOCK;
}

static guint32
take_block (OdmMemtable *memtable, Shard *shard, guint32 size)
{
  guint32 *spare = &shard->free_blocks[__builtin_ctz (size)];
  if (*spare == NO_BLOCK)
    add_free_blocks (memtable, spare, size);
  guint32 start = *spare;
  *spare = memtable->arena[start];
  odm_prefetch (memtable->arena + (*spare == NO_BLOCK ? 0 : *spare));
  return start;
}

static void
move_to_larger_block (OdmMemtable *memtable, Shard *shard, List *list)
{
  guint32 start = take_block (memtable, shard, MAX (2 * list->length, LEAST_BLOCK));
  if (list->length > 0) {
    guint32 *spare = &shard->free_blocks[__builtin_ctz (list->length)];
    memcpy (memtable->arena + start, memtable->arena + list->start,
            list->length * sizeof (guint32));
    memtable->arena[list->start] = *spare;
    *spare = list->start;
  }
  list->start = start;
  shard->has_long_list |= list->length == LONGEST_LIST;
}

typedef struct {
  guint32 bucket, number; /* the tails' buckets follow the heads' */
} Entry;

/* Each loop asks for the memory that a later step will need. */
static void
append_entries (OdmMemtable *memtable, Shard *shard, const Entry *entries, gsize count)
{
  for (gsize i = 0; i < count + 2 * PREFETCH_ENTRIES; i++) {
    if (i < count)
      odm_prefetch (&memtable->heads[entries[i].bucket]);
    if (i - PREFETCH_ENTRIES < count) {
      const List *list = &memtable->heads[entries[i - PREFETCH_ENTRIES].bucket];
      odm_prefetch (memtable->arena + list->start + list->length);
    }
    if (i < 2 * PREFETCH_ENTRIES)
      continue;
    const Entry *entry = &entries[i - 2 * PREFETCH_ENTRIES];
    List *list = &memtable->heads[entry->bucket];
    if (G_UNLIKELY ((list->length & ((list->length - 1) | (LEAST_BLOCK - 1))) == 0))
      move_to_larger_block (memtable, shard, list);
    memtable->arena[list->start + list->length++] = entry->number;
  }
}

/* Side 0 is the heads, and side 1 the tails. */
static inline const gint64 *
get_link (const OdmPastTrip *past, gsize side, guint from_end)
{
  return side == 0 ? past->ends.start_keys + from_end
                   : past->ends.end_keys + (gssize) from_end * past->ends.end_step;
}

static void
prefetch_window (const OdmPastTrip *past, gsize side)
{
  odm_prefetch (get_link (past, side, 0));
  odm_prefetch (get_link (past, side, past->trip.n_keys / 2U));
  odm_prefetch (get_link (past, side, past->trip.n_keys - 1U));
}

/* Enters the pending trips in those of the side's buckets that are in the range. */
static void
list_side (OdmMemtable *memtable, Shard *shard, gsize side, OdmRange buckets)
{
  Entry entries[ENTRIES_TOGETHER + ODM_LARGEST_WINDOW];
  gsize count = 0, n_pending = memtable->n_pending;
  for (gsize i = 0; i < n_pending; i++) {
    const OdmPastTrip *past = &memtable->pending[i];
    prefetch_window (&memtable->pending[MIN (i + PREFETCH_TRIPS, n_pending - 1)], side);
    for (guint link = 0, n_keys = MIN (past->trip.n_keys, memtable->window); link < n_keys;
         link++) {
      gsize bucket =
          (side << memtable->bucket_bits) + find_bucket (memtable, *get_link (past, side, link));
      entries[count] = (Entry){ (guint32) bucket, (guint32) (memtable->n_trips + i) };
      count += bucket - buckets.begin < odm_range_length (buckets) ? 1 : 0;
    }
    if (count >= ENTRIES_TOGETHER || i + 1 == n_pending) {
      append_entries (memtable, shard, entries, count);
      count = 0;
    }
  }
}

/* ---- Adding ---- */

static OdmRange
get_part (const OdmMemtable *memtable, gsize shard, gsize whole)
{
  return (OdmRange){ whole * shard / memtable->n_shards, whole * (shard + 1) / memtable->n_shards };
}

/* Only a hint, which a kernel before 5.14 refuses. */
static void
populate (gconstpointer from, gsize size)
{
  gsize lead = (guintptr) from % (gsize) getpagesize ();
  madvise ((guint8 *) from - lead, lead + size, MADV_POPULATE_WRITE);
}

/* Shards that meet a fresh huge page would each clear one, and all wait for that. So another thread
 * gets the pages that a next batch of this size will need. */
static void
prepare_next_pages (const OdmMemtable *memtable)
{
  gsize first = memtable->n_trips + memtable->n_pending;
  gsize count = MIN (memtable->n_pending, memtable->capacity - first);
  populate (get_trip (memtable, first), count * odm_stored_trip_size (memtable->window));
  populate (memtable->labels + first, count * sizeof (OdmLabel));
  populate (memtable->arena + memtable->arena_used,
            count * 8 * memtable->window * sizeof (guint32));
}

static void
commit_shard (OdmMemtable *memtable, gsize shard)
{
  OdmRange buckets = get_part (memtable, shard, (gsize) 2 << memtable->bucket_bits),
           trips = get_part (memtable, shard, memtable->n_pending);
  for (gsize side = buckets.begin >> memtable->bucket_bits;
       side << memtable->bucket_bits < buckets.end; side++)
    list_side (memtable, &memtable->shards[shard], side, buckets);
  for (gsize i = trips.begin; i < trips.end; i++) {
    gsize number = memtable->n_trips + i;
    odm_past_trip_store (&memtable->pending[i], memtable->window, (guint32) number,
                         get_trip (memtable, number));
    memtable->labels[number] = memtable->pending[i].label;
  }
}

gsize
odm_memtable_begin_commit (OdmMemtable *memtable, guint threads)
{
  memtable->n_shards =
      CLAMP (memtable->n_pending / FEWEST_TRIPS_A_SHARD, 1, MIN (threads, MOST_SHARDS));
  gboolean has_spare_thread = memtable->n_shards > 1 && threads > memtable->n_shards;
  return memtable->n_shards + (has_spare_thread ? 1 : 0);
}

gboolean
odm_memtable_run_commit_task (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmMemtable *memtable = data;
  if (task < memtable->n_shards)
    commit_shard (memtable, task);
  else
    prepare_next_pages (memtable);
  return TRUE;
}

void
odm_memtable_end_commit (OdmMemtable *memtable)
{
  memtable->n_trips += memtable->n_pending;
  memtable->n_pending = 0;
  for (gsize i = 0; i < memtable->n_shards; i++)
    memtable->has_hot_spot |= memtable->shards[i].has_long_list;

  gsize trip_size = odm_stored_trip_size (memtable->window) + sizeof (OdmLabel);
  atomic_store_explicit (&memtable->n_bytes,
                         count_table_bytes (memtable) + memtable->n_trips * trip_size
                             + memtable->arena_used * sizeof (guint32),
                         memory_order_relaxed);
}

void
odm_memtable_commit (OdmMemtable *memtable, OdmPool *pool)
{
  odm_pool_run (pool, odm_memtable_begin_commit (memtable, odm_pool_get_threads (pool)),
                odm_memtable_run_commit_task, memtable, NULL, NULL);
  odm_memtable_end_commit (memtable);
}

void
odm_memtable_add (OdmMemtable *memtable, const OdmPastTrip *past, OdmPool *pool)
{
  OdmId *id = &memtable->pending[memtable->n_pending].label.id;
  memtable->pending[memtable->n_pending++] = *past;
  if (id->form == ODM_ID_STRING)
    id->text = g_string_chunk_insert_len (memtable->texts, id->text_size > 0 ? id->text : "",
                                          (gssize) id->text_size);
  guint64 pair = odm_scramble (*past->ends.start_keys);
  pair = odm_scramble ((gint64) (pair ^ pair >> 32) ^ *past->ends.end_keys);
  memtable->has_hot_spot |= ++memtable->pair_counts[pair >> (64 - PAIR_BITS)] >= MOST_AT_A_PAIR;
  if (memtable->n_pending == MOST_PENDING)
    odm_memtable_commit (memtable, pool);
}

OdmPastTrip
odm_memtable_get (const OdmMemtable *memtable, gsize number)
{
  return odm_past_trip_from_store (get_trip (memtable, number), memtable->window,
                                   &memtable->labels[number]);
}

GArray *
odm_memtable_get_chunks (const OdmMemtable *memtable)
{
  GArray *chunks = g_array_new (FALSE, FALSE, sizeof (OdmChunk));
  for (gsize first = 0; first < memtable->n_trips; first += ODM_CHUNK_TRIPS) {
    OdmChunk chunk = { (guint8 *) get_trip (memtable, first),
                       MIN (ODM_CHUNK_TRIPS, memtable->n_trips - first) };
    g_array_append_val (chunks, chunk);
  }
  return chunks;
}

/* ---- Searching ---- */

/* From its end, where a search begins. */
static inline void
prefetch_list (const OdmMemtable *memtable, const List *list)
{
  const guint32 *last = memtable->arena + list->start + MAX (list->length, 1) - 1;
  for (gsize back = 0; back < MIN (list->length, MOST_PREFETCHED);
       back += ODM_ALIGNMENT / sizeof *last)
    odm_prefetch (last - back);
  odm_prefetch (memtable->arena + list->start);
}

void
odm_memtable_prefetch (const OdmMemtable *memtable, const OdmQueries *queries, gsize row)
{
  gsize near = row + PREFETCH_ROWS, far = near + PREFETCH_ROWS;
  if (far < queries->n_queries) {
    odm_prefetch (&memtable->heads[find_bucket (memtable, queries->start_keys[far])]);
    odm_prefetch (&memtable->tails[find_bucket (memtable, queries->end_keys[far])]);
  }
  if (near < queries->n_queries) {
    prefetch_list (memtable, &memtable->heads[find_bucket (memtable, queries->start_keys[near])]);
    prefetch_list (memtable, &memtable->tails[find_bucket (memtable, queries->end_keys[near])]);
  }
}

typedef struct {
  const OdmMemtable *memtable;
  OdmRange numbers;
  gint64 origin, destination;
  OdmMemtableFunc visit;
  gpointer data;
} Search;

/* Returns FALSE to stop. */
static gboolean
check (const Search *search, guint32 number)
{
  const OdmTrip *trip = get_trip (search->memtable, number);
  const gint64 *links = (const gint64 *) (trip + 1);
  if (number < search->numbers.begin)
    return FALSE;
  return number >= search->numbers.end || !odm_has_link (links, trip->n_keys, search->origin)
         || !odm_has_link (links + search->memtable->window, trip->n_keys, search->destination)
         || search->visit (number, trip, search->data);
}

static void
intersect_by_lookups (const Search *search, List few, List many)
{
  const guint32 *arena = search->memtable->arena, *numbers = arena + few.start;
  OdmRange rest = { many.start, many.start + many.length };
  for (guint32 i = few.length; i-- > 0;) {
    gsize place = odm_bisect (arena, rest, numbers[i]);
    if (place < rest.end && arena[place] == numbers[i] && !check (search, numbers[i]))
      return;
    rest.end = place;
  }
}

static void
intersect_by_bitmap (const Search *search, List few, List many, OdmMemtableScratch scratch)
{
  const guint32 *marked = search->memtable->arena + few.start,
                *numbers = search->memtable->arena + many.start;
  for (guint32 i = 0; i < few.length; i++)
    scratch[marked[i] / 64] |= (guint64) 1 << marked[i] % 64;
  for (guint32 i = many.length; i-- > 0;) {
    if (G_LIKELY ((scratch[numbers[i] / 64] >> numbers[i] % 64 & 1) == 0))
      continue;
    scratch[numbers[i] / 64] ^= (guint64) 1 << numbers[i] % 64;
    if (!check (search, numbers[i]))
      break;
  }
  for (guint32 i = 0; i < few.length; i++)
    scratch[marked[i] / 64] = 0;
}

void
odm_memtable_search (const OdmMemtable *memtable, OdmRange numbers, const OdmQueries *queries,
                     gsize row, OdmMemtableScratch scratch, OdmMemtableFunc visit, gpointer data)
{
  Search search = {
    memtable, numbers, queries->start_keys[row], queries->end_keys[row], visit, data
  };
  List heads = memtable->heads[find_bucket (memtable, search.origin)],
       tails = memtable->tails[find_bucket (memtable, search.destination)];
  List few = heads.length < tails.length ? heads : tails,
       many = heads.length < tails.length ? tails : heads;
  if (few.length * LOPSIDED <= many.length)
    intersect_by_lookups (&search, few, many);
  else
    intersect_by_bitmap (&search, few, many, scratch);
}
