/* Arrow's streaming format. The Arrow library finds the record batches in it. */
#include "io/arrow-loader.h"
#include "read/format.h"
#include "read/formats/arrow-limits.h"
#include "read/formats/arrow.h"
#include "read/geo/columns.h"
#include "read/sample.h"

#define CONTINUATION "\xff\xff\xff\xff"

typedef struct {
  const OdmArrowLibrary *library;
  gpointer decoder;
  bool has_ended;
  OdmArrowTally tally;
  guint64 batch_start; /* as the input is stored */
} State;

typedef struct {
  OdmCursor *cursor;
  gint64 most_bytes;
  GError *error;
} Reading;

static gboolean
check_columns (const OdmArrowView *batch, gsize n_rows, const OdmSchema *schema, GError **error)
{
  g_autoptr (OdmSample) sample = odm_sample_new (NULL);
  sample->is_probe = n_rows == 0 && !error;
  odm_sample_add_batch (sample, batch, n_rows);
  return odm_schema_check_sample (schema, sample, error);
}

/* The rows of a record batch are all held, with those before it, until the parser takes them. */
static gboolean
make_room (Reading *reading, const OdmArrowView *batch, gsize n_rows)
{
  const OdmRows *rows = reading->cursor->rows;
  double room = (double) reading->most_bytes - (double) odm_column_builder_count_bytes (rows->table)
                - (double) odm_column_builder_count_bytes (rows->kept);
  double size = odm_arrow_measure (batch, rows->records.schema, 0, n_rows, room);
  if (size > room)
    return odm_fail_to_unpack (&reading->error);
  reading->cursor->n_unpacked += (gsize) size;
  return TRUE;
}

static bool
read_batch (const OdmArrowSchema *types, const OdmArrowArray *array, void *data)
{
  Reading *reading = data;
  State *state = (State *) &reading->cursor->state;
  OdmRows *rows = reading->cursor->rows;
  const OdmSchema *schema = rows->records.schema;
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, array);
  OdmArrowTable table;
  gsize n_rows = (gsize) array->length;
  g_autoptr (OdmGeoColumns) shapes = odm_geo_columns_new (types, schema, &reading->error);
  if (shapes)
    odm_geo_columns_apply (shapes, &view, n_rows);
  gboolean is_read = shapes
                     && (check_columns (&view, 0, schema, NULL)
                         || check_columns (&view, n_rows, schema, &reading->error))
                     && odm_arrow_table_init (&table, &view, schema, &reading->error)
                     && make_room (reading, &view, n_rows);
  for (gsize row = 0, end; is_read && row < n_rows; row = end) {
    end = odm_arrow_cut_slice (&view, schema, row, n_rows, &state->tally, &reading->error);
    is_read = end > row && odm_arrow_table_read (&table, row, end, rows, &reading->error);
    odm_rows_flush (rows);
  }
  state->batch_start = state->tally.n_stored;
  return is_read;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  State *state = (State *) &cursor->state;
  if (!state->library && !(state->library = odm_arrow_library_get (error)))
    return FALSE;
  if (!state->library->new_decoder)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "this is an Arrow stream; pass pyarrow.ipc.open_stream(path) instead");
  if (!state->decoder)
    state->decoder = state->library->new_decoder ();
  state->tally.n_stored = cursor->n_stored;
  Reading reading = { cursor, .most_bytes =
                                  odm_arrow_limit_at_once (cursor->rows->records.schema,
                                                           cursor->n_stored - state->batch_start) };
  OdmArrowFault fault;
  if (!state->library->decode (state->decoder, cursor->at, (gsize) (cursor->end - cursor->at),
                               reading.most_bytes, read_batch, &reading, &state->has_ended, &fault))
    return odm_fail_to_decode (&fault, error);
  if (reading.error) {
    g_propagate_error (error, reading.error);
    return FALSE;
  }
  cursor->at = cursor->end;
  return TRUE;
}

/* Arrow allows a stream without its end mark, but every writer that lives to the end writes one. */
static gboolean
may_end (const OdmFormatState *state, GError **error)
{
  return ((const State *) state)->has_ended
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "the Arrow stream lacks its end; it is truncated, so close its writer, or "
                      "copy it again");
}

static void
clear (OdmFormatState *any_state)
{
  const State *state = (const State *) any_state;
  if (state->decoder)
    state->library->free_decoder (state->decoder);
}

static OdmDetection
recognise (const guint8 *bytes, gsize size)
{
  if (memcmp (bytes, CONTINUATION, MIN (size, strlen (CONTINUATION))) != 0)
    return ODM_DETECTED_NO;
  return size < strlen (CONTINUATION) ? ODM_DETECTED_UNSURE : ODM_DETECTED_YES;
}

const OdmFormat odm_format_arrow_stream = { "Arrow stream", recognise, parse, may_end,
                                            .clear = clear };
