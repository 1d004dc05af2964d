/* What a reader must supply, so that each later step of a job finds what it goes by.
 *
 * Every step adds its part. The elements do so by a query, and the service and Python directly. */
#pragma once

#include "model/facts.h"
#include "trips/schema.h"

/* Starts as zeros. Each list has commas between its names, or is NULL. */
typedef struct {
  guint ends;             /* a set of kinds; empty if the trips are only written */
  OdmEndsKind model_ends; /* of the first model */
  char *timezone;         /* the first that was given */
  char *same;
  char *inputs;         /* to train on, so that the input must have them */
  char *model_inputs;   /* which a query may lack */
  char *columns;        /* that are written */
  gboolean draws_lines; /* so tracks stay whole */
  gboolean trains;
  gboolean learns;     /* the queries are neighbours too... */
  double min_age;      /* ...of this age, which is infinite unless they are chosen by their times */
  gboolean is_service; /* a matcher learns as it answers */
  int n_listed;        /* the most matches that a row lists */
} OdmNeeds;

void odm_needs_clear (OdmNeeds *needs);

/* By a step's settings: for a trainer, for a writer, and for any other. */
typedef void (*OdmNeedsFunc) (OdmNeeds *needs, const OdmSettings *settings);
void odm_needs_add_training (OdmNeeds *needs, const OdmSettings *settings);
void odm_needs_add_writing (OdmNeeds *needs, const OdmSettings *settings);
void odm_needs_add (OdmNeeds *needs, const OdmSettings *settings);

void odm_needs_add_model (OdmNeeds *needs, const OdmModelFacts *facts);

/* Fails if a reader that began with these needs would not supply what this model reads. */
gboolean odm_needs_check_model (const OdmNeeds *needs, const OdmModelFacts *facts, GError **error);

/* `reader` has the reader's own settings. `history` is NULL for queries. */
OdmSchema *odm_needs_new_schema (const OdmNeeds *needs, const OdmSettings *reader,
                                 const OdmHistoryNeeds *history, GError **error);

/* ---- For the command and Python, which know the settings of a whole job ---- */

/* Its `keep`: what that names, and what `columns` names that only the input can have. */
char *odm_needs_list_kept (const OdmSettings *job);

/* Its `route-ends`, if it only matches. */
int odm_needs_count_route_ends (const OdmSettings *job);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmNeeds, odm_needs_clear)
