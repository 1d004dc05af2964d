#include "estimate/adapt.h"

#include "history/dedup-set.h"
#include "support/threads.h"

#define BUCKETS 64 /* in a page */

/* A trip that is sent again within so many is no new evidence. */
#define REMEMBERED_TRIPS 200000

/* Two areas of their own: all trips, and how far they all were from their corrected medians. */
#define CITY G_MAXUINT64
#define MISSES (G_MAXUINT64 - 2)

/* The mean miss, as a share of the way to the interval's edge, if four in five trips are inside.
 * The normal and the Laplace distribution agree on it. */
#define USUAL_MISS 0.61
#define LARGEST_MISS 2.5

/* Sums are in these units of a residual, and of a trip's weight. */
#define RESIDUAL_SCALE 1024
#define WEIGHT_SCALE 16

/* A time that is further from the model's counts as this far, and beyond the second not at all. */
#define LARGEST_RESIDUAL 0.6
#define ABSURD_RESIDUAL 1.6

/* A trip whose interval is this wide in logs counts once, and surer ones count more. */
#define USUAL_WIDTH 0.6

/* The spread of such a trip's residual. */
#define USUAL_SPREAD (USUAL_WIDTH / 2.56)

/* A mean that lies so many of its own spreads from the prior is believed in spite of few trips. */
#define SURPRISE 3

#define SHORT_HALF_LIFE (10 * 60)
#define LONG_HALF_LIFE (2 * ODM_DAY)

/* So many trips move a belief half of the way. */
#define CITY_DAYS_PRIOR 500
#define CITY_NOW_PRIOR 40
#define AREA_DAYS_PRIOR 300
#define AREA_NOW_PRIOR 30
#define WIDTH_PRIOR 300

typedef struct {
  guint64 area;
  gint64 number;
} PageKey;

typedef struct {
  PageKey key;
  GList link;
  gint64 sums[BUCKETS], weights[BUCKETS];
} Page;

/* Sums by area and by bucket of time. The pages that were written longest ago make room. */
typedef struct {
  double bucket_seconds;
  guint most_pages, n_buckets;
  double *fading; /* by a bucket's age */
  GHashTable *pages;
  GQueue by_age;
} Series;

struct OdmAdapter {
  GMutex lock; /* protects all */
  Series minutes, hours;
  OdmDedupSet *heard;
  guint64 n_heard;
};

static guint
hash_key (gconstpointer data)
{
  const PageKey *key = data;
  return (guint) ((key->area + (guint64) key->number) * 0x9e3779b97f4a7c15U >> 32);
}

static gboolean
keys_are_equal (gconstpointer one, gconstpointer other)
{
  return memcmp (one, other, sizeof (PageKey)) == 0;
}

/* It looks back for six half-lives. */
static Series
start_series (double bucket_seconds, double half_life, guint most_pages)
{
  Series series = { bucket_seconds, most_pages, (guint) (6 * half_life / bucket_seconds),
                    .pages = g_hash_table_new_full (hash_key, keys_are_equal, NULL, g_free) };
  series.fading = g_new (double, series.n_buckets);
  for (guint age = 0; age < series.n_buckets; age++)
    series.fading[age] = exp2 (-(double) age * bucket_seconds / half_life);
  return series;
}

OdmAdapter *
odm_adapter_new (void)
{
  OdmAdapter *adapter = g_atomic_rc_box_new0 (OdmAdapter);
  adapter->heard = odm_dedup_set_new ();
  g_mutex_init (&adapter->lock);
  adapter->minutes = start_series (60, SHORT_HALF_LIFE, 32768);
  adapter->hours = start_series (ODM_HOUR, LONG_HALF_LIFE, 8192);
  return adapter;
}

OdmAdapter *
odm_adapter_ref (OdmAdapter *adapter)
{
  return g_atomic_rc_box_acquire (adapter);
}

static void
clear_series (Series *series)
{
  g_hash_table_unref (series->pages);
  g_free (series->fading);
}

static void
clear (gpointer data)
{
  OdmAdapter *adapter = data;
  clear_series (&adapter->minutes);
  clear_series (&adapter->hours);
  odm_dedup_set_free (adapter->heard);
  g_mutex_clear (&adapter->lock);
}

void
odm_adapter_unref (OdmAdapter *adapter)
{
  g_atomic_rc_box_release_full (adapter, clear);
}

/* Times are within the years 1 to 9999, and a little beyond, so this is never negative. */
static gint64
count_buckets (const Series *series, double time, double (*to_whole) (double))
{
  return (gint64) to_whole (time / series->bucket_seconds) + ((gint64) 1 << 40);
}

/* ---- Adding ---- */

static void
add_to_series (Series *series, guint64 area, double finish, gint64 residual, gint64 weight)
{
  gint64 bucket = count_buckets (series, finish, ceil);
  PageKey key = { area, bucket / BUCKETS };
  Page *page = g_hash_table_lookup (series->pages, &key);
  if (page) {
    g_queue_unlink (&series->by_age, &page->link);
  } else {
    if (series->by_age.length == series->most_pages)
      g_hash_table_remove (series->pages, g_queue_pop_head_link (&series->by_age)->data);
    page = g_new0 (Page, 1);
    page->key = key;
    g_hash_table_add (series->pages, page->link.data = page);
  }
  g_queue_push_tail_link (&series->by_age, &page->link);
  page->sums[bucket % BUCKETS] += residual * weight;
  page->weights[bucket % BUCKETS] += weight;
}

static void
add (OdmAdapter *adapter, guint64 area, double finish, double residual, gint64 weight)
{
  add_to_series (&adapter->minutes, area, finish, lrint (RESIDUAL_SCALE * residual), weight);
  add_to_series (&adapter->hours, area, finish, lrint (RESIDUAL_SCALE * residual), weight);
}

static void
add_trip (OdmAdapter *adapter, gint64 id, const guint64 areas[2], double depart, double eta,
          const double *times, double shift)
{
  double finish = depart + eta;
  /* These shares of the quantiles give about the mean of the logs. */
  double residual =
      log (eta) - 0.3 * (times[ODM_TIME_P10] + times[ODM_TIME_P90]) - 0.4 * times[ODM_TIME_P50];
  if (!(fabs (residual) <= ABSURD_RESIDUAL && finish <= ODM_LAST_TIME))
    return;
  double sureness =
      USUAL_WIDTH
      / CLAMP (times[ODM_TIME_P90] - times[ODM_TIME_P10], USUAL_WIDTH / 2, 3 * USUAL_WIDTH);
  /* Around the shift, or a great change would be clipped to a smaller one. */
  residual = shift + CLAMP (residual - shift, -LARGEST_RESIDUAL, LARGEST_RESIDUAL);
  ODM_LOCK (&adapter->lock);
  if (!odm_dedup_set_insert (adapter->heard, id, depart, adapter->n_heard,
                             adapter->n_heard - MIN (adapter->n_heard, REMEMBERED_TRIPS)))
    return;
  adapter->n_heard++;
  const guint64 all[] = { CITY, areas[0], areas[1] != areas[0] ? areas[1] : 0 };
  for (gsize i = 0; i < G_N_ELEMENTS (all); i++)
    if (all[i] != 0)
      add (adapter, all[i], finish, residual, lrint (WEIGHT_SCALE * sureness * sureness));
  double miss = log (eta) - times[ODM_TIME_P50] - shift;
  miss /= times[miss < 0 ? ODM_TIME_P10 : ODM_TIME_P90] - times[ODM_TIME_P50];
  add (adapter, MISSES, finish, fmin (fabs (miss), LARGEST_MISS) / USUAL_MISS - 1, WEIGHT_SCALE);
}

/* ---- Correcting ---- */

typedef struct {
  double mean, n_trips;
} Evidence;

static Evidence
look_back (const Series *series, guint64 area, double depart)
{
  gint64 newest = count_buckets (series, depart, floor);
  double sum = 0, weight = 0;
  for (guint age = 0; age < series->n_buckets;) {
    const Page *page =
        g_hash_table_lookup (series->pages, &(PageKey){ area, (newest - age) / BUCKETS });
    guint place = (guint) ((newest - age) % BUCKETS),
          count = MIN (place + 1, series->n_buckets - age);
    for (guint i = 0; page && i < count; i++) {
      sum += series->fading[age + i] * (double) page->sums[place - i];
      weight += series->fading[age + i] * (double) page->weights[place - i];
    }
    age += count;
  }
  return (Evidence){ weight > 0 ? sum / weight / RESIDUAL_SCALE : 0, weight / WEIGHT_SCALE };
}

/* How far the evidence moves a belief that is worth so many trips. */
static double
weigh (Evidence evidence, double prior, double prior_trips)
{
  double gap = evidence.mean - prior, gain = evidence.n_trips / (evidence.n_trips + prior_trips);
  double noise = SURPRISE * SURPRISE * USUAL_SPREAD * USUAL_SPREAD,
         signal = gap * gap * evidence.n_trips;
  return gap * (signal > noise ? MAX (gain, 1 - noise / signal) : gain);
}

/* The last days correct the model, the last hour corrects those, and the areas correct the city. */
static double
find_shift (const OdmAdapter *adapter, const guint64 areas[2], double depart)
{
  Evidence days = look_back (&adapter->hours, CITY, depart),
           now = look_back (&adapter->minutes, CITY, depart);
  double level = weigh (days, 0, CITY_DAYS_PRIOR);
  double city = level + weigh (now, level, CITY_NOW_PRIOR), correction = city;
  for (guint side = 0; side < 2; side++) {
    if (areas[side] == 0)
      continue;
    double lasting =
        weigh (look_back (&adapter->hours, areas[side], depart), days.mean, AREA_DAYS_PRIOR);
    correction += 0.5
                  * (lasting
                     + weigh (look_back (&adapter->minutes, areas[side], depart), city + lasting,
                              AREA_NOW_PRIOR));
  }
  return correction;
}

static double
find_width (const OdmAdapter *adapter, double depart)
{
  Evidence days = look_back (&adapter->hours, MISSES, depart),
           now = look_back (&adapter->minutes, MISSES, depart);
  double level = days.mean * days.n_trips / (days.n_trips + WIDTH_PRIOR);
  return 1 + level + (now.mean - level) * now.n_trips / (now.n_trips + WIDTH_PRIOR);
}

OdmCorrection
odm_adapter_ask (OdmAdapter *adapter, const guint64 areas[2], double depart)
{
  if (isnan (depart))
    return (OdmCorrection){ 0, 1 };
  ODM_LOCK (&adapter->lock);
  double width = find_width (adapter, depart);
  return (OdmCorrection){ find_shift (adapter, areas, depart), CLAMP (width, 0.5, 2) };
}

void
odm_correction_apply (OdmCorrection correction, OdmLogTimes *answer)
{
  if (correction.width != 1)
    odm_widen_times (answer->times, correction.width);
  for (OdmTime time = 0; time < ODM_N_TIMES; time++)
    answer->times[time] += correction.shift;
}

void
odm_adapter_pass (OdmAdapter *adapter, gint64 id, const guint64 areas[2], double depart, double eta,
                  OdmLogTimes *answer)
{
  OdmCorrection correction = odm_adapter_ask (adapter, areas, depart);
  add_trip (adapter, id, areas, depart, eta, answer->times, correction.shift);
  odm_correction_apply (correction, answer);
}
