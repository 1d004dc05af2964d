/* Sums that fade with time, for each of many keys. What is added counts only from its minute on, so
 * trips may be told early or late. In order of time, a look or an addition takes constant time. */
#pragma once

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

typedef struct OdmEvidence OdmEvidence;
typedef struct OdmSeries OdmSeries;

OdmEvidence *odm_evidence_new (void);
void odm_evidence_free (OdmEvidence *evidence);

/* The key must not be 0. NULL if there is none; that may be looked at, and has nothing. */
OdmSeries *odm_evidence_find (const OdmEvidence *evidence, guint64 key);

/* NULL without memory. */
OdmSeries *odm_evidence_find_or_add (OdmEvidence *evidence, guint64 key);

/* Bounds the memory, by shortening series, and forgetting those that were added to longest ago.
 * It frees series. */
void odm_evidence_trim (OdmEvidence *evidence);

OdmFaded odm_series_look (const OdmEvidence *evidence, OdmSeries *series, gint64 minute);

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

void odm_series_add (OdmEvidence *evidence, OdmSeries *series, OdmAddition addition);

void odm_evidence_write (const OdmEvidence *evidence, OdmBytes *bytes);

/* NULL unless the bytes are sound. */
OdmEvidence *odm_evidence_read (OdmSpan bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEvidence, odm_evidence_free)
