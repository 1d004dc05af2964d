#include "match/matcher.h"

#include "match/columns.h"
#include "match/history.h"
#include "match/listing.h"
#include "match/saved.h"
#include "support/threads.h"

/* A block's label is the rule, this, and the records in the chain's histories so far. */
#define RECORDS_MARK "; records="

/* The first queries are checked for a leak even if all their matches are in a hot spot. */
#define N_SEEKING_THEMSELVES 64

struct OdmMatcher {
  OdmRule rule;
  char *rule_text, *fields;
  gsize list_matches;
  OdmHistoryOptions options;
  GPtrArray *inputs;
  OdmOutput *save_output;
  OdmPlacement *placement;
  OdmHistory history;
  guint sightings; /* atomic */

  /* For the thread that submits jobs. */
  gsize n_left_to_seek;

  /* For the thread that finishes jobs. */
  guint64 n_asked, n_lacking, n_lacking_reported;

  GMutex stats_lock;
  OdmMatchStats stats;
};

struct OdmMatchJob {
  OdmAsked asked;
  OdmSearch search;
  char *label;
  GBytes *block;
  OdmTotals earlier; /* of the matchers before, if any */
  OdmListing listing;
};

static gboolean
check_ages (const OdmMatchSettings *settings, GError **error)
{
  if (settings->neighbours != ODM_NEIGHBOURS_PAST
      && (settings->min_age != 0 || settings->max_age != -1))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "min-age and max-age apply only to past trips; set neighbours=past");
  if (!(settings->min_age >= 0) || isinf (settings->min_age))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "min-age is out of range; use 0 or more seconds");
  if (settings->max_age != -1 && !(settings->max_age >= settings->min_age))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "max-age is less than min-age, or no number; use at least min-age, or -1 for no limit");
  return TRUE;
}

static gboolean
check_settings (const OdmMatchSettings *settings, GError **error)
{
  if (!settings->history || !*settings->history)
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "there is no history; set history to a file, a folder or a glob of finished trips");
  g_autoptr (OdmFields) fields = odm_fields_new (settings->fields, error);
  return fields && odm_check_range ("window", settings->window, 1, ODM_LARGEST_WINDOW, error)
         && odm_check_range ("list-matches", settings->list_matches, 0, G_MAXINT, error)
         && odm_check_range ("threads", settings->threads, 0, ODM_MOST_THREADS, error)
         && check_ages (settings, error);
}

static char *
describe_rule (const OdmMatchSettings *settings)
{
  static const char *const neighbours[] = { "all", "others", "past" };
  char min_age[G_ASCII_DTOSTR_BUF_SIZE], max_age[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup_printf (
      "window=%d neighbours=%s min-age=%s max-age=%s list-matches=%d", settings->window,
      neighbours[settings->neighbours], g_ascii_dtostr (min_age, sizeof min_age, settings->min_age),
      g_ascii_dtostr (max_age, sizeof max_age, settings->max_age), settings->list_matches);
}

/* Opened now, so that a path that cannot be written does not waste the load. */
static gboolean
open_save_output (OdmMatcher *matcher, const char *path, GError **error)
{
  if (!(matcher->save_output = odm_output_new (path, TRUE, error)))
    return FALSE;
  OdmTarget target;
  gboolean is_file = odm_output_get_target (matcher->save_output, &target);
  for (guint i = 0; is_file && i < matcher->inputs->len; i++) {
    const OdmInput *input = matcher->inputs->pdata[i];
    if (odm_target_is_file (&target, input->id))
      return odm_history_may_replace (input, &matcher->options.needs, error);
  }
  return TRUE;
}

OdmMatcher *
odm_matcher_new (const OdmMatchSettings *settings, const OdmListener *listener, GError **error)
{
  if (!check_settings (settings, error))
    return NULL;
  g_autoptr (OdmMatcher) matcher = g_new0 (OdmMatcher, 1);
  g_mutex_init (&matcher->stats_lock);
  matcher->rule = (OdmRule){ settings->neighbours, settings->min_age,
                             settings->max_age == -1 ? INFINITY : settings->max_age };
  matcher->rule_text = describe_rule (settings);
  matcher->n_left_to_seek = N_SEEKING_THEMSELVES;
  matcher->fields = g_strdup (settings->fields);
  matcher->list_matches = (gsize) settings->list_matches;

  gboolean saves = settings->save_history && *settings->save_history;
  OdmPlacementOptions placing = { .device = settings->device ? settings->device : "auto",
                                  .threads = odm_thread_count ((guint) settings->threads),
                                  .window = (guint) settings->window,
                                  .keeps_windows = saves || settings->list_matches > 0,
                                  .gpu = odm_backend_find ("cuda") };
  matcher->options =
      (OdmHistoryOptions){ .needs = { placing.window, settings->neighbours == ODM_NEIGHBOURS_PAST,
                                      settings->neighbours == ODM_NEIGHBOURS_OTHERS },
                           .fields = matcher->fields,
                           .strict = settings->strict,
                           .threads = placing.threads,
                           .keeps_labels = placing.keeps_windows,
                           .listener = *listener };
  if (!(matcher->inputs = odm_location_expand (settings->history, error))
      || (saves && !open_save_output (matcher, settings->save_history, error))
      || !(matcher->placement = odm_placement_new (&placing, error)))
    return NULL;
  return g_steal_pointer (&matcher);
}

void
odm_matcher_free (OdmMatcher *matcher)
{
  g_clear_pointer (&matcher->placement, odm_placement_free);
  g_clear_pointer (&matcher->save_output, odm_output_free);
  g_clear_pointer (&matcher->inputs, g_ptr_array_unref);
  odm_labels_clear (&matcher->history.labels);
  g_mutex_clear (&matcher->stats_lock);
  g_free (matcher->rule_text);
  g_free (matcher->fields);
  g_free (matcher);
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

gboolean
odm_matcher_load (OdmMatcher *matcher, GCancellable *cancellable, GError **error)
{
  if (!odm_history_load (&matcher->history, matcher->inputs, &matcher->options, matcher->placement,
                         cancellable, error))
    return FALSE;
  GBytes *labels = matcher->history.labels.block;
  ODM_LOCK (&matcher->stats_lock);
  matcher->stats.history_trips = matcher->history.n_trips;
  matcher->stats.bad_history_records = matcher->history.n_bad_records;
  matcher->stats.placement.bytes_held = labels ? g_bytes_get_size (labels) : 0;
  return TRUE;
}

gboolean
odm_matcher_save (OdmMatcher *matcher, GCancellable *cancellable, GError **error)
{
  g_autoptr (OdmOutput) output = g_steal_pointer (&matcher->save_output);
  return !output
         || odm_saved_write (output, odm_placement_get_host_index (matcher->placement),
                             &matcher->history.labels, matcher->history.n_records, cancellable,
                             error);
}

OdmMatchStats
odm_matcher_get_stats (OdmMatcher *matcher)
{
  ODM_LOCK (&matcher->stats_lock);
  OdmMatchStats stats = matcher->stats;
  stats.placement = odm_placement_get_status (matcher->placement);
  stats.placement.bytes_held += matcher->stats.placement.bytes_held;
  return stats;
}

/* ---- Jobs ---- */

static void
job_free (OdmMatchJob *job)
{
  odm_asked_clear (&job->asked);
  g_clear_pointer (&job->block, g_bytes_unref);
  g_free (job->label);
  g_free (job);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatchJob, job_free)

/* Matchers in a row are one larger history, which makes sense only under one rule. */
static gboolean
join_chain (const OdmMatcher *matcher, OdmMatchJob *job, const OdmBatch *batch, GError **error)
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
  job->listing.records_before = g_ascii_strtoull (mark + strlen (RECORDS_MARK), NULL, 10);
  if (matcher->list_matches > 0) {
    job->listing.earlier = odm_batch_find_open_column (batch, "match_list");
    if (!job->listing.earlier || !odm_listing_accepts (job->listing.earlier))
      return odm_fail (
          error, ODM_JOB_ERROR_FORMAT,
          "match_list is not as the matcher before left it; give your own column another name");
  }
  const guint8 *was_asked;
  return odm_totals_find (batch, &job->earlier, &was_asked, error);
}

OdmMatchJob *
odm_matcher_submit (OdmMatcher *matcher, const OdmBatch *batch, GError **error)
{
  g_autoptr (OdmMatchJob) job = g_new0 (OdmMatchJob, 1);
  gboolean has_warned = (g_atomic_int_get (&matcher->sightings) & ODM_SAW_ITSELF) != 0;
  if (!join_chain (matcher, job, batch, error)
      || !odm_asked_init (&job->asked, batch, &matcher->rule, !has_warned, error))
    return NULL;
  job->label = g_strdup_printf ("%s" RECORDS_MARK "%" G_GUINT64_FORMAT, matcher->rule_text,
                                job->listing.records_before + matcher->history.n_records);
  job->search.queries = job->asked.queries;
  job->search.queries.n_seeking_themselves = matcher->n_left_to_seek;
  matcher->n_left_to_seek -= MIN (matcher->n_left_to_seek, job->search.queries.n_queries);
  job->block = odm_totals_block_new (odm_placement_get_lender (matcher->placement),
                                     &job->search.queries, job->label, &job->search.totals);
  return odm_placement_start (matcher->placement, &job->search, error) ? g_steal_pointer (&job)
                                                                       : NULL;
}

static const char *
describe_lack (const OdmMatcher *matcher)
{
  return matcher->options.needs.needs_depart ? "depart, which neighbours=past needs"
                                             : "order_id, which neighbours=others needs";
}

static gboolean
report_job (OdmMatcher *matcher, const OdmMatchJob *job, GError **error)
{
  const OdmListener *listener = &matcher->options.listener;
  guint seen_before = g_atomic_int_or (&matcher->sightings, job->search.sightings);
  if (job->search.sightings & ~seen_before & ODM_SAW_ITSELF)
    odm_warn (listener, "a trip matched itself, so its own travel time leaks into its estimate; "
                        "set neighbours=others or neighbours=past");
  matcher->n_asked += job->asked.n_asked;
  if (job->asked.n_lacking > 0 && matcher->n_lacking == 0) {
    guint64 row = matcher->stats.rows + job->asked.first_lacking;
    if (matcher->options.strict)
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "query %s has no %s; mend the record, or set strict=false to keep its row "
                       "without an answer",
                       ODM_COUNT (row), describe_lack (matcher));
    if (matcher->n_asked > 0) {
      odm_warn (listener, "query %s has no %s; such queries keep their rows, without an answer",
                ODM_COUNT (row), describe_lack (matcher));
      matcher->n_lacking_reported = 1;
    }
  }
  matcher->n_lacking += job->asked.n_lacking;
  return TRUE;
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

static GBytes *
list_matches (const OdmMatcher *matcher, OdmMatchJob *job)
{
  job->listing.index = odm_placement_get_host_index (matcher->placement);
  job->listing.labels = &matcher->history.labels;
  job->listing.most = matcher->list_matches;
  g_autoptr (OdmColumnBuilder) lists =
      odm_listing_build (&job->listing, &job->search.queries, job->search.totals.counts);
  OdmColumn column = odm_column_builder_view (lists);
  return odm_block_new (ODM_ROLE_MATCH, job->label, column.length, &column, 1);
}

GPtrArray *
odm_matcher_finish (OdmMatcher *matcher, OdmMatchJob *unfinished, GError **error)
{
  g_autoptr (OdmMatchJob) job = unfinished;
  if (!odm_placement_finish (matcher->placement, &job->search, error)
      || !report_job (matcher, job, error))
    return NULL;
  count_job (matcher, job);
  GPtrArray *blocks = g_ptr_array_new_full (2, (GDestroyNotify) g_bytes_unref);
  g_ptr_array_add (blocks, g_bytes_ref (job->block));
  if (matcher->list_matches > 0)
    g_ptr_array_add (blocks, list_matches (matcher, job));
  if (job->earlier.counts)
    odm_totals_add (&job->search.totals, &job->earlier, job->search.queries.n_queries);
  return blocks;
}

void
odm_matcher_discard (OdmMatcher *matcher, OdmMatchJob *job)
{
  /* If the device has failed, the next job will say so. */
  odm_placement_finish (matcher->placement, &job->search, NULL);
  job_free (job);
}

gboolean
odm_matcher_end_stream (OdmMatcher *matcher, GError **error)
{
  const OdmListener *listener = &matcher->options.listener;
  if (matcher->n_lacking > 0 && matcher->n_asked == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "no query has %s; if its key has another name, set fields on the source",
                     describe_lack (matcher));
  if (matcher->n_lacking > matcher->n_lacking_reported)
    odm_warn (listener, "in all, %s queries had no %s, and got no answer",
              ODM_COUNT (matcher->n_lacking), describe_lack (matcher));
  if (matcher->n_asked > 0 && matcher->history.n_trips > 0
      && !(g_atomic_int_get (&matcher->sightings) & ODM_SAW_KNOWN_LINK))
    odm_warn (listener, "no query starts or ends on a link that a history trip starts or ends "
                        "near; check that both use the same link ids");
  return TRUE;
}
