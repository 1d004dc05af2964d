#include "read/reader.h"

#include "read/tally.h"
#include "read/workers.h"
#include "support/threads.h"

#define USUAL_PIECE_SIZE ((gsize) 4 << 20)

struct OdmReader {
  OdmSchema *fields;
  OdmWorkers *workers;
  OdmParser *parser; /* for ranges that were guessed wrong */
  OdmTally tally;
  guint64 first_record;
  guint64 bytes_before; /* of the inputs that have ended */
  GError *error;        /* held back until the rows before it are out */

  /* The current input, up to the last piece accepted. */
  guint64 offset, position;
  OdmFormatState state;
};

OdmReader *
odm_reader_new (const OdmInput *const *inputs, gsize n_inputs, const OdmReadOptions *options,
                GError **error)
{
  OdmSchema *fields = odm_trip_schema_new (options->fields, options->history, error);
  if (!fields)
    return NULL;
  OdmReader *reader = g_new0 (OdmReader, 1);
  reader->fields = fields;
  reader->first_record = options->first_record;
  reader->tally = (OdmTally){ .listener = options->listener,
                              .is_strict = options->strict,
                              .is_history = options->history != NULL,
                              .n_records = options->first_record };
  OdmWorkOrder order = { .threads = odm_thread_count (options->threads),
                         .fields = fields,
                         .piece_size =
                             options->piece_size ? options->piece_size : USUAL_PIECE_SIZE };
  reader->parser = odm_parser_new (fields);
  reader->workers = odm_workers_new (inputs, n_inputs, &order);
  return reader;
}

void
odm_reader_free (OdmReader *reader)
{
  odm_workers_free (reader->workers);
  odm_parser_free (reader->parser);
  odm_schema_free (reader->fields);
  g_clear_error (&reader->error);
  g_free (reader);
}

/* A guessed boundary can lie inside a string, so a range counts only if it began exactly where the
 * one before it ended. Any other is parsed again from there, which also words its error rightly. */
static void
verify_range (OdmReader *reader, OdmDelivery *delivery)
{
  OdmPiece *piece = delivery->piece;
  OdmFormatState state = reader->state;
  if (!piece->error && piece->begin == reader->offset && piece->end >= delivery->range_end
      && (!piece->format->join || piece->format->join (&state, &piece->state))) {
    piece->state = state;
  } else {
    odm_piece_free (piece);
    piece = delivery->piece = odm_file_parse_range (delivery->file, reader->parser, reader->offset,
                                                    delivery->range_end, &reader->state);
  }
  piece->is_last = delivery->range_end == (guint64) delivery->file->status.st_size;
}

static gboolean
check_piece (OdmReader *reader, const OdmFile *file, OdmPiece *piece, GError **error)
{
  if (!piece->error && !piece->is_last)
    return TRUE;
  if (!odm_file_is_unchanged (file, error))
    return FALSE;
  if (!piece->error && odm_format_may_end (piece->format, &piece->state, &piece->error))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&piece->error));
  if (piece->format)
    odm_tally_place_error (&reader->tally, file->input->name, piece->end, error);
  else
    g_prefix_error (error, "%s: ", file->input->name);
  return FALSE;
}

static gboolean
end_piece (OdmReader *reader, const OdmFile *file, OdmPiece *piece, GError **error)
{
  if (!check_piece (reader, file, piece, error))
    return FALSE;
  if (piece->is_last) {
    reader->bytes_before += piece->position;
    reader->offset = reader->position = 0;
    reader->state = (OdmFormatState){ 0 };
    return odm_tally_end_input (&reader->tally, file->input->name, error);
  }
  reader->offset = piece->end;
  reader->position = piece->position;
  reader->state = piece->state;
  if (piece->is_quiet)
    odm_tally_warn_early (&reader->tally, file->input->name);
  return TRUE;
}

static void
accept_piece (OdmReader *reader, OdmDelivery *delivery, OdmTrips *trips)
{
  if (!delivery->file) {
    reader->error = g_steal_pointer (&delivery->piece->error);
    return;
  }
  if (delivery->range_end > 0)
    verify_range (reader, delivery);
  OdmPiece *piece = delivery->piece;
  if (!odm_tally_add (&reader->tally, delivery->file->input->name, &piece->parsed, &reader->error))
    return;
  *trips = (OdmTrips){ g_steal_pointer (&piece->parsed.block), piece->is_quiet };
  end_piece (reader, delivery->file, piece, &reader->error);
}

gboolean
odm_reader_next (OdmReader *reader, OdmTrips *trips, OdmCancel *cancel, GError **error)
{
  *trips = (OdmTrips){ 0 };
  while (!trips->block) {
    if (reader->error) {
      g_propagate_error (error, g_error_copy (reader->error));
      return FALSE;
    }
    g_auto (OdmDelivery) delivery = { 0 };
    if (!odm_workers_take (reader->workers, &delivery, cancel, error))
      return FALSE;
    if (!delivery.piece)
      return reader->tally.n_records == reader->first_record
             || odm_schema_check_choices (reader->fields, reader->tally.fields_seen, error);
    accept_piece (reader, &delivery, trips);
  }
  return TRUE;
}

OdmReadCounts
odm_reader_get_counts (const OdmReader *reader)
{
  return (OdmReadCounts){ reader->tally.n_records - reader->first_record,
                          reader->tally.n_bad_records, reader->bytes_before + reader->position };
}
