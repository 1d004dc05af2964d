/* Buffers that other elements have copied, merged, added to or spoilt. */
#include "oracle.h"
#include "rig.h"
#include "scratch.h"

#define N_ROWS 50

static Trips *trips;
static const char *history_path;

static Rig *
new_job (const char *between)
{
  return rig_new_harness ("odmatchgpu history=\"%s\" device=cpu list-matches=3 ! %s", history_path,
                          between);
}

static const OdmBatch *
pass_through (Rig *rig, GstBuffer *buffer)
{
  OdmSettings rule = default_settings (NULL, NULL);
  rule.list_matches = 3;
  rig_push (rig, buffer);
  const OdmBatch *batch = rig_pull_batch (rig);
  g_assert_cmpuint (assert_answers (batch, &rule, trips, trips, 0), >, N_ROWS);
  g_assert_nonnull (odm_batch_find_column (batch, "estimate"));
  return batch;
}

static void
append_own_column (GstBuffer *buffer, int number)
{
  g_autofree char *name = g_strdup_printf ("own%d", number);
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (N_ROWS);
  odm_block_builder_add_int64s (builder, name, (gint64[N_ROWS]){ number }, NULL);
  g_autoptr (GstBuffer) block = buffer_new_from_block (odm_block_builder_finish (builder));
  gst_buffer_append_memory (buffer, gst_buffer_get_memory (block, 0));
}

/* A buffer holds 16 memories, so one of the three that the elements add merges the others. */
static void
test_many_memories (void)
{
  g_autoptr (Rig) rig = new_job ("etareduce");
  for (int n_own = 12; n_own < 35; n_own++) {
    GstBuffer *buffer = buffer_new_from_trips (trips, 0, N_ROWS);
    for (int number = 0; number < n_own; number++)
      append_own_column (buffer, number);
    const OdmBatch *batch = pass_through (rig, buffer);
    g_assert_cmpint (odm_column_get_int64s (odm_batch_find_column (batch, "own11"))[0], ==, 11);
  }
}

static void
test_copied_and_cut_up (void)
{
  g_autoptr (Rig) rig = new_job ("etareduce");
  g_autoptr (GstBuffer) original = buffer_new_from_trips (trips, 0, N_ROWS);
  append_own_column (original, 1);
  pass_through (rig, gst_buffer_copy_deep (original));

  GstBuffer *shifted =
      gst_buffer_append (gst_buffer_new_memdup ("x", 1), gst_buffer_ref (original));
  gst_buffer_replace_all_memory (shifted, gst_buffer_get_all_memory (shifted));
  gst_buffer_resize (shifted, 1, -1);
  pass_through (rig, shifted);

  pass_through (rig,
                gst_buffer_append (
                    gst_buffer_copy_region (original, GST_BUFFER_COPY_MEMORY, 0, 101),
                    gst_buffer_copy_region (original, GST_BUFFER_COPY_MEMORY, 101, (gsize) -1)));
}

/* As after a tee. */
static void
test_shared_buffer_is_neither_changed_nor_copied (void)
{
  g_autoptr (Rig) rig = new_job ("etareduce");
  g_autoptr (GstBuffer) original = buffer_new_from_trips (trips, 7, N_ROWS);
  rig_push (rig, gst_buffer_ref (original));
  g_autoptr (GstBuffer) answered = gst_harness_pull (rig->harness);
  g_assert_cmpuint (gst_buffer_n_memory (original), ==, 1);
  g_assert_true (gst_buffer_peek_memory (answered, 0) == gst_buffer_peek_memory (original, 0));
  g_assert_cmpuint (GST_BUFFER_OFFSET (answered), ==, 7);
}

static void
test_prefixes_side_by_side (void)
{
  g_autofree char *rest = g_strdup_printf ("etareduce prefix=near_ min-matches=1000 ! odmatchgpu "
                                           "history=\"%s\" list-matches=3 ! etareduce",
                                           history_path);
  g_autoptr (Rig) rig = new_job (rest);
  const OdmBatch *batch = pass_through (rig, buffer_new_from_trips (trips, 0, N_ROWS));
  g_assert_cmpmem (odm_column_get_int64s (odm_batch_find_column (batch, "near_matches")),
                   N_ROWS * sizeof (gint64),
                   odm_column_get_int64s (odm_batch_find_column (batch, "matches")),
                   N_ROWS * sizeof (gint64));
  gsize size;
  const char *basis = odm_column_get_string (odm_batch_find_column (batch, "near_basis"), 0, &size);
  g_assert_cmpmem (basis, size, "fallback", strlen ("fallback"));
}

static void
assert_each_element_refuses (GstBuffer *taken, const char *why)
{
  g_autoptr (GstBuffer) buffer = taken;
  g_autofree char *matcher = g_strdup_printf ("odmatchgpu history=\"%s\"", history_path);
  g_autofree char *sink =
      g_strdup_printf ("msgpacksink location=\"%s\" columns=origin", scratch_path ("out"));
  const char *const lines[] = { matcher, "etareduce", sink };
  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (Rig) rig = rig_new_harness ("%s", lines[i]);
    g_assert_cmpint (gst_harness_push (rig->harness, gst_buffer_ref (buffer)), ==, GST_FLOW_ERROR);
    g_assert_cmpuint (gst_harness_buffers_received (rig->harness), ==, 0);
    rig_claim_error (rig, why);
  }
}

static void
test_invalid_buffers (void)
{
  assert_each_element_refuses (gst_buffer_new (), "not a valid batch");
  assert_each_element_refuses (buffer_new_from_block (read_file (history_path)),
                               "not a valid batch");

  GstBuffer *cut = buffer_new_from_trips (trips, 0, N_ROWS);
  gst_buffer_set_size (cut, (gssize) gst_buffer_get_size (cut) - 64);
  assert_each_element_refuses (cut, "cut short");

  GstBuffer *uneven = buffer_new_from_trips (trips, 0, N_ROWS + 1);
  append_own_column (uneven, 1);
  assert_each_element_refuses (uneven, "number of rows");

  GstBuffer *foreign = gst_buffer_new ();
  append_own_column (foreign, 1);
  assert_each_element_refuses (foreign, "before this element");
}

int
main (int argc, char **argv)
{
  rig_init_tests (&argc, &argv);
  trips = trips_new_random (1, 200, (Town){ 20, 25, FALSE });
  history_path = trips_write (trips);
  g_test_add_func ("/many-memories", test_many_memories);
  g_test_add_func ("/copied-and-cut-up", test_copied_and_cut_up);
  g_test_add_func ("/shared", test_shared_buffer_is_neither_changed_nor_copied);
  g_test_add_func ("/prefixes-side-by-side", test_prefixes_side_by_side);
  g_test_add_func ("/invalid", test_invalid_buffers);
  return rig_run_tests ();
}
