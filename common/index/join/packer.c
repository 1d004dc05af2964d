#include "index/join/packer.h"

#include "index/key-table.h"
#include "support/memory.h"

#define PREFETCH_ROWS 2

G_STATIC_ASSERT (ODM_MOST_ASKED_KEYS == ODM_CELLS_ACROSS);

void
odm_join_packer_clear (OdmJoinPacker *packer)
{
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++)
    odm_key_numbers_clear (&packer->numbers[end]);
  odm_arena_clear (&packer->arena);
}

/* A past trip's nine cells are three in each of three rows. So it is listed under the middle ones,
 * and a query asks for its own cell and the two beside it: nine pairs each, instead of 81. */
OdmJoinShape
odm_join_get_shape (OdmEndsKind ends, guint n_keys)
{
  return ends == ODM_ENDS_POINTS ? (OdmJoinShape){ ODM_CELLS_ACROSS, ODM_CELLS_ACROSS }
                                 : (OdmJoinShape){ 1, n_keys };
}

/* ---- The places of one batch ---- */

typedef struct {
  OdmKeyNumbers *numbers;
  const OdmKeyColumns *columns;
  gsize n_rows, width;
  guint32 *keys;
  guint32 n_places;
  OdmKeyTable known[ODM_JOIN_N_ENDS]; /* zones and points repeat, so rows share their places */
} Places;

static inline guint32 *
add_place (Places *places, guint32 *place)
{
  return places->keys + (*place = places->n_places++) * places->width;
}

/* Returns the keys to set, if the place is new. */
static inline guint32 *
share_place (Places *places, OdmJoinEnd end, guint64 signature, guint32 *place)
{
  OdmKeyTable *known = &places->known[end];
  guint32 *entry = odm_key_table_find (known, signature);
  if (G_LIKELY (*entry)) {
    *place = known->groups[*entry - 1].number;
    return NULL;
  }
  guint32 added = odm_key_table_add (known, entry, signature);
  known->groups[added].number = places->n_places;
  return add_place (places, place);
}

static inline gint64
get_id (const Places *places, OdmJoinEnd end, gsize row)
{
  const OdmEndColumns *ends = &places->columns->columns;
  return (
      (const gint64 *) (end == ODM_JOIN_START ? ends->origins : ends->destinations)->values)[row];
}

static inline gint64
get_group (const Places *places, OdmJoinEnd end, gsize row)
{
  return end == ODM_JOIN_START && places->columns->groups ? (gint64) places->columns->groups[row]
                                                          : 0;
}

static inline void
place_zone (Places *places, OdmJoinEnd end, gsize row, guint32 *place)
{
  gint64 group = get_group (places, end, row);
  gint64 key = get_id (places, end, row) ^ group;
  guint32 *keys = share_place (places, end, (guint64) key, place);
  if (keys)
    keys[0] = keys[1] = odm_key_numbers_get (&places->numbers[end], key);
}

static inline void
place_point (Places *places, OdmJoinEnd end, gsize row, guint32 *place)
{
  gint64 group = get_group (places, end, row);
  const OdmColumn *const *point = places->columns->columns.points + (gsize) 2 * end;
  gint64 middles[ODM_CELLS_ACROSS];
  odm_cell_list_middles (((const double *) point[0]->values)[row],
                         ((const double *) point[1]->values)[row], places->columns->cell, middles);
  guint32 *keys =
      share_place (places, end, odm_cell_name_middles (middles) ^ (guint64) group, place);
  for (int i = 0; keys && i < ODM_CELLS_ACROSS; i++) {
    /* A cell is asked for in one round only, so the others pass over its trips. */
    gint64 asked = odm_cell_step (middles[1], i - 1);
    gsize round =
        (gsize) (((gint32) asked % ODM_CELLS_ACROSS + ODM_CELLS_ACROSS) % ODM_CELLS_ACROSS);
    keys[round] = odm_key_numbers_get (&places->numbers[end], asked ^ group);
    keys[ODM_CELLS_ACROSS + i] = odm_key_numbers_get (&places->numbers[end], middles[i] ^ group);
  }
}

/* The links at one end of a route, from there inwards. */
typedef struct {
  const gint64 *links;
  gssize step, length;
} Window;

static inline Window
get_window (const OdmKeyColumns *columns, OdmJoinEnd end, gsize row)
{
  OdmEnds route = { 0 };
  gsize n_links = columns->columns.routes ? odm_ends_get (columns->columns.routes, row, &route) : 0;
  gssize length = (gssize) MIN (n_links, columns->n_keys);
  return length == 0             ? (Window){ 0 }
         : end == ODM_JOIN_START ? (Window){ route.start_keys, 1, length }
                                 : (Window){ route.end_keys, route.end_step, length };
}

/* A key that a window repeats counts once. */
static inline void
place_route (Places *places, OdmJoinEnd end, gsize row, const OdmJoinRow *times, guint32 *place)
{
  OdmKeyNumbers *numbers = &places->numbers[end];
  gsize later = MIN (row + PREFETCH_ROWS, places->n_rows - 1);
  Window window = get_window (places->columns, end, later);
  gint64 group = get_group (places, end, later);
  for (gssize i = 0; i < window.length; i++)
    odm_key_numbers_prefetch (numbers, window.links[i * window.step] ^ group);

  window = get_window (places->columns, end, row);
  group = get_group (places, end, row);
  guint32 *asked = add_place (places, place), *listed = asked + 1;
  *asked =
      isnan (times->depart) ? 0 : odm_key_numbers_get (numbers, get_id (places, end, row) ^ group);
  guint64 seen = 0;
  for (gssize i = 0; i < window.length; i++) {
    guint32 number = odm_key_numbers_get (numbers, window.links[i * window.step] ^ group);
    for (gssize earlier = 0; G_UNLIKELY (seen >> number % 64 & 1) && earlier < i; earlier++)
      number = listed[earlier] == number ? 0 : number;
    seen |= (guint64) 1 << number % 64;
    listed[i] = number;
  }
  for (gsize i = (gsize) window.length; i < places->width - 1; i++)
    listed[i] = 0;
}

static void
place_ends (Places *places, gsize row, OdmJoinRow *packed)
{
  const OdmKeyColumns *columns = places->columns;
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++) {
    if (columns->ends == ODM_ENDS_POINTS)
      place_point (places, end, row, &packed->places[end]);
    else if (columns->ends == ODM_ENDS_ZONES)
      place_zone (places, end, row, &packed->places[end]);
    else
      place_route (places, end, row, packed, &packed->places[end]);
  }
}

/* ---- Rows ---- */

static inline void
widen (OdmTimeBounds *span, double time)
{
  span->first = time < span->first ? time : span->first;
  span->last = time > span->last ? time : span->last;
}

static inline OdmJoinRow
read_times (const OdmTripColumns *columns, gboolean is_asked, gsize row)
{
  const OdmKeyColumns *keys = &columns->keys;
  double depart = odm_column_get_number (columns->departs, row),
         eta = odm_column_get_number (columns->etas, row);
  OdmJoinRow times = { is_asked ? depart : NAN, .finish = NAN };
  /* Only a route makes a past trip of other columns than a query has. */
  gboolean is_listed =
      keys->ends == ODM_ENDS_LINKS ? odm_has_route (&keys->columns, row) : is_asked;
  if (is_listed && odm_eta_is_usable (eta)) {
    times.finish = depart + eta;
    times.log_eta = odm_eta_get_log (eta);
  }
  return times;
}

GBytes *
odm_join_packer_pack (OdmJoinPacker *packer, const OdmTripColumns *columns, const guint8 *is_asked,
                      OdmJoinChunk *packed, GError **error)
{
  OdmJoinShape shape = odm_join_get_shape (columns->keys.ends, columns->keys.n_keys);
  gsize n_rows = columns->etas->length, width = shape.n_asked + shape.n_listed;
  gsize rows_size = n_rows * sizeof (OdmJoinRow), place_size = width * sizeof (guint32);
  OdmJoinRow *rows = odm_try_alloc (rows_size + ODM_JOIN_N_ENDS * n_rows * place_size, error);
  if (!rows)
    return NULL;
  Places places = { packer->numbers,
                    &columns->keys,
                    n_rows,
                    width,
                    (guint32 *) (rows + n_rows),
                    .known = { odm_key_table_new (n_rows), odm_key_table_new (n_rows) } };
  OdmJoinChunk chunk = { .n_rows = n_rows,
                         .departs = { INFINITY, -INFINITY },
                         .finishes = { INFINITY, -INFINITY },
                         .departs_ascend = TRUE };
  for (gsize row = 0; row < n_rows; row++) {
    OdmJoinRow times = rows[row] = read_times (columns, odm_bit_or_true (is_asked, row), row);
    chunk.departs_ascend &= !(times.depart < chunk.departs.last);
    widen (&chunk.departs, times.depart);
    widen (&chunk.finishes, times.finish);
  }
  for (gsize row = 0; row < n_rows; row++)
    if (!isnan (rows[row].depart) || !isnan (rows[row].finish))
      place_ends (&places, row, &rows[row]);
  chunk.size = rows_size + places.n_places * place_size;
  GBytes *memory = odm_arena_take (&packer->arena, chunk.size, error);
  if (memory && chunk.size > 0)
    chunk.rows = memcpy ((gpointer) g_bytes_get_data (memory, NULL), rows, chunk.size);
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++)
    odm_key_table_free (places.known[end]);
  odm_free (rows);
  *packed = chunk;
  return memory;
}
