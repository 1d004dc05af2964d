#include "jobs/self-join.h"

#include "estimate/reducer.h"
#include "history/history.h"
#include "index/bulk-join.h"
#include "index/query-columns.h"
#include "index/totals.h"
#include "match/settings.h"

typedef struct {
  const OdmBatch *batch;
  OdmQueryColumns asked;
  GPtrArray *blocks; /* for each age, its totals and then its estimates */
} Input;

struct OdmSelfJoin {
  OdmSettings *settings;
  OdmKeyRule keys;
  GArray *rules;                /* an OdmRule for each age */
  GPtrArray *labels, *prefixes; /* the same */
  OdmPool *pool;
  OdmHistory *history;     /* NULL unless a GPU does the join */
  GArray *inputs, *joined; /* an Input and an OdmJoinBatch for each batch */
  guint n_keyed;           /* batches; the others wait for the ends to be settled */
  guint64 n_rows, n_asked, n_lacking, first_lacking, n_keyed_rows;
  const char *key_lack; /* of the first that lacks something */
  gboolean has_finished_trip;
};

static Input *
get_input (const OdmSelfJoin *join, gsize number)
{
  return &g_array_index (join->inputs, Input, number);
}

static OdmJoinBatch *
get_joined (const OdmSelfJoin *join, gsize number)
{
  return &g_array_index (join->joined, OdmJoinBatch, number);
}

static gboolean
add_age (OdmSelfJoin *join, const char *age, GError **error)
{
  OdmSettings settings = *join->settings;
  if (!odm_parse_age (age, &settings.max_age) || !(settings.max_age >= settings.min_age))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "ages holds '%s'; each must be like 90s, 5m, 1h or 7d, and no less than %s",
                     age, ODM_NAME ("min-age"));
  g_autofree char *prefix = settings.prefix = g_strdup_printf ("past_%s_", age);
  if (g_ptr_array_find_with_equal_func (join->prefixes, prefix, g_str_equal, NULL))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "ages holds '%s' twice; name each once", age);
  g_autoptr (OdmReducer) trial = odm_reducer_new_with_model (&settings, NULL, error);
  OdmRule rule = { ODM_NEIGHBOURS_PAST, settings.min_age, settings.max_age };
  g_array_append_val (join->rules, rule);
  g_ptr_array_add (join->labels, odm_match_settings_describe_rule (&settings, &join->keys));
  g_ptr_array_add (join->prefixes, g_steal_pointer (&prefix));
  return trial != NULL;
}

/* The bulk join is done before a GPU has started and indexed the trips, so `auto` takes the CPU. */
static gboolean
wants_gpu (const OdmSettings *settings)
{
  return settings->device && !g_str_equal (settings->device, "auto")
         && !g_str_equal (settings->device, "cpu");
}

OdmSelfJoin *
odm_self_join_new (const OdmSettings *settings, GError **error)
{
  if (!odm_settings_check (settings, ODM_FOR_ODFEATURES, error))
    return NULL;
  if (!odm_is_set (settings->ages)) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "there are no ages; say how far back the features look, as in %s",
              ODM_ASSIGN ("ages", "1h,7d"));
    return NULL;
  }
  g_autoptr (OdmSelfJoin) join = g_new0 (OdmSelfJoin, 1);
  join->settings = odm_settings_copy (settings);
  join->settings->neighbours = ODM_NEIGHBOURS_PAST;
  join->rules = g_array_new (FALSE, FALSE, sizeof (OdmRule));
  join->labels = g_ptr_array_new_with_free_func (g_free);
  join->prefixes = g_ptr_array_new_with_free_func (g_free);
  join->inputs = g_array_new (FALSE, FALSE, sizeof (Input));
  join->joined = g_array_new (FALSE, FALSE, sizeof (OdmJoinBatch));
  join->pool = odm_pool_new ("odm-join", (guint) settings->threads);
  if (!odm_key_rule_init (&join->keys, settings, error))
    return NULL;
  g_auto (GStrv) ages = g_strsplit (settings->ages, ",", -1);
  for (char **age = ages; *age; age++)
    if (!add_age (join, g_strstrip (*age), error))
      return NULL;
  if (wants_gpu (settings) && !(join->history = odm_history_new (join->settings, error)))
    return NULL;
  return g_steal_pointer (&join);
}

void
odm_self_join_free (OdmSelfJoin *join)
{
  g_clear_pointer (&join->history, odm_history_free);
  for (guint i = 0; i < join->inputs->len; i++) {
    odm_query_columns_clear (&get_input (join, i)->asked);
    g_clear_pointer (&get_input (join, i)->blocks, g_ptr_array_unref);
    odm_trip_columns_clear (&get_joined (join, i)->trips);
    g_free (get_joined (join, i)->totals);
  }
  odm_pool_free (join->pool);
  g_array_unref (join->inputs);
  g_array_unref (join->joined);
  g_array_unref (join->rules);
  g_ptr_array_unref (join->labels);
  g_ptr_array_unref (join->prefixes);
  odm_settings_free (join->settings);
  g_free (join);
}

/* ---- The input ---- */

static void
count_rows (OdmSelfJoin *join, const Input *input, const OdmTripColumns *trips)
{
  gsize n_rows = input->asked.queries.n_queries;
  OdmPastTrip past;
  gint64 room[2 * ODM_LARGEST_WINDOW];
  for (gsize row = 0; row < n_rows && !join->has_finished_trip; row++)
    join->has_finished_trip =
        odm_trip_columns_get (trips, row, room, &past) && !isnan (past.trip.finish);
  if (join->n_lacking == 0) {
    join->first_lacking = join->n_keyed_rows + input->asked.first_lacking;
    join->key_lack = input->asked.key_lack;
  }
  join->n_lacking += input->asked.n_lacking;
  join->n_asked += input->asked.n_asked;
  join->n_keyed_rows += n_rows;
}

static gboolean
find_keys (OdmSelfJoin *join, GError **error)
{
  if (join->history)
    odm_history_settle (join->history, join->keys.ends);
  for (; join->n_keyed < join->inputs->len; join->n_keyed++) {
    Input *input = get_input (join, join->n_keyed);
    OdmJoinBatch *joined = get_joined (join, join->n_keyed);
    if (!odm_ends_check_past ("some trips", input->batch, join->keys.ends, error)
        || !odm_trip_columns_init (&joined->trips, input->batch, &join->keys, error)
        || !odm_query_columns_init (&input->asked, input->batch, &joined->trips.keys,
                                    (OdmRule *) join->rules->data, FALSE, error)
        || (join->history && !odm_history_add (join->history, input->batch, error)))
      return FALSE;
    joined->queries = input->asked.queries;
    count_rows (join, input, &joined->trips);
  }
  return TRUE;
}

gboolean
odm_self_join_add (OdmSelfJoin *join, const OdmBatch *batch, GError **error)
{
  if (odm_batch_get_open_rule (batch))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a matcher's columns would be taken for features; put etareduce after it");
  if (join->n_rows + odm_batch_get_n_rows (batch) > ODM_MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                     "there are more than the limit of %s trips; split them by time",
                     ODM_COUNT (ODM_MOST_TRIPS));
  g_array_append_val (join->inputs, ((Input){ .batch = batch }));
  g_array_append_val (join->joined, ((OdmJoinBatch){ 0 }));
  join->n_rows += odm_batch_get_n_rows (batch);
  odm_key_rule_settle (&join->keys, batch);
  return join->keys.ends == ODM_ENDS_AUTO || find_keys (join, error);
}

static gboolean
check_input (const OdmSelfJoin *join, GError **error)
{
  if (join->n_lacking > 0 && join->n_asked == 0 && !join->key_lack)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no trip has a depart, which tells what was past; if its key has another "
                     "name, set %s",
                     ODM_ASSIGN_KEY ("depart"));
  if (join->n_lacking > 0 && join->n_asked == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no trip has %s; if its key has another name, set fields", join->key_lack);
  if (join->n_rows > 0 && join->n_asked == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no trip has a route, zones or points; if its key has another name, set %s",
                     ODM_ASSIGN_KEY ("link_id"));
  if (join->n_rows > 0 && !join->has_finished_trip)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no trip has both a depart and an eta above 0, so none can be a neighbour; "
                     "if the travel time has another name, set %s",
                     ODM_ASSIGN_KEY ("eta"));
  if (join->n_lacking > 0)
    odm_warn (&join->settings->listener,
              "trip %s has no %s; %s in all had none, and keep their rows without features",
              ODM_COUNT (join->first_lacking), join->key_lack ? join->key_lack : "depart",
              ODM_COUNT (join->n_lacking));
  return TRUE;
}

/* ---- The run ---- */

static gboolean
make_totals (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmSelfJoin *join = data;
  Input *input = get_input (join, number);
  OdmTotals *totals = get_joined (join, number)->totals = g_new (OdmTotals, join->rules->len);
  input->blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (guint age = 0; age < join->rules->len; age++)
    g_ptr_array_add (input->blocks, odm_totals_block_new ((OdmLender){ 0 }, &input->asked.queries,
                                                          join->labels->pdata[age], &totals[age]));
  return TRUE;
}

static gboolean
search_history (OdmSelfJoin *join, OdmCancel *cancel, GError **error)
{
  g_autoptr (GPtrArray) no_files = g_ptr_array_new ();
  OdmSearch searches[ODM_MOST_IN_FLIGHT] = { 0 };
  gsize n_ages = join->rules->len, n_searches = join->inputs->len * n_ages;
  gboolean is_well = odm_history_load (join->history, no_files, cancel, error);
  for (gsize i = 0; i < n_searches + ODM_MOST_IN_FLIGHT; i++) {
    OdmSearch *search = &searches[i % ODM_MOST_IN_FLIGHT];
    if (is_well && search->work)
      is_well = odm_history_finish (join->history, search, NULL, error);
    odm_history_discard (join->history, search);
    if (is_well && i < n_searches) {
      const OdmJoinBatch *joined = get_joined (join, i / n_ages);
      *search = (OdmSearch){ joined->queries, .totals = joined->totals[i % n_ages] };
      search->queries.rule = g_array_index (join->rules, OdmRule, i % n_ages);
      is_well =
          odm_cancel_check (cancel, error) && odm_history_start (join->history, search, error);
    }
  }
  return is_well;
}

/* The batches are shared among the threads, so each reducer has one. */
static gboolean
add_estimates (gsize number, gpointer data, GError **error)
{
  const OdmSelfJoin *join = data;
  Input *input = get_input (join, number);
  OdmSettings settings = *join->settings;
  settings.threads = 1;
  for (guint age = 0; age < join->rules->len; age++) {
    settings.prefix = join->prefixes->pdata[age];
    g_autoptr (OdmReducer) reducer = odm_reducer_new_with_model (&settings, NULL, NULL);
    GBytes *block =
        odm_reducer_run_on_totals (reducer, input->batch, &get_joined (join, number)->totals[age],
                                   input->asked.is_asked, error);
    if (!block)
      return FALSE;
    g_ptr_array_insert (input->blocks, 2 * (int) age + 1, block);
  }
  return TRUE;
}

gboolean
odm_self_join_run (OdmSelfJoin *join, OdmCancel *cancel, GError **error)
{
  gsize n_batches = join->inputs->len;
  return find_keys (join, error) && check_input (join, error)
         && odm_pool_run (join->pool, n_batches, make_totals, join, cancel, error)
         && (join->history ? search_history (join, cancel, error)
                           : n_batches == 0
                                 || odm_bulk_join (get_joined (join, 0), n_batches,
                                                   (const OdmRule *) join->rules->data,
                                                   join->rules->len, join->pool, cancel, error))
         && odm_pool_run (join->pool, n_batches, add_estimates, join, cancel, error);
}

GPtrArray *
odm_self_join_take (OdmSelfJoin *join, gsize number)
{
  return g_steal_pointer (&get_input (join, number)->blocks);
}
