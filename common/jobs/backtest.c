#include "jobs/backtest.h"

#include "estimate/reducer.h"
#include "jobs/planner.h"
#include "match/matcher.h"
#include "model/trainer.h"
#include "read/dialect/values/times.h"
#include "trips/ends-vote.h"
#include "trips/pick.h"
#include "trips/time-kinds.h"

enum {
  SPLITTING,
  LEARNING,
  SCORING
};

struct OdmBacktest {
  OdmSettings *settings;
  OdmMoment moment;
  double test_share;
  guint pass, time_kinds;
  OdmEndsVote vote;
  OdmTimeSplit *split;
  OdmTimeSplitPass side;
  OdmMatcher *matcher;
  OdmTrainer *trainer;
  OdmPlannerFit *planner;
  double planner_factor;
  OdmReducer *classic, *model, *adapted;
  OdmReducer *silent;                /* for trips with hidden columns, which it would warn of */
  OdmScorer *scorers[ODM_N_METHODS]; /* NULL for a method that does not apply */
  char *names[ODM_N_METHODS];
};

OdmBacktest *
odm_backtest_new (const OdmSettings *settings, const char *split, double test_share, GError **error)
{
  const OdmZone *zone;
  OdmMoment moment = { .time = NAN };
  if (!odm_zone_find (settings->timezone, &zone, error)
      || (split && !odm_parse_moment ("split", split, zone, &moment, error)))
    return NULL;
  g_autoptr (OdmBacktest) test = g_new (OdmBacktest, 1);
  *test =
      (OdmBacktest){ odm_settings_copy (settings), moment, test_share,
                     .split = odm_time_split_new (), .planner = odm_planner_fit_new (settings) };
  OdmSettings matching = *settings;
  matching.takes_trips = TRUE;
  matching.listener.progress = NULL;
  if (!(test->matcher = odm_matcher_new (&matching, error))
      || !odm_matcher_load (test->matcher, NULL, error)
      || !(test->classic = odm_reducer_new_with_model (settings, NULL, error))
      || !(test->trainer = odm_trainer_new (test->settings, error))
      || !odm_settings_check (settings, ODM_FOR_ETASCORE, error))
    return NULL;
  return g_steal_pointer (&test);
}

void
odm_backtest_free (OdmBacktest *test)
{
  for (OdmMethod method = 0; method < ODM_N_METHODS; method++) {
    g_clear_pointer (&test->scorers[method], odm_scorer_free);
    g_free (test->names[method]);
  }
  g_clear_pointer (&test->classic, odm_reducer_free);
  g_clear_pointer (&test->model, odm_reducer_free);
  g_clear_pointer (&test->adapted, odm_reducer_free);
  g_clear_pointer (&test->silent, odm_reducer_free);
  g_free (test->planner);
  g_clear_pointer (&test->trainer, odm_trainer_free);
  g_clear_pointer (&test->matcher, odm_matcher_unref);
  odm_time_split_free (test->split);
  odm_settings_free (test->settings);
  g_free (test);
}

/* ---- Hiding columns ---- */

static const OdmModelFacts *
get_facts (const OdmBacktest *test)
{
  return odm_model_get_facts (odm_reducer_get_model (test->model));
}

/* A block in which these columns, up to a NULL, have no values. */
static GBytes *
hide (const OdmBatch *batch, const OdmColumn *const *hidden)
{
  gsize n_rows = odm_batch_get_n_rows (batch), n_columns = odm_batch_get_n_columns (batch);
  g_autofree guint8 *none = g_malloc0 (odm_bitmap_size (n_rows));
  g_autofree OdmColumn *columns = g_new (OdmColumn, n_columns);
  for (gsize i = 0; i < n_columns; i++) {
    columns[i] = *odm_batch_get_column (batch, i);
    for (const OdmColumn *const *column = hidden; *column; column++)
      if (*column == odm_batch_get_column (batch, i))
        columns[i].validity = none;
  }
  return odm_block_new (ODM_ROLE_PLAIN, "", n_rows, columns, n_columns);
}

/* In CSV a list is text, which only its route's length tells from any other. */
static gboolean
holds_lists (const OdmColumn *input, const OdmColumn *routes)
{
  g_auto (OdmSlabs) slabs = { 0 };
  for (gsize row = 0; input && row < input->length; row++)
    if (odm_input_value_read (input, row, odm_ends_get (routes, row, &(OdmEnds){ 0 }), &slabs)
            .n_items
        > 0)
      return TRUE;
  return FALSE;
}

/* A route's first and last link are in other columns too. */
static GBytes *
keep_only_ends (const OdmBacktest *test, const OdmBatch *batch)
{
  const OdmColumn *routes = odm_batch_find_column (batch, "link_id");
  const OdmColumn *hidden[4 + ODM_MOST_INPUTS] = { routes, odm_batch_find_column (batch, "dist"),
                                                   odm_batch_find_column (batch, "simple_eta") };
  gsize n_hidden = 3;
  for (const char *const *name = get_facts (test)->columns; name && *name; name++)
    if (holds_lists (odm_batch_find_input (batch, *name), routes))
      hidden[n_hidden++] = odm_batch_find_input (batch, *name);
  return hide (batch, hidden);
}

/* ---- Scoring ---- */

static GPtrArray *
list_block (GBytes *block)
{
  GPtrArray *blocks = odm_blocks_new ();
  g_ptr_array_add (blocks, g_bytes_ref (block));
  return blocks;
}

static GBytes *
estimate (const OdmBacktest *test, OdmMethod method, const OdmBatch *asked, GError **error)
{
  if (method == ODM_METHOD_PLANNER)
    return odm_planner_estimate (asked, test->planner_factor);
  return odm_reducer_run (method == ODM_METHOD_CLASSIC ? test->classic
                          : method == ODM_METHOD_MODEL ? test->model
                          : method == ODM_METHOD_ADAPT ? test->adapted
                                                       : test->silent,
                          asked, error);
}

/* Adds the method's answers to the blocks, and scores them. Returns the whole batch. */
static OdmBatch *
score_method (const OdmBacktest *test, OdmMethod method, GPtrArray *blocks,
              const OdmColumn *distrusted, GError **error)
{
  g_autoptr (OdmBatch) asked = odm_batch_new_from_blocks (blocks, error);
  GBytes *answers = asked ? estimate (test, method, asked, error) : NULL;
  if (!answers)
    return NULL;
  g_ptr_array_add (blocks, answers);
  g_autoptr (OdmBatch) answered = odm_batch_new_from_blocks (blocks, error);
  return answered && odm_scorer_add (test->scorers[method], answered, distrusted, error)
             ? g_steal_pointer (&answered)
             : NULL;
}

/* The trips as the method sees them. */
static GBytes *
show (const OdmBacktest *test, OdmMethod method, GBytes *block, const OdmBatch *trips)
{
  if (method < ODM_METHOD_WITHOUT_INPUT)
    return method == ODM_METHOD_ENDS ? keep_only_ends (test, trips) : g_bytes_ref (block);
  const char *name = get_facts (test)->columns[method - ODM_METHOD_WITHOUT_INPUT];
  return hide (trips, (const OdmColumn *[]){ odm_batch_find_input (trips, name), NULL });
}

static gboolean
score_with_neighbours (const OdmBacktest *test, const OdmBatch *classic, const OdmBatch *modelled,
                       GError **error)
{
  const gint64 *matches = odm_column_get_int64s (odm_batch_find_column (classic, "matches"));
  g_autofree gboolean *has_enough = g_new (gboolean, odm_batch_get_n_rows (classic));
  for (gsize row = 0; row < odm_batch_get_n_rows (classic); row++)
    has_enough[row] = matches[row] >= test->settings->min_matches;
  g_autoptr (GBytes) block = odm_pick_rows (modelled, has_enough);
  g_autoptr (OdmBatch) picked = odm_batch_new_from_block (block, error);
  return picked
         && odm_scorer_add (test->scorers[ODM_METHOD_MODEL_WITH_NEIGHBOURS], picked, NULL, error);
}

static gboolean
score (const OdmBacktest *test, GBytes *block, const OdmBatch *trips, GError **error)
{
  OdmMatchJob *job = odm_matcher_submit (test->matcher, trips, error);
  g_autoptr (GPtrArray) matched = job ? odm_matcher_finish (test->matcher, job, error) : NULL;
  if (!matched)
    return FALSE;
  g_ptr_array_insert (matched, 0, g_bytes_ref (block));
  g_autoptr (GPtrArray) alone = list_block (block);
  g_autoptr (OdmBatch) modelled = score_method (test, ODM_METHOD_MODEL, alone, NULL, error);
  if (!modelled)
    return FALSE;
  /* So that all methods are scored on the same trips. */
  const OdmColumn *distrusted = odm_batch_find_column (modelled, "distrusted");
  g_autoptr (OdmBatch) classic =
      score_method (test, ODM_METHOD_CLASSIC, matched, distrusted, error);
  if (!classic || !score_with_neighbours (test, classic, modelled, error))
    return FALSE;
  for (OdmMethod method = ODM_METHOD_ADAPT; method < ODM_N_METHODS; method++) {
    if (!test->scorers[method] || method == ODM_METHOD_MODEL_WITH_NEIGHBOURS)
      continue;
    g_autoptr (GBytes) seen = show (test, method, block, trips);
    g_autoptr (GPtrArray) blocks = list_block (seen);
    g_autoptr (OdmBatch) answered = score_method (test, method, blocks, distrusted, error);
    if (!answered)
      return FALSE;
  }
  return TRUE;
}

/* ---- The passes ---- */

gboolean
odm_backtest_add (OdmBacktest *test, const OdmBatch *batch, GError **error)
{
  if (test->pass == SPLITTING) {
    odm_time_split_add (test->split, batch);
    odm_ends_vote_add (&test->vote, batch, G_MAXUINT64);
    return odm_time_kinds_check ("the trips", test->time_kinds |= odm_batch_get_time_kinds (batch),
                                 error);
  }
  g_autofree gboolean *is_wanted = g_new (gboolean, odm_batch_get_n_rows (batch));
  odm_time_split_mark (&test->side, batch, is_wanted);
  g_autoptr (GBytes) block = odm_pick_rows (batch, is_wanted);
  g_autoptr (OdmBatch) trips = odm_batch_new_from_block (block, error);
  if (!trips || odm_batch_get_n_rows (trips) == 0)
    return trips != NULL;
  if (test->pass == SCORING)
    return score (test, block, trips, error);
  odm_planner_fit_add (test->planner, trips);
  return odm_matcher_add (test->matcher, trips, error)
         && odm_trainer_add (test->trainer, trips, error);
}

/* The settings have been checked. */
static void
add_method (OdmBacktest *test, OdmMethod method, const char *name, const char *input)
{
  test->scorers[method] = odm_scorer_new (test->settings, NULL);
  test->names[method] = g_strconcat (name, input, NULL);
}

static void
choose_methods (OdmBacktest *test)
{
  const OdmModelFacts *facts = get_facts (test);
  add_method (test, ODM_METHOD_CLASSIC, "classic", NULL);
  add_method (test, ODM_METHOD_MODEL, "model", NULL);
  add_method (test, ODM_METHOD_MODEL_WITH_NEIGHBOURS, "model", NULL);
  add_method (test, ODM_METHOD_ADAPT, "adapt", NULL);
  if (facts->ends == ODM_ENDS_LINKS || facts->uses_dist || facts->uses_simple_eta)
    add_method (test, ODM_METHOD_ENDS, "ends", NULL);
  if (!isnan (test->planner_factor = odm_planner_fit_get_factor (test->planner)))
    add_method (test, ODM_METHOD_PLANNER, "planner", NULL);
  for (guint i = 0; facts->columns && facts->columns[i]; i++)
    add_method (test, ODM_METHOD_WITHOUT_INPUT + i, "without ", facts->columns[i]);
}

static gboolean
learn (OdmBacktest *test, OdmCancel *cancel, GError **error)
{
  g_autoptr (OdmModel) model = odm_trainer_fit (test->trainer, cancel, error);
  g_clear_pointer (&test->trainer, odm_trainer_free);
  OdmSettings silent = *test->settings;
  silent.listener.warn = NULL;
  OdmSettings adapted = silent;
  adapted.adapt = TRUE;
  if (!model || !(test->model = odm_reducer_new_with_model (test->settings, model, error))
      || !(test->silent = odm_reducer_new_with_model (&silent, model, error))
      || !(test->adapted = odm_reducer_new_with_model (&adapted, model, error)))
    return FALSE;
  choose_methods (test);
  return odm_matcher_end_adding (test->matcher, error)
         && odm_matcher_flush (test->matcher, cancel, error);
}

gboolean
odm_backtest_end_pass (OdmBacktest *test, OdmCancel *cancel, GError **error)
{
  const OdmListener *listener = &test->settings->listener;
  guint ended = test->pass++;
  test->side =
      (OdmTimeSplitPass){ test->split, ended == SPLITTING ? ODM_SIDE_EARLIER : ODM_SIDE_LATER, 0 };
  if (ended == SPLITTING) {
    test->settings->model_ends = test->settings->ends != ODM_ENDS_AUTO ? test->settings->ends
                                 : odm_is_set (test->settings->zones)
                                     ? ODM_ENDS_ZONES
                                     : odm_ends_vote_for_model (&test->vote);
    /* A date splits instants at midnight in UTC, as the report says. */
    return odm_time_kinds_check_pair ("the trips", test->time_kinds, "split",
                                      test->moment.kind & ODM_INSTANTS, error)
           && odm_time_split_settle (test->split, test->moment.time, test->test_share, listener,
                                     error)
           && odm_matcher_set_rule (test->matcher, test->settings, error);
  }
  if (ended == LEARNING)
    return learn (test, cancel, error);
  odm_scorer_warn (test->scorers[ODM_METHOD_MODEL], listener);
  return TRUE;
}

/* ---- The results ---- */

const OdmTimeSplit *
odm_backtest_get_split (const OdmBacktest *test, guint *time_kinds)
{
  *time_kinds = test->time_kinds;
  return test->split;
}

const OdmScorer *
odm_backtest_get_scorer (const OdmBacktest *test, OdmMethod method)
{
  return test->scorers[method];
}

const char *
odm_backtest_get_name (const OdmBacktest *test, OdmMethod method)
{
  return test->names[method];
}

double
odm_backtest_get_planner_factor (const OdmBacktest *test)
{
  return test->planner_factor;
}

GBytes *
odm_backtest_to_block (const OdmBacktest *test, const char *by)
{
  g_autoptr (OdmColumnBuilder) table = odm_score_table_new (TRUE);
  for (OdmMethod method = 0; method < ODM_N_METHODS; method++)
    if (test->scorers[method] && method != ODM_METHOD_MODEL_WITH_NEIGHBOURS)
      odm_score_table_add (table, test->names[method], test->scorers[method], by);
  return odm_column_builder_to_block (table, table->length);
}
