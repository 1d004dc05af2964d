#include "match/matcher.h"

#include "history/history.h"
#include "history/listing.h"
#include "history/load.h"
#include "index/query-columns.h"
#include "index/totals.h"
#include "match/query-report.h"
#include "match/save-target.h"
#include "read/dialect/values/times.h"
#include "support/memory.h"
#include "support/threads.h"
#include "trips/ends-vote.h"
#include "trips/pick.h"
#include "trips/time-kinds.h"

/* A block's label is the rule, this, the records in the chain's histories so far, and its ends
 * once they are settled. */
#define RECORDS_MARK "; records="
#define ENDS_MARK "; ends="
#define LEARNS_MARK "; learns" /* ends the label of a matcher that does */

/* The first queries are checked for a leak even if all their matches are in a hot spot. */
#define N_SELF_CHECKS 64

/* So many finished trips settle the ends of a history that starts empty. Their batches are held. */
#define FIRST_VOTES 1000
#define MOST_FIRST_ROWS 100000

struct OdmMatcher {
  OdmSettings *settings; /* as it was made */
  GPtrArray *inputs;
  OdmHistory *history;

  /* The rule of the jobs at hand. */
  OdmRule rule;
  char *rule_text;
  gsize list_matches;
  gboolean learns, compares_times;
  OdmEndsKind model_ends;
  const OdmZone *zone; /* that they were read in, if the history has none */

  /* For the thread that submits jobs. */
  gsize n_self_checks_left;
  OdmKeyRule keys; /* it is settled before a history that learns is */
  gboolean has_checked_ends;
  OdmEndsVote vote, first_vote; /* of the trips that are added, and of the first that are learnt */
  gsize n_first_rows;
  gboolean is_voting;
  GPtrArray *held; /* blocks that were added before the ends were settled */

  OdmQueryReport report;

  /* The lock lets one save run at a time, and protects these. */
  GMutex save_lock;
  OdmOutput *save_output; /* for the first save; opened early, so a bad path wastes no load */
  OdmSaveTargets *save_targets;
  gboolean saves_to_stream, has_saved;
  guint64 n_saved_records;

  GMutex stats_lock;
  OdmMatchStats stats; /* only its counts of rows */
};

/* A batch in the place of the one that was given, or zeros. */
typedef struct {
  GBytes *block;
  OdmBatch *batch;
} Adapted;

static void
adapted_clear (Adapted *adapted)
{
  g_clear_pointer (&adapted->batch, odm_batch_free);
  g_clear_pointer (&adapted->block, g_bytes_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Adapted, adapted_clear)

struct OdmMatchJob {
  const OdmBatch *batch;
  Adapted adapted;
  OdmEndsKind ends; /* of the history, with this batch */
  gboolean has_votes, is_last_to_vote;
  OdmQueryColumns asked;
  OdmSearch search;
  char *label;
  GBytes *block;
  OdmTotals earlier; /* of the matchers before, if any */
  OdmListing listing;
};

static OdmOutput *
open_output (OdmMatcher *matcher, const char *path, GError **error)
{
  return odm_save_targets_open (matcher->save_targets, path,
                                odm_history_get_needs (matcher->history), error);
}

static OdmRule
get_rule (const OdmSettings *settings)
{
  return (OdmRule){ settings->neighbours, settings->min_age,
                    settings->max_age == -1 ? INFINITY : settings->max_age };
}

static void
take_rule (OdmMatcher *matcher, const OdmSettings *settings)
{
  matcher->rule = get_rule (settings);
  g_free (matcher->rule_text);
  matcher->rule_text = odm_match_settings_describe_rule (settings, &matcher->keys);
  matcher->list_matches = (gsize) settings->list_matches;
  matcher->learns = settings->learn;
  matcher->compares_times = odm_key_rule_compares_times (&matcher->keys, settings->neighbours);
  matcher->model_ends = settings->model_ends;
  matcher->n_self_checks_left = N_SELF_CHECKS;
  matcher->has_checked_ends = FALSE;
  matcher->report = (OdmQueryReport){ matcher->settings, settings->learn,
                                      .has_loaded_trips = matcher->report.has_loaded_trips };
}

OdmMatcher *
odm_matcher_new (const OdmSettings *settings, GError **error)
{
  if (!odm_match_settings_check (settings, error))
    return NULL;
  g_autoptr (OdmMatcher) matcher = g_atomic_rc_box_new0 (OdmMatcher);
  g_mutex_init (&matcher->stats_lock);
  g_mutex_init (&matcher->save_lock);
  matcher->settings = odm_settings_copy (settings);
  matcher->held = odm_blocks_new ();
  if (!(matcher->inputs = odm_save_targets_list_inputs (settings, error)))
    return NULL;
  matcher->save_targets = odm_save_targets_new (matcher->inputs);
  if (!odm_history_adopt_settings (matcher->inputs, matcher->settings, error)
      || !(matcher->history = odm_history_new (matcher->settings, error))
      || (odm_is_set (settings->save_history)
          && !(matcher->save_output = open_output (matcher, settings->save_history, error))))
    return NULL;
  matcher->keys = *odm_history_get_key_rule (matcher->history);
  take_rule (matcher, settings);
  matcher->saves_to_stream = matcher->save_output && odm_output_is_stream (matcher->save_output);
  return g_steal_pointer (&matcher);
}

static void
clear (gpointer data)
{
  OdmMatcher *matcher = data;
  g_clear_pointer (&matcher->history, odm_history_free);
  g_clear_pointer (&matcher->save_output, odm_output_free);
  g_clear_pointer (&matcher->save_targets, odm_save_targets_free);
  g_clear_pointer (&matcher->inputs, g_ptr_array_unref);
  g_ptr_array_unref (matcher->held);
  g_mutex_clear (&matcher->stats_lock);
  g_mutex_clear (&matcher->save_lock);
  g_free (matcher->rule_text);
  odm_settings_free (matcher->settings);
}

OdmMatcher *
odm_matcher_ref (OdmMatcher *matcher)
{
  return g_atomic_rc_box_acquire (matcher);
}

void
odm_matcher_unref (OdmMatcher *matcher)
{
  g_atomic_rc_box_release_full (matcher, clear);
}

gboolean
odm_matcher_check_alike (OdmMatcher *matcher, OdmMatcher *other, GError **error)
{
  OdmMatchStats own = odm_matcher_get_stats (matcher), used = odm_matcher_get_stats (other);
  if (own.ends != used.ends || !g_str_equal (matcher->rule_text, other->rule_text))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "it has ends=%s %s, and the one in use ends=%s %s; such a change needs a restart",
        odm_ends_name (own.ends), matcher->rule_text, odm_ends_name (used.ends), other->rule_text);
  return !matcher->compares_times || own.time_kinds == used.time_kinds || own.time_kinds == 0
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "it has %s times, and the one in use %s; set %s, and restart",
                      odm_time_kinds_name (own.time_kinds), odm_time_kinds_name (used.time_kinds),
                      ODM_NAME ("timezone"));
}

const OdmSettings *
odm_matcher_get_settings (const OdmMatcher *matcher)
{
  return matcher->settings;
}

const GPtrArray *
odm_matcher_get_inputs (const OdmMatcher *matcher)
{
  return matcher->inputs;
}

const OdmOutput *
odm_matcher_get_save_output (const OdmMatcher *matcher)
{
  return matcher->save_output;
}

const char *
odm_matcher_get_save_path (const OdmMatcher *matcher)
{
  return odm_is_set (matcher->settings->save_history) ? matcher->settings->save_history : NULL;
}

gboolean
odm_matcher_load (OdmMatcher *matcher, OdmCancel *cancel, GError **error)
{
  const OdmSettings *settings = matcher->settings;
  if (matcher->inputs->len == 0 && odm_is_set (settings->fields) && !settings->takes_trips)
    odm_warn (&settings->listener,
              "fields applies only to history files, and there are none; for the trips that are "
              "learned, set it on tripparse or msgpacksrc");
  return odm_history_load (matcher->history, matcher->inputs, cancel, error)
         && odm_matcher_flush (matcher, cancel, error);
}

static OdmTimeGuard
get_time_guard (const OdmMatcher *matcher, gboolean learns)
{
  return (OdmTimeGuard){ odm_history_note_time_kinds (matcher->history, 0), matcher->compares_times,
                         learns, odm_matcher_get_save_path (matcher) != NULL };
}

static gboolean
admit_times (OdmMatcher *matcher, const OdmBatch *batch, gboolean learns, GError **error)
{
  OdmTimeGuard guard = get_time_guard (matcher, learns);
  if (!odm_time_guard_admit (&guard, batch, error))
    return FALSE;
  odm_history_note_time_kinds (matcher->history, guard.kinds);
  return TRUE;
}

/* A zone that came only with the batch says how it lies among a history's clock times. */
static Adapted
adapt_times (const OdmMatcher *matcher, const OdmBatch *batch)
{
  if (!matcher->zone || odm_batch_get_time_kinds (batch) != ODM_INSTANTS
      || odm_history_note_time_kinds (matcher->history, 0) != ODM_CLOCK_TIMES)
    return (Adapted){ 0 };
  GBytes *block = odm_trips_to_clock_times (batch, matcher->zone);
  return (Adapted){ block, odm_batch_new_from_block (block, NULL) };
}

static gboolean
add_held (OdmMatcher *matcher, GError **error)
{
  g_autoptr (GPtrArray) held = matcher->held;
  matcher->held = odm_blocks_new ();
  if (matcher->keys.ends == ODM_ENDS_AUTO)
    matcher->keys.ends = odm_ends_vote_for_matcher (&matcher->vote, matcher->model_ends);
  odm_history_settle (matcher->history, matcher->keys.ends);
  for (guint i = 0; i < held->len; i++) {
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (held->pdata[i], error);
    if (!batch || !odm_history_add (matcher->history, batch, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_matcher_add (OdmMatcher *matcher, const OdmBatch *batch, GError **error)
{
  OdmEndsKind ends = matcher->keys.ends;
  g_auto (Adapted) adapted = adapt_times (matcher, batch);
  if (!admit_times (matcher, batch = adapted.batch ? adapted.batch : batch, TRUE, error)
      || (matcher->is_voting && !odm_history_reconsider (matcher->history, ends, NULL, error)))
    return FALSE;
  matcher->is_voting = FALSE;
  if (ends == ODM_ENDS_AUTO) {
    g_ptr_array_add (matcher->held, odm_pick_rows (batch, NULL));
    return !odm_ends_vote_add (&matcher->vote, batch, ODM_MATCHER_VOTES)
           || add_held (matcher, error);
  }
  if (matcher->vote.n_with[ends] == 0)
    odm_ends_vote_add (&matcher->vote, batch, G_MAXUINT64);
  return odm_history_add (matcher->history, batch, error);
}

gboolean
odm_matcher_end_adding (OdmMatcher *matcher, GError **error)
{
  gboolean is_added = add_held (matcher, error);
  OdmEndsVote vote = matcher->vote;
  matcher->vote = (OdmEndsVote){ 0 };
  if (!is_added)
    return FALSE;
  return vote.n_trips == 0 || vote.n_with[matcher->keys.ends] > 0
         || odm_ends_fail_mismatch ("the new trips",
                                    1U << odm_ends_vote_for_matcher (&vote, ODM_ENDS_AUTO),
                                    matcher->keys.ends, error);
}

gboolean
odm_matcher_flush (OdmMatcher *matcher, OdmCancel *cancel, GError **error)
{
  if (!odm_history_flush (matcher->history, cancel, error))
    return FALSE;
  matcher->keys.ends = MAX (matcher->keys.ends, odm_history_get_key_rule (matcher->history)->ends);
  matcher->report.has_loaded_trips = odm_matcher_get_stats (matcher).history_trips > 0;
  return TRUE;
}

/* The queries under a new rule are a new stream, with its own warnings. */
gboolean
odm_matcher_set_rule (OdmMatcher *matcher, const OdmSettings *settings, GError **error)
{
  g_return_val_if_fail (matcher->settings->takes_trips, FALSE);
  OdmRule rule = get_rule (settings);
  if (!odm_match_settings_check_rule (settings, error)
      || !odm_history_check_rule (matcher->history, &rule, error)
      || (!matcher->keys.zone && !odm_zone_find (settings->timezone, &matcher->zone, error)))
    return FALSE;
  take_rule (matcher, settings);
  return TRUE;
}

static guint64
count_published_records (OdmMatcher *matcher)
{
  OdmHistoryMark mark;
  odm_history_get_status (matcher->history, &mark);
  return mark.n_records;
}

gint64
odm_matcher_save (OdmMatcher *matcher, const char *path, OdmCancel *cancel, GError **error)
{
  const OdmSettings *settings = matcher->settings;
  g_return_val_if_fail (path ? settings->takes_trips : odm_is_set (settings->save_history), -1);
  ODM_LOCK (&matcher->save_lock);
  g_autoptr (OdmOutput) output = path ? NULL : g_steal_pointer (&matcher->save_output);
  if (path)
    output = open_output (matcher, path, error);
  else if (!output && matcher->saves_to_stream)
    odm_fail (error, ODM_JOB_ERROR_WRITE,
              "%s: a pipe or a device takes only one saved history; set save-history to a file",
              settings->save_history);
  else if (!output)
    output = open_output (matcher, settings->save_history, error);
  if (!output || (settings->takes_trips && !odm_matcher_flush (matcher, cancel, error)))
    return -1;
  guint64 n_records = count_published_records (matcher);
  gint64 n_rows = odm_history_save (matcher->history, output, cancel, error);
  if (n_rows >= 0) {
    matcher->has_saved = TRUE;
    matcher->n_saved_records = n_records;
  }
  return n_rows;
}

gboolean
odm_matcher_has_unsaved (OdmMatcher *matcher)
{
  ODM_LOCK (&matcher->save_lock);
  return !matcher->has_saved || matcher->n_saved_records != count_published_records (matcher);
}

void
odm_matcher_wait_until_idle (OdmMatcher *matcher)
{
  odm_history_wait_until_idle (matcher->history);
}

OdmMatchStats
odm_matcher_get_stats (OdmMatcher *matcher)
{
  g_mutex_lock (&matcher->stats_lock);
  OdmMatchStats stats = matcher->stats;
  g_mutex_unlock (&matcher->stats_lock);
  OdmHistoryMark mark;
  stats.placement = odm_history_get_status (matcher->history, &mark);
  stats.ends = odm_history_get_ends (matcher->history, &stats.are_ends_settled);
  stats.time_kinds = odm_history_note_time_kinds (matcher->history, 0);
  stats.history_trips = mark.end - mark.oldest;
  stats.bad_history_records = mark.n_bad_records;
  stats.duplicate_trips = mark.n_duplicates;
  stats.dropped_trips = mark.oldest;
  stats.newest_finish = mark.newest_finish;
  return stats;
}

/* ---- Jobs ---- */

static void
job_free (OdmMatchJob *job)
{
  odm_query_columns_clear (&job->asked);
  odm_listing_clear (&job->listing);
  g_clear_pointer (&job->block, g_bytes_unref);
  adapted_clear (&job->adapted);
  g_free (job->label);
  g_free (job);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatchJob, job_free)

static gboolean
follow_ends (OdmMatcher *matcher, const char *label, GError **error)
{
  const char *mark = strstr (label, ENDS_MARK);
  for (OdmEndsKind ends = ODM_ENDS_LINKS; mark && ends < ODM_N_ENDS; ends++) {
    if (!g_str_has_prefix (mark + strlen (ENDS_MARK), odm_ends_name (ends)))
      continue;
    if (matcher->keys.ends != ODM_ENDS_AUTO && matcher->keys.ends != ends)
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "matchers in a row need equal ends, but this one has %s and the one before "
                       "%s; set ends on both, or put etareduce between them",
                       odm_ends_name (matcher->keys.ends), odm_ends_name (ends));
    matcher->keys.ends = ends;
  }
  return TRUE;
}

/* Matchers in a row are one larger history, which makes sense only under one rule. */
static gboolean
join_chain (OdmMatcher *matcher, OdmMatchJob *job, const OdmBatch *batch, GError **error)
{
  const char *label = odm_batch_get_open_rule (batch);
  if (!label)
    return TRUE;
  const char *mark = strstr (label, RECORDS_MARK);
  g_autofree char *rule = mark ? g_strndup (label, (gsize) (mark - label)) : g_strdup (label);
  if (!mark || strcmp (rule, matcher->rule_text) != 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "matchers in a row need equal rules, but this one has '%s' and the one before "
                     "'%s'; make them equal, or put etareduce between them",
                     matcher->rule_text, rule);
  if (g_str_has_suffix (label, LEARNS_MARK))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "only the last of several matchers in a row may learn; set learn=true on this "
                     "one alone, or put etareduce between them");
  job->listing.records_before = g_ascii_strtoull (mark + strlen (RECORDS_MARK), NULL, 10);
  if (matcher->list_matches > 0) {
    job->listing.earlier = odm_batch_find_open_column (batch, "match_list");
    const OdmColumn *departs = odm_batch_find_open_column (batch, "match_departs");
    if (departs && departs->type == ODM_TYPE_LIST && departs->children->type == ODM_TYPE_FLOAT64)
      job->listing.earlier_departs = departs;
    if (!job->listing.earlier || !odm_listing_accepts (job->listing.earlier))
      return odm_fail (
          error, ODM_JOB_ERROR_FORMAT,
          "match_list is not as the matcher before left it; give your own column another name");
  }
  const guint8 *was_asked;
  return follow_ends (matcher, mark, error)
         && odm_totals_find (batch, &job->earlier, &was_asked, error);
}

static char *
make_label (const OdmMatcher *matcher, const OdmMatchJob *job)
{
  guint64 n_records = odm_history_count_records (matcher->history);
  return g_strdup_printf ("%s" RECORDS_MARK "%" G_GUINT64_FORMAT "%s%s%s", matcher->rule_text,
                          job->listing.records_before + n_records, job->ends ? ENDS_MARK : "",
                          job->ends ? odm_ends_name (job->ends) : "",
                          matcher->learns ? LEARNS_MARK : "");
}

/* Batches that learn depend on each other, so all of their work is done when they are finished. */
static gboolean
start_job (OdmMatcher *matcher, OdmMatchJob *job, GError **error)
{
  OdmSearch *search = &job->search;
  job->block = odm_totals_block_new (odm_history_get_lender (matcher->history), &search->queries,
                                     job->label, TRUE, &search->totals);
  if (matcher->list_matches > 0)
    odm_listing_begin (&job->listing, &search->queries, odm_key_rule_count_keys (&matcher->keys),
                       matcher->list_matches);
  return matcher->learns || odm_history_start (matcher->history, search, error);
}

static gboolean
finish_job (OdmMatcher *matcher, OdmMatchJob *job, GError **error)
{
  OdmListing *listing = job->listing.lists ? &job->listing : NULL;
  if (job->has_votes
      && !odm_history_reconsider (matcher->history, job->ends,
                                  job->is_last_to_vote ? NULL : job->batch, error))
    return FALSE;
  if (matcher->learns)
    odm_history_settle (matcher->history, job->ends);
  return matcher->learns
             ? odm_history_learn (matcher->history, &job->search, job->batch, listing, error)
             : odm_history_finish (matcher->history, &job->search, listing, error);
}

/* The first queries with ends must have columns for the history's kind. Later ones that lack it
 * only go unanswered, so that one odd message does not end a service; and so do all, if a model
 * answers them. */
static gboolean
check_ends (OdmMatcher *matcher, const OdmBatch *batch, const OdmQueryColumns *asked,
            GError **error)
{
  if (matcher->has_checked_ends || asked->n_asked + asked->n_lacking == 0)
    return TRUE;
  matcher->has_checked_ends = TRUE;
  OdmEndsKind ends = matcher->keys.ends;
  guint kinds = odm_ends_find_kinds (batch);
  return asked->n_asked > 0 || !asked->key_lack || ends == ODM_ENDS_AUTO
         || matcher->model_ends != ODM_ENDS_AUTO || kinds & odm_ends_get_fitting (ends)
         || odm_ends_fail_mismatch ("the queries", kinds, ends, error);
}

/* A stream cannot wait, so each of its first batches is answered by the kind that leads so far. A
 * model of routes also answers two ids, and so leaves open what its trips will have. */
static void
choose_ends_to_learn (OdmMatcher *matcher, OdmMatchJob *job)
{
  OdmEndsVote *vote = &matcher->first_vote;
  guint64 n_before = vote->n_trips;
  gboolean is_over = odm_ends_vote_add (vote, job->batch, FIRST_VOTES),
           is_known = matcher->model_ends > ODM_ENDS_LINKS;
  if (!(job->has_votes = vote->n_trips > n_before))
    return;
  matcher->keys.ends =
      is_known ? matcher->model_ends : odm_ends_vote_for_matcher (vote, matcher->model_ends);
  matcher->n_first_rows += odm_batch_get_n_rows (job->batch);
  job->is_last_to_vote = is_known || is_over || matcher->n_first_rows >= MOST_FIRST_ROWS;
  matcher->is_voting = !job->is_last_to_vote;
}

OdmMatchJob *
odm_matcher_submit (OdmMatcher *matcher, const OdmBatch *batch, GError **error)
{
  if (!odm_check_memory (0, error))
    return NULL;
  g_autoptr (OdmMatchJob) job = g_new0 (OdmMatchJob, 1);
  gboolean has_warned = (g_atomic_int_get (&matcher->report.flags) & ODM_FLAG_SELF_MATCH) != 0;
  if (!join_chain (matcher, job, batch, error))
    return NULL;
  job->adapted = adapt_times (matcher, batch);
  job->batch = batch = job->adapted.batch ? job->adapted.batch : batch;
  if (!admit_times (matcher, batch, matcher->learns, error))
    return NULL;
  if (matcher->learns && (matcher->keys.ends == ODM_ENDS_AUTO || matcher->is_voting))
    choose_ends_to_learn (matcher, job);
  g_auto (OdmKeyColumns) keys;
  if (!odm_key_columns_init (&keys, batch, &matcher->keys, error)
      || !odm_query_columns_init (&job->asked, batch, &keys, &matcher->rule, !has_warned, error)
      || !check_ends (matcher, batch, &job->asked, error))
    return NULL;
  job->ends = matcher->keys.ends;
  job->label = make_label (matcher, job);
  job->search.queries = job->asked.queries;
  job->search.queries.n_self_checks = matcher->n_self_checks_left;
  matcher->n_self_checks_left -= MIN (matcher->n_self_checks_left, job->search.queries.n_queries);
  return start_job (matcher, job, error) ? g_steal_pointer (&job) : NULL;
}

static void
count_job (OdmMatcher *matcher, const OdmMatchJob *job)
{
  gsize n_rows = job->search.queries.n_queries, n_matched = 0;
  for (gsize row = 0; row < n_rows; row++)
    n_matched += (job->search.totals.counts[row] | -job->search.totals.counts[row]) >> 63;
  ODM_LOCK (&matcher->stats_lock);
  matcher->stats.rows += n_rows;
  matcher->stats.matched_rows += n_matched;
  matcher->stats.bad_rows += n_rows - job->asked.n_asked;
}

GPtrArray *
odm_matcher_finish (OdmMatcher *matcher, OdmMatchJob *unfinished, GError **error)
{
  g_autoptr (OdmMatchJob) job = unfinished;
  if (!finish_job (matcher, job, error))
    return NULL;
  odm_query_report_add_flags (&matcher->report, job->search.flags);
  if (!odm_query_report_add (&matcher->report, &job->asked, job->ends, error))
    return NULL;
  count_job (matcher, job);
  GPtrArray *blocks = g_ptr_array_new_full (2, (GDestroyNotify) g_bytes_unref);
  g_ptr_array_add (blocks, g_bytes_ref (job->block));
  if (job->listing.lists) {
    OdmColumn lists[] = { odm_column_builder_view (job->listing.lists),
                          odm_column_builder_view (job->listing.departs) };
    g_ptr_array_add (blocks, odm_block_new (ODM_ROLE_MATCH, job->label, lists->length, lists, 2));
  }
  if (job->earlier.counts)
    odm_totals_add (&job->search.totals, &job->earlier, job->search.queries.n_queries);
  return blocks;
}

void
odm_matcher_discard (OdmMatcher *matcher, OdmMatchJob *job)
{
  odm_history_discard (matcher->history, &job->search);
  job_free (job);
}

gboolean
odm_matcher_answer_resident (OdmMatcher *matcher, OdmResidentPairs *pairs, GError **error)
{
  OdmQueries *queries = &pairs->queries;
  if (matcher->keys.ends == ODM_ENDS_POINTS || *matcher->keys.same)
    return TRUE; /* a pair of ids is no key then */
  queries->rule = matcher->rule;
  queries->n_self_checks = matcher->n_self_checks_left;
  queries->ids = matcher->rule.neighbours == ODM_NEIGHBOURS_PAST ? NULL : queries->ids;
  OdmTimeGuard guard = get_time_guard (matcher, FALSE);
  if ((guard.compares
       && !odm_time_kinds_check_pair ("the history", guard.kinds, "depart", ODM_INSTANTS, error))
      || !odm_history_answer_resident (matcher->history, pairs, error))
    return FALSE;
  if (!pairs->is_answered)
    return TRUE;
  odm_query_report_add_flags (&matcher->report, pairs->flags);
  matcher->report.n_asked += queries->n_queries;
  matcher->report.n_finished += queries->n_queries;
  ODM_LOCK (&matcher->stats_lock);
  matcher->stats.rows += queries->n_queries;
  matcher->stats.matched_rows += pairs->n_matched;
  return TRUE;
}

gboolean
odm_matcher_end_stream (OdmMatcher *matcher, GError **error)
{
  return odm_query_report_end (&matcher->report, odm_history_get_key_rule (matcher->history)->ends,
                               matcher->model_ends != ODM_ENDS_AUTO, error);
}
