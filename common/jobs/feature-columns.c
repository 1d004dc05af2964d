#include "jobs/feature-columns.h"

#include "estimate/reducer.h"
#include "index/totals.h"
#include "match/settings.h"
#include "write/selection.h"

#define PREFIX "past_%s_"

struct OdmFeatureColumns {
  const OdmSettings *settings;
  GArray *rules;                /* an OdmRule for each age */
  GPtrArray *labels, *prefixes; /* the same */
  GStrv wanted;                 /* NULL for all */
  gboolean needs_squares;
  OdmArena arena;
  OdmLender lender;           /* for the answers */
  GAsyncQueue *idle_reducers; /* for each thread, an array with one for each age */
};

static OdmReducer *
new_reducer (const OdmFeatureColumns *features, gsize age, GError **error)
{
  OdmSettings settings = *features->settings;
  settings.threads = 1;
  settings.prefix = features->prefixes->pdata[age];
  OdmReducer *reducer = odm_reducer_new_with_model (&settings, NULL, error);
  if (reducer)
    odm_reducer_set_lender (reducer, features->lender);
  if (reducer && features->wanted)
    odm_reducer_give_only (reducer, features->wanted);
  return reducer;
}

static gboolean
add_age (OdmFeatureColumns *features, const char *age, const OdmKeyRule *keys, GError **error)
{
  OdmSettings settings = *features->settings;
  settings.neighbours = ODM_NEIGHBOURS_PAST;
  if (!odm_parse_age (age, &settings.max_age) || !(settings.max_age >= settings.min_age))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "ages holds '%s'; each must be like 90s, 5m, 1h or 7d, and no less than %s",
                     age, ODM_NAME ("min-age"));
  g_autofree char *prefix = g_strdup_printf (PREFIX, age);
  if (g_ptr_array_find_with_equal_func (features->prefixes, prefix, g_str_equal, NULL))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "ages holds '%s' twice; name each once", age);
  OdmRule rule = { ODM_NEIGHBOURS_PAST, settings.min_age, settings.max_age };
  g_array_append_val (features->rules, rule);
  g_ptr_array_add (features->labels, odm_match_settings_describe_rule (&settings, keys));
  g_ptr_array_add (features->prefixes, g_steal_pointer (&prefix));
  g_autoptr (OdmReducer) trial = new_reducer (features, features->rules->len - 1, error);
  return trial != NULL;
}

OdmFeatureColumns *
odm_feature_columns_new (const OdmSettings *settings, const OdmKeyRule *keys, GError **error)
{
  OdmFeatureColumns *features = g_new (OdmFeatureColumns, 1);
  *features = (OdmFeatureColumns){
    settings, g_array_new (FALSE, FALSE, sizeof (OdmRule)), g_ptr_array_new_with_free_func (g_free),
    g_ptr_array_new_with_free_func (g_free),
    .idle_reducers = g_async_queue_new_full ((GDestroyNotify) g_ptr_array_unref)
  };
  gboolean is_well = odm_is_set (settings->ages)
                     || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                                  "there are no ages; say how far back the features look, as in %s",
                                  ODM_ASSIGN ("ages", "1h,7d"));
  g_auto (GStrv) ages = is_well ? g_strsplit (settings->ages, ",", -1) : NULL;
  for (char **age = ages; is_well && *age; age++)
    is_well = add_age (features, g_strstrip (*age), keys, error);
  if (!is_well
      || (odm_is_set (settings->columns)
          && !(features->wanted = odm_setting_split ("columns", settings->columns, error))))
    g_clear_pointer (&features, odm_feature_columns_free);
  return features;
}

void
odm_feature_columns_free (OdmFeatureColumns *features)
{
  g_array_unref (features->rules);
  g_ptr_array_unref (features->labels);
  g_ptr_array_unref (features->prefixes);
  g_strfreev (features->wanted);
  odm_arena_clear (&features->arena);
  g_async_queue_unref (features->idle_reducers);
  g_free (features);
}

const OdmRule *
odm_feature_columns_get_rules (const OdmFeatureColumns *features, gsize *n_rules)
{
  *n_rules = features->rules->len;
  return (const OdmRule *) features->rules->data;
}

char *
odm_feature_columns_list_usual (const char *ages)
{
  g_auto (GStrv) each = g_strsplit (ages, ",", -1);
  GString *list = g_string_new ("order_id");
  for (char **age = each; *age; age++)
    for (const char *const *name = odm_selection_classic_answers; *name; name++)
      g_string_append_printf (list, "," PREFIX "%s", g_strstrip (*age), *name);
  return g_string_free (list, FALSE);
}

/* ---- The columns that are wanted ---- */

/* Without its prefix, or NULL if no age has it. */
static const char *
find_answer (const OdmFeatureColumns *features, const char *name)
{
  for (guint age = 0; age < features->prefixes->len; age++)
    if (g_str_has_prefix (name, features->prefixes->pdata[age]))
      return name + strlen (features->prefixes->pdata[age]);
  return NULL;
}

void
odm_feature_columns_choose (OdmFeatureColumns *features, const OdmBatch *batch)
{
  static const char *const of_squares[] = { "spread", "log_squares_low", "log_squares_high", NULL };
  gboolean has_all = TRUE;
  for (char **name = features->wanted; name && *name; name++) {
    const char *answer = find_answer (features, *name);
    if (answer && g_strv_contains (of_squares, answer))
      features->needs_squares = TRUE;
    else if (!answer
             || !(g_strv_contains (odm_selection_classic_answers, answer)
                  || g_str_equal (answer, "log_sum")))
      has_all &= odm_selection_find_column (batch, *name) != NULL;
  }
  if (!has_all)
    g_clear_pointer (&features->wanted, g_strfreev);
  features->needs_squares |= !features->wanted;
}

gsize
odm_feature_columns_count_lanes (const OdmFeatureColumns *features)
{
  return features->needs_squares ? ODM_MOST_LANES : ODM_FEWEST_LANES;
}

typedef struct {
  OdmArena *arena;
  GError *error;
} Loan;

static GBytes *
lend (gpointer data, gsize size)
{
  Loan *loan = data;
  return odm_arena_take (loan->arena, size, &loan->error);
}

gboolean
odm_feature_columns_prune (OdmFeatureColumns *features, const OdmBatch *batch, GPtrArray **blocks,
                           GError **error)
{
  if (!features->wanted)
    return TRUE;
  g_autofree OdmColumn *columns = g_new (OdmColumn, odm_batch_get_n_columns (batch));
  gsize n_columns = 0;
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    /* The reducer falls back on simple_eta. */
    if (column->flags & ODM_COLUMN_KEPT
        || g_strv_contains ((const char *const *) features->wanted, column->name)
        || (g_str_equal (column->name, "simple_eta") && odm_column_has_any_value (column)))
      columns[n_columns++] = *column;
  }
  /* A batch has at least one column. */
  if (n_columns == 0)
    columns[n_columns++] = *odm_batch_get_column (batch, 0);
  Loan loan = { .arena = &features->arena };
  GBytes *block = odm_block_new_from_lender ((OdmLender){ lend, &loan }, ODM_ROLE_PLAIN, "",
                                             odm_batch_get_n_rows (batch), columns, n_columns);
  g_ptr_array_unref (*blocks);
  g_ptr_array_add (*blocks = odm_blocks_new (), block);
  if (loan.error)
    g_propagate_error (error, loan.error);
  return !loan.error;
}

/* ---- The answers ---- */

static GBytes *
lend_if_able (gpointer arena, gsize size)
{
  return odm_arena_take (arena, size, NULL);
}

void
odm_feature_columns_expect_to_be_held (OdmFeatureColumns *features)
{
  features->lender = (OdmLender){ lend_if_able, &features->arena };
}

static void
unpack (const guint64 *lanes, gsize stride, gsize n_rows, OdmTotals totals)
{
  for (gsize row = 0; row < n_rows; row++, lanes += stride) {
    if (totals.squares_low) {
      OdmSums sums = odm_sums_from_lanes (lanes);
      odm_totals_set (&totals, row, &sums);
    } else {
      totals.counts[row] = lanes[0];
      totals.log_sums[row] = lanes[1];
    }
  }
}

gboolean
odm_feature_columns_add (OdmFeatureColumns *features, const guint64 *answers,
                         const guint8 *is_asked, GPtrArray *blocks, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (blocks, error);
  GPtrArray *reducers = g_async_queue_try_pop (features->idle_reducers);
  if (!reducers)
    reducers = g_ptr_array_new_with_free_func ((GDestroyNotify) odm_reducer_free);
  gsize n_ages = features->rules->len, n_lanes = odm_feature_columns_count_lanes (features);
  gboolean is_well = batch != NULL;
  for (gsize age = 0; is_well && age < n_ages; age++) {
    if (age == reducers->len)
      g_ptr_array_add (reducers, new_reducer (features, age, NULL));
    OdmQueries rows = { .n_queries = odm_batch_get_n_rows (batch), .is_asked = is_asked };
    OdmTotals totals;
    g_ptr_array_add (blocks,
                     odm_totals_block_new (features->lender, &rows, features->labels->pdata[age],
                                           features->needs_squares, &totals));
    unpack (answers + age * n_lanes, n_ages * n_lanes, rows.n_queries, totals);
    GBytes *estimates =
        odm_reducer_run_on_totals (reducers->pdata[age], batch, &totals, is_asked, error);
    if ((is_well = estimates != NULL))
      g_ptr_array_add (blocks, estimates);
  }
  g_async_queue_push_front (features->idle_reducers, reducers);
  return is_well;
}
