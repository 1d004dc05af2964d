/* MessagePack input: maps, and arrays of maps, one after another. */
#include "read/format.h"
#include "read/scanner.h"
#include "support/error.h"

/* So many false starts mean that the bytes are not trips, and the guess gives up. */
#define MOST_GUESSES 2048

typedef struct {
  guint64 records_due; /* in the array that is open */

  /* A guess cannot know whether an array was open where it began. Up to the first array header it
   * takes maps alone, which mean the same inside an array and outside one. */
  gboolean has_met_array;
  guint64 maps_before_array;
} State;

G_STATIC_ASSERT (sizeof (State) <= sizeof (OdmFormatState));

static gboolean
starts_map (guint8 tag)
{
  return (tag & 0xf0) == 0x80 || tag == 0xde || tag == 0xdf;
}

static gboolean
starts_array (guint8 tag)
{
  return (tag & 0xf0) == 0x90 || tag == 0xdc || tag == 0xdd;
}

static gboolean
recognise (const guint8 *bytes, gsize size)
{
  return size == 0 || starts_map (bytes[0]) || starts_array (bytes[0]);
}

static OdmScanner
scanner_at (const guint8 *at, const guint8 *end)
{
  return (OdmScanner){ at, end, odm_runs_available ()[0] };
}

static gboolean
fail_to_scan (OdmScanResult result, guint64 offset, GError **error)
{
  switch (result) {
    case ODM_SCAN_INVALID:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "byte %s is 0xc1, which is invalid in MessagePack; the file is damaged, so "
                       "copy or write it again",
                       ODM_COUNT (offset));
    case ODM_SCAN_TOO_DEEP:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "values are nested deeper than the limit of %d; if they are not meant to "
                       "be, the file is damaged",
                       ODM_DEEPEST_NESTING);
    case ODM_SCAN_TOO_MANY_LINKS:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "the trip has more than the limit of %s links; if it is not meant to, the "
                       "file is damaged",
                       ODM_COUNT (ODM_MOST_LINKS));
    default:
      return odm_fail_record_too_large (error);
  }
}

static OdmScanResult
open_array (OdmScanner *scanner, State *state)
{
  OdmValue header;
  OdmScanResult result = odm_scan_value (scanner, &header);
  if (result == ODM_SCAN_OK) {
    state->records_due = header.size;
    state->has_met_array = TRUE;
  }
  return result;
}

static void
count_record (State *state)
{
  if (state->records_due > 0)
    state->records_due--;
  else if (!state->has_met_array)
    state->maps_before_array++;
}

static gboolean
parse (OdmCursor *cursor, GError **error)
{
  State *state = (State *) &cursor->state;
  OdmScanner scanner = scanner_at (cursor->at, cursor->end);
  for (; scanner.at < scanner.end; cursor->at = scanner.at) {
    guint64 offset = odm_cursor_offset (cursor, scanner.at);
    if (offset >= cursor->stop_offset)
      break;
    gboolean is_record = state->records_due > 0 || starts_map (*scanner.at);
    if (!is_record && !starts_array (*scanner.at))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "expected a map or an array, but found the byte 0x%02x; the file is damaged "
                       "or has other data after its trips",
                       *scanner.at);
    OdmScanResult result = is_record ? odm_scan_record (&scanner, &cursor->rows->record)
                                     : open_array (&scanner, state);
    if (result == ODM_SCAN_SHORT)
      break;
    if (result != ODM_SCAN_OK)
      return fail_to_scan (result, odm_cursor_offset (cursor, scanner.at), error);
    if (!is_record)
      continue;
    if ((gsize) (scanner.at - cursor->at) > ODM_LARGEST_RECORD)
      return odm_fail_record_too_large (error);
    if (!odm_rows_add (cursor->rows, offset, error))
      return FALSE;
    count_record (state);
  }
  return TRUE;
}

static gboolean
may_end (const OdmFormatState *format_state, GError **error)
{
  const State *state = (const State *) format_state;
  if (state->records_due == 0)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the input ends before the last %s of the records that its array announces; it "
                   "is truncated, so copy or write it again",
                   ODM_COUNT (state->records_due));
}

/* A map whose first key is a string: a cheap test before the full one. */
static gboolean
could_start_trip (OdmScanner scanner)
{
  OdmValue map, key;
  return starts_map (*scanner.at) && odm_scan_value (&scanner, &map) == ODM_SCAN_OK && map.size > 0
         && odm_scan_value (&scanner, &key) == ODM_SCAN_OK && key.kind == ODM_VALUE_STRING;
}

/* Bytes inside a float64 can pass for a map that swallows the real keys after it. Such a map has
 * too few pairs, so what follows it is a key. */
static gboolean
starts_trip (OdmScanner scanner, OdmRecord *record)
{
  return odm_scan_record (&scanner, record) == ODM_SCAN_OK && record->keys[ODM_FIELD_LINK_ID]
         && (scanner.at == scanner.end || starts_map (*scanner.at) || starts_array (*scanner.at));
}

static gboolean
guess (OdmCursor *cursor)
{
  OdmScanner scanner = scanner_at (cursor->at, cursor->end);
  for (guint guesses = 0; scanner.at < scanner.end && guesses < MOST_GUESSES; scanner.at++) {
    if (!could_start_trip (scanner))
      continue;
    if (starts_trip (scanner, &cursor->rows->record)) {
      cursor->at = scanner.at;
      return TRUE;
    }
    guesses++;
  }
  return FALSE;
}

static gboolean
join (OdmFormatState *known_state, const OdmFormatState *guessed_state)
{
  State *known = (State *) known_state;
  const State *guessed = (const State *) guessed_state;
  guint64 still_due = known->records_due - MIN (known->records_due, guessed->maps_before_array);
  /* What the guess took for the next array was then a bad record inside this one. */
  if (guessed->has_met_array && still_due > 0)
    return FALSE;
  known->records_due = guessed->has_met_array ? guessed->records_due : still_due;
  return TRUE;
}

const OdmFormat odm_format_msgpack = { recognise, parse, may_end, guess, join };
