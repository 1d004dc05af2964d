#include "estimate/backtest.h"

#include "estimate/model/trainer.h"
#include "estimate/reducer.h"
#include "match/matcher.h"
#include "read/dialect/times.h"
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
  OdmReducer *reducers[ODM_N_METHODS];
  OdmScorer *scorers[ODM_N_METHODS];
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
  *test = (OdmBacktest){ odm_settings_copy (settings), moment, test_share,
                         .split = odm_time_split_new () };
  OdmSettings matching = *settings;
  matching.takes_trips = TRUE;
  matching.listener.progress = NULL;
  if (!(test->matcher = odm_matcher_new (&matching, error))
      || !odm_matcher_load (test->matcher, NULL, error)
      || !(test->reducers[ODM_METHOD_CLASSIC] = odm_reducer_new_with_model (settings, NULL, error))
      || !(test->trainer = odm_trainer_new (settings, error)))
    return NULL;
  for (OdmMethod method = 0; method < ODM_N_METHODS; method++)
    if (!(test->scorers[method] = odm_scorer_new (settings, error)))
      return NULL;
  return g_steal_pointer (&test);
}

void
odm_backtest_free (OdmBacktest *test)
{
  for (OdmMethod method = 0; method < ODM_N_METHODS; method++) {
    g_clear_pointer (&test->reducers[method], odm_reducer_free);
    g_clear_pointer (&test->scorers[method], odm_scorer_free);
  }
  g_clear_pointer (&test->trainer, odm_trainer_free);
  g_clear_pointer (&test->matcher, odm_matcher_unref);
  odm_time_split_free (test->split);
  odm_settings_free (test->settings);
  g_free (test);
}

/* ---- Scoring ---- */

static GPtrArray *
list_block (GBytes *block)
{
  GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_ptr_array_add (blocks, g_bytes_ref (block));
  return blocks;
}

/* Adds the method's answers to the blocks, and scores them. Returns the whole batch. */
static OdmBatch *
score_method (const OdmBacktest *test, OdmMethod method, GPtrArray *blocks,
              const OdmColumn *distrusted, GError **error)
{
  g_autoptr (OdmBatch) asked = odm_batch_new_from_blocks (blocks, error);
  GBytes *answers = asked ? odm_reducer_run (test->reducers[method], asked, error) : NULL;
  if (!answers)
    return NULL;
  g_ptr_array_add (blocks, answers);
  g_autoptr (OdmBatch) answered = odm_batch_new_from_blocks (blocks, error);
  return answered && odm_scorer_add (test->scorers[method], answered, distrusted, error)
             ? g_steal_pointer (&answered)
             : NULL;
}

/* A route's first and last link are in other columns too. */
static GBytes *
keep_only_ends (const OdmBatch *batch)
{
  static const char *const hidden[] = { "link_id", "dist", "simple_eta", NULL };
  g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (OdmColumn));
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++)
    if (!g_strv_contains (hidden, odm_batch_get_column (batch, i)->name))
      g_array_append_vals (columns, odm_batch_get_column (batch, i), 1);
  return odm_block_new (ODM_ROLE_PLAIN, "", odm_batch_get_n_rows (batch),
                        (const OdmColumn *) columns->data, columns->len);
}

static gboolean
score_alone (const OdmBacktest *test, OdmMethod method, GBytes *trips, const OdmColumn *distrusted,
             GError **error)
{
  g_autoptr (GPtrArray) blocks = list_block (trips);
  g_autoptr (OdmBatch) answered = score_method (test, method, blocks, distrusted, error);
  return answered != NULL;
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
  g_autoptr (GBytes) ends = test->reducers[ODM_METHOD_ENDS] ? keep_only_ends (trips) : NULL;
  return classic && score_with_neighbours (test, classic, modelled, error)
         && score_alone (test, ODM_METHOD_ADAPT, block, distrusted, error)
         && (!ends || score_alone (test, ODM_METHOD_ENDS, ends, distrusted, error));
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
  return test->pass == SCORING ? score (test, block, trips, error)
                               : odm_matcher_add (test->matcher, trips, error)
                                     && odm_trainer_add (test->trainer, trips, error);
}

static gboolean
learn (OdmBacktest *test, OdmCancel *cancel, GError **error)
{
  g_autoptr (OdmModel) model = odm_trainer_fit (test->trainer, cancel, error);
  g_clear_pointer (&test->trainer, odm_trainer_free);
  if (!model)
    return FALSE;
  const OdmModelFacts *facts = odm_model_get_facts (model);
  gboolean uses_more = facts->ends == ODM_ENDS_LINKS || facts->uses_dist || facts->uses_simple_eta;
  for (OdmMethod method = ODM_METHOD_MODEL;
       method <= (uses_more ? ODM_METHOD_ENDS : ODM_METHOD_ADAPT); method++) {
    OdmSettings settings = *test->settings;
    settings.adapt = method == ODM_METHOD_ADAPT;
    settings.listener.warn = method == ODM_METHOD_MODEL ? settings.listener.warn : NULL;
    if (!(test->reducers[method] = odm_reducer_new_with_model (&settings, model, error)))
      return FALSE;
  }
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
    test->settings->model_ends = odm_ends_vote_for_model (&test->vote);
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
  return method == ODM_METHOD_ENDS && !test->reducers[method] ? NULL : test->scorers[method];
}

GBytes *
odm_backtest_to_block (const OdmBacktest *test, const char *by)
{
  static const char *const names[] = { "classic", "model", "adapt", "ends" };
  g_autoptr (OdmColumnBuilder) table = odm_score_table_new (TRUE);
  for (OdmMethod method = 0; method < G_N_ELEMENTS (names); method++)
    if (test->reducers[method])
      odm_score_table_add (table, names[method], test->scorers[method], by);
  return odm_column_builder_to_block (table, table->length);
}
