#include "index/join/packer.h"

#include "index/key-table.h"
#include "support/memory.h"

#define PREFETCH_ROWS 2
#define SLICE_ROWS 256
#define MOST_KNOWN_BITS 14

G_STATIC_ASSERT (ODM_MOST_ASKED_KEYS == ODM_CELLS_ACROSS);

void
odm_join_packer_init (OdmJoinPacker *packer)
{
  *packer = (OdmJoinPacker){ 0 };
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++)
    odm_key_numbers_init (&packer->numbers[end]);
}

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

/* Zones and points repeat, so rows share their places. One that is forgotten is only stored twice,
 * which costs less than probing for it. */
typedef struct {
  guint64 signature;
  guint32 place_after; /* 0 for none */
} Known;

typedef struct {
  const OdmKeyColumns *columns;
  OdmJoinRow *rows;
  gsize n_rows, width;
  guint32 *keys;
  guint32 n_places;

  /* Of the end at hand. */
  OdmJoinEnd end;
  OdmKeyNumbers *numbers;
  const OdmColumn *ids;
  const guint64 *groups;
  Known *known;
  guint known_bits;
} Places;

static inline gboolean
needs_places (const OdmJoinRow *row)
{
  return !isnan (row->depart) || !isnan (row->finish);
}

static inline guint32 *
add_place (Places *places, gsize row)
{
  return places->keys
         + (places->rows[row].places[places->end] = places->n_places++) * places->width;
}

static inline Known *
find_known (const Places *places, guint64 signature)
{
  return &places->known[odm_key_get_hash ((gint64) signature) >> (64 - places->known_bits)];
}

/* Returns the keys to set, if the place is new. */
static inline guint32 *
share_place (Places *places, gsize row, guint64 signature)
{
  Known *known = find_known (places, signature);
  if (G_LIKELY (known->signature == signature && known->place_after > 0)) {
    places->rows[row].places[places->end] = known->place_after - 1;
    return NULL;
  }
  *known = (Known){ signature, places->n_places + 1 };
  return add_place (places, row);
}

static inline gint64
get_id (const Places *places, gsize row)
{
  return ((const gint64 *) places->ids->values)[row];
}

static inline gint64
get_group (const Places *places, gsize row)
{
  return places->groups ? (gint64) places->groups[row] : 0;
}

static void
place_zones (Places *places)
{
  for (gsize row = 0; row < places->n_rows; row++) {
    if (!needs_places (&places->rows[row]))
      continue;
    gint64 key = get_id (places, row) ^ get_group (places, row);
    guint32 *keys = share_place (places, row, (guint64) key);
    if (keys)
      keys[0] = keys[1] = odm_key_numbers_get (places->numbers, key);
  }
}

static void
number_cells (OdmKeyNumbers *numbers, const gint64 *middles, gint64 group, guint32 *keys)
{
  for (int i = 0; i < ODM_CELLS_ACROSS; i++) {
    /* A cell is asked for in one round only, so the others pass over its trips. */
    gint64 asked = odm_cell_step (middles[1], i - 1);
    gsize round =
        (gsize) (((gint32) asked % ODM_CELLS_ACROSS + ODM_CELLS_ACROSS) % ODM_CELLS_ACROSS);
    keys[round] = odm_key_numbers_get (numbers, asked ^ group);
    keys[ODM_CELLS_ACROSS + i] = odm_key_numbers_get (numbers, middles[i] ^ group);
  }
}

/* The cells of a slice come first, so that no division waits for a look-up that went wrong. */
static void
place_points (Places *places)
{
  const OdmColumn *const *point = places->columns->columns.points + (gsize) 2 * places->end;
  const double *lats = point[0]->values, *lons = point[1]->values, size = places->columns->cell;
  OdmCellRows cell_rows = { 0 };
  for (gsize first = 0; first < places->n_rows; first += SLICE_ROWS) {
    struct {
      gsize row;
      guint64 signature;
      gint64 middles[ODM_CELLS_ACROSS];
    } slice[SLICE_ROWS], *last = slice, *at;
    for (gsize row = first; row < MIN (first + SLICE_ROWS, places->n_rows); row++) {
      if (!needs_places (&places->rows[row]))
        continue;
      odm_cell_list_middles (&cell_rows, lats[row], lons[row], size, last->middles);
      last->row = row;
      last->signature = odm_cell_name_middles (last->middles) ^ (guint64) get_group (places, row);
      odm_prefetch (find_known (places, last++->signature));
    }
    for (at = slice; at < last; at++) {
      guint32 *keys = share_place (places, at->row, at->signature);
      if (keys)
        number_cells (places->numbers, at->middles, get_group (places, at->row), keys);
    }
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

static inline void
prefetch_window (const Places *places, gsize row)
{
  Window window = get_window (places->columns, places->end, row);
  gint64 group = get_group (places, row);
  if (window.length > 0 && (guint64) (*window.links ^ group) >= ODM_SMALL_KEYS)
    for (gssize i = 0; i < window.length; i++)
      odm_key_numbers_prefetch (places->numbers, window.links[i * window.step] ^ group);
}

/* A key that a window repeats counts once. */
static inline void
place_route (Places *places, gsize row)
{
  OdmKeyNumbers *numbers = places->numbers;
  prefetch_window (places, MIN (row + PREFETCH_ROWS, places->n_rows - 1));
  Window window = get_window (places->columns, places->end, row);
  gint64 group = get_group (places, row);
  guint32 *asked = add_place (places, row), *listed = asked + 1;
  *asked = isnan (places->rows[row].depart)
               ? 0
               : odm_key_numbers_get (
                   numbers, (window.length > 0 ? *window.links : get_id (places, row)) ^ group);
  for (gssize i = 0; i < window.length; i++)
    listed[i] = odm_key_numbers_get (numbers, window.links[i * window.step] ^ group);
  /* Repeats are rare, and this loop has no branch to guess. */
  guint32 n_repeats = 0;
  for (gssize i = 1; i < window.length; i++)
    for (gssize earlier = 0; earlier < i; earlier++)
      n_repeats += listed[earlier] == listed[i];
  for (gssize i = 1; n_repeats > 0 && i < window.length; i++)
    for (gssize earlier = 0; earlier < i; earlier++)
      listed[i] = listed[earlier] == listed[i] ? 0 : listed[i];
  for (gsize i = (gsize) window.length; i < places->width - 1; i++)
    listed[i] = 0;
}

static void
turn_to_end (Places *places, OdmJoinPacker *packer, OdmJoinEnd end)
{
  const OdmKeyColumns *columns = places->columns;
  places->end = end;
  places->numbers = &packer->numbers[end];
  places->ids = end == ODM_JOIN_START ? columns->columns.origins : columns->columns.destinations;
  places->groups = end == ODM_JOIN_START ? columns->groups : NULL;
}

/* Both ends go together, which reads each route once. */
static void
place_routes (Places *places, OdmJoinPacker *packer)
{
  for (gsize row = 0; row < places->n_rows; row++)
    for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS && needs_places (&places->rows[row]); end++) {
      turn_to_end (places, packer, end);
      place_route (places, row);
    }
}

static void
share_places (Places *places, OdmJoinPacker *packer)
{
  places->known_bits = MIN (g_bit_storage (places->n_rows), MOST_KNOWN_BITS);
  gsize size = sizeof (Known) << places->known_bits;
  places->known = odm_alloc (size);
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++) {
    turn_to_end (places, packer, end);
    memset (places->known, 0, size);
    (places->columns->ends == ODM_ENDS_POINTS ? place_points : place_zones) (places);
  }
  odm_free (places->known);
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

/* Returns the chunk, whose size is that of the room that it took. */
static OdmJoinChunk
fill (OdmJoinPacker *packer, const OdmTripColumns *columns, const guint8 *is_asked, Places places)
{
  OdmJoinChunk chunk = { places.rows, places.n_rows, .departs = { INFINITY, -INFINITY },
                         .finishes = { INFINITY, -INFINITY }, .departs_ascend = TRUE };
  for (gsize row = 0; row < chunk.n_rows; row++) {
    OdmJoinRow times = places.rows[row] =
        read_times (columns, odm_bit_or_true (is_asked, row), row);
    chunk.departs_ascend &= !(times.depart < chunk.departs.last);
    widen (&chunk.departs, times.depart);
    widen (&chunk.finishes, times.finish);
  }
  places.keys = (guint32 *) (places.rows + chunk.n_rows);
  (columns->keys.ends == ODM_ENDS_LINKS ? place_routes : share_places) (&places, packer);
  chunk.size =
      chunk.n_rows * sizeof (OdmJoinRow) + places.n_places * places.width * sizeof (guint32);
  return chunk;
}

GBytes *
odm_join_packer_pack (OdmJoinPacker *packer, const OdmTripColumns *columns, const guint8 *is_asked,
                      OdmJoinChunk *chunk, GError **error)
{
  OdmJoinShape shape = odm_join_get_shape (columns->keys.ends, columns->keys.n_keys);
  Places places = { &columns->keys, .n_rows = columns->etas->length,
                    .width = shape.n_asked + shape.n_listed };
  gsize room =
      places.n_rows * (sizeof (OdmJoinRow) + ODM_JOIN_N_ENDS * places.width * sizeof (guint32));
  /* Routes share no places, and so take all of that room. */
  if (columns->keys.ends == ODM_ENDS_LINKS) {
    GBytes *memory = odm_arena_take (&packer->arena, room, error);
    if (memory) {
      places.rows = (OdmJoinRow *) g_bytes_get_data (memory, NULL);
      *chunk = fill (packer, columns, is_asked, places);
    }
    return memory;
  }
  if (!(places.rows = odm_try_alloc (room, error)))
    return NULL;
  *chunk = fill (packer, columns, is_asked, places);
  GBytes *memory = odm_arena_take (&packer->arena, chunk->size, error);
  chunk->rows = memory && chunk->size > 0
                    ? memcpy ((gpointer) g_bytes_get_data (memory, NULL), places.rows, chunk->size)
                    : NULL;
  odm_free (places.rows);
  return memory;
}
