/* Places are put in the right zones, and a model with shapes has the same bytes on every device.
 * The shapes are invented here, so none of this needs GDAL. */
#include "batch/batch.h"
#include "devices.h"
#include "estimate/matrix-times.h"
#include "fleet.h"
#include "model/shapes/zones-file.h"
#include "scratch.h"
#include "town.h"

#define SIDE 0.004 /* degrees, of a square zone */
#define SOUTH 40.75
#define WEST (-73.98)

/* Only a build with CUDA has these. A GPU can reach the memory that they give. */
int cudaMallocHost (void **memory, size_t size) __attribute__ ((weak));
int cudaFreeHost (void *memory) __attribute__ ((weak));

static void
add_ring (OdmGeoFeatures *features, const double (*points)[2], guint count, gboolean is_hole)
{
  OdmGeoRing ring = { odm_geo_features_count (features), features->points->len, count, is_hole };
  g_array_append_val (features->rings, ring);
  g_array_append_vals (features->points, points, count);
}

static void
add_square (OdmGeoFeatures *features, double west, double south, double side, gboolean is_hole)
{
  double east = remainder (west + side, 360), north = south + side;
  add_ring (
      features,
      (const double[][2]){ { west, south }, { east, south }, { east, north }, { west, north } }, 4,
      is_hole);
}

static void
end_feature (OdmGeoFeatures *features, int id)
{
  if (features->columns->len == 0)
    g_ptr_array_add (features->columns, g_strdup ("id"));
  g_ptr_array_add (features->cells, g_strdup_printf ("%d", id));
}

/* ---- Finding ---- */

static OdmShapes *
to_shapes (const OdmGeoFeatures *features)
{
  g_autoptr (GHashTable) used = g_hash_table_new (g_int64_hash, g_int64_equal);
  guint64 key = odm_mix_keys (1, 1);
  g_hash_table_insert (used, &key, "1");
  g_autoptr (GError) error = NULL;
  OdmShapes *shapes = odm_zones_file_to_shapes (features, &(OdmSettings){ 0 }, used, &error);
  g_assert_no_error (error);
  return shapes;
}

static gint64
find (const OdmShapes *shapes, double lon, double lat)
{
  const OdmShape *shape = odm_shapes_find (shapes, lat, lon);
  return shape ? shape->key : -1;
}

static void
test_holes_parts_and_overlaps (void)
{
  g_auto (OdmGeoFeatures) features = odm_geo_features_new ();
  add_square (&features, 10, 50, 1, FALSE);
  add_square (&features, 10.2, 50.2, 0.2, TRUE);
  end_feature (&features, 1);
  add_square (&features, 10.7, 50.7, 0.1, FALSE); /* on top of the first */
  end_feature (&features, 2);
  add_square (&features, 9, 49, 3, FALSE); /* beneath all */
  end_feature (&features, 3);
  for (int twice = 0; twice < 2; twice++) {
    add_square (&features, 20, 50, 0.1, FALSE);
    end_feature (&features, 2);
  }
  add_square (&features, 179.5, -17, 1, FALSE);
  end_feature (&features, 4);
  g_autoptr (OdmShapes) shapes = to_shapes (&features);
  g_assert_cmpuint (shapes->count, ==, 4);
  g_assert_cmpint (find (shapes, 10.1, 50.3), ==, 1);
  g_assert_cmpint (find (shapes, 10.3, 50.3), ==, 3);
  g_assert_cmpint (find (shapes, 20.05, 50.05), ==, 2);
  g_assert_cmpint (find (shapes, 179.9, -16.5), ==, 4);
  g_assert_cmpint (find (shapes, -179.9, -16.5), ==, 4);
  g_assert_cmpint (find (shapes, 0.5, -16.5), ==, -1);

  /* The hole has a twenty-fifth of the square, and pushes the centre away. */
  g_assert_cmpfloat_with_epsilon (shapes->each[0].centre[0], 50.5 + 0.2 / 24, 1e-4);
  g_assert_cmpfloat_with_epsilon (shapes->each[0].centre[1], 10.5 + 0.2 / 24, 1e-4);
  const OdmShape *island = odm_shapes_get (shapes, 4);
  g_assert_cmpfloat_with_epsilon (fabs (island->centre[1]), 180, 1e-4);
  g_assert_cmpfloat_with_epsilon (island->radius,
                                  111195 * sqrt ((1 + pow (cos (17 * G_PI / 180), 2)) / 12), 5);
}

/* Each has the radius that this gives for the direction, so no search is needed to check ours. */
static double
get_star_radius (double angle)
{
  return 0.03 + 0.015 * sin (9 * angle);
}

static void
test_many_edges (void)
{
  enum {
    N_STARS = 50,
    N_POINTS = 2001
  };
  g_auto (OdmGeoFeatures) features = odm_geo_features_new ();
  for (int star = 0; star < N_STARS; star++) {
    double points[N_POINTS][2];
    for (int i = 0; i < N_POINTS; i++) {
      double angle = (star % 2 ? 2 : -2) * G_PI * i / N_POINTS;
      points[i][0] = 0.1 * (star % 7) + get_star_radius (angle) * cos (angle);
      points[i][1] = 0.1 * floor (star / 7.0) + get_star_radius (angle) * sin (angle);
    }
    add_ring (&features, points, N_POINTS, FALSE);
    end_feature (&features, star);
  }
  add_square (&features, -1, -1, 3, FALSE);
  end_feature (&features, N_STARS);
  g_autoptr (OdmShapes) shapes = to_shapes (&features);
  guint64 random = 1;
  for (int i = 0; i < 20000; i++) {
    int star = i % N_STARS;
    double angle = 2 * G_PI * odm_random (&random), radius = 0.05 * odm_random (&random);
    if (fabs (radius - get_star_radius (angle)) > 1e-5)
      g_assert_cmpint (find (shapes, 0.1 * (star % 7) + radius * cos (angle),
                             0.1 * floor (star / 7.0) + radius * sin (angle)),
                       ==, radius < get_star_radius (angle) ? star : N_STARS);
  }
}

/* At 60 degrees north, a degree east is half as long. */
static void
test_nearest (void)
{
  g_auto (OdmGeoFeatures) features = odm_geo_features_new ();
  add_square (&features, 10.008, 59.995, 0.01, FALSE);
  end_feature (&features, 1);
  add_square (&features, 9.995, 60.005, 0.01, FALSE);
  end_feature (&features, 2);
  g_autoptr (OdmShapes) shapes = to_shapes (&features);
  g_assert_cmpint (find (shapes, 10, 60), ==, 1);
  g_assert_cmpint (find (shapes, 10, 60.002), ==, 2);
  g_assert_cmpint (find (shapes, 10, 60.021), ==, 2);
  g_assert_cmpint (find (shapes, 10, 60.023), ==, -1);

  g_auto (OdmGeoFeatures) stations = odm_geo_features_new ();
  for (int i = 0; i < 100; i++) {
    add_ring (&stations,
              (const double[][2]){ { 10 + 0.2 * (i % 10), 50 + 0.1 * floor (i / 10.0) } }, 1,
              FALSE);
    end_feature (&stations, i);
  }
  g_autoptr (OdmShapes) docks = to_shapes (&stations);
  for (int i = 0; i < 100; i++)
    g_assert_cmpint (find (docks, 10.09 + 0.2 * (i % 10), 49.96 + 0.1 * floor (i / 10.0)), ==, i);
  g_assert_cmpint (find (docks, 10, 49.8), ==, -1);
}

/* ---- Devices ---- */

/* The fleet uses the zones 0 to 45. Of those, 5 has no shape, and 6 is a station. */
static gboolean
invent_zones (G_GNUC_UNUSED const char *path, OdmGeoFeatures *features,
              G_GNUC_UNUSED GError **error)
{
  for (int id = 0; id < 50; id++) {
    if (id == 6)
      add_ring (features, (const double[][2]){ { WEST + SIDE * 6.5, SOUTH + SIDE / 2 } }, 1, FALSE);
    else
      add_square (features, WEST + SIDE * id, SOUTH, SIDE, FALSE);
    end_feature (features, id == 5 ? 70 : id);
  }
  return TRUE;
}

static OdmModel *
train (const char *device, int threads)
{
  OdmSettings settings = {
    .device = (char *) device, .threads = threads, .zones = "zones", .read_zones = invent_zones
  };
  g_autoptr (OdmTrainer) trainer =
      fleet_new_trainer ((Fleet){ ODM_ENDS_ZONES, .count = 300 }, settings, 100 * (gsize) threads);
  g_autoptr (GError) error = NULL;
  OdmModel *model = odm_trainer_fit (trainer, NULL, &error);
  g_assert_no_error (error);
  g_assert_true (odm_model_get_facts (model)->has_shapes);
  g_assert_cmpuint (odm_model_get_facts (model)->passes, >, 0);
  return model;
}

/* It is never freed. */
static OdmModel *
get_model (void)
{
  static OdmModel *model;
  return model ? model : (model = train ("cpu", 1));
}

static void
test_training (const char *device)
{
  g_autoptr (OdmModel) model = train (device, 3);
  g_autoptr (GBytes) found = read_file (save_model (model)),
                     wanted = read_file (save_model (get_model ()));
  g_assert_true (g_bytes_equal (found, wanted));
}

#define N_PLACES 150
#define DEPART 1596250000

/* Ids, of which some are unknown; and points in zones, beside them and far off. */
static OdmMatrix *
new_matrix (const char *device)
{
  g_autoptr (OdmRunner) runner =
      odm_runner_new (get_model (), &(OdmSettings){ .device = (char *) device }, NULL);
  OdmMatrix *matrix = odm_matrix_new (runner, "p90", NULL);
  guint64 random = 1;
  for (int i = 0; i < N_PLACES; i++) {
    double lon = WEST + SIDE * (i % 3 ? 60 * odm_random (&random) : 6.4 + odm_random (&random) / 4);
    odm_matrix_add_place (matrix, &(OdmId){ .key = i },
                          i < 55 ? NAN : SOUTH + SIDE * (0.3 + odm_random (&random) / 3), lon);
  }
  return matrix;
}

static OdmDeparture *
list_trips (const OdmMatrix *matrix)
{
  OdmDeparture *trips = g_new (OdmDeparture, (gsize) N_PLACES * N_PLACES);
  for (gsize i = 0; i < (gsize) N_PLACES * N_PLACES; i++) {
    OdmDeparture to = odm_matrix_get_stay (matrix, i % N_PLACES, DEPART);
    trips[i] = odm_matrix_get_stay (matrix, i / N_PLACES, DEPART);
    trips[i].ids[1] = to.ids[1];
    trips[i].has_points &= to.has_points;
    memcpy (trips[i].points[1], to.points[1], sizeof *to.points);
  }
  return trips;
}

static void
test_answers_and_cells (const char *device)
{
  const gsize count = (gsize) N_PLACES * N_PLACES;
  g_autoptr (OdmMatrix) matrix = new_matrix (device), on_cpu = new_matrix ("cpu");
  g_autofree OdmDeparture *trips = list_trips (matrix);
  g_autofree OdmLogTimes *found = g_new0 (OdmLogTimes, count),
                         *wanted = g_new0 (OdmLogTimes, count);
  OdmModelFit found_fit = { 0 }, wanted_fit = { 0 };
  OdmRunner *runner = odm_matrix_get_runner (matrix);
  g_assert_true (odm_runner_estimate (runner, trips, count, found, &found_fit, NULL));
  odm_model_estimate (get_model (), trips, count, wanted, &wanted_fit);
  g_assert_cmpmem (&found_fit, sizeof found_fit, &wanted_fit, sizeof wanted_fit);
  g_assert_cmpfloat_with_epsilon ((double) found_fit.n_outside / count, 0.4, 0.2);

  g_autofree float *cells = g_new (float, count), *wanted_cells = g_new (float, count);
  g_autoptr (OdmPool) pool = odm_pool_new ("test", 2);
  OdmMatrixPart whole = odm_matrix_get_whole (matrix, DEPART);
  g_assert_true (odm_matrix_fill (matrix, &whole, cells, pool, NULL, NULL));
  g_assert_true (odm_matrix_fill (on_cpu, &whole, wanted_cells, pool, NULL, NULL));
  g_assert_cmpmem (cells, count * sizeof *cells, wanted_cells, count * sizeof *cells);
  const gsize size = offsetof (OdmLogTimes, is_extrapolated) + sizeof (gboolean); /* unpadded */
  for (gsize i = 0; i < count; i++) {
    g_assert_cmpmem (&found[i], size, &wanted[i], size);
    gsize from = i / N_PLACES, to = i % N_PLACES;
    g_assert_true ((cells[i] > 0) == (from != to));
    /* Only a matrix has trips from an id to a point. */
    if (from != to && (from < 55) == (to < 55))
      g_assert_cmpfloat (cells[i], ==, (float) odm_log_to_seconds (wanted[i].times[ODM_TIME_P90]));
  }
  OdmPlacement placement = odm_runner_describe (runner);
  g_assert_nonnull (strstr (placement.device, device));
}

static void
test_resident_ids (const char *device)
{
  struct {
    gint64 ids[2][N_PLACES];
    double departs[N_PLACES], p90s[N_PLACES];
  } *own = NULL;
  g_assert_cmpint (cudaMallocHost ((void **) &own, sizeof *own), ==, 0);
  g_autoptr (OdmMatrix) matrix = new_matrix (device);
  g_autofree OdmDeparture *trips = list_trips (matrix);
  OdmResidentTrips resident = { .count = 55,
                                .ids = { own->ids[0], own->ids[1] },
                                .departs = own->departs,
                                .times[ODM_TIME_P90] = own->p90s };
  for (gsize i = 0; i < resident.count; i++) {
    trips[i].is_direct = FALSE;
    own->ids[0][i] = trips[i].ids[0];
    own->ids[1][i] = trips[i].ids[1];
    own->departs[i] = DEPART;
  }
  g_assert_true (odm_runner_estimate_resident (odm_matrix_get_runner (matrix), &resident, NULL));
  g_assert_true (resident.is_answered);
  for (gsize i = 0; i < resident.count; i++) {
    OdmLogTimes wanted;
    odm_model_estimate (get_model (), &trips[i], 1, &wanted, &(OdmModelFit){ 0 });
    g_assert_cmpfloat (own->p90s[i], ==, odm_log_to_seconds (wanted.times[ODM_TIME_P90]));
  }
  cudaFreeHost (own);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/holes-parts-and-overlaps", test_holes_parts_and_overlaps);
  g_test_add_func ("/many-edges", test_many_edges);
  g_test_add_func ("/nearest", test_nearest);
  add_device_test ("training", test_training);
  add_device_test ("answers-and-cells", test_answers_and_cells);
  add_gpu_test ("resident-ids", test_resident_ids);
  return g_test_run ();
}
