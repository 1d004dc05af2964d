#include "jobs/self-join.h"

#include "index/query-columns.h"
#include "jobs/bulk-join.h"
#include "jobs/feature-columns.h"
#include "support/memory.h"
#include "support/pool.h"
#include "trips/ends-vote.h"
#include "trips/time-kinds.h"

/* So many batches are being packed, or get their columns, ahead of the caller. */
#define BATCHES_A_THREAD 2

typedef struct {
  OdmSelfJoin *join;
  GPtrArray *blocks;
  OdmBatch *batch; /* until it is packed */
  OdmJoinBatch *joined;
  OdmTaskGroup *task; /* packs it, and later adds its features */
  OdmQueryColumns asked;
  gboolean has_finished_trip;
  GBytes *answers;
} Input;

struct OdmSelfJoin {
  OdmSettings *settings;
  OdmKeyRule keys;
  OdmEndsVote vote;
  OdmCancel *stop;
  OdmPool *pool;
  OdmFeatureColumns *features;
  OdmBulkJoin *bulk;
  GPtrArray *inputs;
  guint n_started, n_finished; /* of their tasks; none starts until the ends are settled */
  guint64 n_rows, n_asked, n_lacking, first_lacking, n_packed_rows;
  const char *key_lack; /* of the first that lacks something */
  guint time_kinds;
  gboolean has_finished_trip;
};

static void
input_free (gpointer data)
{
  g_autofree Input *input = data;
  odm_task_group_finish (input->task, NULL);
  odm_query_columns_clear (&input->asked);
  odm_batch_free (input->batch);
  g_clear_pointer (&input->blocks, g_ptr_array_unref);
  g_clear_pointer (&input->answers, g_bytes_unref);
}

OdmSelfJoin *
odm_self_join_new (const OdmSettings *settings, GError **error)
{
  if (!odm_settings_check (settings, ODM_FOR_ODFEATURES, error))
    return NULL;
  g_autoptr (OdmSelfJoin) join = g_new0 (OdmSelfJoin, 1);
  join->settings = odm_settings_copy (settings);
  join->stop = odm_cancel_new ();
  join->pool = odm_pool_new ("odm-features", (guint) settings->threads);
  join->inputs = g_ptr_array_new_with_free_func (input_free);
  if (!odm_key_rule_init (&join->keys, settings, error)
      || !(join->features = odm_feature_columns_new (join->settings, &join->keys, error)))
    return NULL;
  gsize n_rules;
  const OdmRule *rules = odm_feature_columns_get_rules (join->features, &n_rules);
  return (join->bulk = odm_bulk_join_new (settings, rules, n_rules, join->stop, error))
             ? g_steal_pointer (&join)
             : NULL;
}

void
odm_self_join_free (OdmSelfJoin *join)
{
  odm_cancel_request (join->stop);
  g_ptr_array_unref (join->inputs);
  odm_pool_free (join->pool);
  g_clear_pointer (&join->bulk, odm_bulk_join_free);
  g_clear_pointer (&join->features, odm_feature_columns_free);
  odm_cancel_free (join->stop);
  odm_settings_free (join->settings);
  g_free (join);
}

void
odm_self_join_expect_to_be_held (OdmSelfJoin *join)
{
  odm_feature_columns_expect_to_be_held (join->features);
}

OdmPlacement
odm_self_join_get_placement (OdmSelfJoin *join)
{
  return odm_bulk_join_get_placement (join->bulk);
}

static gboolean
may_start_task (const OdmSelfJoin *join)
{
  return join->n_started < join->inputs->len
         && join->n_started - join->n_finished
                < BATCHES_A_THREAD * odm_pool_get_threads (join->pool);
}

static gboolean
start_task (OdmSelfJoin *join, OdmTaskFunc run, GError **error)
{
  Input *input = join->inputs->pdata[join->n_started++];
  return (input->task = odm_pool_start (join->pool, 1, run, input, join->stop, error)) != NULL;
}

static Input *
finish_task (OdmSelfJoin *join, GError **error)
{
  Input *input = join->inputs->pdata[join->n_finished++];
  return odm_task_group_finish (g_steal_pointer (&input->task), error) ? input : NULL;
}

/* ---- The input ---- */

static gboolean
has_finished_trip (const OdmTripColumns *trips)
{
  OdmPastTrip past;
  for (gsize row = 0; row < trips->etas->length; row++)
    if (odm_trip_columns_peek (trips, row, &past) && !isnan (past.trip.finish))
      return TRUE;
  return FALSE;
}

static gboolean
pack (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Input *input = data;
  const OdmSelfJoin *join = input->join;
  g_autoptr (OdmBatch) batch = g_steal_pointer (&input->batch);
  g_auto (OdmTripColumns) trips = { 0 };
  if (!odm_trip_columns_init (&trips, batch, &join->keys, error)
      || !odm_query_columns_init_without_keys (&input->asked, batch, &trips.keys,
                                               &(OdmRule){ .neighbours = ODM_NEIGHBOURS_PAST },
                                               error))
    return FALSE;
  input->has_finished_trip = has_finished_trip (&trips);
  return odm_bulk_join_pack (join->bulk, input->joined, &trips, input->asked.is_asked, error)
         && odm_feature_columns_prune (join->features, batch, &input->blocks, error);
}

static gboolean
finish_packing (OdmSelfJoin *join, GError **error)
{
  const Input *input = finish_task (join, error);
  if (!input)
    return FALSE;
  if (join->n_lacking == 0) {
    join->first_lacking = join->n_packed_rows + input->asked.first_lacking;
    join->key_lack = input->asked.key_lack;
  }
  join->n_lacking += input->asked.n_lacking;
  join->n_asked += input->asked.n_asked;
  join->n_packed_rows += input->asked.queries.n_queries;
  join->has_finished_trip |= input->has_finished_trip;
  return TRUE;
}

static gboolean
start_packing (OdmSelfJoin *join, GError **error)
{
  while (join->n_started < join->inputs->len) {
    Input *input = join->inputs->pdata[join->n_started];
    if (!(may_start_task (join) || finish_packing (join, error))
        || !(input->joined = odm_bulk_join_add (join->bulk, odm_batch_get_n_rows (input->batch),
                                                &join->keys, error))
        || !start_task (join, pack, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_self_join_add (OdmSelfJoin *join, const GPtrArray *blocks, GError **error)
{
  Input *input = g_new (Input, 1);
  *input =
      (Input){ join, odm_blocks_copy (blocks), .batch = odm_batch_new_from_blocks (blocks, error) };
  g_ptr_array_add (join->inputs, input);
  if (!input->batch
      || !odm_time_kinds_check ("the trips",
                                join->time_kinds |= odm_batch_get_time_kinds (input->batch), error))
    return FALSE;
  if (odm_batch_get_open_rule (input->batch))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a matcher's columns would be taken for features; put etareduce after it");
  if ((join->n_rows += odm_batch_get_n_rows (input->batch)) > ODM_MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
                     "there are more than the limit of %s trips; split them by time",
                     ODM_COUNT (ODM_MOST_TRIPS));
  if (join->inputs->len == 1)
    odm_feature_columns_choose (join->features, input->batch);
  if (join->keys.ends == ODM_ENDS_AUTO
      && odm_ends_vote_add (&join->vote, input->batch, ODM_MATCHER_VOTES))
    join->keys.ends = odm_ends_vote_for_matcher (&join->vote, ODM_ENDS_AUTO);
  return join->keys.ends == ODM_ENDS_AUTO || start_packing (join, error);
}

void
odm_self_join_note_progress (OdmSelfJoin *join, double share)
{
  odm_bulk_join_note_progress (join->bulk, share);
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
                     "no trip has a usable route, zones or points; mend the bad records, or if a "
                     "key has another name, set %s",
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

gboolean
odm_self_join_end_input (OdmSelfJoin *join, GError **error)
{
  if (join->keys.ends == ODM_ENDS_AUTO)
    join->keys.ends = odm_ends_vote_for_matcher (&join->vote, ODM_ENDS_AUTO);
  if (!start_packing (join, error))
    return FALSE;
  while (join->n_finished < join->n_started)
    if (!finish_packing (join, error))
      return FALSE;
  g_debug ("all %s trips are packed", ODM_COUNT (join->n_rows));
  join->n_started = join->n_finished = 0;
  return check_input (join, error)
         && odm_bulk_join_start (join->bulk, odm_feature_columns_count_lanes (join->features),
                                 error);
}

/* ---- The output ---- */

static gboolean
add_features (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Input *input = data;
  g_autoptr (GBytes) answers = g_steal_pointer (&input->answers);
  return odm_check_memory (0, error)
         && odm_feature_columns_add (input->join->features, g_bytes_get_data (answers, NULL),
                                     input->asked.is_asked, input->blocks, error);
}

static GPtrArray *
next_batch (OdmSelfJoin *join, GError **error)
{
  while (may_start_task (join)
         && (join->n_started == join->n_finished || odm_bulk_join_has_answers (join->bulk))) {
    Input *input = join->inputs->pdata[join->n_started];
    if (!(input->answers = odm_bulk_join_take_answers (join->bulk, error))
        || !start_task (join, add_features, error))
      return NULL;
  }
  Input *input = finish_task (join, error);
  return input ? g_steal_pointer (&input->blocks) : NULL;
}

GPtrArray *
odm_self_join_next (OdmSelfJoin *join, OdmCancel *cancel, GError **error)
{
  OdmCancelWatch watch = { (void (*) (gpointer)) odm_cancel_request, .data = join->stop };
  odm_cancel_add_watch (cancel, &watch);
  GPtrArray *blocks = odm_cancel_check (cancel, error) ? next_batch (join, error) : NULL;
  odm_cancel_remove_watch (cancel, &watch);
  return blocks;
}
