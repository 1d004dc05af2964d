/* Compares estimates with the times that trips really took, in constant memory. */
#pragma once

#include "batch/column-builder.h"
#include "estimate/estimator.h"
#include "support/zone.h"

#define ODM_N_HOURS 24
#define ODM_N_LENGTHS 6

/* The figures are NaN without trips. */
typedef struct {
  guint64 trips;
  double mape;            /* percent */
  double mae, rmse, bias; /* seconds; a bias above 0 runs high */
} OdmErrors;

typedef struct {
  char group[16];         /* "all"; a basis; a local hour, as "07"; links, as "10-19"; a date */
  guint64 rows;           /* whether they could be scored or not */
  guint64 distrusted;     /* left out, as training would */
  OdmErrors estimate;     /* of the other rows that have an estimate and an eta above 0 */
  OdmErrors simple_eta;   /* of those among them that have a simple_eta above 0 */
  guint64 interval_trips; /* those among them that have p10 and p90 */
  double coverage;        /* percent of these whose eta is from p10 to p90; NaN without any */
  double width;           /* their mean p90 - p10, in seconds; NaN without any */
} OdmScore;

/* A row without a basis, a depart or a route is in no group of that kind. */
typedef struct {
  OdmScore all;
  OdmScore by_basis[ODM_N_BASES], by_hour[ODM_N_HOURS], by_length[ODM_N_LENGTHS];
  const char *timezone; /* of the hours */
} OdmScores;

typedef struct OdmScorer OdmScorer;

/* Takes timezone, min_eta, max_eta and keep_distrusted. */
OdmScorer *odm_scorer_new (const OdmSettings *settings, GError **error);
void odm_scorer_free (OdmScorer *scorer);

/* What the middle trip takes. That lets it judge a model's answers which lack `distrusted`. */
void odm_scorer_set_usual_time (OdmScorer *scorer, double seconds);

/* Needs `eta`, and the newest `estimate`, whatever its prefix. Uses the `basis`, `p10`, `p90` and
 * `distrusted` with that prefix, and `simple_eta`, `depart` and `link_id`, if the batch has them.
 * Unless it is NULL, another batch's `distrusted` takes the place of its own. */
gboolean odm_scorer_add (OdmScorer *scorer, const OdmBatch *batch, const OdmColumn *distrusted,
                         GError **error);

void odm_scorer_get_scores (const OdmScorer *scorer, OdmScores *scores);

/* The OdmScore of each local day that has rows, in order. Only the first 4,096 days are told apart.
 */
GArray *odm_scorer_list_days (const OdmScorer *scorer);

/* Says so if trips were distrusted, if nothing was scored, or if the MAPE is mostly that of trips
 * which took under a minute.
 */
void odm_scorer_warn (const OdmScorer *scorer, const OdmListener *listener);

/* ---- Tables ---- */

/* It has the columns method (if wanted), by, group, and the figures. */
OdmColumnBuilder *odm_score_table_new (gboolean has_method);

/* `by` is NULL or a kind of group: day, hour, length or basis. */
gboolean odm_score_check_by (const char *by, GError **error);

/* Adds a row for all trips, and one for each group of that kind that has rows. For a NULL `by`,
 * those are the groups of every kind but days; or none, if there is a method. */
void odm_score_table_add (OdmColumnBuilder *table, const char *method, const OdmScorer *scorer,
                          const char *by);

/* The scores as lines of text for people, without the groups that have no rows. */
char *odm_scores_to_table (const OdmScores *scores);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmScorer, odm_scorer_free)
