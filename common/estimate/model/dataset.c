#include "estimate/model/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "estimate/model/route-embedding.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/memory.h"

#define FIRST_SLOTS 1024
#define FIRST_CHUNK_STEPS ((gsize) 1 << 14)
#define MOST_CHUNK_STEPS ((gsize) 1 << 23)

typedef struct {
  guint64 key; /* 0 if the slot is empty */
  guint32 token;
} Slot;

struct OdmDatasetBuilder {
  const OdmZone *zone;
  OdmBytes examples, tokens;

  /* Steps never move, since growing one array of gigabytes could need twice the room. */
  GPtrArray *chunks;
  guint32 *free_steps;
  gsize n_free_steps, chunk_steps;

  Slot *slots; /* key -> token */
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

gboolean
odm_try_append (OdmBytes *bytes, gconstpointer item, gsize size, GError **error)
{
  if (bytes->capacity - bytes->size < size) {
    gsize capacity = bytes->size + bytes->size / 2 + 64 * size;
    guint8 *data = odm_check_memory (capacity - bytes->capacity, NULL)
                       ? g_try_realloc (bytes->data, capacity)
                       : NULL;
    if (!data)
      return fail_without_memory (capacity - bytes->capacity, error);
    *bytes = (OdmBytes){ data, bytes->size, capacity };
  }
  odm_bytes_append (bytes, item, size);
  return TRUE;
}

OdmDatasetBuilder *
odm_dataset_builder_new (const OdmZone *zone)
{
  OdmDatasetBuilder *builder = g_new0 (OdmDatasetBuilder, 1);
  builder->chunks = g_ptr_array_new_with_free_func (odm_free);
  builder->zone = zone;
  builder->salt = odm_new_salt ();
  odm_bytes_append (&builder->tokens, &(OdmToken){ 0 }, sizeof (OdmToken));
  return builder;
}

void
odm_dataset_builder_free (OdmDatasetBuilder *builder)
{
  odm_bytes_clear (&builder->examples);
  odm_bytes_clear (&builder->tokens);
  g_ptr_array_unref (builder->chunks);
  odm_free (builder->slots);
  g_free (builder);
}

static OdmDataset
view (const OdmDatasetBuilder *builder)
{
  return (OdmDataset){ (const OdmExample *) builder->examples.data,
                       builder->examples.size / sizeof (OdmExample),
                       (const OdmToken *) builder->tokens.data,
                       builder->tokens.size / sizeof (OdmToken) };
}

/* ---- Numbering tokens ---- */

static Slot *
home_of (const OdmDatasetBuilder *builder, guint64 key)
{
  return &builder->slots[odm_home_slot (key, builder->salt, builder->n_slots)];
}

/* The key's slot, or else the empty one where it would go. */
static Slot *
find (const OdmDatasetBuilder *builder, guint64 key)
{
  Slot *slot = home_of (builder, key);
  while (slot->key != key && slot->key != 0)
    slot = slot + 1 < builder->slots + builder->n_slots ? slot + 1 : builder->slots;
  return slot;
}

static gboolean
make_room_for_tokens (OdmDatasetBuilder *builder, gsize more, GError **error)
{
  OdmDataset dataset = view (builder);
  if (2 * (dataset.n_tokens + more) <= builder->n_slots)
    return TRUE;
  gsize n_slots = MAX (4 * (dataset.n_tokens + more), FIRST_SLOTS);
  Slot *slots = odm_try_alloc_for_training (n_slots * sizeof *slots, error);
  if (!slots)
    return FALSE;
  odm_free (builder->slots);
  builder->slots = memset (slots, 0, n_slots * sizeof *slots);
  builder->n_slots = n_slots;
  for (guint32 token = 1; token < dataset.n_tokens; token++)
    *find (builder, dataset.tokens[token].key) = (Slot){ dataset.tokens[token].key, token };
  return TRUE;
}

/* Leaves *token alone if the token is new and there are too many. */
static gboolean
find_or_add (OdmDatasetBuilder *builder, OdmToken facts, guint32 *token, GError **error)
{
  Slot *slot = find (builder, facts.key);
  gsize n_tokens = view (builder).n_tokens;
  if (slot->key == 0 && n_tokens < ODM_MOST_TOKENS) {
    if (!odm_try_append (&builder->tokens, &facts, sizeof facts, error))
      return FALSE;
    *slot = (Slot){ facts.key, (guint32) n_tokens };
  }
  if (slot->key != 0)
    *token = slot->token;
  return TRUE;
}

/* `link` is NULL for a last step. */
static gboolean
add_turn (OdmDatasetBuilder *builder, guint64 key, const gint64 *link, guint32 *step,
          GError **error)
{
  *step = 0;
  return (!link || find_or_add (builder, (OdmToken){ .key = odm_link_key (link) }, step, error))
         && find_or_add (builder, (OdmToken){ key, *step, TRUE }, step, error);
}

static gboolean
number_steps (OdmDatasetBuilder *builder, const gint64 *links, gsize n_links, guint32 *steps,
              GError **error)
{
  for (gsize first = 0; first <= n_links; first += ODM_STEPS_AT_A_TIME) {
    guint64 keys[ODM_STEPS_AT_A_TIME];
    gsize count = MIN (ODM_STEPS_AT_A_TIME, n_links + 1 - first);
    if (!make_room_for_tokens (builder, 2 * count, error))
      return FALSE;
    for (gsize i = 0; i < count; i++) {
      keys[i] = odm_turn_key (links, n_links, first + i);
      odm_prefetch (home_of (builder, keys[i]));
    }
    for (gsize i = 0, at = first; i < count; i++, at++) {
      steps[at] = find (builder, keys[i])->token;
      if (steps[at] == 0
          && !add_turn (builder, keys[i], at < n_links ? links + at : NULL, steps + at, error))
        return FALSE;
    }
  }
  return TRUE;
}

/* ---- Examples ---- */

static guint32 *
take_steps (OdmDatasetBuilder *builder, gsize count, GError **error)
{
  if (builder->n_free_steps < count) {
    builder->chunk_steps = CLAMP (2 * builder->chunk_steps, FIRST_CHUNK_STEPS, MOST_CHUNK_STEPS);
    /* Leaves room for the allocator's header, which would otherwise cost another huge page. */
    gsize n_steps = MAX (count, builder->chunk_steps - ODM_ALIGNMENT);
    guint32 *chunk = odm_try_alloc_for_training (n_steps * sizeof *chunk, error);
    if (!chunk)
      return NULL;
    g_ptr_array_add (builder->chunks, chunk);
    builder->free_steps = chunk;
    builder->n_free_steps = n_steps;
  }
  builder->free_steps += count;
  builder->n_free_steps -= count;
  return builder->free_steps - count;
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
odm_dataset_builder_add (OdmDatasetBuilder *builder, const OdmDeparture *departure, double eta,
                         GError **error)
{
  OdmFeatures features = odm_features_of (departure, builder->zone);
  guint32 *steps = take_steps (builder, features.n_links + 1, error);
  OdmExample example = {
    .steps = steps,
    .features = features,
    .pace = (float) log (eta) - features.sizes[ODM_SIZE_LINKS],
    .depart = departure->depart,
    .tie_break =
        isnan (departure->depart) ? view (builder).n_examples : fingerprint (departure, eta),
  };
  return steps && number_steps (builder, departure->links, features.n_links, steps, error)
         && odm_try_append (&builder->examples, &example, sizeof example, error);
}

int
odm_compare_ages (double depart, guint64 tie_break, double other_depart, guint64 other_tie_break)
{
  double time = isnan (depart) ? -INFINITY : depart,
         other_time = isnan (other_depart) ? -INFINITY : other_depart;
  if (time != other_time)
    return time < other_time ? -1 : 1;
  return (tie_break > other_tie_break) - (tie_break < other_tie_break);
}

static int
compare_ages (const void *one, const void *other)
{
  const OdmExample *a = one, *b = other;
  return odm_compare_ages (a->depart, a->tie_break, b->depart, b->tie_break);
}

OdmDataset
odm_dataset_builder_sort (OdmDatasetBuilder *builder)
{
  OdmDataset dataset = view (builder);
  if (dataset.n_examples > 0)
    qsort (builder->examples.data, dataset.n_examples, sizeof (OdmExample), compare_ages);
  return dataset;
}
