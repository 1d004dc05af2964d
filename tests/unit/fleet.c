#include "fleet.h"

#include "batch/batch.h"
#include "batch/column-builder.h"
#include "model/key-map.h"
#include "trips.h"

#define N_PLACES 40

/* A prime, so that its multiples reach every trip. */
#define SHUFFLE 1000003

typedef struct {
  Fleet fleet;
  OdmColumnBuilder *table;
  guint n_columns; /* that the row has been given */
  guint64 random;
} Row;

static int
roll (Row *row, int count)
{
  return (int) (odm_random (&row->random) * (float) count);
}

static gboolean
is_odd (Row *row)
{
  return row->fleet.is_odd && roll (row, 16) == 0;
}

/* Every row gives the same columns in the same order. */
static OdmColumnBuilder *
next_column (Row *row, const char *name, OdmType type)
{
  if (!row->table->children || row->n_columns == row->table->children->len) {
    OdmColumnBuilder *column = odm_column_builder_add_child (row->table, name, type);
    column->flags = type == ODM_TYPE_ID ? ODM_COLUMN_FIELD : 0;
    if (type == ODM_TYPE_LIST)
      odm_column_builder_add_child (
          column, "item", g_str_equal (name, "link_id") ? ODM_TYPE_INT64 : ODM_TYPE_FLOAT64);
  }
  return odm_column_builder_get_child (row->table, row->n_columns++);
}

static void
add_number (Row *row, const char *name, double number)
{
  odm_column_builder_add_number (next_column (row, name, ODM_TYPE_FLOAT64),
                                 is_odd (row) ? NAN : number);
}

static void
add_id (Row *row, const char *name, int id)
{
  OdmColumnBuilder *column = next_column (row, name, ODM_TYPE_ID);
  if (is_odd (row))
    odm_column_builder_add_missing (column);
  else
    odm_column_builder_add_id (column, &(OdmId){ .key = is_odd (row) ? 999 : id });
}

/* The items go up in steps, and begin again at the limit. */
static void
add_list (Row *row, const char *name, int count, double first, double step, double limit)
{
  OdmColumnBuilder *list = next_column (row, name, ODM_TYPE_LIST),
                   *items = odm_column_builder_get_child (list, 0);
  for (int i = 0, end = is_odd (row) ? 0 : count; i < end; i++) {
    double item = fmod (first + i * step, limit);
    if (items->type == ODM_TYPE_INT64)
      odm_column_builder_add_int64 (items, (gint64) item);
    else
      odm_column_builder_add_float64 (items, item);
  }
  odm_column_builder_end_row (list);
}

static void
add_points (Row *row, int size, double eta)
{
  double lat = 40.75 + roll (row, 100) / 1e4, lon = -73.98 + roll (row, 100) / 1e4,
         north = (roll (row, 3) - 1) / 1e3, east = is_odd (row) ? 0.5 : 1e-3;
  add_number (row, "origin_lat", lat);
  add_number (row, "origin_lon", lon);
  add_number (row, "destination_lat", lat + size * north);
  add_number (row, "destination_lon", lon + size * east);
  if (row->fleet.is_bare)
    return;
  add_list (row, "lats", size + 1, lat, north, INFINITY);
  add_list (row, "lons", size + 1, lon, east, INFINITY);
  add_list (row, "times", size + 1, 0, eta / size, INFINITY);
  add_number (row, "moving", is_odd (row));
}

static void
add_route (Row *row, int first, int size)
{
  /* The longest take more than a GPU copies at a time. */
  int count = !is_odd (row) ? size : roll (row, 100) > 0 ? 300 : 150000;
  add_list (row, "link_id", count, first, 1, N_PLACES);
  add_number (row, "dist", 300 * size + roll (row, 99));
  if (row->fleet.is_bare)
    return;
  add_list (row, "link_time", count, 20.5 + roll (row, 30), 7.25, 90);
  add_list (row, "link_status", count, roll (row, 3), 1, 3);
}

static void
add_trip (Row *row)
{
  int first = roll (row, N_PLACES), size = 2 + roll (row, 5), driver = 6 + roll (row, 3);
  double rain = odm_random (&row->random), /* from a finer range than a category has */
      eta = 50 * size * (driver == 6 ? 1.4 : 1) * (1 + rain) + roll (row, 40);
  add_number (row, "depart", FIRST_DEPART + 1800.0 * roll (row, 48 * 100));
  add_number (row, "eta", eta);
  if (!row->fleet.is_bare) {
    add_id (row, "driver", driver);
    add_number (row, "rain", rain);
  }
  if (row->fleet.kind == ODM_ENDS_POINTS) {
    add_points (row, size, eta);
  } else if (row->fleet.kind == ODM_ENDS_LINKS) {
    add_route (row, first, size);
  } else {
    add_id (row, "origin", first);
    add_id (row, "destination", first + size);
    add_number (row, "simple_eta", 50 * size);
  }
}

GBytes *
fleet_to_block (Fleet fleet, gsize first, gsize count)
{
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = first; i < first + count; i++)
    add_trip (&(Row){ fleet, table, 0,
                      odm_mix_keys (fleet.is_shuffled ? i * SHUFFLE % fleet.count : i, 1) });
  return odm_column_builder_to_block (table, count);
}

OdmTrainer *
fleet_new_trainer (Fleet fleet, OdmSettings settings, gsize batch_size)
{
  settings.timezone = FLEET_ZONE;
  if (!fleet.is_bare)
    settings.inputs = fleet.kind == ODM_ENDS_LINKS ? "link_time,link_status" : "driver,rain";
  g_autoptr (GError) error = NULL;
  OdmTrainer *trainer = odm_trainer_new (&settings, &error);
  for (gsize first = 0; !error && first < fleet.count; first += batch_size) {
    g_autoptr (GBytes) block = fleet_to_block (fleet, first, MIN (batch_size, fleet.count - first));
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
    odm_trainer_add (trainer, batch, &error);
  }
  g_assert_no_error (error);
  return trainer;
}
