/* Measures how copies overlap kernels, with CUDA events, and what that gains over one batch in
 * flight. One thread starts and finishes the batches in both cases.
 *
 *   bench-overlap QUERIES HISTORY
 *
 * Prints JSON. */
#include "history/history.h"
#include "index/query-columns.h"
#include "index/totals.h"
#include "io/location.h"
#include "queries.h"

#define N_BATCHES 1024

typedef struct {
  OdmBatch *batch;
  OdmQueryColumns asked;
  GBytes *answers;
  OdmSearch search;
} Job;

static void
start_job (OdmHistory *history, Job *job, GBytes *block, OdmTimeline *timeline)
{
  GError *error = NULL;
  job->batch = odm_batch_new_from_block (block, NULL);
  g_auto (OdmKeyColumns) keys;
  odm_key_columns_init (&keys, job->batch, odm_history_get_key_rule (history), &error);
  odm_query_columns_init (&job->asked, job->batch, &keys,
                          &(OdmRule){ .neighbours = ODM_NEIGHBOURS_ALL }, TRUE, &error);
  bench_check (error);
  job->search = (OdmSearch){ .queries = job->asked.queries, .timeline = timeline };
  job->answers = odm_totals_block_new (odm_history_get_lender (history), &job->search.queries, "",
                                       TRUE, &job->search.totals);
  odm_history_start (history, &job->search, &error);
  bench_check (error);
}

static void
finish_job (OdmHistory *history, Job *job)
{
  GError *error = NULL;
  odm_history_finish (history, &job->search, NULL, &error);
  bench_check (error);
  g_bytes_unref (job->answers);
  odm_query_columns_clear (&job->asked);
  odm_batch_free (job->batch);
}

/* Returns queries a second. */
static double
run_batches (OdmHistory *history, const GPtrArray *blocks, guint in_flight, OdmTimeline *timelines)
{
  Job jobs[ODM_MOST_IN_FLIGHT];
  guint64 n_queries = 0;
  double start = bench_now ();
  for (guint i = 0; i < N_BATCHES + in_flight; i++) {
    Job *job = &jobs[i % in_flight];
    if (i >= in_flight)
      finish_job (history, job);
    if (i < N_BATCHES) {
      start_job (history, job, blocks->pdata[i % blocks->len], timelines ? &timelines[i] : NULL);
      n_queries += job->search.queries.n_queries;
    }
  }
  return (double) n_queries / (bench_now () - start);
}

/* How much of start .. end the kernels of other batches cover. */
static double
time_under_kernels (const OdmTimeline *timelines, int batch, double start, double end)
{
  double covered = 0;
  for (int other = MAX (0, batch - ODM_MOST_IN_FLIGHT);
       other < MIN (N_BATCHES, batch + ODM_MOST_IN_FLIGHT); other++) {
    double from = MAX (start, timelines[other].kernel_start),
           to = MIN (end, timelines[other].kernel_end);
    if (other != batch && to > from) {
      covered += to - from;
      start = to;
    }
  }
  return covered;
}

static void
print_overlap (OdmHistory *history, const GPtrArray *blocks, guint in_flight)
{
  static OdmTimeline timelines[N_BATCHES];
  double rate = run_batches (history, blocks, in_flight, NULL);
  run_batches (history, blocks, in_flight, timelines);
  double copying = 0, hidden = 0, computing = 0;
  for (int i = 0; i < N_BATCHES; i++) {
    const OdmTimeline *batch = &timelines[i];
    copying += batch->kernel_start - batch->upload_start + batch->download_end - batch->kernel_end;
    computing += batch->kernel_end - batch->kernel_start;
    hidden += time_under_kernels (timelines, i, batch->upload_start, batch->kernel_start)
              + time_under_kernels (timelines, i, batch->kernel_end, batch->download_end);
  }
  g_print ("{\"in_flight\": %u, \"rate\": %.0f, \"copy_ms\": %.4f, \"kernel_ms\": %.4f, "
           "\"hidden\": %.3f}",
           in_flight, rate, copying / N_BATCHES, computing / N_BATCHES, hidden / copying);
}

int
main (int argc, char **argv)
{
  if (argc != 3) {
    g_printerr ("usage: bench-overlap QUERIES HISTORY\n");
    return 2;
  }
  g_autoptr (GPtrArray) blocks = bench_read_queries (argv[1]);
  GError *error = NULL;
  g_autoptr (GPtrArray) inputs = odm_location_expand (argv[2], &error);
  bench_check (error);
  OdmSettings settings = odm_settings_get_defaults ();
  settings.device = (char *) "cuda";
  OdmHistory *history = odm_history_new (&settings, &error);
  bench_check (error);
  odm_history_load (history, inputs, NULL, &error);
  bench_check (error);

  run_batches (history, blocks, ODM_MOST_IN_FLIGHT, NULL);
  g_print ("{\"runs\": [");
  print_overlap (history, blocks, 1);
  g_print (", ");
  print_overlap (history, blocks, ODM_MOST_IN_FLIGHT);
  g_print ("]}\n");
  odm_history_free (history);
  return 0;
}
