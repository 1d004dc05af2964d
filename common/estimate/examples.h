/* The finished trips that a model learns from, at four bytes a step. */
#pragma once

#include "estimate/traits.h"

/* A place is a link or a turn. Place 0 is nowhere: nothing is ever known about it. */
typedef struct {
  guint64 key;
  guint32 link; /* the place that a turn leads onto; 0 for a last step, and for a link */
  gboolean is_turn;
} OdmPlaceFacts;

#define ODM_MOST_PLACES 12000000

typedef struct {
  const guint32 *steps; /* traits.n_links + 1 places */
  OdmTraits traits;
  float pace;
  double depart;     /* NaN if missing */
  guint64 tie_break; /* orders trips of one depart, or without any */
} OdmExample;

typedef struct OdmExamples OdmExamples;

/* The examples and their places, good until more are added. */
typedef struct {
  const OdmExample *examples;
  gsize n_examples;
  const OdmPlaceFacts *places;
  gsize n_places;
} OdmLesson;

/* A lesson without the examples held_from .. held_to - 1. */
typedef struct {
  OdmLesson lesson;
  gsize held_from, held_to;
} OdmSplit;

static inline gsize
odm_split_count (const OdmSplit *split)
{
  return split->lesson.n_examples - (split->held_to - split->held_from);
}

/* Numbers the examples that are left from 0. */
static inline const OdmExample *
odm_split_get (const OdmSplit *split, gsize number)
{
  gsize skipped = number < split->held_from ? 0 : split->held_to - split->held_from;
  return &split->lesson.examples[number + skipped];
}

OdmExamples *odm_examples_new (void);
void odm_examples_free (OdmExamples *examples);

/* The departure must have a route, and `eta` be above 0. */
gboolean odm_examples_add (OdmExamples *examples, const OdmDeparture *departure, double eta,
                           GError **error);

/* Oldest first. Those without a depart come before the others, in the order they were added. */
OdmLesson odm_examples_sort (OdmExamples *examples);

/* odm_try_alloc, with the way out that suits training. */
gpointer odm_try_alloc_for_training (gsize size, GError **error);
