/* Examples -> a model. The same examples give the same bytes, however many threads work. */
#pragma once

#include "model/parts.h"

/* The model has its spec's kind, zone and columns, and nothing else yet. Reports its progress. */
gboolean odm_model_train (OdmModel *model, OdmExamples examples, guint threads,
                          const OdmListener *listener, OdmCancel *cancel, GError **error);

/* In advice.c. */
void odm_model_advise (const OdmModel *model, OdmExamples examples, const OdmListener *listener);

/* ---- In prepare.c ---- */

/* A model, and all that its networks need to learn. */
typedef struct {
  OdmModel *model;
  OdmExamples examples; /* those that are trusted */
  gboolean has_parts;   /* of tracks */
  OdmBytes row_bags;    /* for each row, the guint32 of its bag */
} OdmLesson;

/* Fits the model's grounds, its inputs and its vocabulary. */
gboolean odm_lesson_prepare (OdmLesson *lesson, OdmModel *model, OdmExamples examples,
                             OdmCancel *cancel, GError **error);
void odm_lesson_clear (OdmLesson *lesson);

/* Those that the model's grounds do not distrust. Free `each` with odm_free. */
gboolean odm_model_pick_trusted (const OdmModel *model, OdmExamples examples, OdmExamples *trusted,
                                 GError **error);

/* A fold is a stretch of time, since trips of one time share its luck, and later ones will not. */
static inline int
odm_lesson_get_fold (const OdmLesson *lesson, gsize number)
{
  return (int) (number * ODM_TALLY_FOLDS / lesson->examples.count);
}

/* Makes it a random part of its track, if it has one. */
void odm_example_cut_at_random (OdmExample *example, guint64 *random);
