/* What moves adapt and what must not, on invented residuals. */
#include "estimate/adapt.h"

#include "estimate/evidence.h"
#include "model/key-map.h"

#define NOISE 0.2
#define DAY ((gint64) 24 * 60)
#define N_COLUMNS 5

typedef struct {
  OdmAdapter *adapter;
  GRand *dice;
  guint64 n_trips, categories[N_COLUMNS];
  guint n_columns;
} Stream;

static Stream
stream_new (guint n_columns)
{
  return (Stream){ odm_adapter_new (), g_rand_new_with_seed (1), .n_columns = n_columns };
}

static void
stream_clear (Stream *stream)
{
  odm_adapter_unref (stream->adapter);
  g_rand_free (stream->dice);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Stream, stream_clear)

static double
draw_noise (Stream *stream)
{
  return NOISE * sqrt (-2 * log (1 - g_rand_double (stream->dice)))
         * cos (2 * G_PI * g_rand_double (stream->dice));
}

static void
set_category (Stream *stream, guint column, guint64 value)
{
  stream->categories[column] = odm_mix_keys (value, column + 1);
}

/* The model said 600 s, with the right interval for the noise. A residual of NaN makes a query. */
static OdmCorrection
pass (Stream *stream, gint64 depart, gint64 minutes, double residual)
{
  OdmAdaptedTrip trip = { .depart = depart,
                          .finish = depart + minutes,
                          .hash = isnan (residual) ? 0 : odm_mix_keys (++stream->n_trips, 0),
                          .areas = { 1, 3 },
                          .categories = stream->categories,
                          .residual = (float) residual,
                          .weight = 1.4F,
                          .miss = (float) residual,
                          .reaches = { (float) (-1.28 * NOISE), (float) (1.28 * NOISE) },
                          .mean = 600,
                          .eta = (float) (600 * exp (residual - NOISE * NOISE / 2)) };
  odm_adapter_pass (stream->adapter, &trip, 1, stream->n_columns);
  return trip.correction;
}

static void
assert_unmoved (Stream *stream, gint64 minute, double most)
{
  OdmCorrection correction = pass (stream, minute, 0, NAN);
  g_assert_cmpfloat_with_epsilon (correction.shift, 0, most);
  g_assert_cmpfloat_with_epsilon (correction.width, 1, most);
  g_assert_cmpfloat_with_epsilon (correction.mean_lack, 0, 3 * most);
}

static void
test_a_few_trips (void)
{
  for (int n_usual = 0; n_usual <= 20; n_usual += 5) {
    g_auto (Stream) stream = stream_new (1);
    set_category (&stream, 0, 1);
    for (int i = 0; i < n_usual + 3; i++)
      pass (&stream, 0, 20, i < n_usual ? 0 : 1.5);
    assert_unmoved (&stream, 20, n_usual == 0 ? 1e-6 : 0.08);
    assert_unmoved (&stream, 360, 0.03);
  }
}

static void
test_one_vehicle (void)
{
  g_auto (Stream) stream = stream_new (1);
  set_category (&stream, 0, 1);
  for (gint64 minute = 0; minute < 3 * DAY; minute += 10)
    pass (&stream, minute, 11, 0.4); /* rounding makes them overlap by a minute */
  g_assert_cmpfloat_with_epsilon (pass (&stream, 3 * DAY, 0, NAN).shift, 0.4, 0.05);
  set_category (&stream, 0, 2);
  assert_unmoved (&stream, 3 * DAY, 1e-6);
}

static void
test_a_jam (void)
{
  g_auto (Stream) stream = stream_new (0);
  for (gint64 minute = 0; minute < DAY + 180; minute++) {
    double jam = minute >= DAY && minute < DAY + 90 ? 0.5 : 0, shift = 0;
    for (int i = 0; i < 5; i++)
      shift = pass (&stream, minute, 10, jam + draw_noise (&stream)).shift;
    if (minute == DAY || minute == DAY + 50 || minute == DAY + 179)
      g_assert_cmpfloat_with_epsilon (shift, minute == DAY ? 0 : jam, 0.08);
  }
}

static void
test_the_mean_in_a_sudden_jam (void)
{
  g_auto (Stream) stream = stream_new (0);
  for (int i = 0; i < 200; i++)
    pass (&stream, 0, 25, 0.55 + draw_noise (&stream));
  OdmCorrection correction = pass (&stream, 26, 0, NAN);
  g_assert_cmpfloat_with_epsilon (correction.shift + logf (1 + correction.mean_lack), 0.55, 0.1);
}

/* Times scatter half as far again as the model thinks, which also raises their mean. */
static void
test_interval_and_total (void)
{
  g_auto (Stream) stream = stream_new (0);
  double n_inside = 0, total = 0, wanted = 0;
  for (gint64 minute = 0; minute < 20000; minute++) {
    double residual = 1.5 * draw_noise (&stream);
    OdmCorrection correction = pass (&stream, minute, 10, residual);
    n_inside += fabs (residual - correction.shift) < 1.28 * NOISE * correction.width;
    total += expf (correction.shift) * (1 + correction.mean_lack);
    wanted += exp (residual - NOISE * NOISE / 2);
  }
  g_assert_cmpfloat_with_epsilon (n_inside / 20000, 0.8, 0.02);
  g_assert_cmpfloat_with_epsilon (total / wanted, 1, 0.01);
}

/* The mean square of what the corrections miss, among 100 drivers and with a jam every day. Each
 * letter is a column: the driver, one that all share, or chance among 3 or 300. */
static double
measure_misses (const char *columns)
{
  g_auto (Stream) stream = stream_new ((guint) strlen (columns));
  double squares = 0;
  for (gint64 i = 0; i < 30000; i++) {
    gint64 minute = i / 5, driver = i % 100;
    guint32 chance = g_rand_int (stream.dice);
    for (guint column = 0; columns[column]; column++) {
      guint64 values[] = { (guint64) driver, 0, chance % 3, chance / 3 % 300 };
      set_category (&stream, column, values[strcspn ("ds3c", (char[]){ columns[column], 0 })]);
    }
    double truth = 0.1 * (double) (driver % 3 - 1) + (minute % DAY < 120 ? 0.2 : 0);
    squares += pow (pass (&stream, minute, 15, truth + draw_noise (&stream)).shift - truth, 2);
  }
  return squares / 30000;
}

static void
test_categories (void)
{
  double without = measure_misses (""), by_driver = measure_misses ("d");
  g_assert_cmpfloat (by_driver, <, 0.6 * without);
  g_assert_cmpfloat (measure_misses ("sss3c"), <, 1.02 * without);
  g_assert_cmpfloat (measure_misses ("cdsdd"), <, 1.05 * by_driver);
}

/* Busy minutes with queries, resent trips, trips that are told late and trips of no time. The
 * categories of the first column are so many that some must be forgotten. */
static OdmAdaptedTrip *
invent_busy_trips (gsize count, guint64 (*categories)[2])
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (1);
  OdmAdaptedTrip *trips = g_new (OdmAdaptedTrip, count);
  for (gsize i = 0; i < count; i++) {
    guint32 chance = g_rand_int (dice);
    gint64 depart = (gint64) i / 100 - (chance % 211 == 0 ? 30 : 0);
    float residual = (float) g_rand_double_range (dice, -0.3, 0.6);
    categories[i][0] = odm_mix_keys (chance % 8 ? i : chance % 2000, 1);
    categories[i][1] = chance % 5 ? odm_mix_keys (chance % 3, 2) : 0;
    trips[i] =
        (OdmAdaptedTrip){ .depart = depart,
                          .finish = depart + (chance % 101 ? g_rand_int_range (dice, 1, 20) : 0),
                          .hash = chance % 7 ? odm_mix_keys (chance % 13 ? i : i - 3, 0) : 0,
                          .areas = { odm_mix_keys (chance % 17, 0),
                                     chance % 19 ? odm_mix_keys (chance % 300, 0) : 0 },
                          .categories = categories[i],
                          .residual = residual,
                          .weight = 1,
                          .miss = residual,
                          .reaches = { -0.3F, 0.3F },
                          .mean = 600,
                          .eta = 600 * expf (residual) };
  }
  return trips;
}

/* A question about another minute ends the moment, so then each trip reads the evidence afresh. */
static void
test_any_batches (void)
{
  const gsize count = 250000;
  g_autofree gpointer categories = g_malloc_n (count, 2 * sizeof (guint64));
  g_autofree OdmAdaptedTrip *together = invent_busy_trips (count, categories),
                            *alone = g_memdup2 (together, count * sizeof *together);
  g_autoptr (OdmAdapter) one = odm_adapter_new (), other = odm_adapter_new ();
  odm_adapter_pass (one, together, count, 2);
  for (gsize i = 0; i < count; i++) {
    odm_adapter_ask (other, (guint64[2]){ 0 }, NAN);
    odm_adapter_pass (other, &alone[i], 1, 2);
    g_assert_cmpmem (&alone[i].correction, sizeof (OdmCorrection), &together[i].correction,
                     sizeof (OdmCorrection));
  }
  g_assert_cmpfloat_with_epsilon (together[count - 1].correction.shift, 0.15, 0.1);
}

/* ---- The evidence ---- */

static void
add_one (OdmEvidence *evidence, guint64 key, gint64 now, gint64 minute)
{
  odm_series_add (evidence, odm_evidence_find_or_add (evidence, key),
                  (OdmAddition){ now, minute, 1, 1, 1, 1, 0 });
  odm_evidence_trim (evidence);
}

static double
count_at (OdmEvidence *evidence, guint64 key, gint64 minute)
{
  return odm_series_look (evidence, odm_evidence_find (evidence, key), minute).count[ODM_DAYS];
}

static void
test_any_order (void)
{
  g_autoptr (OdmEvidence) evidence = odm_evidence_new (), unit = odm_evidence_new ();
  g_autoptr (GRand) dice = g_rand_new_with_seed (1);
  gint64 minutes[1500];
  add_one (unit, 1, 0, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (minutes); i++) {
    gint64 asked = g_rand_int_range (dice, -1000, 1000);
    add_one (evidence, 1, 0, minutes[i] = g_rand_int_range (dice, -900, 900));
    double exact = 0;
    for (gsize j = 0; j <= i; j++)
      exact += count_at (unit, 1, asked - minutes[j]);
    g_assert_cmpfloat_with_epsilon (count_at (evidence, 1, asked), exact, 0.1);
  }
}

/* What is still to come changes when a series makes room, and must not change a look. */
static void
test_making_room (void)
{
  g_autoptr (OdmEvidence) evidence = odm_evidence_new ();
  for (gint64 i = 0; i < 700; i++)
    add_one (evidence, 2, 0, 1000000 + i);
  for (gint64 now = 0; now < 9000; now++) {
    add_one (evidence, 1, now, now + 9);
    add_one (evidence, 2, now, now + 9);
    g_assert_cmpfloat (count_at (evidence, 1, now), ==, count_at (evidence, 2, now));
  }
  g_assert_cmpfloat (count_at (evidence, 1, 9000), >, 5000);
  for (gint64 now = -5000; now < -2000; now++) /* an earlier week follows */
    add_one (evidence, 1, now, now + 9);
  g_assert_cmpfloat (count_at (evidence, 1, -2000), >, 2000);
}

static void
test_bounded_memory (void)
{
  g_autoptr (OdmEvidence) evidence = odm_evidence_new ();
  g_auto (OdmBytes) bytes = { 0 };
  for (gint64 i = 0; i < 600000; i++)
    add_one (evidence, i % 1000 ? (guint64) i + 2 : 1, i / 1000, i / 1000 + 1);
  odm_evidence_write (evidence, &bytes);
  g_assert_cmpuint (bytes.size, <, 20 << 20);
  g_assert_null (odm_evidence_find (evidence, 3));
  g_assert_cmpfloat (count_at (evidence, 1, 600), >, 550);
  g_assert_cmpfloat (count_at (evidence, 600001, 600), ==, 1);
}

static void
test_damaged_evidence (void)
{
  g_autoptr (OdmEvidence) evidence = odm_evidence_new ();
  g_auto (OdmBytes) bytes = { 0 };
  for (gint64 i = 0; i < 6; i++)
    add_one (evidence, 1 + (guint64) i % 2, 0, i + 1);
  odm_evidence_write (evidence, &bytes);
  g_assert_null (odm_evidence_read ((OdmSpan){ bytes.data, bytes.size - 1 }));
  for (gsize at = 0; at < bytes.size; at++) {
    bytes.data[at] ^= 0x40;
    g_autoptr (OdmEvidence) read = odm_evidence_read ((OdmSpan){ bytes.data, bytes.size });
    bytes.data[at] ^= 0x40;
    if (read) {
      add_one (read, 1, 2, 4);
      g_assert_true (isfinite (count_at (read, 1, 9) + count_at (read, 2, 9)));
    }
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/adapt/a-few-trips", test_a_few_trips);
  g_test_add_func ("/adapt/one-vehicle", test_one_vehicle);
  g_test_add_func ("/adapt/a-jam", test_a_jam);
  g_test_add_func ("/adapt/the-mean-in-a-sudden-jam", test_the_mean_in_a_sudden_jam);
  g_test_add_func ("/adapt/interval-and-total", test_interval_and_total);
  g_test_add_func ("/adapt/categories", test_categories);
  g_test_add_func ("/adapt/any-batches", test_any_batches);
  g_test_add_func ("/evidence/any-order", test_any_order);
  g_test_add_func ("/evidence/making-room", test_making_room);
  g_test_add_func ("/evidence/bounded-memory", test_bounded_memory);
  g_test_add_func ("/evidence/damaged", test_damaged_evidence);
  return g_test_run ();
}
