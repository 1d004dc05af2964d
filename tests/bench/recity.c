/* Makes any number of days with a real city's skew, from a sample of its trips.
 *
 *   recity SAMPLE DAY TRIPS > day.msgpack
 *
 * Each new trip follows one real trip up to some turn, and from there another that took the same
 * turn. So ends and hours are spread as in the city, yet trips do not repeat. Its time and distance
 * are made of the two shares. The sample's trips need an eta, a dist and a depart. */
#include <msgpack.h>
#include <msgpack/fbuffer.h>

#include "batch/batch.h"
#include "queries.h"

#define FIRST_DAY 1596240000
#define DAY 86400
#define JITTER 600
#define IDS_A_DAY 10000000

typedef struct {
  const gint64 *links;
  guint64 n_links, depart, eta, dist;
} Trip;

/* A trip goes from the link before `step` onto the one at it. */
typedef struct {
  gint64 from, onto;
  const Trip *trip;
  guint64 step;
} Turn;

typedef struct {
  guint64 second;
  Turn before, after;
} Splice;

/* SplitMix64. */
static guint64
draw (guint64 *state, guint64 limit)
{
  guint64 bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return (bits ^ bits >> 31) % limit;
}

static guint64
get_whole (const OdmBatch *batch, const char *name, gsize row)
{
  double number = odm_column_get_number (odm_batch_find_column (batch, name), row);
  if (!(number >= 0))
    bench_check (g_error_new (ODM_ERROR, ODM_ERROR_COLUMN, "a trip of the sample has no %s", name));
  return (guint64) number;
}

static void
add_trips (GArray *trips, GBytes *block)
{
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    gsize first, count;
    const OdmColumn *links =
        odm_column_get_list (odm_batch_find_column (batch, "link_id"), row, &first, &count);
    Trip trip = { odm_column_get_int64s (links) + first, count, get_whole (batch, "depart", row),
                  get_whole (batch, "eta", row), get_whole (batch, "dist", row) };
    g_array_append_val (trips, trip);
  }
}

static Turn
get_turn (const Trip *trip, guint64 step)
{
  return (Turn){ trip->links[step - 1], trip->links[step], trip, step };
}

static int
compare_turns (gconstpointer left, gconstpointer right)
{
  const Turn *one = left, *other = right;
  if (one->from != other->from)
    return one->from < other->from ? -1 : 1;
  return (one->onto > other->onto) - (one->onto < other->onto);
}

static int
compare_seconds (gconstpointer left, gconstpointer right)
{
  const Splice *one = left, *other = right;
  return (one->second > other->second) - (one->second < other->second);
}

/* How many turns come before this one, or with a `bound` of 1 are not after it. */
static gsize
count_before (const GArray *turns, const Turn *turn, int bound)
{
  gsize low = 0;
  for (gsize high = turns->len; low < high;) {
    gsize middle = (low + high) / 2;
    if (compare_turns (&g_array_index (turns, Turn, middle), turn) < bound)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static GArray *
list_turns (const GArray *trips)
{
  GArray *turns = g_array_new (FALSE, FALSE, sizeof (Turn));
  for (guint i = 0; i < trips->len; i++) {
    for (guint64 step = 1; step < g_array_index (trips, Trip, i).n_links; step++) {
      Turn turn = get_turn (&g_array_index (trips, Trip, i), step);
      g_array_append_val (turns, turn);
    }
  }
  if (turns->len == 0)
    bench_check (g_error_new (ODM_ERROR, ODM_ERROR_COLUMN, "no route of the sample has two links"));
  g_array_sort (turns, compare_turns);
  return turns;
}

static GArray *
draw_splices (const GArray *trips, guint64 day, guint64 count)
{
  g_autoptr (GArray) turns = list_turns (trips);
  GArray *splices = g_array_new (FALSE, FALSE, sizeof (Splice));
  for (guint64 state = day * 0x2545f4914f6cdd1dU; splices->len < count;) {
    const Trip *trip = &g_array_index (trips, Trip, draw (&state, trips->len));
    if (trip->n_links < 2)
      continue;
    Splice splice = { .before = get_turn (trip, 1 + draw (&state, trip->n_links - 1)) };
    splice.second = (trip->depart + draw (&state, JITTER)) % DAY;
    gsize first = count_before (turns, &splice.before, 0);
    gsize n_alike = count_before (turns, &splice.before, 1) - first;
    splice.after = g_array_index (turns, Turn, first + draw (&state, MAX (n_alike, 1)));
    g_array_append_val (splices, splice);
  }
  g_array_sort (splices, compare_seconds);
  return splices;
}

static void
pack_key (msgpack_packer *packer, const char *key)
{
  msgpack_pack_str (packer, strlen (key));
  msgpack_pack_str_body (packer, key, strlen (key));
}

static void
pack_number (msgpack_packer *packer, const char *key, guint64 number)
{
  pack_key (packer, key);
  msgpack_pack_uint64 (packer, number);
}

static void
pack_trip (msgpack_packer *packer, const Splice *splice, guint64 day, guint64 number)
{
  const Trip *one = splice->before.trip, *other = splice->after.trip;
  guint64 n_first = splice->before.step, n_rest = other->n_links - splice->after.step;
  guint64 dist = one->dist * n_first / one->n_links + other->dist * n_rest / other->n_links;
  msgpack_pack_map (packer, 6);
  pack_number (packer, "order_id", day * IDS_A_DAY + number);
  pack_number (packer, "depart", FIRST_DAY + (day - 1) * DAY + splice->second);
  pack_number (packer, "eta",
               1 + one->eta * n_first / one->n_links + other->eta * n_rest / other->n_links);
  pack_number (packer, "dist", dist);
  pack_number (packer, "simple_eta", 1 + dist * 36 / 250); /* at 25 km/h */
  pack_key (packer, "link_id");
  msgpack_pack_array (packer, n_first + n_rest);
  for (guint64 i = 0; i < n_first + n_rest; i++)
    msgpack_pack_int64 (packer, i < n_first ? one->links[i]
                                            : other->links[splice->after.step + i - n_first]);
}

int
main (int argc, char **argv)
{
  guint64 day, count;
  if (argc != 4 || !g_ascii_string_to_unsigned (argv[2], 10, 1, 10000, &day, NULL)
      || !g_ascii_string_to_unsigned (argv[3], 10, 0, IDS_A_DAY, &count, NULL)) {
    g_printerr ("usage: recity SAMPLE DAY TRIPS\n");
    return 2;
  }
  g_autoptr (GPtrArray) blocks = bench_read_queries (argv[1]);
  g_autoptr (GArray) trips = g_array_new (FALSE, FALSE, sizeof (Trip));
  for (guint i = 0; i < blocks->len; i++)
    add_trips (trips, blocks->pdata[i]);
  g_autoptr (GArray) splices = draw_splices (trips, day, count);
  msgpack_packer packer = { stdout, msgpack_fbuffer_write };
  msgpack_pack_array (&packer, count);
  for (guint i = 0; i < splices->len; i++)
    pack_trip (&packer, &g_array_index (splices, Splice, i), day, i);
  return fflush (stdout) != 0 || ferror (stdout);
}
