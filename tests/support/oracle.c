#include "oracle.h"

OdmSettings
default_settings (const char *device, const char *history)
{
  OdmSettings settings = odm_settings_get_defaults ();
  settings.history = (char *) history;
  settings.device = (char *) device;
  settings.threads = 2;
  return settings;
}

static gboolean
has_what_rule_needs (const OdmSettings *rule, const Trip *trip)
{
  return trip->n_links > 0 && !(rule->neighbours == ODM_NEIGHBOURS_PAST && isnan (trip->depart));
}

static gboolean
depart_together (const Trip *one, const Trip *other)
{
  return one->depart == other->depart || (isnan (one->depart) && isnan (other->depart));
}

static gboolean
are_one_trip (const Trip *one, const Trip *other)
{
  if (one->id_form != ODM_ID_ROW_NUMBER || other->id_form != ODM_ID_ROW_NUMBER)
    return one->id_form != ODM_ID_ROW_NUMBER && other->id_form != ODM_ID_ROW_NUMBER
           && one->id == other->id;
  return one->links[0] == other->links[0]
         && one->links[one->n_links - 1] == other->links[other->n_links - 1]
         && depart_together (one, other) && one->eta == other->eta;
}

static gboolean
is_among (gint64 link, const gint64 *links, guint count)
{
  for (guint i = 0; i < count; i++)
    if (links[i] == link)
      return TRUE;
  return FALSE;
}

static gboolean
is_match (const OdmSettings *rule, const Trip *query, const Trip *trip)
{
  guint reach = MIN (trip->n_links, (guint) rule->window);
  if (!has_what_rule_needs (rule, trip) || !(trip->eta > 0)
      || !is_among (query->links[0], trip->links, reach)
      || !is_among (query->links[query->n_links - 1], trip->links + trip->n_links - reach, reach))
    return FALSE;
  if (rule->neighbours == ODM_NEIGHBOURS_PAST) {
    double age = query->depart - (trip->depart + trip->eta);
    return age >= rule->min_age && (rule->max_age == -1 || age <= rule->max_age);
  }
  return rule->neighbours == ODM_NEIGHBOURS_ALL || !are_one_trip (trip, query);
}

/* The matching trips' numbers, in history order. */
static GArray *
find_matches (const OdmSettings *rule, const Trips *history, const Trip *query)
{
  GArray *numbers = g_array_new (FALSE, FALSE, sizeof (guint));
  for (guint number = 0; number < history->len && has_what_rule_needs (rule, query); number++)
    if (is_match (rule, query, trip_at (history, number)))
      g_array_append_val (numbers, number);
  return numbers;
}

static const OdmColumn *
require (const OdmBatch *batch, const char *name, OdmType type)
{
  g_autoptr (GError) error = NULL;
  const OdmColumn *column = odm_batch_require_column (batch, name, type, &error);
  g_assert_no_error (error);
  return column;
}

static void
assert_sums (const OdmBatch *batch, gsize row, const Trips *history, const GArray *matches)
{
  gint64 sum = 0;
  unsigned __int128 squares = 0;
  for (guint i = 0; i < matches->len; i++) {
    gint64 fixed =
        llrint (ldexp (log (trip_at (history, g_array_index (matches, guint, i))->eta), 24));
    sum += fixed;
    squares += (unsigned __int128) ((__int128) fixed * fixed);
  }
  g_assert_cmpint (odm_column_get_int64s (require (batch, "matches", ODM_TYPE_INT64))[row], ==,
                   matches->len);
  g_assert_cmpint (odm_column_get_int64s (require (batch, "log_sum", ODM_TYPE_INT64))[row], ==,
                   sum);
  g_assert_cmphex (
      odm_column_get_uint64s (require (batch, "log_squares_low", ODM_TYPE_UINT64))[row], ==,
      (guint64) squares);
  g_assert_cmphex (
      odm_column_get_uint64s (require (batch, "log_squares_high", ODM_TYPE_UINT64))[row], ==,
      (guint64) (squares >> 64));
}

static void
assert_id (OdmId id, const Trip *trip, guint number)
{
  g_assert_cmpint (id.form, ==, trip->id_form);
  g_assert_cmpint (id.key, ==, trip->id_form == ODM_ID_ROW_NUMBER ? number : trip->id);
  if (id.form == ODM_ID_STRING) {
    g_autofree char *text = g_strdup_printf ("%" G_GINT64_FORMAT, trip->id);
    g_assert_cmpmem (id.text, id.text_size, text, strlen (text));
  }
}

static void
assert_mask (const OdmColumn *masks, gsize entry, guint window, const Trip *query, const Trip *trip)
{
  guint8 wanted[2 * ODM_LARGEST_WINDOW] = { 0 };
  guint reach = MIN (trip->n_links, window);
  for (guint i = 0; i < reach; i++) {
    wanted[i] = trip->links[i] == query->links[0];
    wanted[window + i] = trip->links[trip->n_links - reach + i] == query->links[query->n_links - 1];
  }
  gsize first, count;
  const guint8 *flags = odm_column_get_uint8s (odm_column_get_list (masks, entry, &first, &count));
  g_assert_cmpmem (flags + first, count, wanted, (gsize) 2 * window);
}

static void
assert_list (const OdmBatch *batch, gsize row, const OdmSettings *rule, const Trips *history,
             const Trip *query, const GArray *matches)
{
  gsize first, count;
  const OdmColumn *entries =
      odm_column_get_list (require (batch, "match_list", ODM_TYPE_LIST), row, &first, &count);
  g_assert_cmpuint (count, ==, MIN (matches->len, (guint) rule->list_matches));
  for (gsize i = 0; i < count; i++) {
    guint number = g_array_index (matches, guint, matches->len - count + i);
    const Trip *trip = trip_at (history, number);
    assert_id (odm_column_get_id (odm_column_find_member (entries, "order_id"), first + i), trip,
               number);
    g_assert_cmpfloat (odm_column_get_float64s (odm_column_find_member (entries, "eta"))[first + i],
                       ==, trip->eta);
    assert_mask (odm_column_find_member (entries, "mask"), first + i, (guint) rule->window, query,
                 trip);
  }
}

static guint
assert_answer (const OdmBatch *batch, gsize row, const OdmSettings *rule, const Trips *history,
               const Trip *query)
{
  g_autoptr (GArray) matches = find_matches (rule, history, query);
  g_assert_cmpint (odm_column_has_value (require (batch, "log_sum", ODM_TYPE_INT64), row), ==,
                   has_what_rule_needs (rule, query));
  assert_sums (batch, row, history, matches);
  if (rule->list_matches > 0)
    assert_list (batch, row, rule, history, query, matches);
  return matches->len;
}

guint64
assert_answers (const OdmBatch *batch, const OdmSettings *rule, const Trips *history,
                const Trips *queries, gsize first)
{
  guint64 n_matches = 0;
  g_assert_cmpuint (first + odm_batch_get_n_rows (batch), <=, queries->len);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    n_matches += assert_answer (batch, row, rule, history, trip_at (queries, first + row));
  return n_matches;
}

static gboolean
holds_twin (const Trips *history, const Trip *trip)
{
  for (guint i = 0;
       i < history->len && !(trip->id_form == ODM_ID_ROW_NUMBER && isnan (trip->depart)); i++) {
    const Trip *held = trip_at (history, i);
    if (held->eta > 0 && are_one_trip (held, trip) && depart_together (held, trip))
      return TRUE;
  }
  return FALSE;
}

guint
count_held (const Trips *history)
{
  guint n_held = 0;
  for (guint i = 0; i < history->len; i++)
    n_held += trip_at (history, i)->eta > 0 ? 1 : 0;
  return n_held;
}

void
offer_trip (Trips *history, const OdmSettings *rule, const Trip *trip)
{
  Trip copy = *trip;
  copy.links = g_memdup2 (trip->links, trip->n_links * sizeof *trip->links);
  if (!has_what_rule_needs (rule, trip) || (rule->unique && holds_twin (history, trip)))
    copy.eta = NAN;
  g_array_append_val (history, copy);
  if (rule->max_trips == 0 || count_held (history) <= rule->max_trips)
    return;
  guint oldest = 0;
  while (!(trip_at (history, oldest)->eta > 0))
    oldest++;
  trip_at (history, oldest)->eta = NAN;
}

guint64
assert_learned_answers (const OdmBatch *batch, const OdmSettings *rule, Trips *history,
                        const Trips *queries, gsize first)
{
  guint64 n_matches = 0;
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    n_matches += assert_answer (batch, row, rule, history, trip_at (queries, first + row));
    offer_trip (history, rule, trip_at (queries, first + row));
  }
  return n_matches;
}
