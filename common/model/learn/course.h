/* The samples that a model's networks learn from, and the steps that they take. The CPU and the GPU
 * follow a course to the same bytes. */
#pragma once

#include "model/engine/learning.h"
#include "model/parts.h"
#include "support/pool.h"

G_BEGIN_DECLS

/* All that is set by judgement, and is not an encoding's own. */
typedef struct {
  guint n_members;
  guint n_tiles; /* of a step */
  guint64 n_samples;
  float rate, decay; /* of the layers */
  float spread;      /* of the first layer's weights at the start */
  float row_visits;  /* a row's rate falls once it gets more than these */
  float warm_up;     /* the share of the samples over which the rates rise */
  float layers_end;  /* the share after which only the rows learn */

  /* The shares of the samples that are shown without something, so that queries may lack it. */
  float no_depart, no_end, new_zone, no_value, no_size, only_ends, new_links;
} OdmHyperparameters;

/* Each member gets the examples in an order of its own, or they would all err alike. */
typedef struct {
  OdmModel *model; /* whose network has its first weights, and gets its last */
  OdmHyperparameters hyper;
  OdmExamples examples;
  guint64 n_steps, n_passes;
  guint64 *strides;  /* for each pass and member */
  OdmRowRule *rules; /* for each row */
} OdmCourse;

OdmStep odm_course_get_step (const OdmCourse *course, guint64 number);

/* What courses are run with. */
typedef struct {
  OdmPool *pool;
  const OdmListener *listener;
  OdmCancel *cancel;
  double first_share, last_share; /* of all the work, at which the course begins and ends */
} OdmTeacher;

/* After each few steps, with the count of all so far. Fails if it is cancelled. */
gboolean odm_teacher_report (const OdmTeacher *teacher, const OdmCourse *course, guint64 n_steps,
                             GError **error);

gboolean odm_course_teach_on_cpu (const OdmCourse *course, const OdmTeacher *teacher,
                                  GError **error);

/* ---- Samples ---- */

ODM_SHARED gsize
odm_course_count_step_samples (const OdmCourse *course)
{
  return (gsize) course->hyper.n_tiles * ODM_TILE;
}

/* A pass takes the examples in strides, so that each step has some of every age. */
ODM_SHARED gsize
odm_course_find_example (const OdmCourse *course, guint member, guint64 sample)
{
  guint64 count = course->examples.count;
  return sample % count * course->strides[sample / count * course->hyper.n_members + member]
         % count;
}

/* A fold is a stretch of time, since trips of one time share its luck, and later ones will not. */
ODM_SHARED int
odm_find_fold (gsize number, gsize count)
{
  return (int) (number * ODM_TALLY_FOLDS / count);
}

#define ODM_LONGEST_RENAMED 256 /* links */

ODM_SHARED void
odm_course_hide_some (const OdmCourse *course, OdmDeparture *departure, OdmInputValue *values,
                      guint64 *random)
{
  const OdmHyperparameters *hyper = &course->hyper;
  const OdmSpec *spec = &course->model->spec;
  gboolean is_bare = odm_random (random) < hyper->no_value;
  for (guint i = 0; i < spec->n_columns; i++)
    values[i] =
        is_bare || odm_random (random) < hyper->no_value ? ODM_NO_VALUE : departure->values[i];
  departure->values = values;
  if (odm_random (random) < hyper->no_depart)
    departure->depart = NAN;
  if (odm_random (random) < hyper->only_ends)
    odm_departure_hide_sizes (departure);

  /* One draw, so that sizes are hidden each alone, both together, and also the route alone. */
  float which = odm_random (random) / hyper->no_size;
  departure->dist = which < 0.7F ? NAN : departure->dist;
  departure->simple_eta = which > 0.3F && which < 1 ? NAN : departure->simple_eta;
  departure->n_links = which > 1 && which < 1.5F ? 0 : departure->n_links;
  for (guint side = 0; side < 2; side++)
    if (odm_random (random) < hyper->no_end)
      departure->ids[side] = (gint64) *random;
}

/* A history may know all of its own links, and would then not teach what unknown ones mean. */
ODM_SHARED void
odm_rename_some_links (OdmDeparture *departure, gint64 links[ODM_LONGEST_RENAMED], guint64 *random)
{
  float share = 1.5F * odm_random (random);
  for (guint32 i = 0; i < departure->n_links; i++)
    links[i] = odm_random (random) < share ? (gint64) *random : departure->links[i];
  departure->links = links;
}

/* It stays where it is, as a zone that only its shape tells of. */
ODM_SHARED void
odm_end_forget_trips (OdmEnd *end, guint64 random)
{
  end->key = odm_id_key ((gint64) random);
  end->uses = 0;
}

/* Writes the sample, whose example has that number, and returns its goal. */
ODM_SHARED OdmGoal
odm_course_show (const OdmCourse *course, guint member, guint64 sample, gsize number,
                 OdmExample example, OdmSheet *sheet)
{
  const OdmSpec *spec = &course->model->spec;
  OdmDeparture *departure = &example.departure;
  OdmInputValue values[ODM_MOST_INPUTS];
  gint64 links[ODM_LONGEST_RENAMED];
  guint64 random = odm_mix_keys (sample, member);
  odm_departure_narrow (departure, spec->grounds.places.kind);
  odm_example_cut_at_random (&example, &random);
  odm_course_hide_some (course, departure, values, &random);
  if (departure->n_links <= ODM_LONGEST_RENAMED && odm_random (&random) < course->hyper.new_links)
    odm_rename_some_links (departure, links, &random);
  OdmPlacedTrip trip =
      odm_spec_place_trip (spec, departure, departure->depart + example.utc_offset, TRUE);
  for (guint side = 0; spec->grounds.places.shapes && side < 2; side++)
    if (odm_random (&random) < course->hyper.new_zone)
      odm_end_forget_trips (&trip.ends[side], random);
  sheet->random = &random;
  sheet->fold = odm_find_fold (number, course->examples.count);
  odm_spec_encode (spec, ODM_ALL_ENCODINGS, &trip, sheet);
  sheet->random = NULL;
  float metres = odm_log (example.driven) - trip.guess.metres;
  OdmGoal goal = { odm_log (example.eta) - odm_trip_get_baseline (&trip),
                   fabsf (metres) < 2 ? metres : NAN };
  return goal;
}

G_END_DECLS
