#include "metrics.h"

#include "adapt-state.h"
#include "engine.h"
#include "estimate/scorer.h"
#include "support/threads.h"

#define N_STATUSES 600

/* A meter that was started by mistake would swamp the running error. */
#define SHORTEST_SCORED 60

static const char *const routes[N_ROUTES] = {
  "trips", "table", "metrics", "health", "map", "other"
};
static const double bounds[] = { 0.0005, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10 };

#define N_BOUNDS G_N_ELEMENTS (bounds)

struct Metrics {
  guint64 n_requests[N_ROUTES][N_STATUSES], n_within[N_ROUTES][N_BOUNDS + 1];
  double seconds[N_ROUTES];

  GMutex lock; /* protects the rest */
  OdmScorer *scorer;
  guint64 n_batches, n_bad_records;
};

Metrics *
metrics_new (void)
{
  Metrics *metrics = g_new0 (Metrics, 1);
  metrics->scorer =
      odm_scorer_new (&(OdmSettings){ .min_eta = SHORTEST_SCORED, .keep_distrusted = TRUE }, NULL);
  g_mutex_init (&metrics->lock);
  return metrics;
}

void
metrics_count_request (Metrics *metrics, const Request *request)
{
  metrics->n_requests[request->route][request->status]++;
  if (!request->start)
    return;
  double seconds = (double) (g_get_monotonic_time () - request->start) / G_TIME_SPAN_SECOND;
  metrics->seconds[request->route] += seconds;
  for (gsize i = 0; i <= N_BOUNDS; i++)
    metrics->n_within[request->route][i] += i == N_BOUNDS || seconds <= bounds[i];
}

void
metrics_count_rows (Metrics *metrics, const OdmBatch *answered)
{
  ODM_LOCK (&metrics->lock);
  odm_scorer_add (metrics->scorer, answered, NULL, NULL);
  metrics->n_batches += odm_batch_get_n_rows (answered) > 0;
}

void
metrics_count_bad_records (Metrics *metrics, guint64 count)
{
  ODM_LOCK (&metrics->lock);
  metrics->n_bad_records += count;
}

/* ---- The text ---- */

static void
describe (OdmBytes *text, const char *name, const char *help)
{
  const char *type = g_str_has_suffix (name, "_total") ? "counter"
                     : strstr (name, "duration")       ? "histogram"
                                                       : "gauge";
  print_formatted (text, "# HELP odmatch_%s %s\n# TYPE odmatch_%s %s\n", name, help, name, type);
}

/* A figure that is not known has no sample. */
static void
print_figure (OdmBytes *text, const char *name, double value, const char *help)
{
  describe (text, name, help);
  if (isfinite (value))
    print_formatted (text, "odmatch_%s %.15g\n", name, value);
}

static void
print_requests (OdmBytes *text, const Metrics *metrics)
{
  describe (text, "requests_total", "Requests that were answered.");
  for (Route route = 0; route < N_ROUTES; route++)
    for (guint status = 0; status < N_STATUSES; status++)
      if (metrics->n_requests[route][status] > 0
          || (status == SOUP_STATUS_OK && route != ROUTE_OTHER))
        print_formatted (text,
                         "odmatch_requests_total{route=\"%s\",code=\"%u\"} %" G_GUINT64_FORMAT "\n",
                         routes[route], status, metrics->n_requests[route][status]);
  describe (text, "request_duration_seconds",
            "From a request's last byte until its reply is ready.");
  for (Route route = 0; route < N_ROUTES; route++) {
    const guint64 *n_within = metrics->n_within[route];
    for (gsize i = 0; i <= N_BOUNDS; i++) {
      g_autofree char *bound = i < N_BOUNDS ? g_strdup_printf ("%g", bounds[i]) : g_strdup ("+Inf");
      print_formatted (
          text,
          "odmatch_request_duration_seconds_bucket{route=\"%s\",le=\"%s\"} %" G_GUINT64_FORMAT "\n",
          routes[route], bound, n_within[i]);
    }
    print_formatted (text,
                     "odmatch_request_duration_seconds_sum{route=\"%s\"} %.6f\n"
                     "odmatch_request_duration_seconds_count{route=\"%s\"} %" G_GUINT64_FORMAT "\n",
                     routes[route], metrics->seconds[route], routes[route], n_within[N_BOUNDS]);
  }
}

static void
print_rows (OdmBytes *text, Metrics *metrics)
{
  OdmScores scores;
  ODM_LOCK (&metrics->lock);
  odm_scorer_get_scores (metrics->scorer, &scores);
  double n_scored = (double) scores.all.estimate.trips;
  describe (text, "rows_total", "Trips that were answered.");
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    print_formatted (text, "odmatch_rows_total{basis=\"%s\"} %" G_GUINT64_FORMAT "\n",
                     odm_basis_name (basis), scores.by_basis[basis].rows);
  print_figure (text, "batches_total", (double) metrics->n_batches,
                "Batches that those went through the pipeline in.");
  print_figure (text, "bad_records_total", (double) metrics->n_bad_records,
                "Records without usable ends.");
  print_figure (text, "scored_trips_total", n_scored,
                "Trips that came with an eta of a minute or more, and got an estimate.");
  print_figure (text, "relative_error_total",
                n_scored > 0 ? n_scored * scores.all.estimate.mape / 100 : 0,
                "The sum of their |estimate - eta| / eta.");
  print_figure (text, "mean_relative_error", scores.all.estimate.mape / 100,
                "Its mean since the start.");
}

void
serve_metrics (Request *request)
{
  Service *service = request->service;
  OdmBytes *text = &request->reply;
  EngineStats stats = engine_get_stats (service->engine);
  double now = (double) g_get_real_time () / G_USEC_PER_SEC;
  request->type = "text/plain; version=0.0.4; charset=utf-8";
  print_requests (text, service->metrics);
  print_rows (text, service->metrics);
  print_figure (text, "queue_depth", service->n_waiting - 1,
                "Other requests that wait for their answers.");
  print_figure (text, "history_trips", (double) stats.n_trips,
                "Trips that were loaded or learnt, and are held.");
  print_figure (text, "newest_trip_age_seconds",
                stats.newest_finish ? now - (double) stats.newest_finish : NAN,
                "Since the newest of them ended.");
  stats.last_save = MAX (stats.last_save, adapt_state_get_last_save (service->adapt_state));
  print_figure (text, "last_save_timestamp_seconds",
                stats.last_save ? (double) stats.last_save : NAN,
                "When the state was last written.");
  print_figure (text, "reloads_total", (double) stats.n_reloads, "Reloads that went well.");
  print_figure (text, "failed_reloads_total", (double) stats.n_failed_reloads,
                "Reloads that left the old model or history in use.");
  request_finish (request);
}
