#include "estimate/matrix-table.h"

#include "write/arrow.h"

/* Enough for all threads of a writer of text. */
#define CELLS_AT_ONCE 65536

enum {
  ORIGIN,
  DESTINATION,
  DEPART,
  TIME,
  N_COLUMNS
};

typedef struct {
  OdmColumn ids;
  double depart;
  const char *time_name;
} Table;

static gboolean
are_numbers (const OdmColumn *ids)
{
  return ids->type != ODM_TYPE_STRING && ids->n_children == 0;
}

/* Both columns of ids that are not plain numbers, as the members of a struct. */
static OdmColumnBuilder *
list_names (const OdmColumn *ids, const OdmMatrixRows *rows)
{
  OdmColumnBuilder *pairs = odm_column_builder_new ("", ODM_TYPE_STRUCT),
                   *origins = odm_column_builder_add_child (pairs, "origin", ids->type),
                   *destinations = odm_column_builder_add_child (pairs, "destination", ids->type);
  for (gsize from = rows->first; from < rows->first + rows->count; from++) {
    for (gsize to = 0; to < rows->n_places; to++)
      odm_column_builder_add_rows (origins, ids, from, 1);
    odm_column_builder_add_rows (destinations, ids, 0, rows->n_places);
  }
  return pairs;
}

static void
set_numbers (GBytes *block, const gint64 *ids, const OdmMatrixRows *rows)
{
  gint64 *origins = odm_block_get_values (block, ORIGIN),
         *destinations = odm_block_get_values (block, DESTINATION);
  for (gsize row = 0, n_places = rows->n_places; row < rows->count; row++) {
    gint64 origin = ids[rows->first + row];
    for (gsize to = 0; to < n_places; to++)
      *origins++ = origin;
    memcpy (destinations + row * n_places, ids, n_places * sizeof *ids);
  }
}

/* NULL if every cell has a time. */
static guint8 *
find_validity (const float *seconds, gsize count)
{
  guint8 *validity = NULL;
  for (gsize i = 0; i < count; i++) {
    if (G_LIKELY (!isnan (seconds[i])))
      continue;
    if (!validity)
      validity = memset (g_malloc (odm_bitmap_size (count)), 0xff, odm_bitmap_size (count));
    odm_bitmap_unset (validity, i);
  }
  return validity;
}

/* Numbers are written straight into the block. */
static GBytes *
encode (const OdmMatrixRows *rows, gconstpointer data)
{
  const Table *table = data;
  const float *seconds = rows->seconds;
  gsize count = rows->count * rows->n_places;
  g_autofree guint8 *validity = find_validity (seconds, count);
  OdmColumn columns[N_COLUMNS] = {
    [ORIGIN] = { "origin", table->ids.type, .length = count },
    [DESTINATION] = { "destination", table->ids.type, .length = count },
    [DEPART] = { "depart", ODM_TYPE_FLOAT64, .length = count },
    [TIME] = { table->time_name, ODM_TYPE_FLOAT64, .length = count, .validity = validity },
  };
  g_autoptr (OdmColumnBuilder) names =
      are_numbers (&table->ids) ? NULL : list_names (&table->ids, rows);
  if (names)
    memcpy (columns, odm_column_builder_view (names).children, DEPART * sizeof *columns);
  GBytes *block = odm_block_new (ODM_ROLE_PLAIN, "", count, columns, N_COLUMNS);
  if (!names)
    set_numbers (block, table->ids.values, rows);
  double *departs = odm_block_get_values (block, DEPART),
         *times = odm_block_get_values (block, TIME), depart = table->depart;
  for (gsize i = 0; i < count; i++) {
    departs[i] = depart;
    times[i] = isnan (seconds[i]) ? 0 : seconds[i];
  }
  return block;
}

gboolean
odm_matrix_stream_table (OdmMatrix *matrix, double depart, gboolean is_typed, OdmPool *pool,
                         OdmTakeFunc take, gpointer data, GError **error)
{
  Table table = { odm_matrix_get_ids (matrix), depart,
                  odm_time_name (odm_matrix_get_time (matrix)) };
  g_autoptr (OdmColumnBuilder) typed = is_typed ? odm_ids_to_one_type (&table.ids) : NULL;
  if (typed)
    table.ids = odm_column_builder_view (typed);
  return odm_matrix_stream (matrix, depart, &(OdmMatrixFormat){ CELLS_AT_ONCE, encode, &table },
                            pool, take, data, error);
}
