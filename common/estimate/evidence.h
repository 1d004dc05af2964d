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

  /* For its owner to note what it made of a look. */
  guint64 moment;
  gint64 company;
  float belief;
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

/* NULL if there is none; that may be looked at or added to, and stays empty. */
static inline OdmSeries *
odm_evidence_find (const OdmEvidence *evidence, guint64 key)
{
  guint32 number = odm_key_map_find (&evidence->map, key);
  return number == ODM_NO_NUMBER ? NULL : evidence->series->pdata[number];
}

/* The key must not be 0. NULL without memory. */
OdmSeries *odm_evidence_find_or_add (OdmEvidence *evidence, guint64 key);

/* Bounds the memory, by shortening series, and forgetting those that were added to longest ago.
 * Returns whether it did, which frees series. */
gboolean odm_evidence_trim (OdmEvidence *evidence);

OdmFaded odm_series_look (const OdmEvidence *evidence, OdmSeries *series, gint64 minute);

/* For a look soon after the last one. */
static inline void
odm_series_prefetch (const OdmSeries *series)
{
  if (series->entries)
    odm_prefetch_bytes (series->entries + MAX (series->cursor, 1) - 1, 3 * sizeof (OdmEntry));
}

/* The first minute after this one for which something was added, or G_MAXINT64. */
gint64 odm_series_find_next (const OdmSeries *series, gint64 minute);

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

/* In a busy series, which has an entry for each minute after the last look, a minute's place is
 * this much more than the minute. */
static inline gint64
odm_series_guess_offset (const OdmSeries *series)
{
  return series->cursor < series->count ? series->cursor - series->entries[series->cursor].minute
                                        : 0;
}

static inline void
odm_entry_add (OdmEntry *entry, OdmByHalfLife share, float sum, float weight, float count)
{
  /* It keeps sums from fading into subnormal numbers, which are slow. */
  const float tiny = 1e-12F;
  entry->own.sum += share * sum + tiny;
  entry->own.weight += share * weight + tiny;
  entry->own.count += count + tiny;
}

static inline void
odm_series_note_addition (OdmEvidence *evidence, OdmSeries *series, guint32 first_changed,
                          gint64 now, guint32 least_past)
{
  series->n_totalled = MIN (series->n_totalled, first_changed);
  series->last_addition = ++evidence->n_additions;
  series->now = now;
  series->least_past = least_past;
}

__attribute__ ((always_inline)) static inline void
odm_series_add (OdmEvidence *evidence, OdmSeries *series, OdmAddition addition)
{
  if (!series)
    return;
  guint64 place = (guint64) (addition.minute + odm_series_guess_offset (series));
  if (place >= series->count || series->entries[place].minute != addition.minute)
    place = odm_series_seek_or_insert (evidence, series, addition.minute);
  odm_entry_add (&series->entries[place], evidence->fading[0][addition.age], addition.sum,
                 addition.weight, addition.count);
  odm_series_note_addition (evidence, series, (guint32) place, addition.now, addition.least_past);
  if (G_UNLIKELY (series->count == ODM_MOST_ENTRIES))
    odm_series_make_room (evidence, series);
}

/* What several series get alike from so many additions. */
typedef struct {
  gint64 now;
  guint count;
  const gint64 *minutes;
  const guint8 *ages;
  const float *counts;
} OdmAdditions;

/* As odm_series_add for each in turn, but faster. */
void odm_series_add_many (OdmEvidence *evidence, OdmSeries *series, const OdmAdditions *additions,
                          const float *sums, const float *weights, guint32 least_past);

void odm_evidence_write (const OdmEvidence *evidence, OdmBytes *bytes);

/* NULL unless the bytes are sound. */
OdmEvidence *odm_evidence_read (OdmSpan bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEvidence, odm_evidence_free)
