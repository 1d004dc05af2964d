#include "match/live/recent.h"

#include <stdatomic.h>
#include <string.h>

#include "support/memory.h"

#define TEXTS_SIZE 4096

/* A list's room is a power of two, and doubles when it is filled. */
#define LEAST_ROOM 8U
#define LONGEST_LIST 8192U
#define N_ROOM_SIZES 16
#define NO_ROOM G_MAXUINT32

/* Looking up each entry of a list pays if the other is so many times longer. */
#define LOPSIDED 24
#define MOST_PREFETCHED 64U

typedef struct {
  guint32 start, length; /* in the arena; the numbers ascend, and may repeat */
} List;

struct OdmRecent {
  guint window, bucket_bits;
  gsize n_trips, capacity;
  gboolean has_long_list;
  atomic_size_t n_bytes;

  List *heads, *tails; /* `heads` is the allocation for all arrays */
  guint8 *trips;
  OdmLabel *labels;
  guint32 *arena;
  guint32 arena_used;
  guint32 spare_rooms[N_ROOM_SIZES]; /* by size: the first entry of each leads to the next */
  GStringChunk *texts;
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
  /* All rooms that a list ever had add up to under four times its length, or to the least. Pages
   * that stay untouched cost nothing. */
  gsize n_entries = 4 * (2 * capacity * window) + LEAST_ROOM * tables_size / sizeof (List);
  guint8 *memory =
      odm_try_alloc (tables_size + trips_size + labels_size + n_entries * sizeof (guint32), error);
  if (!memory)
    return NULL;
  recent.heads = memset (memory, 0, tables_size);
  recent.tails = (List *) (memory + tables_size / 2);
  recent.trips = memory + tables_size;
  recent.labels = (OdmLabel *) (recent.trips + trips_size);
  recent.arena = (guint32 *) (recent.labels + capacity);
  memset (recent.spare_rooms, 0xff, sizeof recent.spare_rooms);
  recent.texts = g_string_chunk_new (TEXTS_SIZE);
  return g_memdup2 (&recent, sizeof recent);
}

void
odm_recent_free (OdmRecent *recent)
{
  g_string_chunk_free (recent->texts);
  odm_free (recent->heads);
  g_free (recent);
}

gsize
odm_recent_count_bytes (const OdmRecent *recent)
{
  return atomic_load_explicit (&recent->n_bytes, memory_order_relaxed);
}

gboolean
odm_recent_is_full (const OdmRecent *recent)
{
  return recent->n_trips == recent->capacity || recent->has_long_list;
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

/* ---- Adding ---- */

static guint32
take_room (OdmRecent *recent, guint32 size)
{
  guint32 *spare = &recent->spare_rooms[__builtin_ctz (size)], start = *spare;
  if (start == NO_ROOM)
    return (recent->arena_used += size) - size;
  *spare = recent->arena[start];
  odm_prefetch (recent->arena + (*spare == NO_ROOM ? 0 : *spare));
  return start;
}

static void
move_to_larger_room (OdmRecent *recent, List *list)
{
  guint32 start = take_room (recent, MAX (2 * list->length, LEAST_ROOM));
  if (list->length > 0) {
    guint32 *spare = &recent->spare_rooms[__builtin_ctz (list->length)];
    memcpy (recent->arena + start, recent->arena + list->start, list->length * sizeof (guint32));
    recent->arena[list->start] = *spare;
    *spare = list->start;
  }
  list->start = start;
  recent->has_long_list |= list->length == LONGEST_LIST;
}

static inline void
append (OdmRecent *recent, List *list, guint32 number)
{
  if (G_UNLIKELY ((list->length & ((list->length - 1) | (LEAST_ROOM - 1))) == 0))
    move_to_larger_room (recent, list);
  recent->arena[list->start + list->length++] = number;
}

static void
add_label (OdmRecent *recent, gsize number, const OdmLabel *label)
{
  OdmId *id = &recent->labels[number].id;
  recent->labels[number] = *label;
  if (id->form == ODM_ID_STRING)
    id->text = g_string_chunk_insert_len (recent->texts, id->text_size > 0 ? id->text : "",
                                          (gssize) id->text_size);
}

/* Each loop asks for the memory that the next will need. */
void
odm_recent_add (OdmRecent *recent, const OdmPastTrip *past)
{
  guint32 number = (guint32) recent->n_trips++;
  List *lists[2 * ODM_LARGEST_WINDOW];
  guint n_lists = 0;
  for (guint i = 0; i < MIN (past->trip.reach, recent->window); i++) {
    odm_prefetch (lists[n_lists++] = &recent->heads[find_bucket (recent, past->head[i])]);
    odm_prefetch (lists[n_lists++] =
                      &recent->tails[find_bucket (recent, odm_past_trip_get_tail (past, i))]);
  }
  odm_past_trip_store (past, recent->window, number, get_trip (recent, number));
  add_label (recent, number, &past->label);
  for (guint i = 0; i < n_lists; i++)
    odm_prefetch (recent->arena + lists[i]->start + lists[i]->length);
  for (guint i = 0; i < n_lists; i++)
    append (recent, lists[i], number);

  gsize trip_size = odm_stored_trip_size (recent->window) + sizeof (OdmLabel);
  atomic_store_explicit (&recent->n_bytes,
                         count_table_bytes (recent) + recent->n_trips * trip_size
                             + recent->arena_used * sizeof (guint32),
                         memory_order_relaxed);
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

static inline void
prefetch_list (const OdmRecent *recent, const List *list)
{
  for (guint32 at = 0; at < MIN (list->length, MOST_PREFETCHED); at += ODM_ALIGNMENT / sizeof at)
    odm_prefetch (recent->arena + list->start + at);
}

void
odm_recent_prefetch (const OdmRecent *recent, const OdmQueries *queries, OdmRange rows)
{
  for (gsize row = rows.begin; row < rows.end; row++) {
    odm_prefetch (&recent->heads[find_bucket (recent, queries->origins[row])]);
    odm_prefetch (&recent->tails[find_bucket (recent, queries->destinations[row])]);
  }
  for (gsize row = rows.begin; row < rows.end; row++) {
    prefetch_list (recent, &recent->heads[find_bucket (recent, queries->origins[row])]);
    prefetch_list (recent, &recent->tails[find_bucket (recent, queries->destinations[row])]);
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
