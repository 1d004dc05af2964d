#include "match/live/recent.h"

#include <string.h>

#include "support/memory.h"

#define BUCKET_BITS 10
#define N_BUCKETS (1 << BUCKET_BITS)
#define WORDS_A_LINE (ODM_ALIGNMENT / sizeof (guint64))
#define TEXTS_SIZE 4096

struct OdmRecent {
  guint window;
  gsize size;
  gsize row_words;
  guint64 *heads, *tails; /* `heads` is the allocation for all four arrays */
  guint8 *trips;
  OdmLabel *labels;
  GStringChunk *texts;
};

OdmRecent *
odm_recent_new (guint window, gsize capacity, GError **error)
{
  /* An odd number of cache lines, or the words being filled would all share one set of the cache.
   */
  gsize row_words = ((capacity + 64 * WORDS_A_LINE - 1) / (64 * WORDS_A_LINE) | 1) * WORDS_A_LINE;
  gsize table_size = N_BUCKETS * row_words * sizeof (guint64);
  gsize trips_size = capacity * odm_stored_trip_size (window);
  gsize size = 2 * table_size + trips_size + capacity * sizeof (OdmLabel);
  guint8 *memory = odm_try_alloc (size, error);
  if (!memory)
    return NULL;
  OdmRecent recent = { .window = window,
                       .size = size,
                       .row_words = row_words,
                       .heads = memset (memory, 0, 2 * table_size),
                       .tails = (guint64 *) (memory + table_size),
                       .trips = memory + 2 * table_size,
                       .labels = (OdmLabel *) (memory + 2 * table_size + trips_size),
                       .texts = g_string_chunk_new (TEXTS_SIZE) };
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
  return recent->size;
}

static inline gsize
find_row (const OdmRecent *recent, gint64 link)
{
  return (odm_link_to_key (link) >> (64 - BUCKET_BITS)) * recent->row_words;
}

static inline OdmTrip *
get_trip (const OdmRecent *recent, gsize number)
{
  return (OdmTrip *) (recent->trips + number * odm_stored_trip_size (recent->window));
}

void
odm_recent_set (OdmRecent *recent, gsize number, const OdmPastTrip *past)
{
  OdmTrip *trip = get_trip (recent, number);
  odm_past_trip_store (past, recent->window, (guint32) number, trip);
  const gint64 *links = (const gint64 *) (trip + 1);
  guint64 bit = (guint64) 1 << number % 64;
  for (guint i = 0; i < trip->reach; i++) {
    recent->heads[find_row (recent, links[i]) + number / 64] |= bit;
    recent->tails[find_row (recent, links[recent->window + i]) + number / 64] |= bit;
  }
  OdmId *id = &recent->labels[number].id;
  recent->labels[number] = past->label;
  if (id->form == ODM_ID_STRING)
    id->text = g_string_chunk_insert_len (recent->texts, id->text_size > 0 ? id->text : "",
                                          (gssize) id->text_size);
}

OdmPastTrip
odm_recent_get (const OdmRecent *recent, gsize number)
{
  return odm_past_trip_from_store (get_trip (recent, number), recent->window,
                                   &recent->labels[number]);
}

static inline gboolean
share_a_bit (const guint64 *heads, const guint64 *tails)
{
  guint64 shared = 0;
  for (gsize i = 0; i < WORDS_A_LINE; i++)
    shared |= heads[i] & tails[i];
  return shared != 0;
}

static inline gboolean
joins (const OdmRecent *recent, const OdmTrip *trip, gint64 origin, gint64 destination)
{
  const gint64 *links = (const gint64 *) (trip + 1);
  return odm_has_link (links, trip->reach, origin)
         && odm_has_link (links + recent->window, trip->reach, destination);
}

void
odm_recent_search (const OdmRecent *recent, OdmRange numbers, gint64 origin, gint64 destination,
                   OdmRecentFunc visit, gpointer data)
{
  const guint64 *heads = recent->heads + find_row (recent, origin),
                *tails = recent->tails + find_row (recent, destination);
  for (gsize word = (numbers.end + 63) / 64; word * 64 > numbers.begin;) {
    if (word % WORDS_A_LINE == 0
        && !share_a_bit (heads + word - WORDS_A_LINE, tails + word - WORDS_A_LINE)) {
      word -= WORDS_A_LINE;
      continue;
    }
    word--;
    for (guint64 bits = heads[word] & tails[word]; bits != 0;) {
      guint bit = 63 - (guint) __builtin_clzll (bits);
      bits ^= (guint64) 1 << bit;
      gsize number = word * 64 + bit;
      const OdmTrip *trip = get_trip (recent, number);
      if (number >= numbers.begin && number < numbers.end
          && joins (recent, trip, origin, destination) && !visit (number, trip, data))
        return;
    }
  }
}
