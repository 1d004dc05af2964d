#include "estimate/scorer.h"

#include <math.h>
#include <string.h>

#include "estimate/departures.h"

/* Each class of length after the second starts at twice the links of the one before. */
#define SECOND_LENGTH 10

typedef struct {
  guint64 trips;
  double relative, absolute, squared, plain;
} ErrorSums;

typedef struct {
  guint64 rows, interval_trips, inside;
  ErrorSums estimate, simple_eta;
  double width;
} Sums;

struct OdmScorer {
  Sums all, by_basis[ODM_N_BASES], by_hour[ODM_N_HOURS], by_length[ODM_N_LENGTHS];
  const OdmZone *zone;
};

/* All but the first two may be NULL. */
typedef struct {
  const OdmColumn *eta, *estimate, *basis, *p10, *p90, *simple_eta, *depart, *routes;
} Columns;

/* A missing number is NaN. */
typedef struct {
  double eta, estimate, p10, p90, simple_eta;
} Row;

OdmScorer *
odm_scorer_new (const OdmZone *zone)
{
  OdmScorer *scorer = g_new0 (OdmScorer, 1);
  scorer->zone = zone;
  return scorer;
}

void
odm_scorer_free (OdmScorer *scorer)
{
  g_free (scorer);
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
hour_group (OdmScorer *scorer, const OdmColumn *departs, gsize row)
{
  double depart = odm_zone_to_local (scorer->zone, odm_time_at (departs, row));
  return isnan (depart) ? NULL
                        : &scorer->by_hour[(int) odm_second_of_week (depart) % ODM_DAY / ODM_HOUR];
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
  if (isnan (row->eta) || isnan (row->estimate))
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

gboolean
odm_scorer_add (OdmScorer *scorer, const OdmBatch *batch, GError **error)
{
  Columns columns;
  if (!find_columns (batch, &columns, error))
    return FALSE;
  for (gsize i = 0, n_rows = odm_batch_get_n_rows (batch); i < n_rows; i++) {
    Row row = { odm_positive_at (columns.eta, i), answer_at (columns.estimate, i),
                answer_at (columns.p10, i), answer_at (columns.p90, i),
                odm_positive_at (columns.simple_eta, i) };
    add_row (&scorer->all, &row);
    add_row (basis_group (scorer, columns.basis, i), &row);
    add_row (hour_group (scorer, columns.depart, i), &row);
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
  scores->timezone = odm_zone_get_name (scorer->zone);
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
