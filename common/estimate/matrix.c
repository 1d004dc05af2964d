#include "estimate/matrix.h"

#include "batch/column-builder.h"
#include "read/value.h"
#include "trips/stops.h"

typedef struct {
  double lat, lon;
  gint64 key;
  gboolean has_point;
} Place;

struct OdmMatrix {
  OdmRunner *runner;
  OdmEndsKind kind;
  gboolean has_shapes;
  OdmTime time;
  OdmInputValue no_values[ODM_MOST_INPUTS];
  GArray *places;
  OdmColumnBuilder *ids;
  gsize n_unknown, first_unknown;
};

OdmMatrix *
odm_matrix_new (OdmRunner *runner, const char *column, GError **error)
{
  const OdmModelFacts *facts = odm_model_get_facts (odm_runner_get_model (runner));
  OdmTime time = column ? 0 : ODM_TIME_MEAN;
  while (column && time < ODM_N_TIMES && !g_str_equal (column, odm_time_name (time)))
    time++;
  if (time == ODM_N_TIMES) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "column takes estimate, p10, p50, p90 or mean");
    return NULL;
  }
  if (!facts->answers_two_ends) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "this model is of format 1, and answers only whole routes; train it again");
    return NULL;
  }
  OdmMatrix *matrix = g_new (OdmMatrix, 1);
  *matrix = (OdmMatrix){ odm_runner_ref (runner),
                         facts->ends,
                         facts->has_shapes,
                         time,
                         .places = g_array_new (FALSE, FALSE, sizeof (Place)),
                         .ids = odm_column_builder_new ("id", ODM_TYPE_ID) };
  for (gsize i = 0; i < ODM_MOST_INPUTS; i++)
    matrix->no_values[i] = ODM_NO_VALUE;
  return matrix;
}

void
odm_matrix_free (OdmMatrix *matrix)
{
  odm_runner_unref (matrix->runner);
  g_array_unref (matrix->places);
  odm_column_builder_free (matrix->ids);
  g_free (matrix);
}

OdmDeparture
odm_matrix_get_stay (const OdmMatrix *matrix, gsize number, double depart)
{
  const Place *place = &g_array_index (matrix->places, Place, number);
  return (OdmDeparture){ .values = matrix->no_values,
                         .depart = depart,
                         .dist = NAN,
                         .simple_eta = NAN,
                         .points = { { place->lat, place->lon }, { place->lat, place->lon } },
                         .ids = { place->key, place->key },
                         .has_ids = matrix->kind != ODM_ENDS_POINTS,
                         .has_points = place->has_point,
                         .is_direct = TRUE };
}

gboolean
odm_matrix_add_place (OdmMatrix *matrix, const OdmId *id, double lat, double lon)
{
  gsize number = matrix->places->len;
  Place place = { lat, lon, id->key, odm_matrix_takes_points (matrix) && !isnan (lat) };
  g_array_append_val (matrix->places, place);
  odm_column_builder_add_id (matrix->ids, id);
  OdmDeparture stay = odm_matrix_get_stay (matrix, number, NAN);
  const OdmModel *model = odm_runner_get_model (matrix->runner);
  stay.has_ids &= !place.has_point; /* the id is then only its label */
  odm_model_put_in_zones (model, &stay, 1);
  g_array_index (matrix->places, Place, number).key = stay.ids[0];
  gboolean is_known = odm_model_knows_place (model, &stay);
  if (!is_known && matrix->n_unknown++ == 0)
    matrix->first_unknown = number;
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
    if (!(odm_matrix_takes_points (matrix) && odm_has_value (lats, row))
        && !(odm_matrix_takes_ids (matrix) && odm_has_value (ids, row)))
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
  g_autoptr (GArray) busy = odm_model_list_places (odm_runner_get_model (matrix->runner), span);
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

gboolean
odm_matrix_takes_points (const OdmMatrix *matrix)
{
  return matrix->kind == ODM_ENDS_POINTS || matrix->has_shapes;
}

gboolean
odm_matrix_takes_ids (const OdmMatrix *matrix)
{
  return matrix->kind != ODM_ENDS_POINTS;
}

OdmRunner *
odm_matrix_get_runner (const OdmMatrix *matrix)
{
  return matrix->runner;
}

OdmTime
odm_matrix_get_time (const OdmMatrix *matrix)
{
  return matrix->time;
}

OdmColumn
odm_matrix_get_ids (OdmMatrix *matrix)
{
  return odm_column_builder_view (matrix->ids);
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
        g_array_index (matrix->places, Place, matrix->first_unknown).has_point
            ? "far from the trips that the model learnt from (are latitude and longitude swapped?)"
            : "unknown to the model",
        ODM_COUNT (matrix->first_unknown));
  return matrix->places->len > 0
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "there are no places; list them by id, or by lat and lon");
}
