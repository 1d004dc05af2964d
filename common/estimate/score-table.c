#include <math.h>

#include "estimate/scorer.h"
#include "support/error.h"

static void
add_figure (GString *table, double figure)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "-";
  if (!isnan (figure))
    g_ascii_formatd (text, sizeof text, fabs (figure) < 1e5 ? "%.1f" : "%.0e", figure);
  g_string_append_printf (table, " %7s", text);
}

static void
add_errors (GString *table, const OdmErrors *errors)
{
  add_figure (table, errors->mape);
  add_figure (table, errors->mae);
  add_figure (table, errors->rmse);
  add_figure (table, errors->bias);
}

static void
add_groups (GString *table, const char *kind, const OdmScore *scores, gsize count)
{
  for (const OdmScore *score = scores; score < scores + count; score++) {
    if (score->rows == 0 && *kind)
      continue;
    g_autofree char *name = g_strconcat (kind, score->group, NULL);
    g_string_append_printf (table, "%-16s %10s", name, ODM_COUNT (score->estimate.trips));
    add_errors (table, &score->estimate);
    add_figure (table, score->coverage);
    g_string_append (table, " |");
    add_errors (table, &score->simple_eta);
    g_string_append_c (table, '\n');
  }
}

char *
odm_scores_to_table (const OdmScores *scores)
{
  static const char errors[] = "  MAPE %   MAE s  RMSE s  bias s";
  GString *table = g_string_new (NULL);
  g_string_printf (table, "%29s%-38s |  %s\n", "", "estimate", "simple_eta");
  g_string_append_printf (table, "%27s%s cover %% |%s\n", "trips", errors, errors);
  add_groups (table, "", &scores->all, 1);
  add_groups (table, "basis ", scores->by_basis, ODM_N_BASES);
  add_groups (table, "links ", scores->by_length, ODM_N_LENGTHS);
  gboolean is_utc = g_str_equal (scores->timezone, "UTC");
  add_groups (table, is_utc ? "hour (UTC) " : "hour (local) ", scores->by_hour, ODM_N_HOURS);
  if (!is_utc)
    g_string_append_printf (table, "Local hours are those of %s.\n", scores->timezone);
  return g_string_free (table, FALSE);
}
