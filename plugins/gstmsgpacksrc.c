/**
 * SECTION:element-msgpacksrc
 *
 * Reads trips, or the GPS fixes that tripcut asks for, from files or from standard input.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=days ! msgpacksink location=all.msgpack
 * ]|
 */
#include "base/input-names.h"
#include "base/source.h"
#include "elements.h"
#include "read/reader.h"
#include "support/threads.h"

G_DECLARE_FINAL_TYPE (GstMsgpackSrc, gst_msgpack_src, GST, MSGPACK_SRC, GstOdmSource)

struct _GstMsgpackSrc {
  GstOdmSource parent;

  /* The object lock protects these. */
  gint64 position, duration;
  char *keys; /* of the last input that has ended */

  GPtrArray *inputs;
  OdmSchema *schema;
  OdmReadOptions options;
  OdmReader *reader; /* NULL before the first read, and after the last */

  /* If a sink wants the inputs' names, each is read as if it were the only one. */
  GStrv names;
  guint n_begun;
  gboolean is_reading, has_rows;
};

G_DEFINE_TYPE (GstMsgpackSrc, gst_msgpack_src, GST_TYPE_ODM_SOURCE)

static GstStructure *
new_stats (gpointer element)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (element));
  const char *keys = GST_MSGPACK_SRC (element)->keys;
  g_autofree char *valid = g_utf8_make_valid (keys ? keys : "", -1);
  return gst_structure_new ("odmatch-input", "fields", G_TYPE_STRING, valid, NULL);
}

/* ---- Streaming ---- */

static gboolean
make_schema (GstMsgpackSrc *self, GError **error)
{
  g_clear_pointer (&self->schema, odm_schema_free);
  self->schema = gst_odm_prepare_reading (GST_BASE_SRC_PAD (self), &self->options, error);
  return self->schema != NULL;
}

static gboolean
begin_reading (GstMsgpackSrc *self, GError **error)
{
  GstPad *pad = GST_BASE_SRC_PAD (self);
  if (self->reader) {
    odm_reader_begin_next_input (self->reader);
  } else {
    /* Elements may have been linked or started since this one was. */
    if (!make_schema (self, error)
        || (gst_odm_peer_wants_names (pad)
            && !(self->names = odm_inputs_list_stems (self->inputs, error))))
      return FALSE;
    self->options.reads_apart = self->names != NULL;
    self->reader = odm_reader_new ((const OdmInput *const *) self->inputs->pdata, self->inputs->len,
                                   &self->options);
  }
  if (self->names)
    gst_odm_push_input_name (pad, self->names[self->n_begun]);
  self->n_begun += self->names ? 1 : self->inputs->len;
  self->is_reading = TRUE;
  self->has_rows = FALSE;
  return TRUE;
}

static void
end_reading (GstMsgpackSrc *self)
{
  char *keys = odm_reader_list_keys (self->reader);
  self->is_reading = FALSE;
  if (self->n_begun == self->inputs->len)
    g_clear_pointer (&self->reader, odm_reader_free);
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  g_free (self->keys);
  self->keys = keys;
}

/* An error ends the pipeline, so the outputs of the inputs before this one must be written first.
 */
static gboolean
fail_after_earlier_inputs (GstMsgpackSrc *self, OdmCancel *cancel)
{
  if (self->names && self->n_begun > 1 && !odm_is_cancelled (cancel)) {
    g_autoptr (GstQuery) drain = gst_query_new_drain ();
    GST_ODM_LOG (self, "waiting for the earlier inputs' rows to be written");
    gst_pad_peer_query (GST_BASE_SRC_PAD (self), drain);
  }
  return FALSE;
}

static gboolean
read_block (GstOdmSource *source, GBytes **block, OdmCancel *cancel, GError **error)
{
  GstMsgpackSrc *self = GST_MSGPACK_SRC (source);
  for (*block = NULL; !*block && (self->is_reading || self->n_begun < self->inputs->len);) {
    if (!(self->is_reading || begin_reading (self, error))
        || !odm_reader_next (self->reader, block, cancel, error))
      return fail_after_earlier_inputs (self, cancel);
    guint64 position = odm_reader_get_counts (self->reader).position;
    if (!*block) {
      *block = self->has_rows ? NULL : odm_reader_new_empty_block (self->reader);
      end_reading (self);
    }
    self->has_rows = TRUE;
    ODM_LOCK (GST_OBJECT_GET_LOCK (self));
    self->position = (gint64) position;
  }
  return TRUE;
}

static gboolean
answer_query (GstBaseSrc *base, GstQuery *query)
{
  GstMsgpackSrc *self = GST_MSGPACK_SRC (base);
  GstFormat format = GST_FORMAT_UNDEFINED;
  gst_odm_needs_answer (query, self, odm_needs_add);
  if (GST_QUERY_TYPE (query) == GST_QUERY_POSITION)
    gst_query_parse_position (query, &format, NULL);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_DURATION)
    gst_query_parse_duration (query, &format, NULL);
  if (format != GST_FORMAT_BYTES)
    return GST_BASE_SRC_CLASS (gst_msgpack_src_parent_class)->query (base, query);

  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  if (GST_QUERY_TYPE (query) == GST_QUERY_POSITION)
    gst_query_set_position (query, format, self->position);
  else
    gst_query_set_duration (query, format, self->duration);
  return GST_QUERY_TYPE (query) == GST_QUERY_POSITION || self->duration >= 0;
}

/* ---- Starting and stopping ---- */

/* -1 if any input is a pipe. */
static gint64
total_size (const GPtrArray *inputs)
{
  gint64 size = 0;
  for (guint i = 0; i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    if (!input->is_regular)
      return -1;
    size += (gint64) input->size;
  }
  return size;
}

static gboolean
open_inputs (GstOdmSource *source, const GPtrArray **files, GError **error)
{
  GstMsgpackSrc *self = GST_MSGPACK_SRC (source);
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  if (!odm_is_set (settings->location))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "there is no input; set location to a file, a folder, a glob, or - for standard input");
  if (!odm_settings_check (settings, ODM_FOR_MSGPACKSRC, error)
      || !(*files = self->inputs = odm_location_expand (settings->location, error))
      || !make_schema (self, error))
    return FALSE;
  ODM_LOCK (GST_OBJECT_GET_LOCK (self));
  self->position = 0;
  self->duration = total_size (self->inputs);
  self->n_begun = 0;
  self->is_reading = FALSE;
  return TRUE;
}

static void
close_inputs (GstOdmSource *source)
{
  GstMsgpackSrc *self = GST_MSGPACK_SRC (source);
  g_clear_pointer (&self->reader, odm_reader_free);
  g_clear_pointer (&self->names, g_strfreev);
  g_clear_pointer (&self->schema, odm_schema_free);
  g_clear_pointer (&self->inputs, g_ptr_array_unref);
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  g_free (GST_MSGPACK_SRC (object)->keys);
  G_OBJECT_CLASS (gst_msgpack_src_parent_class)->finalize (object);
}

static void
gst_msgpack_src_class_init (GstMsgpackSrcClass *klass)
{
  gst_odm_describe_class (
      klass, "Trip file source", "Source/File",
      "Reads trips or GPS fixes from Parquet, Arrow, MessagePack, JSON, CSV or contest text files");

  gst_odm_add_reader_template (klass);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_MSGPACKSRC);
  gst_odm_install_stats (klass, "The keys that the fields were read from, once the input has ended",
                         new_stats);

  GST_BASE_SRC_CLASS (klass)->query = answer_query;
  GST_ODM_SOURCE_CLASS (klass)->open = open_inputs;
  GST_ODM_SOURCE_CLASS (klass)->close = close_inputs;
  GST_ODM_SOURCE_CLASS (klass)->read = read_block;
}

static void
gst_msgpack_src_init (GstMsgpackSrc *self)
{
  self->duration = -1;
}
