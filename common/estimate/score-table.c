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
    g_string_append_printf (table, "%-18s %10s", name, ODM_COUNT (score->estimate.trips));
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
  g_string_printf (table, "%31s%-38s |  %s\n", "", "estimate", "simple_eta");
  g_string_append_printf (table, "%29s%s cover %% |%s\n", "trips", errors, errors);
  add_groups (table, "", &scores->all, 1);
  add_groups (table, "basis ", scores->by_basis, ODM_N_BASES);
  add_groups (table, "links ", scores->by_length, ODM_N_LENGTHS);
  gboolean is_utc = g_str_equal (scores->timezone, "UTC");
  add_groups (table, is_utc ? "hour (UTC) " : "hour (local) ", scores->by_hour, ODM_N_HOURS);
  if (!is_utc)
    g_string_append_printf (table, "Local hours are those of %s.\n", scores->timezone);
  return g_string_free (table, FALSE);
}

/* ---- For programs ---- */

static const struct {
  const char *name;
  OdmType type;
  gsize offset;
} figures[] = {
  { "rows", ODM_TYPE_INT64, offsetof (OdmScore, rows) },
  { "trips", ODM_TYPE_INT64, offsetof (OdmScore, estimate.trips) },
  { "mape", ODM_TYPE_FLOAT64, offsetof (OdmScore, estimate.mape) },
  { "mae", ODM_TYPE_FLOAT64, offsetof (OdmScore, estimate.mae) },
  { "rmse", ODM_TYPE_FLOAT64, offsetof (OdmScore, estimate.rmse) },
  { "bias", ODM_TYPE_FLOAT64, offsetof (OdmScore, estimate.bias) },
  { "coverage", ODM_TYPE_FLOAT64, offsetof (OdmScore, coverage) },
  { "width", ODM_TYPE_FLOAT64, offsetof (OdmScore, width) },
  { "simple_trips", ODM_TYPE_INT64, offsetof (OdmScore, simple_eta.trips) },
  { "simple_mape", ODM_TYPE_FLOAT64, offsetof (OdmScore, simple_eta.mape) },
  { "simple_mae", ODM_TYPE_FLOAT64, offsetof (OdmScore, simple_eta.mae) },
  { "simple_rmse", ODM_TYPE_FLOAT64, offsetof (OdmScore, simple_eta.rmse) },
  { "simple_bias", ODM_TYPE_FLOAT64, offsetof (OdmScore, simple_eta.bias) },
  { "distrusted", ODM_TYPE_INT64, offsetof (OdmScore, distrusted) },
};

OdmColumnBuilder *
odm_score_table_new (gboolean has_method)
{
  OdmColumnBuilder *table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  if (has_method)
    odm_column_builder_add_child (table, "method", ODM_TYPE_STRING);
  odm_column_builder_add_child (table, "by", ODM_TYPE_STRING);
  odm_column_builder_add_child (table, "group", ODM_TYPE_STRING);
  for (gsize i = 0; i < G_N_ELEMENTS (figures); i++)
    odm_column_builder_add_child (table, figures[i].name, figures[i].type);
  for (guint i = 0; i < table->children->len; i++)
    odm_column_builder_get_child (table, i)->flags = ODM_COLUMN_KEPT;
  return table;
}

gboolean
odm_score_check_by (const char *by, GError **error)
{
  return !by
         || g_strv_contains ((const char *const[]){ "day", "hour", "length", "basis", NULL }, by)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "by takes day, hour, length or basis, not '%s'", by);
}

static void
add_score (OdmColumnBuilder *table, const char *method, const char *by, const OdmScore *score)
{
  guint column = 0;
  for (const char *const *text = (const char *const[]){ method, by, score->group, NULL } + !method;
       *text; text++)
    odm_column_builder_add_string (odm_column_builder_get_child (table, column++), *text,
                                   strlen (*text));
  for (gsize i = 0; i < G_N_ELEMENTS (figures); i++) {
    OdmColumnBuilder *values = odm_column_builder_get_child (table, column++);
    if (figures[i].type == ODM_TYPE_INT64)
      odm_column_builder_add_int64 (values, G_STRUCT_MEMBER (gint64, score, figures[i].offset));
    else
      odm_column_builder_add_number (values, G_STRUCT_MEMBER (double, score, figures[i].offset));
  }
  odm_column_builder_end_row (table);
}

void
odm_score_table_add (OdmColumnBuilder *table, const char *method, const OdmScorer *scorer,
                     const char *by)
{
  OdmScores scores;
  odm_scorer_get_scores (scorer, &scores);
  g_autoptr (GArray) days = odm_scorer_list_days (scorer);
  const struct {
    const char *by;
    const OdmScore *scores;
    gsize count;
  } kinds[] = { { "basis", scores.by_basis, ODM_N_BASES },
                { "length", scores.by_length, ODM_N_LENGTHS },
                { "hour", scores.by_hour, ODM_N_HOURS },
                { "day", (const OdmScore *) days->data, by ? days->len : 0 } };
  add_score (table, method, "all", &scores.all);
  for (gsize kind = 0; kind < G_N_ELEMENTS (kinds); kind++)
    for (gsize i = 0; i < kinds[kind].count; i++)
      if (kinds[kind].scores[i].rows > 0 && (by ? g_str_equal (by, kinds[kind].by) : !method))
        add_score (table, method, kinds[kind].by, &kinds[kind].scores[i]);
}
