#include "estimate/answer-block.h"

#include <string.h>

/* Rows whose times stay in the nearest cache while each column takes its own. */
#define STRIP 128

/* Every basis is copied at this size, for speed. */
#define NAME_ROOM 16

static const OdmColumn all_columns[ODM_N_ANSWERS] = {
  [ODM_ANSWER_DISTRUSTED] = { .name = "distrusted", .type = ODM_TYPE_INT64 },
  [ODM_ANSWER_METRES] = { .name = "metres", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_P50] = { .name = "p50", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_MEAN] = { .name = "mean", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_P10] = { .name = "p10", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_P90] = { .name = "p90", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_ESTIMATE] = { .name = "estimate", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_BASIS] = { .name = "basis", .type = ODM_TYPE_STRING },
  [ODM_ANSWER_ETA_Z] = { .name = "eta_z", .type = ODM_TYPE_FLOAT64 },
  [ODM_ANSWER_TRAJLEN] = { .name = "trajlen", .type = ODM_TYPE_INT64 },
  [ODM_ANSWER_SPREAD] = { .name = "spread", .type = ODM_TYPE_FLOAT64 },
};

static const OdmAnswerColumn time_columns[ODM_N_TIMES] = { ODM_ANSWER_ESTIMATE, ODM_ANSWER_P10,
                                                           ODM_ANSWER_P50, ODM_ANSWER_P90,
                                                           ODM_ANSWER_MEAN };

const char *
odm_answer_column_name (OdmAnswerColumn column)
{
  return all_columns[column].name;
}

void
odm_answer_block_init (OdmAnswerBlock *answers, OdmLender lender, const char *prefix, gsize n_rows,
                       guint wanted, guint8 *bases)
{
  OdmColumn columns[ODM_N_ANSWERS];
  gsize n_columns = 0, longest = 0;
  for (OdmAnswerColumn i = 0; i < ODM_N_ANSWERS; i++)
    if (wanted >> i & 1)
      columns[n_columns++] = all_columns[i];
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    longest = MAX (longest, strlen (odm_basis_name (basis)));
  *answers =
      (OdmAnswerBlock){ .block = odm_draft_new (lender, ODM_ROLE_REDUCE, prefix, n_rows, columns,
                                                n_columns, n_rows * longest + NAME_ROOM) };
  answers->bases = bases;
  for (gsize i = 0, place = 0; i < ODM_N_ANSWERS; i++)
    if (wanted >> i & 1)
      answers->columns[i] = odm_draft_get_room (answers->block, place++);
}

/* The bounds come first and NaN last, or the compiler would not vectorise the exponential. */
static void
set_seconds (const OdmAnswerBlock *answers, OdmTime time, gsize first, gsize count,
             const OdmLogTimes *times)
{
  double *seconds = (double *) answers->columns[time_columns[time]].values + first;
  float logs[STRIP];
  int n_gaps = 0;
  for (gsize i = 0; i < count; i++)
    logs[i] = (float) times[i].times[time];
  for (gsize i = 0; i < count; i++)
    n_gaps += isnan (logs[i]) != 0;
  for (gsize i = 0; i < count; i++)
    seconds[i] = odm_log_to_seconds (logs[i]);
  for (gsize i = 0; n_gaps > 0 && i < count; i++)
    odm_answer_block_set (answers, time_columns[time], first + i, seconds[i]);
}

static void
set_strip (const OdmAnswerBlock *answers, gsize first, gsize count, const OdmLogTimes *times)
{
  guint8 *bases = answers->bases + first;
  for (gsize i = 0; i < count; i++)
    bases[i] = isnan (times[i].baseline)  ? ODM_BASIS_NONE
               : times[i].is_extrapolated ? ODM_BASIS_EXTRAPOLATED
                                          : ODM_BASIS_MODEL;
  for (OdmTime time = 0; time < ODM_N_TIMES; time++)
    if (answers->columns[time_columns[time]].values)
      set_seconds (answers, time, first, count, times);
  for (gsize i = 0; answers->columns[ODM_ANSWER_METRES].values && i < count; i++)
    odm_answer_block_set (answers, ODM_ANSWER_METRES, first + i, times[i].metres);
}

void
odm_answer_block_set_times (const OdmAnswerBlock *answers, gsize first, gsize count,
                            const OdmLogTimes *times)
{
  for (gsize done = 0; done < count; done += STRIP)
    set_strip (answers, first + done, MIN (count - done, STRIP), times + done);
}

static void
spell_bases (const guint8 *bases, gsize n_rows, OdmColumnRoom room)
{
  char names[ODM_N_BASES][NAME_ROOM] = { 0 };
  gint64 sizes[ODM_N_BASES], end = 0;
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    sizes[basis] = (gint64) g_strlcpy (names[basis], odm_basis_name (basis), NAME_ROOM);
  for (gsize row = 0; row < n_rows; row++) {
    guint8 basis = bases[row];
    room.offsets[row] = end;
    memcpy ((char *) room.values + end, names[basis], NAME_ROOM);
    end += sizes[basis];
  }
  room.offsets[n_rows] = end;
}

GBytes *
odm_answer_block_finish (OdmAnswerBlock *answers)
{
  if (answers->columns[ODM_ANSWER_BASIS].values)
    spell_bases (answers->bases, odm_block_get_n_rows (answers->block),
                 answers->columns[ODM_ANSWER_BASIS]);
  return odm_draft_finish (g_steal_pointer (&answers->block));
}
