#include "match/live/recent.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/memory.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define TEXTS_SIZE 4096

/* A list's room is a power of two, and doubles when it is filled. */
#define LEAST_ROOM 8U
#define LONGEST_LIST 8192U
#define N_ROOM_SIZES 32
#define NO_ROOM G_MAXUINT32
#define SLAB_ENTRIES 256U

/* A list can pass LONGEST_LIST by so many trips before that is noticed. */
#define MOST_WAITING 4096

#define MOST_SHARES 8
#define FEWEST_TRIPS_A_SHARE 128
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
  /* By size: the first entry of each room leads to the next. */
  _Alignas(ODM_ALIGNMENT) guint32 spare_rooms[N_ROOM_SIZES];
  gboolean has_long_list;
} Share;

struct OdmRecent {
  Share shares[MOST_SHARES];
  _Atomic guint32 arena_used;

  guint window, bucket_bits;
  gsize n_trips, capacity;
  gboolean has_long_list;
  atomic_size_t n_bytes;

  List *heads, *tails; /* `heads` is the allocation for all arrays */
  guint8 *trips;
  OdmLabel *labels;
  guint32 *arena;
  GStringChunk *texts;

  OdmPastTrip *waiting; /* beside n_trips */
  gsize n_waiting, n_shares;
};

static gsize
count_table_bytes (const OdmRecent *recent)
{
  return 2 * sizeof (List) << recent->bucket_bits;
}

OdmRecent *
odm_recent_new (guint window, gsize capacity, GError **error)
{
  g_return_val_if_fail (capacity <= ODM_MOST_RECENT_TRIPS, NULL);
  OdmRecent recent = { .window = window,
                       .bucket_bits = odm_bucket_bits (capacity / 2),
                       .capacity = capacity };
  gsize tables_size = count_table_bytes (&recent);
  gsize trips_size = capacity * odm_stored_trip_size (window);
  gsize labels_size = capacity * sizeof (OdmLabel);
  /* All rooms that a list ever had add up to under four times its length, or to the least. Each
   * share may have begun a slab of each size. Pages that stay untouched cost nothing. */
  gsize n_entries = 4 * (2 * capacity * window) + LEAST_ROOM * tables_size / sizeof (List)
                    + (gsize) MOST_SHARES * N_ROOM_SIZES * SLAB_ENTRIES;
  guint8 *memory =
      odm_try_alloc (tables_size + trips_size + labels_size + n_entries * sizeof (guint32), error);
  if (!memory)
    return NULL;
  recent.heads = memset (memory, 0, tables_size);
  recent.tails = (List *) (memory + tables_size / 2);
  recent.trips = memory + tables_size;
  recent.labels = (OdmLabel *) (recent.trips + trips_size);
  recent.arena = (guint32 *) (recent.labels + capacity);
  for (Share *share = recent.shares; share < recent.shares + MOST_SHARES; share++)
    memset (share->spare_rooms, 0xff, sizeof share->spare_rooms);
  recent.waiting = g_new (OdmPastTrip, MIN (capacity, MOST_WAITING));
  recent.texts = g_string_chunk_new (TEXTS_SIZE);
  return memcpy (odm_alloc (sizeof recent), &recent, sizeof recent);
}

void
odm_recent_free (OdmRecent *recent)
{
  g_string_chunk_free (recent->texts);
  g_free (recent->waiting);
  odm_free (recent->heads);
  odm_free (recent);
}

gsize
odm_recent_count_bytes (const OdmRecent *recent)
{
  return atomic_load_explicit (&recent->n_bytes, memory_order_relaxed);
}

gboolean
odm_recent_is_full (const OdmRecent *recent)
{
  return recent->n_trips + recent->n_waiting == recent->capacity || recent->has_long_list;
}

static inline gsize
find_bucket (const OdmRecent *recent, gint64 link)
{
  return odm_link_to_key (link) >> (64 - recent->bucket_bits);
}

static inline OdmTrip *
get_trip (const OdmRecent *recent, gsize number)
{
  return (OdmTrip *) (recent->trips + number * odm_stored_trip_size (recent->window));
}

/* ---- Listing trips. Each thread takes a range of the buckets. ---- */

/* Small rooms come by the slab, so that threads seldom share a cache line. */
static void
add_spare_rooms (OdmRecent *recent, guint32 *spare, guint32 size)
{
  guint32 slab = MAX (size, SLAB_ENTRIES);
  *spare = atomic_fetch_add_explicit (&recent->arena_used, slab, memory_order_relaxed);
  for (guint32 start = *spare, end = start + slab; start < end; start += size)
    recent->arena[start] = start + size < end ? start + size : NO_ROOM;
}

static guint32
take_room (OdmRecent *recent, Share *share, guint32 size)
{
  guint32 *spare = &share->spare_rooms[__builtin_ctz (size)];
  if (*spare == NO_ROOM)
    add_spare_rooms (recent, spare, size);
  guint32 start = *spare;
  *spare = recent->arena[start];
  odm_prefetch (recent->arena + (*spare == NO_ROOM ? 0 : *spare));
  return start;
}

static void
move_to_larger_room (OdmRecent *recent, Share *share, List *list)
{
  guint32 start = take_room (recent, share, MAX (2 * list->length, LEAST_ROOM));
  if (list->length > 0) {
    guint32 *spare = &share->spare_rooms[__builtin_ctz (list->length)];
    memcpy (recent->arena + start, recent->arena + list->start, list->length * sizeof (guint32));
    recent->arena[list->start] = *spare;
    *spare = list->start;
  }
  list->start = start;
  share->has_long_list |= list->length == LONGEST_LIST;
}

typedef struct {
  guint32 bucket, number; /* the tails' buckets follow the heads' */
} Entry;

/* Each loop asks for the memory that a later step will need. */
static void
append_entries (OdmRecent *recent, Share *share, const Entry *entries, gsize count)
{
  for (gsize i = 0; i < count + 2 * PREFETCH_ENTRIES; i++) {
    if (i < count)
      odm_prefetch (&recent->heads[entries[i].bucket]);
    if (i - PREFETCH_ENTRIES < count) {
      const List *list = &recent->heads[entries[i - PREFETCH_ENTRIES].bucket];
      odm_prefetch (recent->arena + list->start + list->length);
    }
    if (i < 2 * PREFETCH_ENTRIES)
      continue;
    const Entry *entry = &entries[i - 2 * PREFETCH_ENTRIES];
    List *list = &recent->heads[entry->bucket];
    if (G_UNLIKELY ((list->length & ((list->length - 1) | (LEAST_ROOM - 1))) == 0))
      move_to_larger_room (recent, share, list);
    recent->arena[list->start + list->length++] = entry->number;
  }
}

/* Side 0 is the heads, and side 1 the tails. */
static inline const gint64 *
get_link (const OdmPastTrip *past, gsize side, guint from_end)
{
  return side == 0 ? past->head + from_end : past->tail + (gssize) from_end * past->tail_step;
}

static void
prefetch_window (const OdmPastTrip *past, gsize side)
{
  odm_prefetch (get_link (past, side, 0));
  odm_prefetch (get_link (past, side, past->trip.reach / 2U));
  odm_prefetch (get_link (past, side, past->trip.reach - 1U));
}

/* Enters the waiting trips in those of the side's buckets that are in the range. */
static void
list_side (OdmRecent *recent, Share *share, gsize side, OdmRange buckets)
{
  Entry entries[ENTRIES_TOGETHER + ODM_LARGEST_WINDOW];
  gsize count = 0, n_waiting = recent->n_waiting;
  for (gsize i = 0; i < n_waiting; i++) {
    const OdmPastTrip *past = &recent->waiting[i];
    prefetch_window (&recent->waiting[MIN (i + PREFETCH_TRIPS, n_waiting - 1)], side);
    for (guint link = 0, reach = MIN (past->trip.reach, recent->window); link < reach; link++) {
      gsize bucket =
          (side << recent->bucket_bits) + find_bucket (recent, *get_link (past, side, link));
      entries[count] = (Entry){ (guint32) bucket, (guint32) (recent->n_trips + i) };
      count += bucket - buckets.begin < odm_range_length (buckets) ? 1 : 0;
    }
    if (count >= ENTRIES_TOGETHER || i + 1 == n_waiting) {
      append_entries (recent, share, entries, count);
      count = 0;
    }
  }
}

/* ---- Adding ---- */

static OdmRange
get_part (const OdmRecent *recent, gsize share, gsize whole)
{
  return (OdmRange){ whole * share / recent->n_shares, whole * (share + 1) / recent->n_shares };
}

/* Only a hint, which a kernel before 5.14 refuses. */
static void
populate (gconstpointer from, gsize size)
{
  gsize lead = (guintptr) from % (gsize) getpagesize ();
  madvise ((guint8 *) from - lead, lead + size, MADV_POPULATE_WRITE);
}

/* Shares that meet a fresh huge page would each clear one, and all wait for that. So another thread
 * gets the pages that a next batch of this size will need. */
static void
prepare_next_pages (const OdmRecent *recent)
{
  gsize first = recent->n_trips + recent->n_waiting;
  gsize count = MIN (recent->n_waiting, recent->capacity - first);
  populate (get_trip (recent, first), count * odm_stored_trip_size (recent->window));
  populate (recent->labels + first, count * sizeof (OdmLabel));
  populate (recent->arena + recent->arena_used, count * 8 * recent->window * sizeof (guint32));
}

static void
settle_share (OdmRecent *recent, gsize share)
{
  OdmRange buckets = get_part (recent, share, (gsize) 2 << recent->bucket_bits),
           trips = get_part (recent, share, recent->n_waiting);
  for (gsize side = buckets.begin >> recent->bucket_bits; side << recent->bucket_bits < buckets.end;
       side++)
    list_side (recent, &recent->shares[share], side, buckets);
  for (gsize i = trips.begin; i < trips.end; i++) {
    gsize number = recent->n_trips + i;
    odm_past_trip_store (&recent->waiting[i], recent->window, (guint32) number,
                         get_trip (recent, number));
    recent->labels[number] = recent->waiting[i].label;
  }
}

gsize
odm_recent_begin_settling (OdmRecent *recent, guint threads)
{
  recent->n_shares =
      CLAMP (recent->n_waiting / FEWEST_TRIPS_A_SHARE, 1, MIN (threads, MOST_SHARES));
  gboolean has_spare_thread = recent->n_shares > 1 && threads > recent->n_shares;
  return recent->n_shares + (has_spare_thread ? 1 : 0);
}

void
odm_recent_run_settling_task (gsize task, gpointer data)
{
  OdmRecent *recent = data;
  if (task < recent->n_shares)
    settle_share (recent, task);
  else
    prepare_next_pages (recent);
}

void
odm_recent_end_settling (OdmRecent *recent)
{
  recent->n_trips += recent->n_waiting;
  recent->n_waiting = 0;
  for (gsize i = 0; i < recent->n_shares; i++)
    recent->has_long_list |= recent->shares[i].has_long_list;

  gsize trip_size = odm_stored_trip_size (recent->window) + sizeof (OdmLabel);
  atomic_store_explicit (&recent->n_bytes,
                         count_table_bytes (recent) + recent->n_trips * trip_size
                             + recent->arena_used * sizeof (guint32),
                         memory_order_relaxed);
}

void
odm_recent_settle (OdmRecent *recent, OdmCrew *crew)
{
  odm_crew_run (crew, odm_recent_begin_settling (recent, odm_crew_count_threads (crew)),
                odm_recent_run_settling_task, recent);
  odm_recent_end_settling (recent);
}

void
odm_recent_add (OdmRecent *recent, const OdmPastTrip *past, OdmCrew *crew)
{
  OdmId *id = &recent->waiting[recent->n_waiting].label.id;
  recent->waiting[recent->n_waiting++] = *past;
  if (id->form == ODM_ID_STRING)
    id->text = g_string_chunk_insert_len (recent->texts, id->text_size > 0 ? id->text : "",
                                          (gssize) id->text_size);
  if (recent->n_waiting == MOST_WAITING)
    odm_recent_settle (recent, crew);
}

OdmPastTrip
odm_recent_get (const OdmRecent *recent, gsize number)
{
  return odm_past_trip_from_store (get_trip (recent, number), recent->window,
                                   &recent->labels[number]);
}

GArray *
odm_recent_get_chunks (const OdmRecent *recent)
{
  GArray *chunks = g_array_new (FALSE, FALSE, sizeof (OdmChunk));
  for (gsize first = 0; first < recent->n_trips; first += ODM_CHUNK_TRIPS) {
    OdmChunk chunk = { (guint8 *) get_trip (recent, first),
                       MIN (ODM_CHUNK_TRIPS, recent->n_trips - first) };
    g_array_append_val (chunks, chunk);
  }
  return chunks;
}

/* ---- Searching ---- */

/* From its end, where a search begins. */
static inline void
prefetch_list (const OdmRecent *recent, const List *list)
{
  const guint32 *last = recent->arena + list->start + MAX (list->length, 1) - 1;
  for (gsize back = 0; back < MIN (list->length, MOST_PREFETCHED);
       back += ODM_ALIGNMENT / sizeof *last)
    odm_prefetch (last - back);
  odm_prefetch (recent->arena + list->start);
}

void
odm_recent_prefetch (const OdmRecent *recent, const OdmQueries *queries, gsize row)
{
  gsize near = row + PREFETCH_ROWS, far = near + PREFETCH_ROWS;
  if (far < queries->n_queries) {
    odm_prefetch (&recent->heads[find_bucket (recent, queries->origins[far])]);
    odm_prefetch (&recent->tails[find_bucket (recent, queries->destinations[far])]);
  }
  if (near < queries->n_queries) {
    prefetch_list (recent, &recent->heads[find_bucket (recent, queries->origins[near])]);
    prefetch_list (recent, &recent->tails[find_bucket (recent, queries->destinations[near])]);
  }
}

typedef struct {
  const OdmRecent *recent;
  OdmRange numbers;
  gint64 origin, destination;
  OdmRecentFunc visit;
  gpointer data;
} Search;

/* Returns FALSE to stop. */
static gboolean
check (const Search *search, guint32 number)
{
  const OdmTrip *trip = get_trip (search->recent, number);
  const gint64 *links = (const gint64 *) (trip + 1);
  if (number < search->numbers.begin)
    return FALSE;
  return number >= search->numbers.end || !odm_has_link (links, trip->reach, search->origin)
         || !odm_has_link (links + search->recent->window, trip->reach, search->destination)
         || search->visit (number, trip, search->data);
}

static void
intersect_by_lookups (const Search *search, List few, List many)
{
  const guint32 *arena = search->recent->arena, *numbers = arena + few.start;
  OdmRange rest = { many.start, many.start + many.length };
  for (guint32 i = few.length; i-- > 0;) {
    gsize place = odm_bisect (arena, rest, numbers[i]);
    if (place < rest.end && arena[place] == numbers[i] && !check (search, numbers[i]))
      return;
    rest.end = place;
  }
}

static void
intersect_by_marks (const Search *search, List few, List many, OdmRecentMarks marks)
{
  const guint32 *marked = search->recent->arena + few.start,
                *numbers = search->recent->arena + many.start;
  for (guint32 i = 0; i < few.length; i++)
    marks[marked[i] / 64] |= (guint64) 1 << marked[i] % 64;
  for (guint32 i = many.length; i-- > 0;) {
    if (G_LIKELY ((marks[numbers[i] / 64] >> numbers[i] % 64 & 1) == 0))
      continue;
    marks[numbers[i] / 64] ^= (guint64) 1 << numbers[i] % 64;
    if (!check (search, numbers[i]))
      break;
  }
  for (guint32 i = 0; i < few.length; i++)
    marks[marked[i] / 64] = 0;
}

void
odm_recent_search (const OdmRecent *recent, OdmRange numbers, const OdmQueries *queries, gsize row,
                   OdmRecentMarks marks, OdmRecentFunc visit, gpointer data)
{
  Search search = {
    recent, numbers, queries->origins[row], queries->destinations[row], visit, data
  };
  List heads = recent->heads[find_bucket (recent, search.origin)],
       tails = recent->tails[find_bucket (recent, search.destination)];
  List few = heads.length < tails.length ? heads : tails,
       many = heads.length < tails.length ? tails : heads;
  if (few.length * LOPSIDED <= many.length)
    intersect_by_lookups (&search, few, many);
  else
    intersect_by_marks (&search, few, many, marks);
}
