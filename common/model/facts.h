/* What there is to know about a model without asking it. */
#pragma once

#include "support/settings.h"
#include "support/zone.h"

typedef struct {
  guint64 checksum;                 /* of its file, to tell it from other models; 0 without one */
  guint64 n_trips;                  /* that it learnt from */
  guint64 n_held_back;              /* of those, to set the interval */
  guint64 n_distrusted;             /* left out, for their times */
  guint64 n_links, n_turns;         /* that it knows */
  guint passes;                     /* over the trips; 0 if the baseline is all of it */
  double first_depart, last_depart; /* the training period; NaN without departs */
  double held_back_mape;            /* percent; NaN if no trip could be held back */
  gboolean uses_depart;             /* without passes, only to tell its training period */
  gboolean uses_dist, uses_simple_eta;
  gboolean knows_driven;      /* else its metres are the straight line */
  gboolean knows_moving;      /* it has learnt from parts of tracks */
  gboolean answers_two_ends;  /* all but format 1 do */
  gboolean has_shapes;        /* of its zones, so that it also answers points */
  OdmEndsKind ends;           /* of the trips that it learnt from */
  const OdmZone *zone;        /* of its hours */
  guint time_kinds;           /* of its trips' departs; none if its file does not say */
  const char *const *columns; /* of the user's that it reads, and a NULL; or NULL for none */
} OdmModelFacts;

/* A zone, or the centre of a cell, in which so many trips started or ended. */
typedef struct {
  const char *name; /* NULL for a cell */
  double lat, lon;  /* NaN for a zone */
  guint32 trips;
} OdmBusyPlace;
