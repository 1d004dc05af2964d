#include "joins.h"

#include "batch/batch.h"
#include "jobs/self-join.h"
#include "scratch.h"

const double join_ages[N_AGES] = { 50, 5, INFINITY };

Joined
try_self_join (OdmSettings settings, const Trips *trips, gsize batch_size)
{
  Joined joined = { 0 };
  settings.ages = settings.ages ? settings.ages : (char *) "50, 5s,inf";
  for (gsize age = 0; age < N_AGES; age++)
    joined.by_age[age] = cut_into_batches (trips, batch_size);
  g_autoptr (OdmSelfJoin) join = odm_self_join_new (&settings, &joined.error);
  const GPtrArray *batches = joined.by_age[0];
  for (guint i = 0; !joined.error && i < batches->len; i++)
    odm_self_join_add (join, batches->pdata[i], &joined.error);
  if (!joined.error)
    odm_self_join_end_input (join, &joined.error);
  for (guint i = 0; !joined.error && i < batches->len; i++) {
    g_autoptr (GPtrArray) blocks = odm_self_join_next (join, NULL, &joined.error);
    for (gsize age = 0; blocks && age < blocks->len / 2; age++)
      g_ptr_array_add (joined.by_age[age]->pdata[i], g_bytes_ref (blocks->pdata[1 + 2 * age]));
  }
  if (join)
    joined.placement = odm_self_join_get_placement (join);
  return joined;
}

Joined
run_self_join (OdmSettings settings, const Trips *trips, gsize batch_size)
{
  Joined joined = try_self_join (settings, trips, batch_size);
  g_assert_no_error (joined.error);
  if (!g_str_equal (settings.device, "auto"))
    assert_contains (joined.placement.device, settings.device);
  return joined;
}

void
joined_clear (Joined *joined)
{
  for (gsize age = 0; age < N_AGES; age++)
    g_ptr_array_unref (joined->by_age[age]);
  g_clear_error (&joined->error);
}

void
assert_same_totals (const GPtrArray *batches, const GPtrArray *expected_batches)
{
  const char *const names[] = { "matches", "log_sum", "log_squares_low", "log_squares_high" };
  for (guint number = 0; number < batches->len; number++) {
    g_autoptr (OdmBatch) batch = open_blocks (batches->pdata[number]),
                         expected = open_blocks (expected_batches->pdata[number]);
    gsize size = odm_batch_get_n_rows (batch) * sizeof (guint64);
    for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
      g_assert_cmpmem (odm_batch_find_column (batch, names[i])->values, size,
                       odm_batch_find_column (expected, names[i])->values, size);
  }
}
