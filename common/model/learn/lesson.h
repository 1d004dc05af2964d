/* The stages of training, each named by its file. */
#pragma once

#include "model/learn/census.h"

#define ODM_PROGRESS_TOTAL 1000

/* A model, and all that its networks need to learn. */
typedef struct {
  OdmModel *model;
  OdmExamples examples; /* those that are trusted */
  gboolean has_parts;   /* of tracks */
  guint32 *row_bags;    /* for each row */
} OdmLesson;

/* ---- prepare.c ---- */

/* Fits the model's grounds, its inputs and its vocabulary. */
gboolean odm_lesson_prepare (OdmLesson *lesson, OdmModel *model, OdmExamples examples,
                             const OdmTeacher *teacher, GError **error);
void odm_lesson_clear (OdmLesson *lesson);

/* Those that the model's grounds do not distrust, as odm_examples_pick gives them. */
gboolean odm_model_pick_trusted (const OdmModel *model, OdmExamples examples,
                                 const OdmTeacher *teacher, OdmExamples *trusted, GError **error);

/* ---- places.c, layout.c, shapes.c and vocabulary.c ---- */

gboolean odm_places_fit (OdmPlaces *places, OdmExamples examples, const OdmTeacher *teacher,
                         GError **error);
gboolean odm_places_lay_out (OdmPlaces *places, OdmExamples examples, OdmCancel *cancel,
                             GError **error);
gboolean odm_places_follow_shapes (OdmPlaces *places, OdmExamples examples, const OdmCensus *census,
                                   GError **error);
gboolean odm_lesson_fit_vocabulary (OdmLesson *lesson, const OdmTeacher *teacher, GError **error);

/* ---- tallies.c ---- */

/* The trips of one fold. Its uses are their count, and its values an OdmTally. */
gboolean odm_fold_add (OdmTable *fold, guint64 key, float miss, float miss_by_ends, GError **error);
gboolean odm_tallies_take_folds (OdmTallies *tallies, const OdmTable folds[ODM_TALLY_FOLDS],
                                 const OdmTeacher *teacher, GError **error);

/* ---- course.c ---- */

OdmHyperparameters odm_lesson_choose_hyperparameters (const OdmLesson *lesson, gboolean is_trial,
                                                      gboolean has_networks);

/* Gives the network room for its weights. Clear the course even after a failure. */
gboolean odm_course_plan (OdmCourse *course, const OdmLesson *lesson, OdmHyperparameters hyper,
                          GError **error);
void odm_course_start_network (const OdmCourse *course);
void odm_course_clear (OdmCourse *course);

/* ---- calibrate.c ---- */

/* How a trial answers trips that it has not seen. */
typedef struct {
  float shifts[ODM_N_CASES], widths[ODM_N_CASES];
  guint64 n_trips;
  double mape;
  gboolean has_sharp_change; /* in the last week */
} OdmVerdict;

gboolean odm_trial_judge (const OdmModel *trial, OdmExamples held_back, OdmVerdict *verdict,
                          OdmCancel *cancel, GError **error);
void odm_model_calibrate (OdmModel *model, const OdmVerdict *verdict, const OdmListener *listener);
