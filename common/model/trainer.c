#include "model/trainer.h"

#include "model/learn/census.h"
#include "model/learn/train.h"
#include "model/shapes/zones-file.h"
#include "support/threads.h"
#include "trips/ends-vote.h"
#include "trips/schema.h"
#include "trips/time-kinds.h"

#define MOST_TRIPS G_MAXINT32
#define LONGEST_NAME 255

/* A few trips this far from the rest have a wrong clock, and do not stretch the training period. */
#define OUTLIER_GAP (30.0 * ODM_DAY)
#define MOST_OUTLIERS_IN 100

/* Fewer are not worth waking a thread for. */
#define ROWS_A_TASK 512

/* From here on the CPU would train for longer than a GPU takes to start, train and stop. */
#define TRIPS_WORTH_A_GPU 100000

/* Under ends=auto the kind is not known before the last trip, so all are counted. */
typedef struct {
  guint64 n_rows, n_finished_trips;
  guint64 n_with[ODM_N_ENDS], n_finished[ODM_N_ENDS], first_lacking[ODM_N_ENDS];
} Counts;

/* Where one task of each batch keeps its examples. */
typedef struct {
  alignas (ODM_ALIGNMENT) OdmSlabs slabs;
  OdmKeyMap named; /* the zones whose names it has noted */
  Counts counts;   /* of the last batch, as are the examples */
  OdmExample *examples;
} Shelf;

typedef struct {
  OdmExample *examples;
  gsize count, first; /* the second is its place among all */
} Run;

struct OdmTrainer {
  OdmSettings *settings;
  const OdmZone *zone;
  GStrv columns;
  guint time_kinds;
  OdmPolicy *policy;
  OdmPool *pool;
  Shelf *shelves; /* one for each thread */
  OdmBytes runs;
  Counts counts;
  GMutex names_lock;
  GHashTable *names;       /* of zones, by their keys */
  OdmGeoFeatures features; /* of the file that `zones` names; else zeros */
};

static gboolean
has_name (const char *const *names, const char *name)
{
  while (names && *names && g_ascii_strcasecmp (name, *names) != 0)
    names++;
  return names && *names;
}

static gboolean
is_field (const char *name, OdmField field)
{
  const char *const *own = odm_trip_type.fields[field].names;
  for (gsize i = 0; i < G_N_ELEMENTS (odm_trip_type.fields->names) && own[i]; i++)
    if (g_ascii_strcasecmp (name, own[i]) == 0)
      return TRUE;
  return has_name (odm_trip_names[field].names, name);
}

static gboolean
check_columns (GStrv columns, GError **error)
{
  static const OdmField outcomes[] = { ODM_FIELD_ETA,   ODM_FIELD_ARRIVE, ODM_FIELD_DRIVEN,
                                       ODM_FIELD_TIMES, ODM_FIELD_TRACK,  ODM_FIELD_LATS,
                                       ODM_FIELD_LONS };
  static const char *const read_anyway[] = { "link_id",    "depart", "dist",
                                             "simple_eta", "moving", NULL };
  if (g_strv_length (columns) > ODM_MOST_INPUTS)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "inputs takes up to %d columns, not %u",
                     ODM_MOST_INPUTS, g_strv_length (columns));
  for (; *columns; columns++) {
    for (gsize i = 0; i < G_N_ELEMENTS (outcomes); i++)
      if (is_field (*columns, outcomes[i]))
        return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                         "%s is not known until a trip is over; leave it out of inputs", *columns);
    if (has_name ((const char *const *) columns + 1, *columns))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "inputs names %s twice", *columns);
    if (has_name (read_anyway, *columns))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "a model reads %s by itself; leave it out of inputs", *columns);
    if (!g_utf8_validate (*columns, -1, NULL) || strlen (*columns) > LONGEST_NAME)
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                       "inputs takes names of up to %d bytes of UTF-8", LONGEST_NAME);
  }
  return TRUE;
}

OdmTrainer *
odm_trainer_new (const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmTrainer) trainer = g_new0 (OdmTrainer, 1);
  trainer->settings = odm_settings_copy (settings);
  trainer->names = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
  g_mutex_init (&trainer->names_lock);
  if (!odm_settings_check (settings, ODM_FOR_ETATRAIN, error))
    return NULL;
  if (odm_is_set (settings->zones))
    trainer->settings->ends = ODM_ENDS_ZONES;
  trainer->pool = odm_pool_new ("odm-train", (guint) settings->threads);
  guint threads = odm_pool_get_threads (trainer->pool);
  trainer->shelves = memset (odm_alloc (threads * sizeof (Shelf)), 0, threads * sizeof (Shelf));
  return (trainer->policy = odm_policy_new_for (settings, threads, error))
                 && odm_zone_find (settings->timezone, &trainer->zone, error)
                 && (trainer->columns = odm_setting_split ("inputs", settings->inputs, error))
                 && check_columns (trainer->columns, error)
                 && odm_zones_file_read (settings, &trainer->features, error)
             ? g_steal_pointer (&trainer)
             : NULL;
}

void
odm_trainer_free (OdmTrainer *trainer)
{
  g_strfreev (trainer->columns);
  for (guint i = 0; trainer->pool && i < odm_pool_get_threads (trainer->pool); i++) {
    odm_slabs_clear (&trainer->shelves[i].slabs);
    odm_key_map_clear (&trainer->shelves[i].named);
  }
  odm_free (trainer->shelves);
  odm_bytes_clear (&trainer->runs);
  g_clear_pointer (&trainer->pool, odm_pool_free);
  g_clear_pointer (&trainer->policy, odm_policy_free);
  g_mutex_clear (&trainer->names_lock);
  g_hash_table_unref (trainer->names);
  odm_geo_features_clear (&trainer->features);
  odm_settings_free (trainer->settings);
  g_free (trainer);
}

static void
note_name (OdmTrainer *trainer, Shelf *shelf, OdmId id)
{
  guint64 key = odm_id_key (id.key);
  if (odm_key_map_find (&shelf->named, key) != ODM_NO_NUMBER)
    return;
  odm_key_map_add (&shelf->named, key, NULL);
  ODM_LOCK (&trainer->names_lock);
  if (!g_hash_table_contains (trainer->names, &key))
    g_hash_table_insert (trainer->names, g_memdup2 (&key, sizeof key), odm_spell_zone (id));
}

static gboolean
has_ends (const OdmDeparture *departure, OdmEndsKind kind)
{
  return kind == ODM_ENDS_LINKS ? departure->n_links > 0 : odm_departure_has_ends (departure, kind);
}

typedef struct {
  OdmTrainer *trainer;
  OdmDepartures departures;
  OdmOutcomeColumns outcomes;
  gsize n_rows, n_tasks;
} Adding;

static void
add_row (const Adding *adding, Shelf *shelf, gsize row)
{
  OdmTrainer *trainer = adding->trainer;
  const OdmDepartures *departures = &adding->departures;
  Counts *counts = &shelf->counts;
  OdmDeparture departure = odm_departures_get (departures, row, ODM_ENDS_ZONES, &shelf->slabs);
  gboolean is_finished = !isnan (odm_positive_at (adding->outcomes.etas, row)), has_any = FALSE;
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
    gboolean has = has_ends (&departure, kind);
    has_any = has_any || has;
    counts->n_with[kind] += has ? 1 : 0;
    if (has && is_finished && counts->n_finished[kind]++ == counts->n_rows)
      counts->first_lacking[kind]++;
  }
  counts->n_rows++;
  if (!is_finished || !has_any)
    return;
  if (departure.has_ids) {
    note_name (trainer, shelf, odm_get_id (departures->ends.origins, row));
    note_name (trainer, shelf, odm_get_id (departures->ends.destinations, row));
  }
  if (trainer->settings->ends > ODM_ENDS_LINKS)
    departure.n_links = 0;
  OdmExample *example = &shelf->examples[counts->n_finished_trips++];
  *example = odm_example_read (&departure, departures, &adding->outcomes, row, &shelf->slabs);
  /* The networks learn of whole zones. */
  if (trainer->features.rings)
    example->departure.has_points = FALSE;
  if (!isnan (departure.depart))
    example->utc_offset =
        (int) lrint (odm_zone_to_local (trainer->zone, departure.depart) - departure.depart);
}

static gboolean
add_rows (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Adding *adding = data;
  Shelf *shelf = &adding->trainer->shelves[task];
  gsize first = task * adding->n_rows / adding->n_tasks,
        end = (task + 1) * adding->n_rows / adding->n_tasks;
  shelf->counts = (Counts){ 0 };
  shelf->examples = odm_slabs_take (&shelf->slabs, (end - first) * sizeof (OdmExample));
  for (gsize row = first; row < end; row++)
    add_row (adding, shelf, row);
  return TRUE;
}

static gboolean
take_shelf (OdmTrainer *trainer, const Shelf *shelf, GError **error)
{
  Counts *counts = &trainer->counts;
  Run *run = odm_bytes_try_extend (&trainer->runs, sizeof *run, error);
  if (!run)
    return FALSE;
  *run = (Run){ shelf->examples, shelf->counts.n_finished_trips, counts->n_finished_trips };
  for (OdmEndsKind kind = ODM_ENDS_LINKS; kind < ODM_N_ENDS; kind++) {
    if (counts->n_finished[kind] == counts->n_rows)
      counts->first_lacking[kind] += shelf->counts.first_lacking[kind];
    counts->n_with[kind] += shelf->counts.n_with[kind];
    counts->n_finished[kind] += shelf->counts.n_finished[kind];
  }
  counts->n_rows += shelf->counts.n_rows;
  counts->n_finished_trips += run->count;
  return TRUE;
}

static gboolean
add_way_out (GError **error)
{
  if (error && *error && (*error)->code == ODM_JOB_ERROR_NO_MEMORY) {
    g_autoptr (GError) cause = g_steal_pointer (error);
    odm_fail (error, cause->code, "%.*s; train on fewer trips", (int) strcspn (cause->message, ";"),
              cause->message);
  }
  return FALSE;
}

static gboolean
check_has_zones (const OdmTrainer *trainer, const OdmBatch *batch, GError **error)
{
  guint kinds = trainer->features.rings && trainer->counts.n_with[ODM_ENDS_ZONES] == 0
                    ? odm_ends_find_kinds (batch)
                    : 0;
  return kinds == 0 || kinds & 1U << ODM_ENDS_ZONES
         || odm_fail (
             error, ODM_JOB_ERROR_FORMAT,
             "the trips have %s and no zones; leave out %s, or for zones under other keys set %s",
             odm_ends_name (odm_ends_get_first (kinds)), ODM_NAME ("zones"),
             ODM_ASSIGN_KEY ("origin"));
}

gboolean
odm_trainer_add (OdmTrainer *trainer, const OdmBatch *batch, GError **error)
{
  Adding adding = { trainer,
                    .outcomes = { .drivens =
                                      odm_batch_find_of_type (batch, "driven", ODM_TYPE_FLOAT64),
                                  .lons = odm_batch_find_of_type (batch, "lons", ODM_TYPE_LIST),
                                  .times = odm_batch_find_of_type (batch, "times", ODM_TYPE_LIST) },
                    .n_rows = odm_batch_get_n_rows (batch) };
  if (!odm_policy_check (trainer->policy, error) || !check_has_zones (trainer, batch, error)
      || !odm_departures_init (&adding.departures, batch, (const char *const *) trainer->columns,
                               error)
      || !(adding.outcomes.etas = odm_batch_require_column (batch, "eta", ODM_TYPE_FLOAT64, error))
      || !odm_time_kinds_check ("the trips",
                                trainer->time_kinds |= odm_batch_get_time_kinds (batch), error))
    return FALSE;
  if (trainer->counts.n_rows + adding.n_rows > MOST_TRIPS)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there are over %s trips; train on fewer",
                     ODM_COUNT (MOST_TRIPS));
  adding.n_tasks = CLAMP (adding.n_rows / ROWS_A_TASK, 1, odm_pool_get_threads (trainer->pool));
  gsize size = adding.n_rows
               * (sizeof (OdmExample) + adding.departures.n_inputs * sizeof (OdmInputValue)),
        growth = 0;
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++)
    size += odm_column_count_bytes (odm_batch_get_column (batch, i));
  for (gsize i = 0; i < adding.n_tasks; i++)
    growth += odm_slabs_bound_growth (&trainer->shelves[i].slabs, size);
  gboolean is_well =
      (growth == 0 || odm_check_memory (2 * size + growth, error))
      && odm_pool_run (trainer->pool, adding.n_tasks, add_rows, &adding, NULL, error);
  for (gsize i = 0; is_well && i < adding.n_tasks; i++)
    is_well = take_shelf (trainer, &trainer->shelves[i], error);
  if (trainer->counts.n_finished_trips >= TRIPS_WORTH_A_GPU)
    odm_policy_want_gpu (trainer->policy, "there are many trips to learn from");
  return is_well || add_way_out (error);
}

/* Without finished trips it is the kind that an error should speak of. */
static OdmEndsKind
choose_ends (const OdmTrainer *trainer)
{
  if (trainer->settings->ends != ODM_ENDS_AUTO)
    return trainer->settings->ends;
  gboolean has_finished = trainer->counts.n_finished_trips > 0;
  OdmEndsVote vote = { .n_trips = has_finished ? trainer->counts.n_finished_trips
                                               : trainer->counts.n_rows };
  memcpy (vote.n_with, has_finished ? trainer->counts.n_finished : trainer->counts.n_with,
          sizeof vote.n_with);
  return MAX (odm_ends_vote_for_model (&vote), ODM_ENDS_LINKS);
}

OdmTrainCounts
odm_trainer_get_counts (const OdmTrainer *trainer)
{
  return (OdmTrainCounts){ trainer->counts.n_rows,
                           trainer->counts.n_rows
                               - trainer->counts.n_finished[choose_ends (trainer)] };
}

OdmPlacement
odm_trainer_describe (const OdmTrainer *trainer)
{
  return odm_policy_describe (trainer->policy, FALSE);
}

/* ---- Checks ---- */

static gboolean
check_trips (const OdmTrainer *trainer, OdmEndsKind kind, GError **error)
{
  static const char *const ends[ODM_N_ENDS] = { NULL, "a route", "two zones", "two points" },
                           *const keys[ODM_N_ENDS] = { NULL, "link_id", "origin", "origin_lat" };
  guint64 n_rows = trainer->counts.n_rows, n_with = trainer->counts.n_with[kind],
          n_finished = trainer->counts.n_finished[kind];
  if (n_rows == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from; give finished trips, with link_id and eta");
  if (n_finished == 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "there are no trips to learn from, since none of the %s rows has %s%s%s (for "
                     "another key, set %s)",
                     ODM_COUNT (n_rows), n_with > 0 ? "both " : "", ends[kind],
                     n_with > 0 ? " and an eta above 0" : "",
                     ODM_ASSIGN_KEY (n_with > 0 ? "eta" : keys[kind]));
  if (n_finished < n_rows)
    odm_warn (&trainer->settings->listener,
              "%s of %s rows were not learnt from: %s without %s, and %s without an eta above "
              "0; the first is row %s",
              ODM_COUNT (n_rows - n_finished), ODM_COUNT (n_rows), ODM_COUNT (n_rows - n_with),
              ends[kind], ODM_COUNT (n_with - n_finished),
              ODM_COUNT (trainer->counts.first_lacking[kind]));
  return TRUE;
}

/* ---- The training period ---- */

static double
get_depart (const OdmExamples *examples, gsize number)
{
  return examples->each[number]->departure.depart;
}

static void
find_period (OdmExamples examples, OdmModelFacts *facts, const OdmListener *listener)
{
  gsize first = 0, last = examples.count - 1, n_outliers = 0;
  while (first < last && isnan (get_depart (&examples, first)))
    first++;
  facts->first_depart = isnan (get_depart (&examples, first)) ? NAN : get_depart (&examples, first);
  facts->last_depart = isnan (get_depart (&examples, last)) ? NAN : get_depart (&examples, last);
  for (gsize i = 0; i < (last - first + 1) / MOST_OUTLIERS_IN; i++) {
    if (get_depart (&examples, first + i + 1) - get_depart (&examples, first + i) > OUTLIER_GAP)
      facts->first_depart = get_depart (&examples, first + i + 1);
    if (get_depart (&examples, last - i) - get_depart (&examples, last - i - 1) > OUTLIER_GAP)
      facts->last_depart = get_depart (&examples, last - i - 1);
  }
  for (gsize i = first; get_depart (&examples, i) < facts->first_depart; i++)
    n_outliers++;
  for (gsize i = last; get_depart (&examples, i) > facts->last_depart; i--)
    n_outliers++;
  if (n_outliers > 0)
    odm_warn (listener,
              "%s trips depart over 30 days from the rest; they are learnt from, but do not count "
              "for the training period, so etareduce will not warn when it is asked about them",
              ODM_COUNT (n_outliers));
}

/* ---- Fitting ---- */

static void
name_zones (const OdmTrainer *trainer, OdmPlaces *places, const OdmKeySlot *sites)
{
  for (guint32 i = 0; places->kind == ODM_ENDS_ZONES && i < places->sites.map.count; i++) {
    const char *name = g_hash_table_lookup (trainer->names, &sites[i].key);
    name = name ? name : places->shapes->each[i].id;
    odm_bytes_append (&places->names, name, strlen (name) + 1);
  }
}

static OdmModel *
fit (const OdmTrainer *trainer, OdmEndsKind kind, OdmExamples examples, const OdmTeacher *teacher,
     GError **error)
{
  const OdmListener *listener = &trainer->settings->listener;
  g_autoptr (OdmModel) model = odm_model_new ();
  OdmModelFacts *facts = &model->facts;
  *facts = (OdmModelFacts){ .zone = trainer->zone,
                            .time_kinds = trainer->time_kinds,
                            .held_back_mape = NAN };
  odm_spec_init (&model->spec, kind, trainer->zone, (const char *const *) trainer->columns);
  if (trainer->features.rings
      && !(model->spec.grounds.places.shapes = odm_zones_file_to_shapes (
               &trainer->features, trainer->settings, trainer->names, error)))
    return NULL;
  find_period (examples, facts, listener);
  OdmKeySlot *sites = NULL;
  if (!odm_model_train (model, examples, trainer->policy, teacher, error)
      || !(sites = odm_table_list (&model->spec.grounds.places.sites, error)))
    return NULL;
  name_zones (trainer, &model->spec.grounds.places, sites);
  odm_free (sites);
  odm_model_advise (model, examples, listener);
  return g_steal_pointer (&model);
}

typedef struct {
  const Run *runs;
  const OdmExample **each;
  OdmEndsKind kind;
} Listing;

static gboolean
list_run (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Listing *listing = data;
  const Run run = listing->runs[task];
  for (gsize i = 0; i < run.count; i++) {
    listing->each[run.first + i] = &run.examples[i];
    /* A part of a track would still have the whole trip's route and zones. */
    if (listing->kind != ODM_ENDS_POINTS)
      run.examples[i].n_fixes = 0;
  }
  return TRUE;
}

static gboolean
is_of_kind (const OdmExample *example, G_GNUC_UNUSED gsize number, gconstpointer kind)
{
  return has_ends (&example->departure, *(const OdmEndsKind *) kind);
}

/* Free `each` even after a failure. */
static gboolean
list_examples (const OdmTrainer *trainer, OdmEndsKind kind, const OdmTeacher *teacher,
               OdmExamples *examples, GError **error)
{
  OdmExamples all = { .count = trainer->counts.n_finished_trips };
  all.each = odm_try_alloc (all.count * sizeof (gconstpointer), error);
  *examples = all;
  if (!all.each
      || !odm_pool_run (teacher->pool, trainer->runs.size / sizeof (Run), list_run,
                        &(Listing){ (const Run *) trainer->runs.data, all.each, kind },
                        teacher->cancel, error))
    return FALSE;
  if (trainer->counts.n_finished[kind] == all.count)
    return TRUE;
  gboolean is_well = odm_examples_pick (all, is_of_kind, &kind, teacher, examples, error);
  odm_free ((gpointer) all.each);
  return is_well;
}

OdmModel *
odm_trainer_fit (OdmTrainer *trainer, OdmCancel *cancel, GError **error)
{
  OdmEndsKind kind = choose_ends (trainer);
  if (!check_trips (trainer, kind, error))
    return NULL;
  OdmTeacher teacher = { trainer->pool, &trainer->settings->listener, .cancel = cancel };
  OdmExamples examples;
  g_debug ("sorting the trips");
  OdmModel *model = list_examples (trainer, kind, &teacher, &examples, error)
                            && odm_examples_sort (examples, kind, g_strv_length (trainer->columns),
                                                  &teacher, error)
                        ? fit (trainer, kind, examples, &teacher, error)
                        : NULL;
  odm_free ((gpointer) examples.each);
  if (!model && odm_policy_check (trainer->policy, NULL)) /* a GPU's failure has its own */
    add_way_out (error);
  return model;
}
