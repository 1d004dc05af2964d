#include "history/segment-search.h"
#include "history/state.h"
#include "support/memory.h"
#include "support/threads.h"

#define SMALLEST_FULL_SIZE 4096
#define LARGEST_FULL_SIZE ((guint64) 1 << 30)

/* A segment is freed only when all of its trips are dropped, so max-trips is spread over several.
 */
#define FULL_SEGMENTS 4

/* A long batch lets go of the segments now and then, so that merged ones can be freed. */
#define MOST_ROWS_A_SEARCH 65536

/* Below this, the CPU is done before the GPU has the rows. It shrinks with memtable_trips. */
#define FEWEST_ROWS_ON_GPU 256

/* Misses of the TLB overlap only if they come close together. */
#define PREFETCH_ROWS 64

OdmLive *
odm_live_new (const OdmLiveOptions *options, GError **error)
{
  guint64 full_size = options->max_trips > 0 ? options->max_trips / FULL_SEGMENTS : G_MAXUINT64;
  gsize most_memtable =
      options->memtable_trips > 0 ? options->memtable_trips : ODM_MOST_MEMTABLE_TRIPS;
  full_size = CLAMP (full_size, MIN (SMALLEST_FULL_SIZE, most_memtable), LARGEST_FULL_SIZE);
  gsize memtable_trips = MIN (most_memtable, full_size);
  OdmSegmentSetOptions set_options = { .placing = options->placing,
                                       .full_size = full_size,
                                       .smallest_on_gpu =
                                           MIN (full_size, MAX (most_memtable / 4, 1)),
                                       .drops_trips = options->max_trips > 0 };
  OdmSegmentSet *set = odm_segment_set_new (&set_options, error);
  if (!set)
    return NULL;
  OdmLive *live = g_new0 (OdmLive, 1);
  live->options = options->history;
  live->memtable_trips = memtable_trips;
  live->fewest_rows_on_gpu = FEWEST_ROWS_ON_GPU * most_memtable / ODM_MOST_MEMTABLE_TRIPS;
  live->full_size = set_options.full_size;
  live->segments = set;
  live->crew = odm_crew_new ("odm-search", options->placing.threads);
  odm_admission_init (&live->admission, options->max_trips, options->history->is_unique,
                      options->has_max_age, &options->history->listener);
  g_mutex_init (&live->counts_lock);
  return live;
}

void
odm_live_free (OdmLive *live)
{
  g_clear_pointer (&live->open, odm_segment_unref);
  odm_segment_set_free (live->segments);
  odm_crew_free (live->crew);
  odm_admission_clear (&live->admission);
  odm_packer_clear (&live->bulk);
  g_clear_error (&live->failure);
  g_mutex_clear (&live->counts_lock);
  g_free (live);
}

gboolean
odm_live_conclude (OdmLive *live, GError **error)
{
  if (live->failure) {
    g_propagate_error (error, g_error_copy (live->failure));
    return FALSE;
  }
  const OdmAdmission *admission = &live->admission;
  guint64 oldest = odm_admission_get_oldest (admission);
  if (live->bulk.n_trips == 0)
    odm_segment_set_set_mark (live->segments, (OdmSegmentSetMark){ oldest, admission->end,
                                                                   live->n_records, live->n_rows });
  ODM_LOCK (&live->counts_lock);
  live->counts =
      (OdmLiveCounts){ admission->end - oldest, live->n_bad_records, admission->n_duplicates,
                       oldest, odm_admission_count_bytes (admission) };
  return TRUE;
}

/* ---- Answering and learning ---- */

gboolean
odm_live_check_rule (const OdmLive *live, const OdmRule *rule, GError **error)
{
  return odm_admission_check_rule (&live->admission, rule, error);
}

static gboolean
open_segment (OdmLive *live, guint64 first, GError **error)
{
  g_clear_pointer (&live->open, odm_segment_unref);
  live->open =
      odm_segment_new_memtable (first, live->options->needs.window, live->memtable_trips, error);
  return live->open
         && odm_segment_set_append (live->segments, g_atomic_rc_box_acquire (live->open), error);
}

static gboolean
report_bad_eta (OdmLive *live, gsize row, GError **error)
{
  guint64 query = live->n_rows + row;
  if (live->options->strict)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "query %s has an eta that is not a number of seconds above 0; leave it out of "
                     "trips that have not finished, or set %s",
                     ODM_COUNT (query), ODM_ASSIGN ("strict", "false"));
  if (!live->has_warned_of_eta)
    odm_warn (&live->options->listener,
              "query %s has an eta that is not a number of seconds above 0; such trips are "
              "answered, but not learned",
              ODM_COUNT (query));
  live->has_warned_of_eta = TRUE;
  return TRUE;
}

static gboolean
learn_row (OdmLive *live, const OdmTripColumns *columns, const OdmQueries *queries, gsize row,
           GError **error)
{
  OdmPastTrip past;
  if (!odm_trip_columns_has_eta (columns, row))
    return TRUE;
  if (!odm_bit_or_true (queries->is_asked, row) || !odm_live_read_row (live, columns, row, &past)) {
    double eta = odm_column_get_number (columns->etas, row);
    live->n_bad_records++;
    return (eta > 0 && !isinf (eta)) || report_bad_eta (live, row, error);
  }
  guint64 number = live->admission.end;
  if (!odm_admission_admit (&live->admission, &past))
    return TRUE;
  if (!live->open && !open_segment (live, number, error))
    return FALSE;
  odm_memtable_add (live->open->memtable, &past, live->crew);
  return TRUE;
}

static void
prefetch_dedup_set (const OdmLive *live, const OdmTripColumns *columns, OdmRange rows)
{
  if (!live->admission.dedup_set || !columns->ids || !columns->departs)
    return;
  const gint64 *ids = columns->ids->values;
  const double *departs = columns->departs->values;
  for (gsize row = rows.begin; row < rows.end; row++)
    if (odm_has_value (columns->etas, row))
      odm_dedup_set_prefetch (live->admission.dedup_set, ids[row], departs[row]);
}

static gboolean
is_open_segment_full (const OdmLive *live)
{
  return live->open && odm_memtable_is_full (live->open->memtable);
}

/* Learns rows from part->rows.begin on, and notes what each may see. It stops when the open
 * segment is full, since that may be indexed once there is another, and an index cannot hide new
 * trips. */
static gboolean
learn_rows (OdmLive *live, const OdmTripColumns *columns, OdmSegmentSearch *part, guint64 *ends,
            GError **error)
{
  const OdmQueries *queries = part->queries;
  gsize row = part->rows.begin, end = MIN (queries->n_queries, row + MOST_ROWS_A_SEARCH);
  if (is_open_segment_full (live))
    g_clear_pointer (&live->open, odm_segment_unref);
  for (; row < end && !is_open_segment_full (live); row++) {
    ends[row] = live->admission.end;
    if (columns && (row - part->rows.begin) % PREFETCH_ROWS == 0)
      prefetch_dedup_set (live, columns, (OdmRange){ row, MIN (row + PREFETCH_ROWS, end) });
    if (columns && !learn_row (live, columns, queries, row, error))
      return FALSE; /* which is final, so the waiting trips are never looked at */
    if (queries->departs && odm_bit_or_true (queries->is_asked, row))
      odm_admission_watch_age (&live->admission, queries->departs[row], queries->rule.max_age);
  }
  part->unsettled = columns ? live->open : NULL;
  part->rows.end = row;
  return TRUE;
}

static gboolean
answer_rows (OdmLive *live, OdmSegmentSearch *part, OdmSearch *search, OdmListing *listing,
             GError **error)
{
  if (!(part->segments = odm_segment_set_begin_search (live->segments, error)))
    return FALSE;
  gboolean is_answered = odm_segment_search_run (part, live->crew, search, error);
  if (is_answered && listing)
    odm_segment_search_list (part, search->totals.counts, listing);
  odm_segment_set_end_search (live->segments, search->busy_microseconds);
  return is_answered;
}

gboolean
odm_live_answer (OdmLive *live, OdmSearch *search, const OdmBatch *learned, OdmListing *listing,
                 GError **error)
{
  OdmTripColumns columns;
  if ((learned && !odm_trip_columns_init (&columns, learned, live->options->needs.window, error))
      || (live->bulk.n_trips > 0 && !odm_live_settle (live, NULL, error))
      || !odm_live_check_rule (live, &search->queries.rule, error))
    return FALSE;
  gsize n_rows = search->queries.n_queries;
  g_autofree guint64 *ends = g_new (guint64, n_rows);
  OdmSegmentSearch part = { .queries = &search->queries,
                            .ends = ends,
                            .most_trips = live->admission.most_trips,
                            .fewest_rows_on_gpu = live->fewest_rows_on_gpu };
  for (; part.rows.begin < n_rows && !live->failure; part.rows.begin = part.rows.end)
    if (learn_rows (live, learned ? &columns : NULL, &part, ends, &live->failure))
      answer_rows (live, &part, search, listing, &live->failure);
  live->n_rows += n_rows;
  live->n_records += learned ? n_rows : 0;
  return odm_live_conclude (live, error);
}

guint64
odm_live_count_records (const OdmLive *live)
{
  return live->n_records;
}

/* ---- For any thread ---- */

/* The segment that holds exactly the mark's trips, if there is one. */
static OdmSegment *
find_whole (const GPtrArray *segments, const OdmSegmentSetMark *mark)
{
  OdmSegment *first = segments->len > 0 ? segments->pdata[0] : NULL;
  return first && first->index && first->first == mark->oldest && first->end == mark->end
             ? g_atomic_rc_box_acquire (first)
             : NULL;
}

gint64
odm_live_save (OdmLive *live, OdmOutput *output, OdmCancel *cancel, GError **error)
{
  OdmSegmentSetMark mark;
  GPtrArray *segments = odm_segment_set_snapshot (live->segments, &mark);
  g_autoptr (OdmSegment) whole = find_whole (segments, &mark);
  if (!whole)
    whole = odm_segment_merge (segments, mark.oldest, mark.end, live->options->needs.window,
                               (live->options->threads + 1) / 2, cancel, error);
  g_ptr_array_unref (segments);
  return whole
                 && odm_saved_write (output, whole->index, &whole->labels, mark.n_records, cancel,
                                     error)
             ? (gint64) mark.n_rows
             : -1;
}

OdmLiveCounts
odm_live_get_counts (OdmLive *live)
{
  ODM_LOCK (&live->counts_lock);
  return live->counts;
}

OdmPlacementStatus
odm_live_get_status (OdmLive *live)
{
  return odm_segment_set_get_status (live->segments);
}

void
odm_live_wait_until_idle (OdmLive *live)
{
  odm_segment_set_wait_until_idle (live->segments);
}
