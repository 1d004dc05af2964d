#include "index/totals.h"

enum {
  N_TOTALS = 4
};

static const OdmColumn total_columns[N_TOTALS] = {
  { .name = "matches", .type = ODM_TYPE_INT64 },
  { .name = "log_sum", .type = ODM_TYPE_INT64 },
  { .name = "log_squares_low", .type = ODM_TYPE_UINT64 },
  { .name = "log_squares_high", .type = ODM_TYPE_UINT64 },
};

GBytes *
odm_totals_block_new (OdmLender lender, const OdmQueries *queries, const char *label,
                      gboolean with_squares, OdmTotals *totals)
{
  OdmColumn columns[N_TOTALS];
  for (gsize i = 0; i < N_TOTALS; i++) {
    columns[i] = total_columns[i];
    columns[i].length = queries->n_queries;
    columns[i].validity = i > 0 ? queries->is_asked : NULL;
  }
  GBytes *block = odm_block_new_from_lender (lender, ODM_ROLE_MATCH, label, queries->n_queries,
                                             columns, with_squares ? N_TOTALS : 2);
  *totals = (OdmTotals){ odm_block_get_values (block, 0), odm_block_get_values (block, 1),
                         with_squares ? odm_block_get_values (block, 2) : NULL,
                         with_squares ? odm_block_get_values (block, 3) : NULL };
  return block;
}

gboolean
odm_totals_find (const OdmBatch *batch, OdmTotals *totals, const guint8 **is_asked, GError **error)
{
  guint64 *values[N_TOTALS];
  for (gsize i = 0; i < N_TOTALS; i++) {
    const OdmColumn *column = odm_batch_find_open_column (batch, total_columns[i].name);
    if (!column || column->type != total_columns[i].type) {
      g_set_error (
          error, ODM_ERROR, ODM_ERROR_COLUMN,
          "there is no column '%s' fresh from a matcher; put odmatchgpu before this element",
          total_columns[i].name);
      return FALSE;
    }
    values[i] = (guint64 *) column->values;
    *is_asked = column->validity;
  }
  *totals = (OdmTotals){ values[0], values[1], values[2], values[3] };
  return TRUE;
}

void
odm_totals_add (const OdmTotals *totals, const OdmTotals *more, gsize n_rows)
{
  for (gsize row = 0; row < n_rows; row++) {
    totals->counts[row] += more->counts[row];
    totals->log_sums[row] += more->log_sums[row];
    odm_add_128 (&totals->squares_low[row], &totals->squares_high[row], more->squares_low[row],
                 more->squares_high[row]);
  }
}
