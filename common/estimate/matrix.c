#include "estimate/matrix.h"

#include "batch/text.h"
#include "read/value.h"
#include "support/digits.h"
#include "trips/stops.h"

#define PAIRS_A_PART 65536
#define PAIRS_AT_A_TIME 128
#define PAIRS_A_TASK ((gsize) 8 * PAIRS_AT_A_TIME)

typedef struct {
  double lat, lon;
  OdmId id; /* its text is in `names` */
} Place;

struct OdmMatrix {
  OdmModel *model;
  OdmEndsKind kind;
  OdmTime time;
  OdmInputValue no_values[ODM_MOST_INPUTS];
  GArray *places;
  GStringChunk *names;
  gsize n_unknown, first_unknown;
};

OdmMatrix *
odm_matrix_new (OdmModel *model, const char *column, GError **error)
{
  OdmTime time = column ? 0 : ODM_TIME_MEAN;
  while (column && time < ODM_N_TIMES && !g_str_equal (column, odm_time_name (time)))
    time++;
  if (time == ODM_N_TIMES) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "column takes estimate, p10, p50, p90 or mean");
    return NULL;
  }
  if (!odm_model_get_facts (model)->answers_two_ends) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "this model is of format 1, and answers only whole routes; train it again");
    return NULL;
  }
  OdmMatrix *matrix = g_new (OdmMatrix, 1);
  *matrix = (OdmMatrix){ odm_model_ref (model), odm_model_get_facts (model)->ends, time,
                         .places = g_array_new (FALSE, FALSE, sizeof (Place)),
                         .names = g_string_chunk_new (1024) };
  for (gsize i = 0; i < ODM_MOST_INPUTS; i++)
    matrix->no_values[i] = ODM_NO_VALUE;
  return matrix;
}

void
odm_matrix_free (OdmMatrix *matrix)
{
  odm_model_unref (matrix->model);
  g_array_unref (matrix->places);
  g_string_chunk_free (matrix->names);
  g_free (matrix);
}

/* ---- Places ---- */

static OdmDeparture
make_departure (const OdmMatrix *matrix, const Place *from, const Place *to, double depart)
{
  return (OdmDeparture){ .values = matrix->no_values,
                         .depart = depart,
                         .dist = NAN,
                         .simple_eta = NAN,
                         .points = { { from->lat, from->lon }, { to->lat, to->lon } },
                         .ids = { from->id.key, to->id.key },
                         .has_ids = matrix->kind != ODM_ENDS_POINTS,
                         .has_points = matrix->kind == ODM_ENDS_POINTS,
                         .is_direct = TRUE };
}

gboolean
odm_matrix_add_place (OdmMatrix *matrix, const OdmId *id, double lat, double lon)
{
  Place place = { lat, lon, *id };
  if (id->form == ODM_ID_STRING)
    place.id.text = g_string_chunk_insert_len (matrix->names, id->text, (gssize) id->text_size);
  OdmDeparture stay = make_departure (matrix, &place, &place, NAN);
  OdmLogTimes answer;
  odm_model_estimate (matrix->model, &stay, 1, &answer, &(OdmModelFit){ 0 });
  gboolean is_known = !answer.is_extrapolated;
  if (!is_known && matrix->n_unknown++ == 0)
    matrix->first_unknown = matrix->places->len;
  g_array_append_val (matrix->places, place);
  return is_known;
}

gboolean
odm_matrix_add_places (OdmMatrix *matrix, const OdmBatch *batch, GError **error)
{
  const OdmColumn *ids = odm_batch_get_column (batch, ODM_STOP_ID),
                  *lats = odm_batch_get_column (batch, ODM_STOP_LAT),
                  *lons = odm_batch_get_column (batch, ODM_STOP_LON);
  gboolean needs_point = matrix->kind == ODM_ENDS_POINTS;
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    if (!odm_has_value (needs_point ? lats : ids, row))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "the model learnt from %s, so each place needs %s, and place %s has none "
                       "(for another key, set %s)",
                       odm_ends_name (matrix->kind), needs_point ? "a lat and a lon" : "an id",
                       ODM_COUNT (matrix->places->len),
                       ODM_ASSIGN_KEY (needs_point ? "lat" : "id"));
    OdmId id =
        odm_has_value (ids, row) ? odm_get_id (ids, row) : (OdmId){ .key = matrix->places->len };
    odm_matrix_add_place (matrix, &id, odm_column_get_number (lats, row),
                          odm_column_get_number (lons, row));
  }
  return TRUE;
}

static int
compare_uses (gconstpointer one, gconstpointer other)
{
  guint32 a = ((const OdmBusyPlace *) one)->trips, b = ((const OdmBusyPlace *) other)->trips;
  return (a < b) - (a > b);
}

GBytes *
odm_matrix_add_busiest (OdmMatrix *matrix, gsize most, double span[2])
{
  g_autoptr (GArray) busy = odm_model_list_places (matrix->model, span);
  g_array_sort (busy, compare_uses);
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *ids = odm_column_builder_add_child (table, "id", ODM_TYPE_ID),
                   *lats = odm_column_builder_add_child (table, "lat", ODM_TYPE_FLOAT64),
                   *lons = odm_column_builder_add_child (table, "lon", ODM_TYPE_FLOAT64),
                   *trips = odm_column_builder_add_child (table, "trips", ODM_TYPE_INT64);
  for (guint i = 0; i < MIN (busy->len, most); i++) {
    const OdmBusyPlace *place = &g_array_index (busy, OdmBusyPlace, i);
    OdmId id = { .key = i };
    if (place->name)
      odm_value_to_id (&(OdmValue){ .kind = ODM_VALUE_STRING,
                                    .text = place->name,
                                    .size = strlen (place->name) },
                       &id);
    odm_matrix_add_place (matrix, &id, place->lat, place->lon);
    odm_column_builder_add_id (ids, &id);
    odm_column_builder_add_number (lats, place->lat);
    odm_column_builder_add_number (lons, place->lon);
    odm_column_builder_add_int64 (trips, place->trips);
  }
  return odm_column_builder_to_block (table, ids->length);
}

OdmEndsKind
odm_matrix_get_ends (const OdmMatrix *matrix)
{
  return matrix->kind;
}

const char *
odm_matrix_get_column (const OdmMatrix *matrix)
{
  return odm_time_name (matrix->time);
}

gsize
odm_matrix_count_places (const OdmMatrix *matrix)
{
  return matrix->places->len;
}

gboolean
odm_matrix_check (const OdmMatrix *matrix, const OdmListener *listener, GError **error)
{
  if (matrix->n_unknown > 0)
    odm_warn (
        listener,
        "%s of %s places are %s, so their times are rough; the first is place %s, counting from 0",
        ODM_COUNT (matrix->n_unknown), ODM_COUNT (matrix->places->len),
        matrix->kind == ODM_ENDS_POINTS
            ? "far from the trips that the model learnt from (are latitude and longitude swapped?)"
            : "unknown to the model",
        ODM_COUNT (matrix->first_unknown));
  return matrix->places->len > 0
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "there are no places; list them by id, or by lat and lon");
}

static const Place *
get_place (const OdmMatrix *matrix, const OdmPlaceList *list, gsize at)
{
  return &g_array_index (matrix->places, Place,
                         list->numbers ? list->numbers[at] : list->first + at);
}

/* ---- Times ---- */

typedef struct {
  const OdmMatrix *matrix;
  const OdmMatrixPart *part;
  OdmCorrection *corrections[2]; /* of a trip within each origin's area, and each destination's */
  double *seconds;
} Filling;

static OdmCorrection *
list_corrections (const OdmMatrix *matrix, const OdmMatrixPart *part, const OdmPlaceList *list)
{
  OdmCorrection *corrections = g_new (OdmCorrection, list->count);
  for (gsize i = 0; i < list->count; i++) {
    const Place *place = get_place (matrix, list, i);
    OdmDeparture stay = make_departure (matrix, place, place, part->depart);
    guint64 areas[2];
    odm_model_find_areas (matrix->model, &stay, areas);
    corrections[i] = odm_adapter_ask (part->adapter, areas, part->depart);
  }
  return corrections;
}

/* Two stops in one zone are not in one place. */
static gboolean
are_one_place (const OdmMatrix *matrix, const Place *from, const Place *to)
{
  return from == to
         || (matrix->kind == ODM_ENDS_POINTS && from->lat == to->lat && from->lon == to->lon);
}

static void
fill_pairs (const Filling *filling, gsize first, gsize count)
{
  const OdmMatrix *matrix = filling->matrix;
  const OdmPlaceList *origins = &filling->part->origins,
                     *destinations = &filling->part->destinations;
  OdmDeparture departures[PAIRS_AT_A_TIME];
  OdmLogTimes answers[PAIRS_AT_A_TIME];
  for (gsize i = 0, pair = first; i < count; i++, pair++)
    departures[i] = make_departure (matrix, get_place (matrix, origins, pair / destinations->count),
                                    get_place (matrix, destinations, pair % destinations->count),
                                    filling->part->depart);
  odm_model_estimate (matrix->model, departures, count, answers, &(OdmModelFit){ 0 });
  for (gsize i = 0, pair = first; i < count; i++, pair++) {
    gsize from = pair / destinations->count, to = pair % destinations->count;
    if (filling->part->adapter)
      odm_correction_apply (
          odm_correction_between (filling->corrections[0][from], filling->corrections[1][to]),
          &answers[i]);
    filling->seconds[pair] = are_one_place (matrix, get_place (matrix, origins, from),
                                            get_place (matrix, destinations, to))
                                 ? 0
                                 : odm_log_to_seconds (answers[i].times[matrix->time]);
  }
}

static gboolean
fill_task (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Filling *filling = data;
  gsize end = MIN ((task + 1) * PAIRS_A_TASK,
                   filling->part->origins.count * filling->part->destinations.count);
  for (gsize first = task * PAIRS_A_TASK; first < end; first += PAIRS_AT_A_TIME)
    fill_pairs (filling, first, MIN (end - first, PAIRS_AT_A_TIME));
  return TRUE;
}

gboolean
odm_matrix_fill (const OdmMatrix *matrix, const OdmMatrixPart *part, double *seconds, OdmPool *pool,
                 OdmCancel *cancel, GError **error)
{
  g_autofree OdmCorrection *from =
      part->adapter ? list_corrections (matrix, part, &part->origins) : NULL;
  g_autofree OdmCorrection *to =
      part->adapter ? list_corrections (matrix, part, &part->destinations) : NULL;
  Filling filling = { matrix, part, { from, to }, NULL };
  filling.seconds = seconds;
  gsize n_pairs = part->origins.count * part->destinations.count;
  return odm_pool_run (pool, (n_pairs + PAIRS_A_TASK - 1) / PAIRS_A_TASK, fill_task, &filling,
                       cancel, error);
}

gboolean
odm_matrix_for_each_part (const OdmMatrix *matrix, double depart, OdmPool *pool,
                          OdmMatrixPartFunc take, gpointer data, GError **error)
{
  gsize count = matrix->places->len, most_origins = PAIRS_A_PART / count + 1;
  g_autofree double *seconds = g_new (double, most_origins *count);
  for (gsize first = 0; first < count; first += most_origins) {
    OdmMatrixPart part = {
      { NULL, first, MIN (most_origins, count - first) }, { NULL, 0, count }, depart, NULL
    };
    if (!odm_matrix_fill (matrix, &part, seconds, pool, NULL, error)
        || !take (&part, seconds, data, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- Writing ---- */

GBytes *
odm_matrix_part_to_block (const OdmMatrix *matrix, const OdmMatrixPart *part, const double *seconds)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *origins = odm_column_builder_add_child (table, "origin", ODM_TYPE_ID),
                   *destinations = odm_column_builder_add_child (table, "destination", ODM_TYPE_ID),
                   *departs = odm_column_builder_add_child (table, "depart", ODM_TYPE_FLOAT64),
                   *times = odm_column_builder_add_child (table, odm_time_name (matrix->time),
                                                          ODM_TYPE_FLOAT64);
  for (gsize from = 0; from < part->origins.count; from++) {
    for (gsize to = 0; to < part->destinations.count; to++) {
      odm_column_builder_add_id (origins, &get_place (matrix, &part->origins, from)->id);
      odm_column_builder_add_id (destinations, &get_place (matrix, &part->destinations, to)->id);
      odm_column_builder_add_float64 (departs, part->depart);
    }
  }
  odm_column_builder_add_numbers (times, seconds, departs->length);
  return odm_column_builder_to_block (table, departs->length);
}

void
odm_matrix_part_print (const OdmMatrixPart *part, const double *seconds, OdmBytes *json)
{
  for (gsize from = 0; from < part->origins.count; from++) {
    odm_print_word (json, from > 0 ? ",[" : "[");
    for (gsize to = 0; to < part->destinations.count; to++) {
      char *text = odm_bytes_reserve (json, ODM_LONGEST_DIGITS + 1), *end = text;
      if (to > 0)
        *end++ = ',';
      json->size += (gsize) (odm_print_digits (end, rint (*seconds++ * 10) / 10) - text);
    }
    odm_print_char (json, ']');
  }
}
