/* The city corrects the model, the areas of a trip's ends correct the city, and its categories
 * correct those. In each, a shorter half-life corrects the longer ones. */
#include "estimate/adapt.h"

#include "estimate/evidence.h"
#include "model/key-map.h"
#include "support/threads.h"

/* Series of their own. The keys of areas and categories are odd. */
enum {
  KEY_CITY = 2,
  KEY_WIDTH = 4,    /* the ln(width) that would have been right */
  KEY_TOTAL = 6,    /* what the means lacked */
  KEY_REST = 8,     /* what the city and the areas left */
  KEY_COLUMNS = 10, /* and on, for each: how far its categories' effects came true */
};

/* So many trips move a belief half of the way, at each half-life. */
#define NEVER 1e30F
static const OdmByHalfLife city_prior = { 300, 300, 100, 40 }, area_prior = { 150, NEVER, 50, 30 },
                           category_prior = { 25, 40, 9, NEVER },
                           width_prior = { 200, NEVER, NEVER, 300 },
                           total_prior = { 80, NEVER, 300, 300 };

/* So many trips move nothing, and twice as many count in full. */
#define FEW_TRIPS 3

/* A time that is further from the corrected model's counts as this far: for a place, and for a
 * category. Beyond the third from the model's own, it counts not at all. */
#define LARGEST_RESIDUAL 0.6F
#define LARGEST_OWN 0.45F
#define ABSURD_RESIDUAL 2.1

/* Over a half, since the way between two slow areas tends to be slow too. */
#define AREA_SHARE 0.6F

/* A trip whose interval is this wide in logs weighs 1, and surer ones weigh more. */
#define USUAL_WIDTH 0.6F

/* A mean that is three of its own spreads off is believed in spite of the prior. */
#define SURPRISE (3 * USUAL_WIDTH / 2.56F)

/* A column's effects are trusted this far at first, as firmly as this sum of their squares says.
 * Chance does not give an effect of the last size, so trust in that need not be earned. */
#define FIRST_TRUST 0.3F
#define TRUST_PRIOR 0.2F
#define PLAIN_EFFECT 0.15F

/* The share of trips to leave outside the interval, and the change of ln(width) for one of it. */
#define OUTSIDE 0.195F
#define WIDTH_STEP 2.6F
#define WIDEST 0.7F

/* Room for the hashes of the last 200,000 trips, with next to no overflow. */
#define HEARD_ROWS 32768
#define HEARD_A_ROW 16

typedef guint64 HeardRow[HEARD_A_ROW]; /* from the newest */

struct OdmAdapter {
  GMutex lock; /* protects all */
  OdmEvidence *evidence;
  HeardRow *heard;
  guint64 n_heard, n_saved;
};

OdmAdapter *
odm_adapter_new (void)
{
  OdmAdapter *adapter = g_atomic_rc_box_new0 (OdmAdapter);
  g_mutex_init (&adapter->lock);
  adapter->evidence = odm_evidence_new ();
  adapter->heard = g_new0 (HeardRow, HEARD_ROWS);
  return adapter;
}

OdmAdapter *
odm_adapter_ref (OdmAdapter *adapter)
{
  return g_atomic_rc_box_acquire (adapter);
}

static void
clear (gpointer data)
{
  OdmAdapter *adapter = data;
  odm_evidence_free (adapter->evidence);
  g_free (adapter->heard);
  g_mutex_clear (&adapter->lock);
}

void
odm_adapter_unref (OdmAdapter *adapter)
{
  g_atomic_rc_box_release_full (adapter, clear);
}

/* ---- In any order ---- */

/* Before all evidence. */
#define NO_MINUTE (G_MININT64 / 2)

static OdmAdaptedTrip
start_trip (const guint64 areas[2], double depart)
{
  return (OdmAdaptedTrip){ .depart = isnan (depart) ? NO_MINUTE : (gint64) floor (depart / 60),
                           .areas = { areas[0] ? odm_mix_keys (areas[0], 0) : 0,
                                      areas[1] ? odm_mix_keys (areas[1], 0) : 0 } };
}

OdmAdaptedTrip
odm_adapted_trip_of (const OdmModel *model, const OdmDeparture *departure, const OdmId *order_id,
                     double eta, const OdmLogTimes *answer, guint64 *categories)
{
  const char *const *columns = odm_model_get_facts (model)->columns;
  const double *times = answer->times;
  guint64 areas[2];
  odm_model_find_areas (model, departure, areas);
  OdmAdaptedTrip trip = start_trip (areas, departure->depart);
  trip.categories = categories;
  for (guint i = 0; columns && columns[i]; i++)
    categories[i] = departure->values[i].key && !odm_is_fraction (departure->values[i].number)
                        ? odm_mix_keys (departure->values[i].key, i + 1)
                        : 0;

  /* These shares of the quantiles give about the mean of the logs. */
  double time = odm_log ((float) eta), finish = departure->depart + eta,
         residual =
             time - 0.3 * (times[ODM_TIME_P10] + times[ODM_TIME_P90]) - 0.4 * times[ODM_TIME_P50];
  if (!(fabs (residual) <= ABSURD_RESIDUAL && finish <= ODM_LAST_TIME) || departure->is_moving
      || odm_model_distrusts (model, answer, eta))
    return trip;
  double sureness =
      USUAL_WIDTH
      / CLAMP (times[ODM_TIME_P90] - times[ODM_TIME_P10], USUAL_WIDTH / 2, 3 * USUAL_WIDTH);
  const double (*points)[2] = departure->points,
               known_by[] = { departure->depart, eta,          points[0][0],
                              points[0][1],      points[1][0], points[1][1] };
  trip.hash = order_id ? XXH3_64bits_withSeed (known_by, sizeof *known_by, (guint64) order_id->key)
                       : XXH3_64bits_withSeed (
                           known_by, sizeof known_by,
                           odm_mix_keys ((guint64) departure->ids[0], (guint64) departure->ids[1]));
  /* Long trips end on a coarser grid, so that the minutes still to come are few. */
  double grid = eta < 2 * ODM_HOUR ? 1 : ldexp (1, ilogb (MIN (eta, 1e8) / ODM_HOUR));
  trip.finish = (gint64) (grid * ceil (finish / 60 / grid));
  trip.residual = (float) residual;
  trip.weight = (float) (sureness * sureness);
  trip.miss = (float) (time - times[ODM_TIME_P50]);
  trip.reaches[0] = (float) (times[ODM_TIME_P10] - times[ODM_TIME_P50]);
  trip.reaches[1] = (float) (times[ODM_TIME_P90] - times[ODM_TIME_P50]);
  trip.mean = (float) odm_log_to_seconds (times[ODM_TIME_MEAN]);
  trip.eta = (float) eta;
  return trip;
}

/* ---- Correcting ---- */

typedef gint32 Mask __attribute__ ((vector_size (16)));

static inline OdmByHalfLife
positive_part (OdmByHalfLife numbers)
{
  return (OdmByHalfLife) ((Mask) numbers & (numbers > 0));
}

/* 0 up to `from`, and 1 from twice that. */
static inline OdmByHalfLife
ramp (OdmByHalfLife numbers, float from)
{
  return 1 - positive_part (1 - positive_part (numbers * (1 / from) - 1));
}

static inline OdmByHalfLife
find_means (OdmFaded faded)
{
  return faded.sum / (faded.weight + 1e-6F);
}

/* Of some trips over all. The second has fewer only if it forgot them, or they had no company. */
static inline OdmByHalfLife
find_excesses (OdmFaded some, OdmFaded all)
{
  all.weight += positive_part (some.weight - all.weight);
  return find_means (some) - find_means (all);
}

static inline OdmByHalfLife
find_gains (OdmFaded faded, OdmByHalfLife prior)
{
  return faded.count / (faded.count + prior) * ramp (faded.count, FEW_TRIPS);
}

static inline float
follow (OdmByHalfLife means, OdmByHalfLife gains)
{
  float belief = 0;
  for (int life = 0; life < ODM_N_HALF_LIVES; life++)
    belief += gains[life] * (means[life] - belief);
  return belief;
}

/* The same, but quickly if the gap is more than chance or a few trips could give. A jam that
 * the hours have begun to follow is still measured from the level of the days. */
static inline float
follow_place (OdmFaded faded, OdmByHalfLife means, OdmByHalfLife prior)
{
  OdmByHalfLife gains = find_gains (faded, prior);
  float belief = 0, level = 0;
  for (int life = 0; life < ODM_N_HALF_LIVES; life++) {
    float gap = means[life] - belief, gain = gains[life], signal = gap * gap * faded.weight[life];
    if (signal > SURPRISE * SURPRISE) {
      float worth = MAX (fabsf (gap), fabsf (means[life] - level)) * faded.count[life]
                    / LARGEST_RESIDUAL,
            quick = (1 - SURPRISE * SURPRISE / signal) * CLAMP (worth - FEW_TRIPS, 0, 1);
      gain = MAX (gain, quick);
    }
    belief += gain * gap;
    level = life == ODM_DAYS ? belief : level;
  }
  return belief;
}

/* The series that a trip reads and adds to, and what they said. Any may be NULL. */
typedef struct {
  OdmSeries *city, *width, *total, *rest, *areas[2];
  float place_shift, log_width;
  float company; /* the trips of the last hours that count for the city */
  guint n_columns;
  struct {
    OdmSeries *column, *category;
    float effect, trust;
  } columns[ODM_MOST_INPUTS];
} Reading;

static inline OdmSeries *
find_series (OdmEvidence *evidence, const OdmAdaptedTrip *trip, guint64 key)
{
  if (key == 0)
    return NULL;
  return trip->hash ? odm_evidence_find_or_add (evidence, key) : odm_evidence_find (evidence, key);
}

/* A category counts by how it differs from all trips, so one that all share says nothing. A column
 * counts as far as it has foretold what the columns before it left, so one that means nothing, or
 * repeats another, falls silent. */
static float
read_categories (OdmEvidence *evidence, const OdmAdaptedTrip *trip, Reading *reading)
{
  OdmFaded rest = odm_series_look (evidence, reading->rest = find_series (evidence, trip, KEY_REST),
                                   trip->depart);
  float shift = 0;
  for (guint i = 0; i < reading->n_columns; i++) {
    __auto_type own = &reading->columns[i];
    if (!(own->category = find_series (evidence, trip, trip->categories[i])))
      continue;
    own->column = find_series (evidence, trip, KEY_COLUMNS + 2 * i);
    OdmFaded faded = odm_series_look (evidence, own->category, trip->depart),
             record = odm_series_look (evidence, own->column, trip->depart);
    own->effect = follow (find_excesses (faded, rest), faded.count / (faded.count + category_prior))
                  * ramp (faded.count, FEW_TRIPS)[ODM_DAYS];
    float earned = (record.sum[ODM_DAYS] + FIRST_TRUST * TRUST_PRIOR)
                   / (record.weight[ODM_DAYS] + TRUST_PRIOR),
          plain = (fabsf (own->effect) - fabsf (shift)) / PLAIN_EFFECT - 1;
    own->trust = MAX (CLAMP (earned, 0, 1.5F), MIN (plain, 1));
    shift += own->trust * own->effect;
  }
  return shift;
}

static OdmCorrection
read_evidence (OdmEvidence *evidence, const OdmAdaptedTrip *trip, Reading *reading)
{
  reading->city = find_series (evidence, trip, KEY_CITY);
  reading->width = find_series (evidence, trip, KEY_WIDTH);
  reading->total = find_series (evidence, trip, KEY_TOTAL);
  OdmFaded city = odm_series_look (evidence, reading->city, trip->depart),
           width = odm_series_look (evidence, reading->width, trip->depart),
           total = odm_series_look (evidence, reading->total, trip->depart);
  float shift = follow_place (city, find_means (city), city_prior),
        log_width = follow (find_means (width), find_gains (width, width_prior));
  for (guint side = 0; side < 2; side++) {
    reading->areas[side] = find_series (evidence, trip, trip->areas[side]);
    OdmFaded area = odm_series_look (evidence, reading->areas[side], trip->depart);
    shift += AREA_SHARE * follow_place (area, find_excesses (area, city), area_prior);
  }
  reading->place_shift = shift;
  reading->company = city.count[ODM_HOURS];
  reading->log_width = CLAMP (log_width, -WIDEST, WIDEST);
  float lack = follow (find_means (total), find_gains (total, total_prior));
  return (OdmCorrection){
    shift + (reading->n_columns > 0 ? read_categories (evidence, trip, reading) : 0),
    odm_exp (reading->log_width), CLAMP (lack, -0.5F, 1)
  };
}

OdmCorrection
odm_adapter_ask (OdmAdapter *adapter, const guint64 areas[2], double depart)
{
  OdmAdaptedTrip trip = start_trip (areas, depart);
  ODM_LOCK (&adapter->lock);
  return read_evidence (adapter->evidence, &trip, &(Reading){ 0 });
}

/* ---- Adding ---- */

/* The minutes that a series keeps for queries that come late, even when memory is short. */
enum {
  SHORT_PAST = 3,
  SOME_PAST = 64,
  LONG_PAST = 256
};

static inline void
add (OdmEvidence *evidence, OdmSeries *series, guint32 least_past, const OdmAdaptedTrip *trip,
     float sum, float weight, float count)
{
  /* A trip tells of the traffic around its middle. Its own eta would favour the fast ones. */
  guint8 age = (guint8) MIN (trip->mean / 120, 15);
  if (series)
    odm_series_add (
        evidence, series,
        (OdmAddition){ trip->depart, trip->finish, sum, weight, count, least_past, age });
}

/* One vehicle's trips never overlap. So a trip counts among a place's trips only if another ended
 * there while it was under way. */
static inline float
count_for (const OdmSeries *series, const OdmAdaptedTrip *trip)
{
  return series && odm_series_find_next (series, trip->depart + 1) <= trip->finish ? 1 : 0;
}

static void
add_trip (OdmEvidence *evidence, const OdmAdaptedTrip *trip, const Reading *reading)
{
  float shift = trip->correction.shift, width = trip->correction.width, weight = trip->weight;
  /* Around the shift, or a great change would be clipped to a smaller one. */
  float residual = shift + CLAMP (trip->residual - shift, -LARGEST_RESIDUAL, LARGEST_RESIDUAL);
  /* Slow trips overlap more often, so the means also take in the others while there is company. */
  float count = count_for (reading->city, trip), share = MAX (count, MIN (reading->company, 1)),
        shared = share * weight;
  add (evidence, reading->city, LONG_PAST, trip, shared * residual, shared, count);
  for (guint side = 0; side < (reading->areas[1] != reading->areas[0] ? 2 : 1); side++)
    add (evidence, reading->areas[side], SOME_PAST, trip, shared * residual, shared,
         count_for (reading->areas[side], trip));

  float miss = trip->miss - shift, mean = trip->mean * odm_exp (shift),
        is_outside = miss < width * trip->reaches[0] || miss > width * trip->reaches[1] ? 1 : 0;
  add (evidence, reading->width, SOME_PAST, trip,
       share * (reading->log_width + WIDTH_STEP * (is_outside - OUTSIDE)), share, count);
  add (evidence, reading->total, SOME_PAST, trip, share * MIN (trip->eta - mean, 2 * mean),
       share * mean, count);

  float rest = shift - reading->place_shift + CLAMP (residual - shift, -LARGEST_OWN, LARGEST_OWN),
        left = rest;
  add (evidence, reading->rest, SOME_PAST, trip, shared * rest, shared, count);
  for (guint i = 0; i < reading->n_columns; i++) {
    __auto_type own = &reading->columns[i];
    if (!own->category)
      continue;
    add (evidence, own->category, SHORT_PAST, trip, weight * rest, weight, 1);
    add (evidence, own->column, SOME_PAST, trip, weight * own->effect * left,
         weight * own->effect * own->effect, 1);
    left -= own->trust * own->effect;
  }
  odm_evidence_trim (evidence);
}

static gboolean
hear_first_time (OdmAdapter *adapter, guint64 hash)
{
  guint64 *row = adapter->heard[hash % HEARD_ROWS];
  for (int i = 0; i < HEARD_A_ROW; i++)
    if (row[i] == hash)
      return FALSE;
  memmove (row + 1, row, sizeof (HeardRow) - sizeof *row);
  *row = hash;
  adapter->n_heard++;
  return TRUE;
}

void
odm_adapter_pass (OdmAdapter *adapter, OdmAdaptedTrip *trips, gsize count, guint n_columns)
{
  Reading reading = { .n_columns = n_columns };
  ODM_LOCK (&adapter->lock);
  for (gsize i = 0; i < count; i++) {
    OdmAdaptedTrip *trip = &trips[i];
    odm_prefetch_bytes (adapter->heard[trips[MIN (i + 4, count - 1)].hash % HEARD_ROWS],
                        sizeof (HeardRow));
    if (trip->hash && !hear_first_time (adapter, trip->hash))
      trip->hash = 0;
    trip->correction = read_evidence (adapter->evidence, trip, &reading);
    if (trip->hash)
      add_trip (adapter->evidence, trip, &reading);
  }
}

/* ---- The file: a Header, the hashes of the trips that were heard, and the evidence ---- */

#define MAGIC "\x89ODMADPT"
#define VERSION 1

typedef struct {
  char magic[8];
  guint64 checksum; /* XXH3-64 of all after it */
  guint32 version, n_hashes;
  guint64 model;
} Header;

/* A model of clock times is another in each zone. */
static guint64
identify (const OdmModel *model)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  const char *zone = odm_zone_get_name (facts->zone);
  return XXH3_64bits_withSeed (zone, strlen (zone), facts->checksum);
}

static guint64
checksum (gconstpointer file, gsize size)
{
  return XXH3_64bits ((const guint8 *) file + offsetof (Header, version),
                      size - offsetof (Header, version));
}

/* Leaves the file empty if there is nothing new. Returns how many trips it covers. */
static guint64
write_file (OdmAdapter *adapter, const OdmModel *model, OdmBytes *file)
{
  Header header = { MAGIC, .version = VERSION, .model = identify (model) };
  ODM_LOCK (&adapter->lock);
  if (adapter->n_heard == adapter->n_saved)
    return 0;
  odm_bytes_extend (file, sizeof header);
  for (gsize row = 0; row < HEARD_ROWS; row++)
    for (int i = HEARD_A_ROW; i-- > 0;)
      odm_bytes_append (file, &adapter->heard[row][i],
                        adapter->heard[row][i] ? sizeof (guint64) : 0);
  header.n_hashes = (guint32) ((file->size - sizeof header) / sizeof (guint64));
  memcpy (file->data, &header, sizeof header);
  odm_evidence_write (adapter->evidence, file);
  return adapter->n_heard;
}

gboolean
odm_adapter_save (OdmAdapter *adapter, const OdmModel *model, const char *path, GError **error)
{
  g_auto (OdmBytes) file = { 0 };
  guint64 n_heard = write_file (adapter, model, &file);
  if (file.size == 0)
    return TRUE;
  ((Header *) file.data)->checksum = checksum (file.data, file.size);
  g_autoptr (OdmOutput) output = odm_output_new (path, ODM_OUTPUT_ATOMIC, error);
  if (!output || !odm_output_write (output, &(OdmSpan){ file.data, file.size }, NULL, error)
      || !odm_output_publish (output, error))
    return FALSE;
  ODM_LOCK (&adapter->lock);
  adapter->n_saved = n_heard;
  return TRUE;
}

gboolean
odm_adapter_load (OdmAdapter *adapter, const OdmModel *model, const char *path, GError **error)
{
  g_autofree char *file = NULL;
  gsize size;
  if (!g_file_get_contents (path, &file, &size, error))
    return FALSE;
  const Header *header = (const Header *) file;
  const guint64 *hashes = (const guint64 *) (header + 1);
  OdmEvidence *evidence = NULL;
  const char *fault = "it is damaged";
  if (size >= sizeof *header && memcmp (header->magic, MAGIC, sizeof header->magic) == 0
      && header->checksum == checksum (file, size)) {
    gsize start = sizeof *header + header->n_hashes * sizeof *hashes;
    if (header->version > VERSION)
      fault = "it was saved by a newer version";
    else if (header->model != identify (model))
      fault = "it was saved for another model";
    else if (start <= size)
      evidence = odm_evidence_read ((OdmSpan){ file + start, size - start });
  }
  if (!evidence)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s: %s", path, fault);
  ODM_LOCK (&adapter->lock);
  odm_evidence_free (adapter->evidence);
  adapter->evidence = evidence;
  for (guint32 i = 0; i < header->n_hashes; i++)
    hear_first_time (adapter, hashes[i]);
  adapter->n_saved = adapter->n_heard;
  return TRUE;
}
