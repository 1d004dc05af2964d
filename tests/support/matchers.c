#include "matchers.h"

#include "scratch.h"

static void
note_warning (const char *message, gpointer warnings)
{
  if (warnings)
    g_string_append_printf (warnings, "%s\n", message);
}

OdmMatcher *
try_load_matcher (const OdmSettings *settings, GString *warnings, GError **error)
{
  OdmSettings heard = *settings;
  heard.listener = (OdmListener){ .warn = note_warning, .data = warnings };
  g_autoptr (OdmMatcher) matcher = odm_matcher_new (&heard, error);
  return matcher && odm_matcher_load (matcher, NULL, error) ? g_steal_pointer (&matcher) : NULL;
}

OdmMatcher *
load_matcher (const OdmSettings *settings, GString *warnings)
{
  g_autoptr (GError) error = NULL;
  OdmMatcher *matcher = try_load_matcher (settings, warnings, &error);
  g_assert_no_error (error);
  OdmMatchStats stats = odm_matcher_get_stats (matcher);
  assert_contains (stats.placement.device, settings->device);
  return matcher;
}

GPtrArray *
cut_into_batches (const Trips *queries, gsize batch_size)
{
  GPtrArray *batches = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  for (gsize first = 0; first < MAX (queries->len, 1); first += batch_size) {
    GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
    g_ptr_array_add (blocks,
                     trips_to_block (queries, first, MIN (batch_size, queries->len - first)));
    g_ptr_array_add (batches, blocks);
  }
  return batches;
}

OdmBatch *
open_blocks (const GPtrArray *blocks)
{
  g_autofree OdmSpan *spans = g_new (OdmSpan, blocks->len);
  for (guint i = 0; i < blocks->len; i++)
    spans[i].data = g_bytes_get_data (blocks->pdata[i], &spans[i].size);
  g_autoptr (GError) error = NULL;
  OdmBatch *batch = odm_batch_new (spans, blocks->len, &error);
  g_assert_no_error (error);
  return batch;
}

void
answer_batches (OdmMatcher *matcher, const GPtrArray *batches)
{
  g_autoptr (GError) error = NULL;
  OdmBatch *open[ODM_MOST_IN_FLIGHT] = { 0 };
  OdmMatchJob *jobs[ODM_MOST_IN_FLIGHT] = { 0 };
  for (guint i = 0; i < batches->len + ODM_MOST_IN_FLIGHT; i++) {
    guint slot = i % ODM_MOST_IN_FLIGHT;
    if (jobs[slot]) {
      GPtrArray *added = odm_matcher_finish (matcher, g_steal_pointer (&jobs[slot]), &error);
      g_assert_no_error (error);
      odm_batch_free (open[slot]);
      g_ptr_array_extend_and_steal (batches->pdata[i - ODM_MOST_IN_FLIGHT], added);
    }
    if (i < batches->len) {
      open[slot] = open_blocks (batches->pdata[i]);
      jobs[slot] = odm_matcher_submit (matcher, open[slot], &error);
      g_assert_no_error (error);
    }
  }
}

guint64
assert_batches (const GPtrArray *batches, const OdmSettings *rule, const Trips *history,
                const Trips *queries)
{
  guint64 n_rows = 0, n_matches = 0;
  for (guint i = 0; i < batches->len; i++) {
    g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[i]);
    n_matches += assert_answers (batch, rule, history, queries, n_rows);
    n_rows += odm_batch_get_n_rows (batch);
  }
  g_assert_cmpuint (n_rows, ==, queries->len);
  return n_matches;
}

guint64
assert_matcher_agrees (const OdmSettings *settings, const Trips *history, const Trips *queries,
                       gsize batch_size)
{
  g_test_message ("window=%d neighbours=%d min-age=%g max-age=%g list-matches=%d threads=%d",
                  settings->window, settings->neighbours, settings->min_age, settings->max_age,
                  settings->list_matches, settings->threads);
  g_autoptr (OdmMatcher) matcher = load_matcher (settings, NULL);
  g_autoptr (GPtrArray) batches = cut_into_batches (queries, batch_size);
  answer_batches (matcher, batches);
  return assert_batches (batches, settings, history, queries);
}

const char *
save_history (const char *history, int window)
{
  OdmSettings settings = default_settings ("cpu", history);
  settings.window = window;
  settings.save_history = (char *) scratch_path ("saved.odm");
  g_autoptr (OdmMatcher) matcher = load_matcher (&settings, NULL);
  g_autoptr (GError) error = NULL;
  odm_matcher_save (matcher, NULL, NULL, &error);
  g_assert_no_error (error);
  return settings.save_history;
}
