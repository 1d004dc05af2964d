/* Passes over all examples on all threads, whose results do not depend on the number of those. */
#pragma once

#include "model/learn/course.h"

/* Sorts them as OdmExamples asks, keeping the order of those without a depart. Trips of one depart
 * go by all that a model of that kind reads, so that their order in the input does not matter. */
gboolean odm_examples_sort (OdmExamples examples, OdmEndsKind kind, guint n_values,
                            const OdmTeacher *teacher, GError **error);

typedef gboolean (*OdmExampleTest) (const OdmExample *example, gsize number, gconstpointer data);

/* Those that pass, or all for a NULL test. Free `each` with odm_free; it has room for one more. */
gboolean odm_examples_pick (OdmExamples examples, OdmExampleTest test, gconstpointer data,
                            const OdmTeacher *teacher, OdmExamples *picked, GError **error);

/* Keys of which most come only once are counted in shards of their own, which are merged apart. The
 * others then stay in the cache. */
#define ODM_N_SHARDS 9

static inline gsize
odm_census_find_shard (guint64 key, gboolean is_sparse)
{
  return is_sparse ? 1 + (key >> 1) % (ODM_N_SHARDS - 1) : 0;
}

/* Counts keys of the examples from `first` to before `end`, the newest first. They are of one fold,
 * whose earlier examples come in later calls on the same thread. */
typedef gboolean (*OdmCountFunc) (gsize first, gsize end, OdmKeyMap shards[ODM_N_SHARDS],
                                  gpointer data, GError **error);

/* A key keeps the highest note that it was counted with, in the place of its number. */
static inline gboolean
odm_census_count (OdmKeyMap *shard, guint64 key, guint32 note, guint32 count, GError **error)
{
  OdmKeySlot *slot = odm_key_map_probe (shard, key);
  if (G_UNLIKELY (slot->key == 0)) {
    if (odm_key_map_add (shard, key, error) == ODM_NO_NUMBER)
      return FALSE;
    (slot = odm_key_map_probe (shard, key))->number = 0;
  }
  slot->number = MAX (slot->number, note);
  slot->count = MIN ((guint64) slot->count + count, G_MAXUINT32);
  return TRUE;
}

typedef struct {
  OdmKeyMap shards[ODM_N_SHARDS];
  const OdmKeySlot *keys; /* those that are kept, the commonest first */
  gsize n_keys;
} OdmCensus;

typedef gboolean (*OdmKeyTest) (const OdmKeySlot *key, gconstpointer data);

/* `keeps` may be NULL, for all. Clear the census even after a failure. */
gboolean odm_census_take (OdmCensus *census, gsize n_examples, OdmKeyTest keeps, OdmCountFunc count,
                          gpointer data, const OdmTeacher *teacher, GError **error);
void odm_census_clear (OdmCensus *census);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmCensus, odm_census_clear)
