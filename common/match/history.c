#include "match/history.h"

#include "match/repeats.h"
#include "match/saved.h"
#include "support/memory.h"
#include "support/threads.h"

typedef struct {
  OdmHistory *history;
  const OdmHistoryOptions *options;
  OdmPlacement *placement;
  GCancellable *cancellable;
  OdmChunk chunk;
  OdmColumnBuilder *labels; /* NULL unless they are kept */
  guint64 bytes_done, bytes_total;
  guint64 expected_trips;
  OdmRepeats repeats;
} Loader;

static gboolean
send_chunk (Loader *loader, GError **error)
{
  OdmChunk chunk = loader->chunk;
  loader->chunk = (OdmChunk){ 0 };
  return !chunk.bytes
         || odm_placement_add_chunk (loader->placement, chunk,
                                     MAX (loader->expected_trips, loader->history->n_trips), error);
}

/* Stores a trip, and returns where its two windows go. */
static gint64 *
add_trip (Loader *loader, OdmTrip trip, const OdmId *id, double eta, GError **error)
{
  OdmChunk *chunk = &loader->chunk;
  gsize trip_size = odm_stored_trip_size (loader->options->needs.window);
  if (loader->history->n_trips == ODM_MOST_TRIPS) {
    odm_fail (error, ODM_JOB_ERROR_NO_MEMORY,
              "the history has more than the limit of %s trips; split it over two matchers",
              ODM_COUNT (ODM_MOST_TRIPS));
    return NULL;
  }
  if (chunk->n_trips == ODM_CHUNK_TRIPS && !send_chunk (loader, error))
    return NULL;
  if (!chunk->bytes && !(chunk->bytes = odm_try_alloc (ODM_CHUNK_TRIPS * trip_size, error)))
    return NULL;
  if (loader->labels) {
    odm_column_builder_add_id (odm_column_builder_get_child (loader->labels, 0), id);
    odm_column_builder_add_float64 (odm_column_builder_get_child (loader->labels, 1), eta);
  }
  OdmTrip *stored = (OdmTrip *) (chunk->bytes + chunk->n_trips++ * trip_size);
  trip.number = (guint32) loader->history->n_trips++;
  *stored = trip;
  odm_repeats_see (&loader->repeats, &trip);
  return (gint64 *) (stored + 1);
}

static void
report_progress (Loader *loader, guint64 bytes_done)
{
  const OdmListener *listener = &loader->options->listener;
  if (bytes_done > 0)
    loader->expected_trips = (guint64) ((double) loader->history->n_trips
                                        * (double) loader->bytes_total / (double) bytes_done);
  if (listener->progress)
    listener->progress (bytes_done, loader->bytes_total, listener->data);
}

/* ---- Trip files ---- */

/* The reader has left out every record that lacks something needed here. */
static gboolean
add_block (Loader *loader, GBytes *block, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  const OdmColumn *ids = odm_batch_find_column (batch, "order_id");
  const OdmColumn *routes = odm_batch_find_column (batch, "link_id");
  const OdmColumn *departs = odm_batch_find_column (batch, "depart");
  const double *etas = odm_batch_find_column (batch, "eta")->values;
  const gint64 *links = routes->children->values;
  guint window = loader->options->needs.window;
  for (gsize row = 0; row < routes->length; row++) {
    OdmId id = odm_column_get_id (ids, row);
    const gint64 *first = links + routes->offsets[row],
                 *last = links + routes->offsets[row + 1] - 1;
    OdmTrip trip = { .log_eta = llrint (log (etas[row]) * ODM_LOG_SCALE),
                     .finish = odm_has_value (departs, row)
                                   ? ((const double *) departs->values)[row] + etas[row]
                                   : NAN,
                     .has_id = id.form != ODM_ID_ROW_NUMBER,
                     .reach = (guint8) MIN (last - first + 1, window) };
    trip.id = trip.has_id ? id.key : 0;
    gint64 *windows = add_trip (loader, trip, &id, etas[row], error);
    if (!windows)
      return FALSE;
    for (int i = 0; i < trip.reach; i++) {
      windows[i] = first[i];
      windows[window + (guint) i] = last[-i];
    }
  }
  return TRUE;
}

static gboolean
add_trip_files (Loader *loader, const OdmInput *const *inputs, gsize n_inputs, GError **error)
{
  const OdmHistoryOptions *options = loader->options;
  OdmReadOptions reading = { .fields = options->fields,
                             .strict = options->strict,
                             .threads = options->threads,
                             .history = &options->needs,
                             .first_record = loader->history->n_records,
                             .listener = options->listener };
  g_autoptr (OdmReader) reader = odm_reader_new (inputs, n_inputs, &reading, error);
  OdmTrips trips;
  while (reader && odm_reader_next (reader, &trips, loader->cancellable, error)) {
    g_autoptr (GBytes) block = trips.block;
    OdmReadCounts counts = odm_reader_get_counts (reader);
    if (!block) {
      loader->history->n_records += counts.n_records;
      loader->history->n_bad_records += counts.n_bad_records;
      loader->bytes_done += counts.position;
      return TRUE;
    }
    if (!add_block (loader, block, error))
      return FALSE;
    report_progress (loader, loader->bytes_done + counts.position);
  }
  return FALSE;
}

/* ---- Saved histories ---- */

static guint64
count_unusable (const OdmSavedFacts *facts, const OdmHistoryNeeds *needs)
{
  if (needs->needs_depart)
    return facts->n_without_depart;
  return needs->needs_order_id ? facts->n_without_id : 0;
}

static gboolean
check_saved (const Loader *loader, const OdmInput *input, const OdmSavedFacts *facts,
             GError **error)
{
  const OdmHistoryNeeds *needs = &loader->options->needs;
  if (facts->window < needs->window)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: the history was saved with window=%u, which is smaller than window=%u; "
                     "save it again with the larger window",
                     input->name, facts->window, needs->window);
  guint64 n_unusable = count_unusable (facts, needs);
  const char *lack = needs->needs_depart ? "depart, which neighbours=past needs"
                                         : "order_id, which neighbours=others needs";
  if (n_unusable > 0 && (n_unusable == facts->n_trips || loader->options->strict))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: %s of its %s trips have no %s; save it again from trips that have",
                     input->name, ODM_COUNT (n_unusable), ODM_COUNT (facts->n_trips), lack);
  if (n_unusable > 0)
    odm_warn (&loader->options->listener, "%s: %s trips have no %s, and were skipped", input->name,
              ODM_COUNT (n_unusable), lack);
  if (facts->n_trips == 0)
    odm_warn (&loader->options->listener, "%s: the saved history is empty: it holds no trips",
              input->name);
  return TRUE;
}

gboolean
odm_history_may_replace (const OdmInput *input, const OdmHistoryNeeds *needs, GError **error)
{
  OdmSavedFacts facts;
  if (!odm_saved_recognise (input))
    return odm_fail_output_is_input (input->name, error);
  if (!odm_saved_read_facts (input, &facts, error))
    return FALSE;
  if (facts.window > needs->window)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: saving over it would shrink its window from %u to %u; set window=%u, or "
                     "save to another file",
                     input->name, facts.window, needs->window, facts.window);
  if (count_unusable (&facts, needs) > 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: saving over it would lose %s trips that lack what neighbours needs; set "
                     "neighbours=all, or save to another file",
                     input->name, ODM_COUNT (count_unusable (&facts, needs)));
  return TRUE;
}

static void
copy_window (const OdmLists *lists, gsize first, guint length, gint64 *links)
{
  for (guint i = 0; i < length; i++)
    links[i] = odm_key_to_link (lists->keys[lists->windows[first + i]]);
}

/* Takes an index apart into trips again, in history order. */
static gboolean
unpack_saved (Loader *loader, const OdmSaved *saved, GError **error)
{
  const OdmIndex *index = saved->index;
  const OdmHistoryNeeds *needs = &loader->options->needs;
  g_autofree guint32 *ranks = g_new0 (guint32, index->n_trips + 1);
  for (gsize rank = 0; rank < index->n_trips; rank++)
    ranks[index->trips[rank].number] = (guint32) rank;
  for (gsize number = 0; number < index->n_trips; number++) {
    if (number % ODM_CHUNK_TRIPS == 0
        && g_cancellable_set_error_if_cancelled (loader->cancellable, error))
      return FALSE;
    OdmTrip trip = index->trips[ranks[number]];
    if ((needs->needs_depart && isnan (trip.finish)) || (needs->needs_order_id && !trip.has_id)) {
      loader->history->n_bad_records++;
      continue;
    }
    trip.reach = (guint8) MIN (trip.reach, needs->window);
    OdmId id = odm_labels_get_id (&saved->labels, number, loader->history->n_records);
    gint64 *windows =
        add_trip (loader, trip, &id, odm_labels_get_eta (&saved->labels, number), error);
    if (!windows)
      return FALSE;
    copy_window (&index->heads, (gsize) ranks[number] * index->window, trip.reach, windows);
    copy_window (&index->tails, (gsize) ranks[number] * index->window, trip.reach,
                 windows + needs->window);
  }
  loader->history->n_records += saved->facts.n_records;
  return TRUE;
}

static gboolean
read_saved (const Loader *loader, const OdmInput *input, gboolean with_details, OdmSaved *saved,
            GError **error)
{
  return odm_saved_read (input, with_details, odm_thread_count (loader->options->threads), saved,
                         loader->cancellable, error)
         && check_saved (loader, input, &saved->facts, error);
}

static gboolean
add_saved (Loader *loader, const OdmInput *input, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!read_saved (loader, input, TRUE, &saved, error))
    return FALSE;
  loader->expected_trips = loader->history->n_trips + saved.facts.n_trips;
  if (!unpack_saved (loader, &saved, error))
    return FALSE;
  report_progress (loader, loader->bytes_done += input->size);
  return TRUE;
}

/* A saved history that stands alone and suits the rule already is the index. */
static gboolean
can_adopt (const GPtrArray *inputs, const OdmHistoryNeeds *needs)
{
  OdmSavedFacts facts;
  return inputs->len == 1 && odm_saved_recognise (inputs->pdata[0])
         && odm_saved_read_facts (inputs->pdata[0], &facts, NULL) && facts.window == needs->window
         && count_unusable (&facts, needs) == 0;
}

static gboolean
adopt_saved (Loader *loader, const OdmInput *input, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!read_saved (loader, input, loader->options->keeps_labels, &saved, error))
    return FALSE;
  *loader->history = (OdmHistory){ .n_trips = saved.facts.n_trips,
                                   .n_records = saved.facts.n_records,
                                   .labels = saved.labels };
  saved.labels = (OdmLabels){ 0 };
  return odm_placement_adopt (loader->placement, saved.index, error);
}

/* ---- Both ---- */

static void
warn_of_files_named_twice (const Loader *loader, const OdmInput *const *inputs, gsize n_inputs)
{
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  for (gsize i = 0; i < n_inputs; i++) {
    if (!g_hash_table_add (seen, g_bytes_new_static (&inputs[i]->id, sizeof (OdmFileId)))) {
      odm_warn (&loader->options->listener,
                "%s: history names this file twice, so its trips count twice", inputs[i]->name);
      return;
    }
  }
}

/* Adds one saved history, or the trip files up to the next. Returns how many, or 0 on failure. */
static gsize
add_some_inputs (Loader *loader, const OdmInput *const *inputs, gsize n_inputs, GError **error)
{
  gsize n_raw = 0;
  while (n_raw < n_inputs && !odm_saved_recognise (inputs[n_raw]))
    n_raw++;
  if (!(n_raw > 0 ? add_trip_files (loader, inputs, n_raw, error)
                  : add_saved (loader, inputs[0], error)))
    return 0;
  if (odm_repeats_end_input (&loader->repeats))
    odm_warn (&loader->options->listener,
              "%s%s: holds trips that an earlier input holds too, so they count twice; give "
              "history either a saved history or the files that it was made from",
              inputs[0]->name, n_raw > 1 ? " or a file after it" : "");
  return MAX (n_raw, 1);
}

static gboolean
add_inputs (Loader *loader, const OdmInput *const *inputs, gsize n_inputs, GError **error)
{
  warn_of_files_named_twice (loader, inputs, n_inputs);
  for (gsize n_done = 0, n_added; n_done < n_inputs; n_done += n_added)
    if ((n_added = add_some_inputs (loader, inputs + n_done, n_inputs - n_done, error)) == 0)
      return FALSE;
  return send_chunk (loader, error);
}

gboolean
odm_history_load (OdmHistory *history, const GPtrArray *inputs, const OdmHistoryOptions *options,
                  OdmPlacement *placement, GCancellable *cancellable, GError **error)
{
  *history = (OdmHistory){ 0 };
  Loader loader = {
    .history = history, .options = options, .placement = placement, .cancellable = cancellable
  };
  if (can_adopt (inputs, &options->needs))
    return adopt_saved (&loader, inputs->pdata[0], error);

  for (guint i = 0; i < inputs->len; i++)
    loader.bytes_total += ((const OdmInput *) inputs->pdata[i])->size;
  if (options->keeps_labels) {
    loader.labels = odm_column_builder_new ("", ODM_TYPE_STRUCT);
    odm_column_builder_add_child (loader.labels, "order_id", ODM_TYPE_ID);
    odm_column_builder_add_child (loader.labels, "eta", ODM_TYPE_FLOAT64);
  }
  gboolean added = add_inputs (&loader, (const OdmInput *const *) inputs->pdata, inputs->len, error)
                   && (!loader.labels
                       || odm_labels_init (
                           &history->labels,
                           odm_column_builder_to_block (loader.labels, history->n_trips), error));
  odm_column_builder_free (loader.labels);
  odm_free (loader.chunk.bytes);
  return added && odm_placement_build (placement, cancellable, error);
}
