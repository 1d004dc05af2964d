#include "history/builder.h"

#include "support/threads.h"

/* So many go to the GPU together, so that several threads can stage them. */
#define CHUNKS_A_SEND 8

void
odm_builder_clear (OdmBuilder *builder)
{
  odm_task_group_finish (g_steal_pointer (&builder->send), NULL);
  g_clear_pointer (&builder->pool, odm_pool_free);
  g_clear_pointer (&builder->sending, g_array_unref);
  g_clear_pointer (&builder->gpu, odm_gpu_index_free);
  odm_packer_clear (&builder->packer);
  builder->has_gpu_failed = FALSE;
}

/* Takes the cause, and leaves this segment to the CPU. If the host keeps its index anyway, the GPU
 * is not given up: it may have room for a copy, though not for the build. */
static gboolean
leave_gpu (OdmBuilder *builder, GError *cause, GError **error)
{
  builder->has_gpu_failed = TRUE;
  if (builder->options->build.keeps_windows || cause->code == ODM_JOB_ERROR_CANCELLED)
    g_error_free (cause);
  else
    odm_policy_note_failure (builder->policy, cause);
  g_autoptr (GArray) chunks = odm_chunks_new ();
  if (!odm_policy_check (builder->policy, error)
      || !builder->gpu->context->backend->download_chunks (builder->gpu, chunks, error))
    return FALSE;
  gsize n_chunks;
  g_autofree OdmChunk *moved = g_array_steal (chunks, &n_chunks);
  g_array_prepend_vals (builder->packer.chunks, moved, (guint) n_chunks);
  g_clear_pointer (&builder->gpu, odm_gpu_index_free);
  return TRUE;
}

static gboolean
upload (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  const OdmBuilder *builder = data;
  return builder->gpu->context->backend->add_chunks (
      builder->gpu, (const OdmChunk *) builder->sending->data, builder->sending->len, error);
}

/* Takes the cause, if the chunks have not arrived. */
static gboolean
end_send (OdmBuilder *builder, GError *cause, GError **error)
{
  g_autoptr (GArray) sent = g_steal_pointer (&builder->sending);
  if (cause)
    return leave_gpu (builder, cause, error);
  g_array_remove_range (builder->packer.chunks, 0, sent->len);
  return TRUE;
}

static gboolean
await_send (OdmBuilder *builder, GError **error)
{
  GError *cause = NULL;
  odm_task_group_finish (g_steal_pointer (&builder->send), &cause);
  return !builder->sending || end_send (builder, cause, error);
}

static gboolean
start_send (OdmBuilder *builder, guint n_chunks, gboolean is_awaited, GError **error)
{
  builder->sending = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof (OdmChunk)),
                                          builder->packer.chunks->data, n_chunks);
  if (!builder->pool)
    builder->pool = odm_pool_new ("odm-send", 1);
  if (!is_awaited
      && (builder->send = odm_pool_start (builder->pool, 1, upload, builder, NULL, NULL)))
    return TRUE;
  GError *cause = NULL;
  upload (0, builder, &cause);
  return end_send (builder, cause, error);
}

/* Chunks stay in the packer if the GPU has not started by the deadline. */
static gboolean
send_chunks (OdmBuilder *builder, gboolean are_all, gint64 deadline, GError **error)
{
  const OdmHistoryOptions *options = builder->options;
  guint64 n_trips = builder->packer.n_trips;
  odm_policy_note_size (builder->policy,
                        MAX (*builder->expected_trips, n_trips) * options->build.window,
                        "the history is large");
  if (!builder->gpu && !builder->has_gpu_failed && n_trips >= options->smallest_on_gpu) {
    OdmContext *context = odm_policy_get_gpu (builder->policy, deadline);
    builder->gpu = context ? context->backend->new_index (context, &options->build) : NULL;
  }
  guint n_sending = builder->sending ? builder->sending->len : 0,
        n_ready = odm_packer_count_ready (&builder->packer, are_all) - n_sending;
  if (builder->gpu && (are_all || n_ready >= CHUNKS_A_SEND)
      && !(await_send (builder, error)
           && (!builder->gpu || start_send (builder, n_ready, are_all, error))))
    return FALSE;
  return odm_policy_check (builder->policy, error);
}

gboolean
odm_builder_add (OdmBuilder *builder, OdmPastTrip *past, GError **error)
{
  OdmPacker *packer = &builder->packer;
  if (!packer->chunks) {
    const OdmBuildOptions *options = &builder->options->build;
    odm_packer_init (packer, options->window, options->keeps_windows);
    packer->fills = odm_fills_new (options->window, options->threads);
  }
  return odm_packer_add (past, packer, error)
         && (packer->n_trips % ODM_CHUNK_TRIPS != 0 || send_chunks (builder, FALSE, 0, error));
}

OdmSegment *
odm_builder_finish (OdmBuilder *builder, guint64 first, OdmCancel *cancel, GError **error)
{
  /* Without a guess the GPU was started late, and the CPU may well be done before it. */
  gboolean waits = *builder->expected_trips > 0 || odm_policy_needs_gpu (builder->policy);
  if (!send_chunks (builder, TRUE, waits ? ODM_NO_DEADLINE : 0, error))
    return NULL;
  g_debug ("indexing %s trips", ODM_COUNT (builder->packer.n_trips));
  g_autoptr (OdmIndex) index = NULL;
  GError *cause = NULL;
  if (builder->gpu && !builder->gpu->context->backend->build (builder->gpu, &index, cancel, &cause)
      && !leave_gpu (builder, cause, error))
    return NULL;
  const GArray *chunks = builder->packer.chunks;
  if (builder->gpu)
    odm_policy_note_success (builder->policy);
  else if (!(index = odm_index_build ((const OdmChunk *) chunks->data, chunks->len,
                                      &builder->options->build, cancel, error)))
    return NULL;
  g_debug ("the index is built");
  OdmLabels labels;
  if (!odm_packer_make_labels (&builder->packer, &labels, error))
    return NULL;
  OdmSegment *segment = odm_segment_new (first, builder->packer.n_trips, g_steal_pointer (&index),
                                         labels, &builder->options->build);
  segment->gpu = g_steal_pointer (&builder->gpu);
  odm_builder_clear (builder);
  return segment;
}
