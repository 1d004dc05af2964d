/* What a model learns, what it must not depend on, and what it makes of odd trips. */
#include <math.h>
#include <string.h>

#include "scratch.h"
#include "town.h"

#define N_TRAINED 5000
#define N_QUERIES 1500

/* Most cases share one model, of week 0, and ask it about week 1. */
static OdmModel *town_model;

typedef struct {
  double mape, coverage; /* percent */
  double width;          /* the geometric mean of p90 / p10 */
} Marks;

static Marks
mark (const OdmModel *model, const Drives *queries)
{
  g_autofree OdmEstimate *answers = estimate_drives (model, queries, 1000);
  Marks marks = { 0 };
  for (gsize i = 0; i < queries->len; i++) {
    double eta = drive_at (queries, i)->eta;
    marks.mape += 100 * fabs (answers[i].seconds / eta - 1) / queries->len;
    marks.coverage += 100.0 * (answers[i].p10 <= eta && eta <= answers[i].p90) / queries->len;
    marks.width += log (answers[i].p90 / answers[i].p10) / queries->len;
  }
  marks.width = exp (marks.width);
  g_test_message ("MAPE %.1f, coverage %.1f, width %.2f", marks.mape, marks.coverage, marks.width);
  return marks;
}

static Marks
mark_on_next_week (const OdmModel *model)
{
  g_autoptr (Drives) queries = drives_new (1, N_QUERIES);
  return mark (model, queries);
}

static void
set_all (Drives *drives, gsize offset, double value)
{
  for (gsize i = 0; i < drives->len; i++)
    G_STRUCT_MEMBER (double, drive_at (drives, i), offset) = value;
}

#define SET_ALL(drives, field, value) set_all (drives, offsetof (Drive, field), value)

static void
assert_same_estimates (const OdmEstimate *one, const OdmEstimate *other, gsize count)
{
  g_assert_cmpmem (one, count * sizeof *one, other, count * sizeof *other);
}

/* ---- Learning ---- */

/* Without links it would be off by 30%, and without hours by 12%. */
static void
test_learns_links_and_hours (void)
{
  Marks marks = mark_on_next_week (town_model);
  g_assert_cmpfloat (marks.mape, <, 10);
  g_assert_cmpfloat_with_epsilon (marks.coverage, 80, 4);
  const OdmModelFacts *facts = odm_model_get_facts (town_model);
  g_assert_cmpuint (facts->n_trips, ==, N_TRAINED);
  g_assert_cmpuint (facts->n_held_back, ==, N_TRAINED / 5);
  g_assert_cmpuint (facts->n_links, ==, TOWN_LINKS);
  g_assert_cmpuint (facts->n_turns, ==, (guint64) 2 * TOWN_LINKS); /* two ways on */
  g_assert_cmpfloat_with_epsilon (facts->held_back_mape, marks.mape, 2);
  g_assert_true (facts->uses_depart && facts->uses_dist && facts->uses_simple_eta);
}

static void
test_learns_from_routes_alone (void)
{
  g_autoptr (Drives) drives = drives_new (0, 2000);
  SET_ALL (drives, depart, NAN);
  SET_ALL (drives, dist, NAN);
  SET_ALL (drives, simple_eta, NAN);
  g_autoptr (OdmModel) model = model_of (drives);
  const OdmModelFacts *facts = odm_model_get_facts (model);
  g_assert_false (facts->uses_depart || facts->uses_dist || facts->uses_simple_eta);
  g_assert_true (isnan (facts->first_depart) && isnan (facts->last_depart));
  /* The queries have all three, which it must ignore. */
  Marks marks = mark_on_next_week (model);
  g_assert_cmpfloat (marks.mape, <, 15);
  g_assert_cmpfloat_with_epsilon (marks.coverage, 80, 5);
}

static void
assert_evenings_are_no_news (const Drives *drives)
{
  g_autoptr (OdmModel) model = model_of (drives);
  g_autoptr (Drives) queries = drives_new (1, 100);
  SET_ALL (queries, depart, FIRST_MONDAY + 20.5 * 3600);
  g_autofree OdmEstimate *evening = estimate_drives (model, queries, 100);
  SET_ALL (queries, depart, NAN);
  g_autofree OdmEstimate *timeless = estimate_drives (model, queries, 100);
  g_assert_cmpuint (odm_model_get_facts (model)->passes, >, 0);
  for (gsize i = 0; i < queries->len; i++)
    g_assert_cmpfloat_with_epsilon (evening[i].seconds / timeless[i].seconds, 1, 0.1);
}

static void
test_an_unseen_hour_is_like_any (void)
{
  g_autoptr (Drives) drives = drives_new (0, 400);
  for (gsize i = 0; i < drives->len; i++)
    drive_at (drives, i)->depart = FIRST_MONDAY + 60.0 * (double) i;
  assert_evenings_are_no_news (drives);
  SET_ALL (drives, depart, NAN);
  assert_evenings_are_no_news (drives);
}

/* Were any other tenth held back, the error on it would be that of the noise. */
static void
test_holds_back_the_latest_tenth (void)
{
  g_autoptr (Drives) drives = drives_new (0, 5000);
  for (gsize i = 0; i < drives->len; i++) {
    Drive *drive = drive_at (drives, i);
    gboolean is_late = i % 10 == 3;
    drive->n_links = 1;
    drive->dist = drive->simple_eta = NAN;
    drive->depart += is_late ? 604800 : 0;
    drive->eta = is_late ? (i % 20 == 3 ? 50 : 200) : 100;
  }
  g_autoptr (OdmModel) model = model_of (drives);
  g_assert_cmpfloat (odm_model_get_facts (model)->held_back_mape, >, 35);
}

static void
test_few_trips (void)
{
  static const guint counts[] = { 1, 2, 3, 9, 10, 11, 50, 99, 100, 101 };
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++) {
    g_autoptr (Drives) drives = drives_new (0, counts[i]);
    g_autoptr (OdmModel) model = model_of (drives);
    Marks marks = mark_on_next_week (model);
    g_assert_cmpfloat (marks.mape, <, counts[i] < 50 ? 100 : 50);
    g_assert_cmpfloat (marks.coverage, >, counts[i] < 50 ? 50 : 70);
    g_assert_cmpfloat (marks.width, <, counts[i] < 50 ? 40 : 5);
  }
}

static void
test_equal_trips (void)
{
  g_autoptr (Drives) drives = drives_new (0, 200);
  for (gsize i = 0; i < drives->len; i++)
    *drive_at (drives, i) = (Drive){ memset (drive_at (drives, i)->links, 0, 8), 1, 600, 0, 1, 1 };
  g_autoptr (OdmModel) model = model_of (drives);
  Marks marks = mark (model, drives);
  g_assert_cmpfloat (marks.mape, <, 1);
  g_assert_cmpfloat (marks.coverage, >, 99);
}

static void
test_absurd_trips_do_no_harm (void)
{
  static const double absurd[] = { 1e-300, 0.01, 3e7, 1e300, G_MAXDOUBLE };
  g_autoptr (Drives) drives = drives_new (0, 1500);
  for (gsize i = 0; i + 3 < drives->len; i += 199) {
    double number = absurd[i % G_N_ELEMENTS (absurd)];
    drive_at (drives, i)->eta = drive_at (drives, i + 1)->dist = number;
    drive_at (drives, i + 2)->simple_eta = number;
    drive_at (drives, i + 3)->depart = i % 2 ? number : 4e9;
  }
  g_autoptr (OdmModel) model = model_of (drives);
  Marks marks = mark_on_next_week (model);
  g_assert_cmpfloat (marks.mape, <, 14);
  g_assert_cmpfloat_with_epsilon (marks.coverage, 80, 5);
  g_assert_cmpfloat_with_epsilon (odm_model_get_facts (model)->first_depart, FIRST_MONDAY, 500);
  g_assert_cmpfloat_with_epsilon (odm_model_get_facts (model)->last_depart, FIRST_MONDAY + 604800,
                                  500);
}

static void
keep_warning (const char *message, gpointer text)
{
  g_string_append (text, message);
}

static void
test_bad_rows_are_counted (void)
{
  g_autoptr (Drives) drives = drives_new (0, 20);
  drive_at (drives, 4)->n_links = 0;
  drive_at (drives, 5)->eta = NAN;
  drive_at (drives, 6)->eta = 0;
  drive_at (drives, 7)->eta = -60;
  drive_at (drives, 8)->eta = INFINITY;
  g_autoptr (GString) warnings = g_string_new (NULL);
  OdmSettings settings = { .listener = { .warn = keep_warning, .data = warnings } };
  g_autoptr (OdmTrainer) trainer = trainer_of (drives, settings, 3);
  g_autoptr (OdmModel) model = odm_trainer_fit (trainer, NULL, NULL);
  g_assert_cmpuint (odm_model_get_facts (model)->n_trips, ==, 15);
  g_assert_cmpstr (warnings->str, ==,
                   "5 of 20 rows were not learnt from: 1 without a route, and 4 without an eta "
                   "above 0; the first is row 4");
}

static void
assert_refused (const Drives *drives, const char *part)
{
  g_autoptr (OdmTrainer) trainer = trainer_of (drives, (OdmSettings){ 0 }, 10);
  g_autoptr (GError) error = NULL;
  g_assert_null (odm_trainer_fit (trainer, NULL, &error));
  assert_contains (error->message, part);
}

static void
test_no_trips (void)
{
  g_autoptr (Drives) none = drives_new (0, 0), drives = drives_new (0, 1);
  assert_refused (none, "there are no trips to learn from");
  drive_at (drives, 0)->eta = NAN;
  assert_refused (drives, "fields=eta=KEY");
  drive_at (drives, 0)->n_links = 0;
  assert_refused (drives, "fields=link_id=KEY");
}

/* ---- The same input, the same model ---- */

static GBytes *
fit_to_bytes (OdmTrainer *trainer)
{
  g_autoptr (OdmModel) model = odm_trainer_fit (trainer, NULL, NULL);
  g_assert_cmpuint (odm_model_get_facts (model)->passes, >, 0);
  return read_file (save_model (model));
}

static GBytes *
train_to_bytes (const Drives *drives, int threads, gsize batch_size)
{
  g_autoptr (OdmTrainer) trainer =
      trainer_of (drives, (OdmSettings){ .threads = threads }, batch_size);
  return fit_to_bytes (trainer);
}

static void
test_same_bytes (void)
{
  g_autoptr (Drives) drives = drives_new (0, 250);
  /* Whole hours, so that many trips depart together. */
  for (gsize i = 0; i < drives->len; i++)
    drive_at (drives, i)->depart -= fmod (drive_at (drives, i)->depart, 3600);
  g_autoptr (GBytes) expected = train_to_bytes (drives, 1, drives->len);
  g_autoptr (GBytes) row_by_row = train_to_bytes (drives, 7, 1);
  g_assert_true (g_bytes_equal (row_by_row, expected));

  for (gsize i = 0, other = drives->len - 1; i < other; i++, other--) {
    Drive moved = *drive_at (drives, i);
    *drive_at (drives, i) = *drive_at (drives, other);
    *drive_at (drives, other) = moved;
  }
  g_autoptr (GBytes) backwards = train_to_bytes (drives, 2, 77);
  g_assert_true (g_bytes_equal (backwards, expected));

  drive_at (drives, 0)->eta++;
  g_autoptr (GBytes) changed = train_to_bytes (drives, 2, 77);
  g_assert_false (g_bytes_equal (changed, expected));
}

typedef struct {
  OdmCancel *cancel;
  guint n_calls, cancel_at;
  guint64 done, total;
  GThread *thread;
} Watcher;

static void
watch (guint64 done, guint64 total, gpointer data)
{
  Watcher *watcher = data;
  g_assert_true (g_thread_self () == watcher->thread);
  g_assert_true (watcher->done <= done && done <= total);
  watcher->done = done;
  watcher->total = total;
  if (++watcher->n_calls == watcher->cancel_at)
    odm_cancel_request (watcher->cancel);
}

static void
test_cancel_and_fit_again (void)
{
  g_autoptr (Drives) drives = drives_new (0, 250);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  Watcher watcher;
  OdmSettings settings = { .listener = { .progress = watch, .data = &watcher } };
  g_autoptr (OdmTrainer) trainer = trainer_of (drives, settings, 100);
  for (guint call = 1; call <= 4; call *= 2) {
    watcher = (Watcher){ cancel, .cancel_at = call, .thread = g_thread_self () };
    odm_cancel_reset (cancel);
    g_autoptr (GError) error = NULL;
    g_assert_null (odm_trainer_fit (trainer, cancel, &error));
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
    g_assert_cmpuint (watcher.n_calls, ==, call);
  }
  watcher = (Watcher){ .thread = g_thread_self () };
  g_autoptr (GBytes) again = fit_to_bytes (trainer), expected = train_to_bytes (drives, 0, 100);
  g_assert_true (g_bytes_equal (again, expected));
  g_assert_cmpuint (watcher.done, ==, watcher.total);
}

/* ---- Estimating ---- */

static void
test_a_querys_eta_changes_nothing (void)
{
  static const double etas[] = { NAN, 1, 1e6, -5 };
  g_autoptr (Drives) queries = drives_new (1, 500);
  g_autofree OdmEstimate *expected = estimate_drives (town_model, queries, 500);
  for (gsize i = 0; i < G_N_ELEMENTS (etas); i++) {
    SET_ALL (queries, eta, etas[i]);
    g_autofree OdmEstimate *answers = estimate_drives (town_model, queries, 500);
    assert_same_estimates (answers, expected, queries->len);
  }
}

static void
test_batches_and_saving_change_nothing (void)
{
  g_autoptr (Drives) queries = drives_new (1, 500);
  drive_at (queries, 7)->n_links = 0;
  g_autofree OdmEstimate *expected = estimate_drives (town_model, queries, 500);
  g_autoptr (OdmModel) opened = odm_model_open (save_model (town_model), NULL);
  for (gsize batch_size = 1; batch_size < 500; batch_size *= 17) {
    g_autofree OdmEstimate *answers = estimate_drives (opened, queries, batch_size);
    assert_same_estimates (answers, expected, queries->len);
  }
}

static void
test_unknown_links_widen_the_interval (void)
{
  g_autoptr (Drives) queries = drives_new (1, N_QUERIES);
  Marks known = mark (town_model, queries);
  for (gsize i = 0; i < queries->len; i++)
    for (gsize link = 0; link < drive_at (queries, i)->n_links; link++)
      drive_at (queries, i)->links[link] ^= 0x5555;
  Marks unknown = mark (town_model, queries);
  g_assert_cmpfloat (unknown.mape, <, 40);
  g_assert_cmpfloat (unknown.width, >, 1.3 * known.width);
  g_assert_cmpfloat (unknown.coverage, >, 60);
}

static void
test_missing_fields (void)
{
  g_autoptr (Drives) queries = drives_new (1, N_QUERIES);
  SET_ALL (queries, dist, NAN);
  g_assert_cmpfloat (mark (town_model, queries).mape, <, 11);
  SET_ALL (queries, simple_eta, NAN);
  g_assert_cmpfloat (mark (town_model, queries).mape, <, 11);
  SET_ALL (queries, depart, NAN);
  g_assert_cmpfloat (mark (town_model, queries).mape, <, 15);

  static const double absurd[] = { 0, -1, 1e-300, 1e300, INFINITY };
  g_autofree OdmEstimate *expected = estimate_drives (town_model, queries, 1000);
  for (gsize i = 0; i < G_N_ELEMENTS (absurd); i++) {
    SET_ALL (queries, dist, absurd[i]);
    SET_ALL (queries, simple_eta, absurd[i]);
    SET_ALL (queries, depart, i % 2 ? -1e300 : INFINITY);
    g_autofree OdmEstimate *answers = estimate_drives (town_model, queries, 1000);
    assert_same_estimates (answers, expected, queries->len);
  }
}

/* In this town only the links matter, yet the model must not ignore a planner that knows better. */
static void
test_longer_links_than_any_it_knows (void)
{
  g_autoptr (Drives) queries = drives_new (1, N_QUERIES);
  for (gsize i = 0; i < queries->len; i++) {
    Drive *query = drive_at (queries, i);
    query->eta *= 10;
    query->dist *= 10;
    query->simple_eta *= 10;
  }
  Marks marks = mark (town_model, queries);
  g_assert_cmpfloat (marks.mape, <, 45); /* by the links alone, 90 */
  g_assert_cmpfloat (marks.coverage, >, 60);
}

static void
lengthen (Drive *drive, gsize times)
{
  gsize size = drive->n_links * sizeof *drive->links;
  drive->links = g_realloc (drive->links, times * size);
  for (gsize i = 1; i < times; i++)
    memcpy (drive->links + i * drive->n_links, drive->links, size);
  drive->n_links *= times;
  drive->eta *= (double) times;
  drive->dist *= (double) times;
  drive->simple_eta *= (double) times;
}

static void
test_very_long_routes (void)
{
  g_autoptr (Drives) queries = drives_new (1, 5);
  for (gsize i = 0; i < queries->len; i++)
    lengthen (drive_at (queries, i), 1000000 / drive_at (queries, i)->n_links);
  g_autofree OdmEstimate *answers = estimate_drives (town_model, queries, 2);
  for (gsize i = 0; i < queries->len; i++)
    g_assert_cmpfloat_with_epsilon (log (answers[i].seconds), log (drive_at (queries, i)->eta), 1);

  g_autoptr (Drives) drives = drives_new (0, 1000);
  g_autoptr (OdmModel) usual = model_of (drives);
  lengthen (drive_at (drives, 5), 1000);
  lengthen (drive_at (drives, 995), 1000);
  g_autoptr (OdmModel) model = model_of (drives);
  g_assert_cmpfloat (mark_on_next_week (model).mape, <, mark_on_next_week (usual).mape + 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_autoptr (Drives) drives = drives_new (0, N_TRAINED);
  town_model = model_of (drives);
  g_test_add_func ("/learning/links-and-hours", test_learns_links_and_hours);
  g_test_add_func ("/learning/routes-alone", test_learns_from_routes_alone);
  g_test_add_func ("/learning/unseen-hours", test_an_unseen_hour_is_like_any);
  g_test_add_func ("/learning/holds-back-the-latest-tenth", test_holds_back_the_latest_tenth);
  g_test_add_func ("/learning/few-trips", test_few_trips);
  g_test_add_func ("/learning/equal-trips", test_equal_trips);
  g_test_add_func ("/learning/absurd-trips", test_absurd_trips_do_no_harm);
  g_test_add_func ("/learning/bad-rows", test_bad_rows_are_counted);
  g_test_add_func ("/learning/no-trips", test_no_trips);
  g_test_add_func ("/same/bytes", test_same_bytes);
  g_test_add_func ("/same/after-cancelling", test_cancel_and_fit_again);
  g_test_add_func ("/same/whatever-the-eta", test_a_querys_eta_changes_nothing);
  g_test_add_func ("/same/in-any-batches", test_batches_and_saving_change_nothing);
  g_test_add_func ("/odd/unknown-links", test_unknown_links_widen_the_interval);
  g_test_add_func ("/odd/missing-fields", test_missing_fields);
  g_test_add_func ("/odd/longer-links", test_longer_links_than_any_it_knows);
  g_test_add_func ("/odd/very-long-routes", test_very_long_routes);
  return g_test_run ();
}
