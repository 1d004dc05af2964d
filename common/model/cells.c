#include "model/cells.h"

#define CELLS_A_CALL 16384

struct OdmCells {
  OdmRunner *runner;
  OdmMatrixSide sides[2];
  OdmTime time;
};

OdmCells *
odm_cells_new (OdmRunner *runner, const OdmMatrixSide sides[2], OdmTime time,
               G_GNUC_UNUSED int ordinal, G_GNUC_UNUSED OdmPool *pool, G_GNUC_UNUSED GError **error)
{
  return g_memdup2 (&(OdmCells){ runner, { sides[0], sides[1] }, time }, sizeof (OdmCells));
}

void
odm_cells_free (OdmCells *cells)
{
  g_free (cells);
}

gsize
odm_cells_count_rows_a_call (const OdmCells *cells)
{
  return CELLS_A_CALL / cells->sides[1].count + 1;
}

gboolean
odm_cells_fill (OdmCells *cells, gsize first, gsize count, float *seconds, GError **error)
{
  const OdmMatrixSide *origins = cells->sides, *destinations = origins + 1;
  g_autofree OdmDeparture *trips = g_new (OdmDeparture, destinations->count);
  g_autofree OdmLogTimes *answers = g_new (OdmLogTimes, destinations->count);
  for (gsize from = first; from < first + count; from++) {
    for (gsize to = 0; to < destinations->count; to++) {
      trips[to] = destinations->stays[to];
      trips[to].ids[0] = origins->stays[from].ids[0];
      memcpy (trips[to].points[0], origins->stays[from].points[0], sizeof *trips->points);
    }
    if (!odm_runner_estimate (cells->runner, trips, destinations->count, answers,
                              &(OdmModelFit){ 0 }, error))
      return FALSE;
    for (gsize to = 0; to < destinations->count; to++) {
      double (*points)[2] = trips[to].points;
      if (origins->corrections)
        odm_correction_apply (
            odm_correction_between (origins->corrections[from], destinations->corrections[to]),
            &answers[to]);
      *seconds++ = origins->numbers[from] == destinations->numbers[to]
                           || (trips[to].has_points && points[0][0] == points[1][0]
                               && points[0][1] == points[1][1])
                       ? 0
                       : (float) odm_log_to_seconds (answers[to].times[cells->time]);
    }
  }
  return TRUE;
}

gboolean
odm_cells_fill_resident (G_GNUC_UNUSED OdmCells *cells, G_GNUC_UNUSED float *seconds,
                         G_GNUC_UNUSED gpointer stream, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_DEVICE, "the model does not run on a GPU");
}
