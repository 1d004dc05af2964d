#include "estimate/matrix-times.h"

#include "model/cells.h"

#define HOST (-1)

/* Beyond one for each thread, so that none is idle while the caller takes the oldest. */
#define SPARE_SLOTS 2

/* ---- Cells ---- */

/* Owns what its cells borrow. */
typedef struct {
  OdmMatrixSide sides[2];
  OdmCells *cells;
} Grid;

static OdmMatrixSide
make_side (const OdmMatrix *matrix, const OdmMatrixPart *part, const OdmPlaceList *list)
{
  OdmDeparture *stays = g_new (OdmDeparture, list->count);
  guint *numbers = g_new (guint, list->count);
  OdmCorrection *corrections = part->adapter ? g_new (OdmCorrection, list->count) : NULL;
  for (gsize i = 0; i < list->count; i++) {
    numbers[i] = list->numbers ? list->numbers[i] : (guint) (list->first + i);
    stays[i] = odm_matrix_get_stay (matrix, numbers[i], part->depart);
    if (corrections) {
      guint64 areas[2];
      odm_model_find_areas (odm_runner_get_model (odm_matrix_get_runner (matrix)), &stays[i],
                            areas);
      corrections[i] = odm_adapter_ask (part->adapter, areas, part->depart);
    }
  }
  return (OdmMatrixSide){ list->count, stays, numbers, corrections };
}

static gboolean
grid_init (Grid *grid, const OdmMatrix *matrix, const OdmMatrixPart *part, int ordinal,
           OdmPool *pool, GError **error)
{
  grid->sides[0] = make_side (matrix, part, &part->origins);
  grid->sides[1] = make_side (matrix, part, &part->destinations);
  grid->cells = odm_cells_new (odm_matrix_get_runner (matrix), grid->sides,
                               odm_matrix_get_time (matrix), ordinal, pool, error);
  return grid->cells != NULL;
}

static void
grid_clear (Grid *grid)
{
  g_clear_pointer (&grid->cells, odm_cells_free);
  for (gsize i = 0; i < G_N_ELEMENTS (grid->sides); i++) {
    g_free ((gpointer) grid->sides[i].stays);
    g_free ((gpointer) grid->sides[i].numbers);
    g_free ((gpointer) grid->sides[i].corrections);
  }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Grid, grid_clear)

OdmMatrixPart
odm_matrix_get_whole (const OdmMatrix *matrix, double depart)
{
  OdmPlaceList all = { NULL, 0, odm_matrix_count_places (matrix) };
  return (OdmMatrixPart){ all, all, depart, NULL };
}

/* ---- Into memory ---- */

typedef struct {
  const Grid *grid;
  gsize rows_a_task;
  float *seconds;
} Filling;

static gboolean
fill_task (gsize task, gpointer data, GError **error)
{
  const Filling *filling = data;
  const Grid *grid = filling->grid;
  gsize first = task * filling->rows_a_task;
  return odm_cells_fill (grid->cells, first,
                         MIN (filling->rows_a_task, grid->sides[0].count - first),
                         filling->seconds + first * grid->sides[1].count, error);
}

gboolean
odm_matrix_fill (const OdmMatrix *matrix, const OdmMatrixPart *part, float *seconds, OdmPool *pool,
                 OdmCancel *cancel, GError **error)
{
  if (part->origins.count == 0 || part->destinations.count == 0)
    return TRUE;
  g_auto (Grid) grid = { 0 };
  if (!grid_init (&grid, matrix, part, HOST, pool, error))
    return FALSE;
  Filling filling = { &grid, odm_cells_count_rows_a_call (grid.cells), NULL };
  filling.seconds = seconds;
  return odm_pool_run (pool, (part->origins.count - 1) / filling.rows_a_task + 1, fill_task,
                       &filling, cancel, error);
}

gboolean
odm_matrix_fill_resident (const OdmMatrix *matrix, double depart, float *seconds, int ordinal,
                          gpointer stream, OdmPool *pool, GError **error)
{
  OdmMatrixPart whole = odm_matrix_get_whole (matrix, depart);
  g_auto (Grid) grid = { 0 };
  return grid_init (&grid, matrix, &whole, ordinal, pool, error)
         && odm_cells_fill_resident (grid.cells, seconds, stream, error);
}

/* ---- In order ---- */

/* Rows that are under way. */
typedef struct {
  OdmCells *cells;
  const OdmMatrixFormat *format;
  OdmMatrixRows rows;
  float *seconds;
  OdmTaskGroup *task;
  GBytes *encoded;
} Slot;

static gboolean
encode_slot (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Slot *slot = data;
  const OdmMatrixRows *rows = &slot->rows;
  gsize step = odm_cells_count_rows_a_call (slot->cells);
  for (gsize done = 0; done < rows->count; done += step)
    if (!odm_cells_fill (slot->cells, rows->first + done, MIN (step, rows->count - done),
                         slot->seconds + done * rows->n_places, error))
      return FALSE;
  slot->encoded = slot->format->encode (rows, slot->format->data);
  return TRUE;
}

/* Rows that have got no thread are worked out here. */
static GBytes *
finish_slot (Slot *slot, GError **error)
{
  if (slot->task)
    odm_task_group_finish (g_steal_pointer (&slot->task), error);
  else
    encode_slot (0, slot, error);
  return g_steal_pointer (&slot->encoded);
}

static void
clear_slot (gpointer data)
{
  Slot *slot = data;
  odm_task_group_finish (slot->task, NULL);
  g_bytes_unref (slot->encoded);
  g_free (slot->seconds);
}

gboolean
odm_matrix_stream (const OdmMatrix *matrix, double depart, const OdmMatrixFormat *format,
                   OdmPool *pool, OdmTakeFunc take, gpointer data, GError **error)
{
  OdmMatrixPart whole = odm_matrix_get_whole (matrix, depart);
  g_auto (Grid) grid = { 0 };
  if (!grid_init (&grid, matrix, &whole, HOST, pool, error))
    return FALSE;
  gsize n_places = whole.origins.count;
  g_assert (n_places > 0);
  gsize step = format->cells_at_once / n_places + 1, n_steps = (n_places - 1) / step + 1;
  guint n_slots = (guint) MIN (odm_pool_get_threads (pool) + SPARE_SLOTS, n_steps);
  g_assert (n_slots > 0); /* for the analyser */
  g_autoptr (GArray) slots = g_array_new (FALSE, TRUE, sizeof (Slot));
  g_array_set_clear_func (g_array_set_size (slots, n_slots), clear_slot);
  for (gsize i = 0; i < n_steps + n_slots; i++) {
    Slot *slot = &g_array_index (slots, Slot, i % n_slots);
    g_autoptr (GBytes) encoded = NULL;
    if (i < n_slots)
      *slot = (Slot){ grid.cells, format, .seconds = g_new (float, step *n_places) };
    else if (!(encoded = finish_slot (slot, error)))
      return FALSE;
    if (i < n_steps) {
      slot->rows =
          (OdmMatrixRows){ i * step, MIN (step, n_places - i * step), n_places, slot->seconds };
      slot->task = n_steps > 1 ? odm_pool_start (pool, 1, encode_slot, slot, NULL, NULL) : NULL;
    }
    if (encoded && !take (encoded, data, error))
      return FALSE;
  }
  return TRUE;
}
