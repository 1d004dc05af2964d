/* Sums that fade with time, for each of many keys. What is added counts only from its minute on, so
 * trips may be told early or late. In order of time, a look or an addition takes constant time. */
#pragma once

#include "model/key-map.h"
#include "odmatch.h"
#include "support/bytes.h"

typedef float OdmByHalfLife __attribute__ ((vector_size (16), aligned (4)));

/* The half-lives are days, a working day, hours and minutes. */
enum {
  ODM_DAYS,
  ODM_HOURS = 2,
  ODM_N_HALF_LIVES = 4
};

typedef struct {
  OdmByHalfLife sum, weight, count;
} OdmFaded;

/* These three are open only so that the functions for each trip can be inline. */
typedef struct {
  gint64 minute;
  OdmFaded own;
  OdmFaded total; /* with all before it; not stored */
} OdmEntry;

typedef struct {
  guint64 key, last_addition;
  gint64 now; /* this and the next are its last addition's */
  guint32 least_past, count;
  guint32 n_totalled, cursor; /* from here on not stored; the entries up to the last look */
  OdmEntry *entries;          /* by ascending minute */
} OdmSeries;

typedef struct {
  OdmKeyMap map;
  GPtrArray *series;
  gsize n_entries;
  guint64 n_additions;
  OdmByHalfLife fading[2][256]; /* for the low byte of so many minutes, and the high one */
} OdmEvidence;

OdmEvidence *odm_evidence_new (void);
void odm_evidence_free (OdmEvidence *evidence);

/* The key must not be 0. NULL if there is none; that may be looked at, and has nothing. */
OdmSeries *odm_evidence_find (const OdmEvidence *evidence, guint64 key);

/* NULL without memory. */
OdmSeries *odm_evidence_find_or_add (OdmEvidence *evidence, guint64 key);

/* Bounds the memory, by shortening series, and forgetting those that were added to longest ago.
 * Returns whether it did, which frees series. */
gboolean odm_evidence_trim (OdmEvidence *evidence);

OdmFaded odm_series_look (const OdmEvidence *evidence, OdmSeries *series, gint64 minute);

gint64 odm_series_seek_next (const OdmSeries *series, gint64 minute);

/* The first minute after this one for which something was added, or G_MAXINT64. It is quick for the
 * minute after the last look. */
static inline gint64
odm_series_find_next (const OdmSeries *series, gint64 minute)
{
  const OdmEntry *entries = series->entries;
  guint32 place = series->cursor;
  if (place > 0 && place + 1 < series->count && entries[place - 1].minute <= minute
      && entries[place + 1].minute > minute)
    return entries[place + (entries[place].minute <= minute)].minute;
  return odm_series_seek_next (series, minute);
}

/* A series holds a day or so of busy minutes around `now`. When memory is short, it holds only
 * `least_past` of those before. Older ones still count, but a look into them finds nothing. */
typedef struct {
  gint64 now, minute;
  float sum, weight, count;
  guint32 least_past;
  guint8 age; /* minutes by which the sum and the weight have faded already */
} OdmAddition;

#define ODM_MOST_ENTRIES 2048 /* of a series */

guint32 odm_series_seek_or_insert (OdmEvidence *evidence, OdmSeries *series, gint64 minute);
void odm_series_make_room (OdmEvidence *evidence, OdmSeries *series);

__attribute__ ((always_inline)) static inline void
odm_series_add (OdmEvidence *evidence, OdmSeries *series, OdmAddition addition)
{
  /* A busy series has an entry for every minute after the last look. */
  guint64 place = series->cursor;
  if (place < series->count)
    place += (guint64) (addition.minute - series->entries[place].minute);
  if (place >= series->count || series->entries[place].minute != addition.minute)
    place = odm_series_seek_or_insert (evidence, series, addition.minute);

  /* It keeps sums from fading into subnormal numbers, which are slow. */
  const float tiny = 1e-12F;
  OdmFaded *own = &series->entries[place].own;
  OdmByHalfLife share = evidence->fading[0][addition.age];
  own->sum += share * addition.sum + tiny;
  own->weight += share * addition.weight + tiny;
  own->count += addition.count + tiny;
  series->n_totalled = MIN (series->n_totalled, (guint32) place);
  series->last_addition = ++evidence->n_additions;
  series->now = addition.now;
  series->least_past = addition.least_past;
  if (G_UNLIKELY (series->count == ODM_MOST_ENTRIES))
    odm_series_make_room (evidence, series);
}

void odm_evidence_write (const OdmEvidence *evidence, OdmBytes *bytes);

/* NULL unless the bytes are sound. */
OdmEvidence *odm_evidence_read (OdmSpan bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEvidence, odm_evidence_free)
