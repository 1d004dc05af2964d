#include "estimate/examples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "estimate/routes.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/memory.h"

#define FIRST_SLOTS 1024
#define FIRST_CHUNK_STEPS ((gsize) 1 << 14)
#define MOST_CHUNK_STEPS ((gsize) 1 << 23)

typedef struct {
  guint64 key; /* 0 if the slot is empty */
  guint32 place;
} Slot;

struct OdmExamples {
  OdmBytes examples, places;

  /* Steps never move, since growing one array of gigabytes could need twice the room. */
  GPtrArray *chunks;
  guint32 *free_steps;
  gsize n_free_steps, chunk_steps;

  Slot *slots; /* key -> place */
  gsize n_slots;
  guint64 salt;
};

static gboolean
fail_without_memory (gsize size, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                   "out of memory when asking for %s more bytes; train on fewer trips",
                   ODM_COUNT (size));
}

gpointer
odm_try_alloc_for_training (gsize size, GError **error)
{
  gpointer memory = odm_try_alloc (size, NULL);
  if (!memory)
    fail_without_memory (size, error);
  return memory;
}

/* odm_bytes_append, which would abort without memory. */
static gboolean
try_append (OdmBytes *bytes, gconstpointer item, gsize size, GError **error)
{
  if (bytes->capacity - bytes->size < size) {
    gsize capacity = bytes->size + bytes->size / 2 + 64 * size;
    guint8 *data = g_try_realloc (bytes->data, capacity);
    if (!data)
      return fail_without_memory (capacity - bytes->capacity, error);
    *bytes = (OdmBytes){ data, bytes->size, capacity };
  }
  odm_bytes_append (bytes, item, size);
  return TRUE;
}

OdmExamples *
odm_examples_new (void)
{
  OdmExamples *examples = g_new0 (OdmExamples, 1);
  examples->chunks = g_ptr_array_new_with_free_func (odm_free);
  examples->salt = odm_new_salt ();
  odm_bytes_append (&examples->places, &(OdmPlaceFacts){ 0 }, sizeof (OdmPlaceFacts));
  return examples;
}

void
odm_examples_free (OdmExamples *examples)
{
  odm_bytes_clear (&examples->examples);
  odm_bytes_clear (&examples->places);
  g_ptr_array_unref (examples->chunks);
  odm_free (examples->slots);
  g_free (examples);
}

static OdmLesson
view (const OdmExamples *examples)
{
  return (OdmLesson){ (const OdmExample *) examples->examples.data,
                      examples->examples.size / sizeof (OdmExample),
                      (const OdmPlaceFacts *) examples->places.data,
                      examples->places.size / sizeof (OdmPlaceFacts) };
}

/* ---- Numbering places ---- */

static Slot *
home_of (const OdmExamples *examples, guint64 key)
{
  return &examples->slots[odm_home_slot (key, examples->salt, examples->n_slots)];
}

/* The key's slot, or else the empty one where it would go. */
static Slot *
find (const OdmExamples *examples, guint64 key)
{
  Slot *slot = home_of (examples, key);
  while (slot->key != key && slot->key != 0)
    slot = slot + 1 < examples->slots + examples->n_slots ? slot + 1 : examples->slots;
  return slot;
}

static gboolean
make_room_for_places (OdmExamples *examples, gsize more, GError **error)
{
  OdmLesson lesson = view (examples);
  if (2 * (lesson.n_places + more) <= examples->n_slots)
    return TRUE;
  gsize n_slots = MAX (4 * (lesson.n_places + more), FIRST_SLOTS);
  Slot *slots = odm_try_alloc_for_training (n_slots * sizeof *slots, error);
  if (!slots)
    return FALSE;
  odm_free (examples->slots);
  examples->slots = memset (slots, 0, n_slots * sizeof *slots);
  examples->n_slots = n_slots;
  for (guint32 place = 1; place < lesson.n_places; place++)
    *find (examples, lesson.places[place].key) = (Slot){ lesson.places[place].key, place };
  return TRUE;
}

/* Leaves *place alone if the place is new and there are too many. */
static gboolean
find_or_add (OdmExamples *examples, OdmPlaceFacts facts, guint32 *place, GError **error)
{
  Slot *slot = find (examples, facts.key);
  gsize n_places = view (examples).n_places;
  if (slot->key == 0 && n_places < ODM_MOST_PLACES) {
    if (!try_append (&examples->places, &facts, sizeof facts, error))
      return FALSE;
    *slot = (Slot){ facts.key, (guint32) n_places };
  }
  if (slot->key != 0)
    *place = slot->place;
  return TRUE;
}

/* `link` is NULL for a last step. */
static gboolean
add_turn (OdmExamples *examples, guint64 key, const gint64 *link, guint32 *step, GError **error)
{
  *step = 0;
  return (!link
          || find_or_add (examples, (OdmPlaceFacts){ .key = odm_link_key (link) }, step, error))
         && find_or_add (examples, (OdmPlaceFacts){ key, *step, TRUE }, step, error);
}

static gboolean
number_steps (OdmExamples *examples, const gint64 *links, gsize n_links, guint32 *steps,
              GError **error)
{
  for (gsize first = 0; first <= n_links; first += ODM_STEPS_AT_A_TIME) {
    guint64 keys[ODM_STEPS_AT_A_TIME];
    gsize count = MIN (ODM_STEPS_AT_A_TIME, n_links + 1 - first);
    if (!make_room_for_places (examples, 2 * count, error))
      return FALSE;
    for (gsize i = 0; i < count; i++) {
      keys[i] = odm_turn_key (links, n_links, first + i);
      odm_prefetch (home_of (examples, keys[i]));
    }
    for (gsize i = 0, at = first; i < count; i++, at++) {
      steps[at] = find (examples, keys[i])->place;
      if (steps[at] == 0
          && !add_turn (examples, keys[i], at < n_links ? links + at : NULL, steps + at, error))
        return FALSE;
    }
  }
  return TRUE;
}

/* ---- Examples ---- */

static guint32 *
take_steps (OdmExamples *examples, gsize count, GError **error)
{
  if (examples->n_free_steps < count) {
    examples->chunk_steps = CLAMP (2 * examples->chunk_steps, FIRST_CHUNK_STEPS, MOST_CHUNK_STEPS);
    /* Leaves room for the allocator's header, which would otherwise cost another huge page. */
    gsize n_steps = MAX (count, examples->chunk_steps - ODM_ALIGNMENT);
    guint32 *chunk = odm_try_alloc_for_training (n_steps * sizeof *chunk, error);
    if (!chunk)
      return NULL;
    g_ptr_array_add (examples->chunks, chunk);
    examples->free_steps = chunk;
    examples->n_free_steps = n_steps;
  }
  examples->free_steps += count;
  examples->n_free_steps -= count;
  return examples->free_steps - count;
}

/* With it, the order of trips that have a depart does not change the model. */
static guint64
fingerprint (const OdmDeparture *departure, double eta)
{
  double numbers[] = { eta, fmax (departure->dist, 0), fmax (departure->simple_eta, 0) };
  return XXH3_64bits_withSeed (departure->links, departure->n_links * sizeof *departure->links,
                               XXH3_64bits (numbers, sizeof numbers));
}

gboolean
odm_examples_add (OdmExamples *examples, const OdmDeparture *departure, double eta, GError **error)
{
  OdmTraits traits = odm_traits_of (departure);
  guint32 *steps = take_steps (examples, traits.n_links + 1, error);
  OdmExample example = {
    .steps = steps,
    .traits = traits,
    .pace = (float) log (eta) - traits.sizes[ODM_SIZE_LINKS],
    .depart = departure->depart,
    .tie_break =
        isnan (departure->depart) ? view (examples).n_examples : fingerprint (departure, eta),
  };
  return steps && number_steps (examples, departure->links, traits.n_links, steps, error)
         && try_append (&examples->examples, &example, sizeof example, error);
}

static int
compare_ages (const void *one, const void *other)
{
  const OdmExample *a = one, *b = other;
  double a_time = isnan (a->depart) ? -INFINITY : a->depart;
  double b_time = isnan (b->depart) ? -INFINITY : b->depart;
  if (a_time != b_time)
    return a_time < b_time ? -1 : 1;
  return (a->tie_break > b->tie_break) - (a->tie_break < b->tie_break);
}

OdmLesson
odm_examples_sort (OdmExamples *examples)
{
  OdmLesson lesson = view (examples);
  if (lesson.n_examples > 0)
    qsort (examples->examples.data, lesson.n_examples, sizeof (OdmExample), compare_ages);
  return lesson;
}
