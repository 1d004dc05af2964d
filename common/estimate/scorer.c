#include "estimate/scorer.h"

#include <math.h>
#include <string.h>

#include "model/departures.h"
#include "model/trust.h"
#include "trips/time-kinds.h"

/* Each class of length after the second starts at twice the links of the one before. */
#define SECOND_LENGTH 10

#define MOST_DAYS 4096
#define SHORT_TRIP 60

typedef struct {
  guint64 trips;
  double relative, absolute, squared, plain;
} ErrorSums;

typedef struct {
  guint64 rows, distrusted, interval_trips, inside;
  ErrorSums estimate, simple_eta;
  double width;
} Sums;

struct OdmScorer {
  Sums all, by_basis[ODM_N_BASES], by_hour[ODM_N_HOURS], by_length[ODM_N_LENGTHS];
  GTree *by_day; /* days since 1970 -> Sums */
  ErrorSums short_trips;
  const OdmZone *zone;
  double min_eta, max_eta, usual_time;
  gboolean keeps_distrusted;
  guint time_kinds;
};

/* All but the first two may be NULL. */
typedef struct {
  const OdmColumn *eta, *estimate, *basis, *p10, *p90, *simple_eta, *depart, *routes, *distrusted;
} Columns;

/* A missing number is NaN. */
typedef struct {
  double eta, estimate, p10, p90, simple_eta;
  gboolean is_distrusted;
} Row;

static int
compare_days (gconstpointer one, gconstpointer other, G_GNUC_UNUSED gpointer data)
{
  return GPOINTER_TO_INT (one) - GPOINTER_TO_INT (other);
}

OdmScorer *
odm_scorer_new (const OdmSettings *settings, GError **error)
{
  const OdmZone *zone;
  if (!odm_settings_check (settings, ODM_FOR_ETASCORE, error)
      || !odm_zone_find (settings->timezone, &zone, error))
    return NULL;
  OdmScorer *scorer = g_new (OdmScorer, 1);
  *scorer = (OdmScorer){ .by_day = g_tree_new_full (compare_days, NULL, NULL, g_free),
                         .zone = zone,
                         .usual_time = NAN,
                         .keeps_distrusted = settings->keep_distrusted,
                         .min_eta = settings->min_eta,
                         .max_eta = settings->max_eta > 0 ? settings->max_eta : INFINITY };
  return scorer;
}

void
odm_scorer_free (OdmScorer *scorer)
{
  g_tree_unref (scorer->by_day);
  g_free (scorer);
}

void
odm_scorer_set_usual_time (OdmScorer *scorer, double seconds)
{
  scorer->usual_time = log (seconds);
}

/* ---- Finding the columns ---- */

static char *
find_newest_prefix (const OdmBatch *batch)
{
  for (gsize i = odm_batch_get_n_columns (batch); i-- > 0;) {
    const OdmBatchEntry *entry = odm_batch_get_entry (batch, i);
    if (strcmp (entry->base_name, "estimate") == 0)
      return g_strndup (entry->column.name, strlen (entry->column.name) - strlen ("estimate"));
  }
  return g_strdup ("");
}

static gboolean
find_answer (const OdmBatch *batch, const char *prefix, const char *base_name, OdmType type,
             const OdmColumn **column, GError **error)
{
  g_autofree char *name = g_strconcat (prefix, base_name, NULL);
  return odm_batch_find_optional (batch, name, type, column, error);
}

static gboolean
find_columns (const OdmBatch *batch, Columns *found, GError **error)
{
  const OdmType number = ODM_TYPE_FLOAT64;
  g_autofree char *prefix = find_newest_prefix (batch);
  g_autofree char *estimate = g_strconcat (prefix, "estimate", NULL);
  return (found->estimate = odm_batch_require_column (batch, estimate, number, error))
         && (found->eta = odm_batch_require_column (batch, "eta", number, error))
         && find_answer (batch, prefix, "basis", ODM_TYPE_STRING, &found->basis, error)
         && find_answer (batch, prefix, "distrusted", ODM_TYPE_INT64, &found->distrusted, error)
         && find_answer (batch, prefix, "p10", number, &found->p10, error)
         && find_answer (batch, prefix, "p90", number, &found->p90, error)
         && odm_batch_find_optional (batch, "simple_eta", number, &found->simple_eta, error)
         && odm_batch_find_optional (batch, "depart", number, &found->depart, error)
         && odm_batch_find_optional (batch, "link_id", ODM_TYPE_LIST, &found->routes, error);
}

/* ---- A row's groups ---- */

static Sums *
basis_group (OdmScorer *scorer, const OdmColumn *bases, gsize row)
{
  if (!bases || !odm_has_value (bases, row))
    return NULL;
  gsize size;
  const char *text = odm_column_get_string (bases, row, &size);
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    if (size == strlen (odm_basis_name (basis)) && memcmp (text, odm_basis_name (basis), size) == 0)
      return &scorer->by_basis[basis];
  return NULL;
}

static Sums *
hour_group (OdmScorer *scorer, double local_time)
{
  return isnan (local_time)
             ? NULL
             : &scorer->by_hour[(int) odm_second_of_week (local_time) % ODM_DAY / ODM_HOUR];
}

static Sums *
day_group (OdmScorer *scorer, double local_time)
{
  if (!(local_time >= ODM_FIRST_TIME && local_time <= ODM_LAST_TIME))
    return NULL;
  gpointer day = GINT_TO_POINTER ((int) floor (local_time / ODM_DAY));
  Sums *sums = g_tree_lookup (scorer->by_day, day);
  if (!sums && g_tree_nnodes (scorer->by_day) < MOST_DAYS)
    g_tree_insert (scorer->by_day, day, sums = g_new0 (Sums, 1));
  return sums;
}

static Sums *
length_group (OdmScorer *scorer, const OdmColumn *routes, gsize row)
{
  if (!routes || !odm_has_value (routes, row) || routes->offsets[row + 1] == routes->offsets[row])
    return NULL;
  gulong tens = (gulong) (routes->offsets[row + 1] - routes->offsets[row]) / SECOND_LENGTH;
  return &scorer->by_length[tens == 0 ? 0 : MIN (g_bit_storage (tens), ODM_N_LENGTHS - 1)];
}

/* ---- Summing ---- */

static void
add_error (ErrorSums *sums, double guess, double eta)
{
  if (isnan (guess))
    return;
  double error = guess - eta;
  sums->trips++;
  sums->relative += fabs (error) / eta;
  sums->absolute += fabs (error);
  sums->squared += error * error;
  sums->plain += error;
}

static void
add_row (Sums *sums, const Row *row)
{
  if (!sums)
    return;
  sums->rows++;
  sums->distrusted += row->is_distrusted ? 1 : 0;
  if (row->is_distrusted || isnan (row->eta) || isnan (row->estimate))
    return;
  add_error (&sums->estimate, row->estimate, row->eta);
  add_error (&sums->simple_eta, row->simple_eta, row->eta);
  if (isnan (row->p10) || isnan (row->p90))
    return;
  sums->interval_trips++;
  sums->inside += row->eta >= row->p10 && row->eta <= row->p90;
  sums->width += row->p90 - row->p10;
}

/* Another's estimate may be 0 or less, and must then count against it. */
static double
answer_at (const OdmColumn *column, gsize row)
{
  return column && odm_has_value (column, row) ? ((const double *) column->values)[row] : NAN;
}

/* Where a model's answers have come without its verdict, its estimate stands for its baseline. */
static gboolean
is_distrusted (OdmScorer *scorer, const Columns *columns, gsize i, const Row *row)
{
  if (scorer->keeps_distrusted || isnan (row->eta))
    return FALSE;
  if (columns->distrusted)
    return odm_has_value (columns->distrusted, i)
           && ((const gint64 *) columns->distrusted->values)[i] != 0;
  const Sums *basis = basis_group (scorer, columns->basis, i);
  return !isnan (scorer->usual_time) && !length_group (scorer, columns->routes, i)
         && (basis == &scorer->by_basis[ODM_BASIS_MODEL]
             || basis == &scorer->by_basis[ODM_BASIS_EXTRAPOLATED])
         && odm_time_is_distrusted (log (row->eta), log (row->estimate), scorer->usual_time);
}

gboolean
odm_scorer_add (OdmScorer *scorer, const OdmBatch *batch, const OdmColumn *distrusted,
                GError **error)
{
  Columns columns;
  if (!find_columns (batch, &columns, error))
    return FALSE;
  scorer->time_kinds |= odm_column_get_time_kinds (columns.depart);
  columns.distrusted = distrusted ? distrusted : columns.distrusted;
  for (gsize i = 0, n_rows = odm_batch_get_n_rows (batch); i < n_rows; i++) {
    Row row = { odm_positive_at (columns.eta, i), answer_at (columns.estimate, i),
                answer_at (columns.p10, i), answer_at (columns.p90, i),
                .simple_eta = odm_positive_at (columns.simple_eta, i) };
    double local_time = odm_zone_to_local (scorer->zone, odm_time_at (columns.depart, i));
    if (row.eta < scorer->min_eta || row.eta > scorer->max_eta)
      row.eta = NAN;
    row.is_distrusted = is_distrusted (scorer, &columns, i, &row);
    if (row.eta < SHORT_TRIP && !row.is_distrusted)
      add_error (&scorer->short_trips, row.estimate, row.eta);
    add_row (&scorer->all, &row);
    add_row (day_group (scorer, local_time), &row);
    add_row (basis_group (scorer, columns.basis, i), &row);
    add_row (hour_group (scorer, local_time), &row);
    add_row (length_group (scorer, columns.routes, i), &row);
  }
  return TRUE;
}

/* ---- The scores ---- */

static double
mean (double sum, guint64 count)
{
  return count > 0 ? sum / (double) count : NAN;
}

static OdmErrors
errors_of (const ErrorSums *sums)
{
  return (OdmErrors){ sums->trips, 100 * mean (sums->relative, sums->trips),
                      mean (sums->absolute, sums->trips), sqrt (mean (sums->squared, sums->trips)),
                      mean (sums->plain, sums->trips) };
}

static void G_GNUC_PRINTF (3, 4)
    set_score (OdmScore *score, const Sums *sums, const char *group_format, ...)
{
  *score = (OdmScore){ .rows = sums->rows,
                       .distrusted = sums->distrusted,
                       .estimate = errors_of (&sums->estimate),
                       .simple_eta = errors_of (&sums->simple_eta),
                       .interval_trips = sums->interval_trips,
                       .coverage = 100 * mean ((double) sums->inside, sums->interval_trips),
                       .width = mean (sums->width, sums->interval_trips) };
  va_list arguments;
  va_start (arguments, group_format);
  g_vsnprintf (score->group, sizeof score->group, group_format, arguments);
  va_end (arguments);
}

void
odm_scorer_get_scores (const OdmScorer *scorer, OdmScores *scores)
{
  scores->timezone = scorer->time_kinds == ODM_CLOCK_TIMES ? "the trips' clocks"
                                                           : odm_zone_get_name (scorer->zone);
  set_score (&scores->all, &scorer->all, "all");
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    set_score (&scores->by_basis[basis], &scorer->by_basis[basis], "%s", odm_basis_name (basis));
  for (int hour = 0; hour < ODM_N_HOURS; hour++)
    set_score (&scores->by_hour[hour], &scorer->by_hour[hour], "%02d", hour);
  int length = 0, fewest = 1;
  for (int next = SECOND_LENGTH; length < ODM_N_LENGTHS - 1; length++, fewest = next, next *= 2)
    set_score (&scores->by_length[length], &scorer->by_length[length], "%d-%d", fewest, next - 1);
  set_score (&scores->by_length[length], &scorer->by_length[length], "%d+", fewest);
}

static gboolean
append_day (gpointer day, gpointer sums, gpointer days)
{
  g_autoptr (GDateTime) date =
      g_date_time_new_from_unix_utc ((gint64) GPOINTER_TO_INT (day) * ODM_DAY);
  OdmScore score;
  set_score (&score, sums, "%04d-%02d-%02d", g_date_time_get_year (date),
             g_date_time_get_month (date), g_date_time_get_day_of_month (date));
  g_array_append_val (days, score);
  return FALSE;
}

GArray *
odm_scorer_list_days (const OdmScorer *scorer)
{
  GArray *days = g_array_new (FALSE, FALSE, sizeof (OdmScore));
  g_tree_foreach (scorer->by_day, append_day, days);
  return days;
}

void
odm_scorer_warn (const OdmScorer *scorer, const OdmListener *listener)
{
  const ErrorSums *all = &scorer->all.estimate, *brief = &scorer->short_trips;
  if (scorer->all.distrusted > 0)
    odm_warn (listener,
              "%s of %s trips were distrusted, and not scored: " ODM_WHY_DISTRUSTED
              "; to score them too, set %s",
              ODM_COUNT (scorer->all.distrusted), ODM_COUNT (scorer->all.distrusted + all->trips),
              ODM_ASSIGN ("keep-distrusted", "true"));
  else if (scorer->all.rows > 0 && all->trips == 0)
    odm_warn (listener,
              "nothing was scored, because no trip has both an estimate and an eta above "
              "0 (for another key, set %s)",
              ODM_ASSIGN_KEY ("eta"));
  if (brief->relative > all->relative / 4 && brief->trips < all->trips / 10)
    odm_warn (listener,
              "%.0f%% of the MAPE comes from %s trips that took under a minute, as when a meter is "
              "started by mistake; to leave them out, set %s",
              100 * brief->relative / all->relative, ODM_COUNT (brief->trips),
              ODM_ASSIGN ("min-eta", "60"));
}
