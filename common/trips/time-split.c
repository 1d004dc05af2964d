#include "trips/time-split.h"

#include <math.h>
#include <stdlib.h>

#include "support/bytes.h"
#include "trips/ends.h"

/* NaN without a depart. */
typedef struct {
  double depart, finish;
} Period;

struct OdmTimeSplit {
  OdmBytes periods; /* of the trips that have one, until it is settled */
  guint64 n_rows, n_trips;
  gboolean goes_by_order;
  double moment; /* or the number of the first later trip */
  guint64 counts[ODM_N_SIDES];
};

typedef struct {
  OdmEndColumns ends;
  const OdmColumn *etas, *departs;
} Columns;

static Columns
find_columns (const OdmBatch *batch)
{
  return (Columns){ odm_end_columns_find (batch), odm_batch_find_column (batch, "eta"),
                    odm_batch_find_column (batch, "depart") };
}

/* FALSE if the row is no finished trip. */
static gboolean
find_period (const Columns *columns, gsize row, Period *period)
{
  double eta = odm_column_get_float64s (columns->etas)[row];
  double depart =
      odm_has_value (columns->departs, row) ? odm_column_get_float64s (columns->departs)[row] : NAN;
  *period = (Period){ depart, depart + eta };
  return odm_has_any_ends (&columns->ends, row) && odm_has_value (columns->etas, row) && eta > 0;
}

OdmTimeSplit *
odm_time_split_new (void)
{
  return g_new0 (OdmTimeSplit, 1);
}

void
odm_time_split_free (OdmTimeSplit *split)
{
  odm_bytes_clear (&split->periods);
  g_free (split);
}

void
odm_time_split_add (OdmTimeSplit *split, const OdmBatch *batch)
{
  Columns columns = find_columns (batch);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++, split->n_rows++) {
    Period period;
    if (!find_period (&columns, row, &period))
      continue;
    split->n_trips++;
    if (!isnan (period.depart))
      odm_bytes_append (&split->periods, &period, sizeof period);
  }
}

/* ---- Settling ---- */

static OdmSide
side_of (const OdmTimeSplit *split, Period period, guint64 number)
{
  if (split->goes_by_order)
    return (double) number < split->moment ? ODM_SIDE_EARLIER : ODM_SIDE_LATER;
  return period.depart >= split->moment   ? ODM_SIDE_LATER
         : period.finish <= split->moment ? ODM_SIDE_EARLIER
                                          : ODM_SIDE_NEITHER;
}

static int
compare_departs (gconstpointer a, gconstpointer b)
{
  double one = ((const Period *) a)->depart, other = ((const Period *) b)->depart;
  return (one > other) - (one < other);
}

static guint64
find_first_later (guint64 count, double later_share)
{
  return count - (guint64) CLAMP (round ((double) count * later_share), 1, (double) count);
}

static void
settle_by_time (OdmTimeSplit *split, double moment, double later_share)
{
  Period *periods = (Period *) split->periods.data;
  gsize count = split->periods.size / sizeof *periods;
  if (isnan (moment)) {
    qsort (periods, count, sizeof *periods, compare_departs);
    moment = periods[find_first_later (count, later_share)].depart;
  }
  split->moment = moment;
  split->counts[ODM_SIDE_NEITHER] = split->n_trips - count;
  for (gsize i = 0; i < count; i++)
    split->counts[side_of (split, periods[i], i)]++;
}

static void
settle_by_order (OdmTimeSplit *split, double later_share)
{
  split->counts[ODM_SIDE_EARLIER] = find_first_later (split->n_trips, later_share);
  split->counts[ODM_SIDE_LATER] = split->n_trips - split->counts[ODM_SIDE_EARLIER];
  split->moment = (double) split->counts[ODM_SIDE_EARLIER];
}

static void
warn_of_gaps (const OdmTimeSplit *split, const OdmListener *listener)
{
  guint64 n_undated = split->n_trips - split->periods.size / sizeof (Period);
  if (split->n_trips < split->n_rows)
    odm_warn (listener, "records without ends or an eta above 0 are left out: %s",
              ODM_COUNT (split->n_rows - split->n_trips));
  if (split->goes_by_order)
    odm_warn (listener,
              "no trip has a depart, so their order is taken for the order in time (for "
              "another key, set %s)",
              ODM_ASSIGN_KEY ("depart"));
  else if (n_undated > 0)
    odm_warn (listener, "trips without a depart are left out: %s", ODM_COUNT (n_undated));
}

gboolean
odm_time_split_settle (OdmTimeSplit *split, double moment, double later_share,
                       const OdmListener *listener, GError **error)
{
  split->goes_by_order = split->periods.size == 0;
  if (split->n_trips == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no record has both its ends and an eta above 0 (for another key, set %s)",
                     ODM_ASSIGN_KEY ("eta"));
  if (split->goes_by_order && !isnan (moment))
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "no trip has a depart, so they cannot be split at a time (for another key, set %s)",
        ODM_ASSIGN_KEY ("depart"));
  warn_of_gaps (split, listener);
  if (split->goes_by_order)
    settle_by_order (split, later_share);
  else
    settle_by_time (split, moment, later_share);
  odm_bytes_clear (&split->periods);
  if (split->counts[ODM_SIDE_EARLIER] > 0 && split->counts[ODM_SIDE_LATER] > 0)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "no trip %s the split; give trips that span more time, or move the split",
                   split->counts[ODM_SIDE_LATER] > 0 ? "finishes before" : "departs after");
}

double
odm_time_split_get_moment (const OdmTimeSplit *split)
{
  return split->goes_by_order ? NAN : split->moment;
}

guint64
odm_time_split_get_count (const OdmTimeSplit *split, OdmSide side)
{
  return split->counts[side];
}

void
odm_time_split_mark (OdmTimeSplitPass *pass, const OdmBatch *batch, gboolean *is_wanted)
{
  Columns columns = find_columns (batch);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    Period period;
    is_wanted[row] = find_period (&columns, row, &period)
                     && side_of (pass->split, period, pass->n_seen++) == pass->side;
  }
}
