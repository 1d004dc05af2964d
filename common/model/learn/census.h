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

/* Counts keys of the examples from `first` to before `end`, the newest first. They are of one fold,
 * whose earlier examples come in later calls on the same thread. */
typedef gboolean (*OdmCountFunc) (gsize first, gsize end, OdmKeyMap *counts, gpointer data,
                                  GError **error);

/* A key keeps the highest note that it was counted with. */
static inline gboolean
odm_census_count (OdmKeyMap *counts, guint64 key, guint32 note, guint32 count, GError **error)
{
  OdmKeySlot *slot = odm_key_map_probe (counts, key);
  if (G_UNLIKELY (slot->key == 0)) {
    if (odm_key_map_add (counts, key, error) == ODM_NO_NUMBER)
      return FALSE;
    (slot = odm_key_map_probe (counts, key))->number = 0;
  }
  slot->number = MAX (slot->number, note);
  slot->count = MIN ((guint64) slot->count + count, G_MAXUINT32);
  return TRUE;
}

typedef struct {
  OdmKeyMap map;
  const OdmKeySlot *keys; /* the commonest first; each has its note for a number */
  gsize n_keys;
} OdmCensus;

gboolean odm_census_take (OdmCensus *census, gsize n_examples, OdmCountFunc count, gpointer data,
                          const OdmTeacher *teacher, GError **error);
void odm_census_clear (OdmCensus *census);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmCensus, odm_census_clear)
