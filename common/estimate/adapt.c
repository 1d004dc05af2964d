#include "estimate/adapt.h"

#include "estimate/corrector.h"
#include "model/key-map.h"
#include "support/threads.h"

/* A time that is further from the model's counts not at all. */
#define ABSURD_RESIDUAL 2.1

/* Room for the hashes of the last 200,000 trips, with next to no overflow. */
#define HEARD_ROWS 32768
#define HEARD_A_ROW 16

typedef guint64 HeardRow[HEARD_A_ROW]; /* from the newest */

#define HEARD_SIZE (HEARD_ROWS * sizeof (HeardRow))

/* Trips are checked so many at a time, and their rows fetched so many trips ahead. */
#define STRIP 256
#define LEAD ((gsize) 16)

struct OdmAdapter {
  GMutex lock; /* protects all */
  OdmCorrector *corrector;
  HeardRow *heard;
  guint64 n_heard, n_saved;
};

OdmAdapter *
odm_adapter_new (void)
{
  OdmAdapter *adapter = g_atomic_rc_box_new0 (OdmAdapter);
  g_mutex_init (&adapter->lock);
  adapter->corrector = odm_corrector_new (odm_evidence_new ());
  adapter->heard = memset (odm_alloc (HEARD_SIZE), 0, HEARD_SIZE);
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
  odm_corrector_free (adapter->corrector);
  odm_free (adapter->heard);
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
      ODM_USUAL_WIDTH
      / CLAMP (times[ODM_TIME_P90] - times[ODM_TIME_P10], ODM_USUAL_WIDTH / 2, 3 * ODM_USUAL_WIDTH);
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

/* ---- In order ---- */

OdmCorrection
odm_adapter_ask (OdmAdapter *adapter, const guint64 areas[2], double depart)
{
  OdmAdaptedTrip trip = start_trip (areas, depart);
  ODM_LOCK (&adapter->lock);
  odm_corrector_pass (adapter->corrector, &trip, 1, 0);
  return trip.correction;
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
  for (gsize first = 0; first < count; first += STRIP) {
    gsize end = MIN (first + STRIP, count);
    ODM_LOCK (&adapter->lock);
    for (gsize i = first; i < end; i++) {
      odm_prefetch_bytes (&trips[MIN (i + 4 * LEAD, count - 1)], sizeof *trips);
      const guint64 *row = adapter->heard[trips[MIN (i + LEAD, count - 1)].hash % HEARD_ROWS];
      odm_prefetch (row);
      odm_prefetch (row + HEARD_A_ROW / 2);
      if (trips[i].hash && !hear_first_time (adapter, trips[i].hash))
        trips[i].hash = 0;
    }
    odm_corrector_pass (adapter->corrector, trips + first, end - first, n_columns);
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
  odm_evidence_write (odm_corrector_get_evidence (adapter->corrector), file);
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
  odm_corrector_free (adapter->corrector);
  adapter->corrector = odm_corrector_new (evidence);
  for (guint32 i = 0; i < header->n_hashes; i++)
    hear_first_time (adapter, hashes[i]);
  adapter->n_saved = adapter->n_heard;
  return TRUE;
}
