/* Some things about an input show only in many of its records: whether its dates start with the
 * day, and what its numbers count. A record that depends on one has the input read once more, as
 * far as that takes. So any thread gets the same answer, and no rows are held back. */
#pragma once

#include "read/dialect/values/units.h"
#include "read/schema.h"

typedef struct {
  OdmDateOrder date_order;
  guint32 fields; /* that some record has */
  OdmUnitVotes votes;
  guint n_small_lengths; /* like 1.5; not merged */
  gint64 miles_lead;     /* the distances that could be miles, less those that could be metres */
} OdmHabits;

void odm_habits_merge (OdmHabits *habits, const OdmHabits *later);

/* Whether so many records, with these habits, answer the schema's question. */
gboolean odm_habits_answer (const OdmHabits *habits, guint64 n_records, const OdmSchema *asking);

/* Reads the input by that schema until its question is answered. Faults are left to the real
 * reading.
 */
typedef OdmHabits (*OdmSurveyFunc) (gconstpointer source, const OdmSchema *asking);

typedef struct {
  OdmSurveyFunc read;
  gconstpointer source;
  gboolean is_repeatable; /* it reads from the input's start, and not just what is in hand */

  GMutex lock;    /* protects the rest */
  guint answered; /* a set of questions */
  OdmHabits habits;
} OdmSurvey;

/* Any thread may ask, and only the first has to wait for the reading. */
OdmHabits odm_survey_ask (OdmSurvey *survey, const OdmSchema *schema, OdmQuestion question);

void odm_survey_clear (OdmSurvey *survey);

/* For one that is a GAtomicRcBox. */
void odm_survey_unref (OdmSurvey *survey);
