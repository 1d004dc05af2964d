#include "history/load.h"

#include "history/repeats.h"
#include "read/reader.h"
#include "support/digits.h"
#include "trips/ends-vote.h"
#include "trips/groups.h"
#include "trips/time-kinds.h"

typedef struct {
  OdmLoadCounts *counts;
  const OdmHistoryOptions *options;
  void (*settle) (OdmEndsKind ends, gpointer data);
  OdmPastTripFunc take;
  gpointer data;
  OdmCancel *cancel;
  guint64 bytes_done, bytes_total;
  OdmRepeats repeats;

  OdmEndsVote vote;
  GQueue held;           /* Blocks, until the ends are settled */
  gboolean places_times; /* of the saved history at hand, in the job's zone */

  /* Trips that the reader let through, but that have no keys. */
  guint64 n_lacking;
  const char *lack, *lacking_name;
  guint lacking_kinds;
  gsize n_inputs;
} Loader;

typedef struct {
  OdmTripBlock *trips;
  const char *name;
} Block;

static void
block_free (gpointer data)
{
  g_autofree Block *block = data;
  odm_trip_block_unref (block->trips);
}

static gboolean
note_time_kinds (const Loader *loader, guint kinds, GError **error)
{
  guint all = loader->counts->provenance.time_kinds |= kinds;
  return !(loader->options->compares_times || odm_is_set (loader->options->settings->save_history))
         || odm_time_kinds_check ("the history", all, error);
}

static gboolean
add_trip (Loader *loader, OdmPastTrip *past, GError **error)
{
  loader->counts->n_trips++;
  odm_repeats_see (&loader->repeats, past);
  return loader->take (past, loader->data, error);
}

static void
report_progress (Loader *loader, guint64 bytes_done)
{
  const OdmListener *listener = &loader->options->listener;
  if (bytes_done > 0)
    loader->counts->expected_trips =
        (guint64) ((double) loader->counts->n_trips * (double) loader->bytes_total
                   / (double) bytes_done);
  if (listener->progress)
    listener->progress (bytes_done, loader->bytes_total, listener->data);
}

/* ---- Trip files ---- */

/* Keys are made later, on other threads, unless `unique` needs a fingerprint of them now. */
static gboolean
take_trip (const Loader *loader, OdmTripBlock *block, gsize row, gint64 *room, OdmPastTrip *past)
{
  if (!odm_trip_columns_peek (&block->columns, row, past))
    return FALSE;
  if (loader->options->is_unique && !past->trip.has_id)
    return odm_trip_columns_get (&block->columns, row, room, past);
  past->block = block;
  past->row = row;
  return TRUE;
}

static gboolean
add_block (Loader *loader, const Block *block, GError **error)
{
  const OdmBatch *batch = block->trips->batch;
  OdmTripColumns *columns = &block->trips->columns;
  if (!odm_trip_columns_init (columns, batch, &loader->options->keys, error))
    return FALSE;
  for (gsize row = 0; row < columns->etas->length; row++) {
    OdmPastTrip past;
    gint64 room[2 * ODM_LARGEST_WINDOW];
    if (take_trip (loader, block->trips, row, room, &past)) {
      if (!add_trip (loader, &past, error))
        return FALSE;
    } else if (odm_has_any_ends (&columns->keys.columns, row) && loader->n_lacking++ == 0) {
      loader->lack = odm_key_columns_describe_lack (&columns->keys, row);
      loader->lacking_name = block->name;
      loader->lacking_kinds = odm_ends_find_kinds (batch);
    }
  }
  return TRUE;
}

/* `bytes` is NULL after the last. */
static gboolean
offer_block (Loader *loader, GBytes *bytes, const char *name, GError **error)
{
  const OdmHistoryOptions *options = loader->options;
  const OdmBatch *batch = NULL;
  if (bytes) {
    Block block = { odm_trip_block_new (bytes), name };
    g_queue_push_tail (&loader->held, g_memdup2 (&block, sizeof block));
    if (!note_time_kinds (loader, odm_batch_get_time_kinds (batch = block.trips->batch), error))
      return FALSE;
  }
  if (options->keys.ends == ODM_ENDS_AUTO) {
    if (batch && !odm_ends_vote_add (&loader->vote, batch, ODM_MATCHER_VOTES))
      return TRUE;
    loader->settle (odm_ends_vote_for_matcher (&loader->vote, options->settings->model_ends),
                    loader->data);
  }
  for (; loader->held.length > 0; block_free (g_queue_pop_head (&loader->held)))
    if (!add_block (loader, g_queue_peek_head (&loader->held), error))
      return FALSE;
  return TRUE;
}

static gboolean
report_lacking (Loader *loader, gboolean has_trips, GError **error)
{
  OdmEndsKind ends = loader->options->keys.ends;
  guint64 count = loader->n_lacking;
  loader->counts->n_bad_records += count;
  loader->n_lacking = 0;
  if (count > 0 && !has_trips && !(loader->lacking_kinds >> ends & 1)) {
    odm_ends_fail_mismatch ("its trips", loader->lacking_kinds, ends, error);
    g_prefix_error (error, "%s: ", loader->lacking_name);
    return FALSE;
  }
  if (count > 0 && (loader->options->strict || !has_trips))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: %s trips have no %s; mend them, or name the key with fields",
                     loader->lacking_name, ODM_COUNT (count), loader->lack);
  if (count > 0)
    odm_warn (&loader->options->listener,
              "%s: %s trips, there or in later files, have no %s, and were skipped",
              loader->lacking_name, ODM_COUNT (count), loader->lack);
  return TRUE;
}

static gboolean
add_trip_files (Loader *loader, const OdmInput *const *inputs, gsize n_inputs, GError **error)
{
  const OdmHistoryOptions *options = loader->options;
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (options->settings, &options->needs, error);
  if (!schema)
    return FALSE;
  OdmReadOptions reading = { .schema = schema,
                             .strict = options->strict,
                             .threads = options->build.threads,
                             .first_record = loader->counts->provenance.n_records,
                             .listener = options->listener,
                             .joins_saved = n_inputs < loader->n_inputs };
  g_autoptr (OdmReader) reader = odm_reader_new (inputs, n_inputs, &reading);
  guint64 n_trips_before = loader->counts->n_trips;
  GBytes *next;
  while (odm_reader_next (reader, &next, loader->cancel, error)) {
    g_autoptr (GBytes) block = next;
    OdmReadCounts counts = odm_reader_get_counts (reader);
    if (!offer_block (loader, block, block ? odm_reader_get_name (reader) : NULL, error))
      break;
    if (!block) {
      loader->counts->provenance.n_records += counts.n_records;
      loader->counts->n_bad_records += counts.n_bad_records;
      report_progress (loader, loader->bytes_done += counts.position);
      return report_lacking (loader, loader->counts->n_trips > n_trips_before, error);
    }
    report_progress (loader, loader->bytes_done + counts.position);
  }
  g_queue_clear_full (&loader->held, block_free);
  return FALSE;
}

/* ---- Saved histories ---- */

static guint64
count_unusable (const OdmSavedFacts *facts, const OdmHistoryNeeds *needs)
{
  return needs->needs_depart ? facts->n_without_depart : 0;
}

static gboolean
must_place_times (const OdmSavedFacts *facts, const OdmHistoryOptions *options)
{
  return facts->provenance.time_kinds == ODM_CLOCK_TIMES && options->keys.zone;
}

static gboolean
check_same (const OdmInput *input, const char *name, const char *saved, const char *given,
            GError **error)
{
  return g_str_equal (saved, given)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: the history was saved with %s=%s, but this job has %s=%s; leave %s out, "
                      "or save it again from the trips",
                      input->name, name, *saved ? saved : "(none)", name, *given ? given : "(none)",
                      name);
}

/* One that was saved without a zone, or in UTC, takes any unless it has grouped instants by the
 * hour. */
static gboolean
check_zone (const OdmInput *input, const OdmSavedFacts *facts, const OdmZone *given, GError **error)
{
  const OdmKeyRule *saved = &facts->keys;
  return g_str_equal (odm_zone_get_name (saved->zone), odm_zone_get_name (given))
         || (g_str_equal (odm_zone_get_name (saved->zone), "UTC")
             && (facts->provenance.time_kinds == ODM_CLOCK_TIMES
                 || !odm_same_uses_clock (saved->same)))
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: the history was saved with timezone=%s, but this job or its model has "
                      "timezone=%s; save it again from the trips, with that zone",
                      input->name, odm_zone_get_name (saved->zone), odm_zone_get_name (given));
}

static gboolean
check_key_rule (const OdmInput *input, const OdmSavedFacts *facts, const OdmKeyRule *given,
                GError **error)
{
  const OdmKeyRule *saved = &facts->keys;
  char saved_cell[ODM_LONGEST_DIGITS + 1] = "", given_cell[ODM_LONGEST_DIGITS + 1] = "";
  if (saved->ends == ODM_ENDS_POINTS) {
    odm_print_digits (saved_cell, saved->cell);
    odm_print_digits (given_cell, given->cell);
  }
  return (saved->ends == ODM_ENDS_AUTO
          || check_same (input, "ends", odm_ends_name (saved->ends), odm_ends_name (given->ends),
                         error))
         && check_same (input, "cell", saved_cell, given_cell, error)
         && check_same (input, "same", saved->same, given->same, error)
         && check_zone (input, facts, given->zone, error);
}

static void
adopt_key_rule (OdmSettings *settings, const OdmKeyRule *saved)
{
  if (settings->ends == ODM_ENDS_AUTO)
    settings->ends = saved->ends;
  if (!odm_settings_is_given (settings, "cell") && saved->ends != ODM_ENDS_LINKS
      && saved->cell >= 1) {
    settings->cell = saved->cell;
    odm_settings_note_given (settings, "cell");
  }
  if (!settings->same)
    odm_settings_give_string (settings, "same", saved->same);
  if (!odm_is_set (settings->timezone))
    odm_settings_give_string (settings, "timezone", odm_zone_get_given_name (saved->zone));
}

gboolean
odm_history_adopt_settings (const GPtrArray *inputs, OdmSettings *settings, GError **error)
{
  for (guint i = 0; i < inputs->len; i++) {
    OdmSavedFacts facts;
    OdmKeyRule given;
    /* One that is damaged fails when it is loaded. */
    if (!odm_saved_recognise (inputs->pdata[i])
        || !odm_saved_read_facts (inputs->pdata[i], &facts, NULL))
      continue;
    adopt_key_rule (settings, &facts.keys);
    if (!odm_key_rule_init (&given, settings, error)
        || !check_key_rule (inputs->pdata[i], &facts, &given, error))
      return FALSE;
  }
  return TRUE;
}

/* Formats 1 and 2 do not say whether a zone would move their times. */
static gboolean
check_times_are_known (const OdmHistoryOptions *options, const OdmInput *input,
                       const OdmSavedFacts *facts, GError **error)
{
  const char *zone = odm_zone_get_name (options->keys.zone);
  if (facts->provenance.time_kinds != 0 || facts->n_without_depart == facts->n_trips
      || g_str_equal (zone, "UTC"))
    return TRUE;
  g_autofree char *cause = g_strdup_printf (
      "%s: it does not say whether its times had a zone; if they had, or were Unix times, save a "
      "copy of it with %s, and else save it again from the trips, with %s",
      input->name, ODM_ASSIGN ("timezone", "UTC"), ODM_ASSIGN ("timezone", zone));
  if (options->compares_times || odm_is_set (options->settings->save_history))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s", cause);
  if (facts->n_without_id > 0)
    odm_warn (&options->listener, "%s", cause);
  return TRUE;
}

static gboolean
check_saved (const OdmHistoryOptions *options, const OdmInput *input, const OdmSavedFacts *facts,
             GError **error)
{
  const OdmHistoryNeeds *needs = &options->needs;
  if (!check_key_rule (input, facts, &options->keys, error)
      || !check_times_are_known (options, input, facts, error))
    return FALSE;
  if (facts->keys.window < needs->window
      && (facts->keys.ends != ODM_ENDS_AUTO || options->keys.ends <= ODM_ENDS_LINKS))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: the history was saved with window=%u, which is smaller than window=%u; "
                     "set window=%u, or save it again with the larger window",
                     input->name, facts->keys.window, needs->window, facts->keys.window);
  guint64 n_unusable = count_unusable (facts, needs);
  g_autofree char *lack =
      g_strdup_printf ("depart, which %s needs", ODM_ASSIGN ("neighbours", "past"));
  if (n_unusable > 0 && (n_unusable == facts->n_trips || options->strict))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: %s of its %s trips have no %s; save it again from trips that have",
                     input->name, ODM_COUNT (n_unusable), ODM_COUNT (facts->n_trips), lack);
  if (n_unusable > 0)
    odm_warn (&options->listener, "%s: %s trips have no %s, and were skipped", input->name,
              ODM_COUNT (n_unusable), lack);
  if (facts->n_trips == 0)
    odm_warn (&options->listener, "%s: the saved history is empty: it holds no trips", input->name);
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
  if (facts.keys.window > needs->window && facts.n_trips > 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: saving over it would shrink its window from %u to %u; set window=%u, or "
                     "save to another file",
                     input->name, facts.keys.window, needs->window, facts.keys.window);
  if (count_unusable (&facts, needs) > 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: saving over it would lose %s trips that have no depart; set "
                     "%s, or save to another file",
                     input->name, ODM_COUNT (count_unusable (&facts, needs)),
                     ODM_ASSIGN ("neighbours", "others"));
  return TRUE;
}

static gboolean
add_saved_trip (OdmPastTrip *past, gpointer data, GError **error)
{
  Loader *loader = data;
  if (!odm_trip_meets_needs (&past->trip, &loader->options->needs)) {
    loader->counts->n_bad_records++;
    return TRUE;
  }
  if (loader->places_times) {
    past->label.depart = odm_zone_from_local (loader->options->keys.zone, past->label.depart);
    past->trip.finish = past->label.depart + past->label.eta;
    if (!past->trip.has_id)
      odm_past_trip_take_fingerprint (past, loader->options->keys.ends);
  }
  odm_label_renumber (&past->label, loader->counts->provenance.n_records);
  return add_trip (loader, past, error);
}

gboolean
odm_history_read_saved (const OdmHistoryOptions *options, const OdmInput *input,
                        gboolean with_details, OdmSaved *saved, OdmCancel *cancel, GError **error)
{
  return odm_saved_read (input, with_details, options->build.threads, saved, cancel, error)
         && check_saved (options, input, &saved->facts, error);
}

static gboolean
add_saved (Loader *loader, const OdmInput *input, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!odm_history_read_saved (loader->options, input, TRUE, &saved, loader->cancel, error))
    return FALSE;
  loader->counts->expected_trips = loader->counts->n_trips + saved.facts.n_trips;
  loader->places_times = must_place_times (&saved.facts, loader->options);
  if (!note_time_kinds (
          loader, loader->places_times ? ODM_INSTANTS : saved.facts.provenance.time_kinds, error)
      || !odm_index_unpack (saved.index, &saved.labels, (OdmRange){ 0, saved.facts.n_trips },
                            add_saved_trip, loader, loader->cancel, error))
    return FALSE;
  loader->counts->provenance.n_records += saved.facts.provenance.n_records;
  loader->counts->provenance.learnt |= saved.facts.provenance.learnt;
  report_progress (loader, loader->bytes_done += input->size);
  return TRUE;
}

gboolean
odm_history_is_index (const GPtrArray *inputs, const OdmHistoryOptions *options)
{
  const OdmHistoryNeeds *needs = &options->needs;
  OdmSavedFacts facts;
  return inputs->len == 1 && odm_saved_recognise (inputs->pdata[0])
         && odm_saved_read_facts (inputs->pdata[0], &facts, NULL)
         && facts.keys.window == needs->window && count_unusable (&facts, needs) == 0
         && !must_place_times (&facts, options);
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
  if (odm_repeats_end_input (&loader->repeats) && !loader->options->is_unique)
    odm_warn (&loader->options->listener,
              "%s%s: holds trips that an earlier input holds too, so they count twice; give "
              "history either a saved history or the files that it was made from",
              inputs[0]->name, n_raw > 1 ? " or a file after it" : "");
  return MAX (n_raw, 1);
}

gboolean
odm_history_read (OdmLoadCounts *counts, const GPtrArray *inputs, const OdmHistoryOptions *options,
                  void (*settle) (OdmEndsKind ends, gpointer data), OdmPastTripFunc take,
                  gpointer data, OdmCancel *cancel, GError **error)
{
  Loader loader = { .counts = counts,
                    .options = options,
                    .settle = settle,
                    .take = take,
                    .data = data,
                    .cancel = cancel,
                    .n_inputs = inputs->len };
  const OdmInput *const *each = (const OdmInput *const *) inputs->pdata;
  for (guint i = 0; i < inputs->len; i++)
    loader.bytes_total += each[i]->size;
  if (!options->is_unique)
    warn_of_files_named_twice (&loader, each, inputs->len);
  for (gsize n_done = 0, n_added; n_done < inputs->len; n_done += n_added)
    if ((n_added = add_some_inputs (&loader, each + n_done, inputs->len - n_done, error)) == 0)
      return FALSE;
  return TRUE;
}
