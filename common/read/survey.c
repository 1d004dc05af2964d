#include "read/survey.h"

#include "support/threads.h"

#define RECORDS_FOR_FIELDS 1000
#define VOTES_FOR_UNIT 200

void
odm_habits_merge (OdmHabits *habits, const OdmHabits *later)
{
  habits->date_order = habits->date_order ? habits->date_order : later->date_order;
  habits->fields |= later->fields;
  habits->miles_lead += later->miles_lead;
  odm_unit_votes_merge (&habits->votes, &later->votes);
}

gboolean
odm_habits_answer (const OdmHabits *habits, guint64 n_records, const OdmSchema *asking)
{
  return asking->question == ODM_ASK_FIELDS ? n_records >= RECORDS_FOR_FIELDS
         : asking->question == ODM_ASK_UNIT ? habits->votes.count >= VOTES_FOR_UNIT
                                            : habits->date_order != ODM_DATE_ORDER_AUTO;
}

OdmHabits
odm_survey_ask (OdmSurvey *survey, const OdmSchema *schema, OdmQuestion question)
{
  ODM_LOCK (&survey->lock);
  if (survey->answered & question)
    return survey->habits;
  /* It borrows the strings. Every record gets a row, so that the reading can stop at any. */
  g_autofree OdmSchema *asking = g_memdup2 (schema, sizeof *schema);
  asking->question = question;
  asking->date_order = schema->date_order ? schema->date_order : survey->habits.date_order;
  asking->kept = NULL;
  asking->keeps_all = asking->is_history = FALSE;
  OdmHabits found = survey->read (survey->source, asking);
  /* Only its own answer, so that the order of the questions does not count. */
  found = question == ODM_ASK_FIELDS
              ? (OdmHabits){ found.date_order, found.fields, .miles_lead = found.miles_lead }
          : question == ODM_ASK_UNIT ? (OdmHabits){ found.date_order, .votes = found.votes }
                                     : (OdmHabits){ .date_order = found.date_order };
  odm_habits_merge (&survey->habits, &found);
  survey->answered |= question;
  return survey->habits;
}

void
odm_survey_clear (OdmSurvey *survey)
{
  g_mutex_clear (&survey->lock);
}

void
odm_survey_unref (OdmSurvey *survey)
{
  g_atomic_rc_box_release_full (survey, (GDestroyNotify) odm_survey_clear);
}
