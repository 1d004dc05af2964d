#include "read/dialect/layouts/walk.h"

#include "read/dialect/layouts/column-map.h"
#include "read/dialect/layouts/envelopes.h"
#include "read/dialect/layouts/layout.h"
#include "read/keep/kept.h"

/* So many false starts mean that the bytes are not records, and the guess gives up. */
#define MOST_GUESSES 2048

typedef enum {
  AT_TOP,
  IN_LIST,
  IN_KEYED_MAP,
  IN_WRAPPER, /* after its records */
} Place;

/* A guess cannot know what was open where it began. It takes maps for the records of a list of
 * unknown length, and then only arrays, which mean the same whatever came before. */
typedef struct {
  gboolean is_made;
  gboolean began_at_top;
  gboolean has_left_list;
  gsize n_listed; /* once it has */
} Guess;

typedef struct {
  Place place;
  OdmContainer list; /* of the records, which may be a keyed map */
  OdmContainer map;  /* the wrapper */
  OdmContainer outer_map;
  gboolean is_nested; /* in that */
  gboolean is_counted, has_begun;
  gboolean is_wrapped, has_usual_name, wraps_map;
  gboolean has_met_wrapper;  /* so a later one without records is no bad record */
  gboolean maps_are_records; /* one at the top was, which spares the others layout detection */
  Guess guess;
} State;

G_STATIC_ASSERT (sizeof (State) <= sizeof (OdmFormatState));

/* Each step changes the state only if it succeeds, so one that is short of bytes can be retried. */
typedef struct {
  const OdmSyntax *syntax;
  OdmScanner scanner;
  OdmCursor *cursor;
  const OdmRecordType *type;
  State *state;
  GError **error;
} Walk;

static Walk
start_walk (const OdmSyntax *syntax, OdmCursor *cursor, GError **error)
{
  return (Walk){ syntax,
                 odm_scanner_open (syntax, odm_cursor_get_text (cursor), cursor->rows),
                 cursor,
                 cursor->rows->records.schema->type,
                 (State *) &cursor->state,
                 error };
}

/* The scanner is at the start of something. Leaves it alone if it belongs to the next range. */
static OdmScanResult
arrive (Walk *walk)
{
  OdmCursor *cursor = walk->cursor;
  cursor->at = walk->scanner.at;
  return odm_cursor_offset (cursor, cursor->at) < cursor->stop_offset ? ODM_SCAN_OK
                                                                      : ODM_SCAN_SHORT;
}

/* Scans the whole record once more, so that those without kept keys pay nothing for this. */
static OdmScanResult
keep_values (Walk *walk, const guint8 *start)
{
  OdmRows *rows = walk->cursor->rows;
  OdmScanner scanner = walk->scanner;
  OdmValue name = { 0 }, value = { 0 };
  if (!odm_schema_check_keeps_by_name (rows->records.schema, walk->error))
    return ODM_SCAN_REFUSED;
  scanner.at = start;
  ODM_TRY (walk->syntax->value (&scanner, &value));
  OdmContainer map = odm_container_open (&value);
  for (gboolean has_item; map.is_map; odm_container_count (&map)) {
    ODM_TRY (odm_scan_item (&scanner, &map, &has_item, &name, &value));
    if (!has_item)
      break;
    OdmColumnBuilder *column =
        name.kind == ODM_VALUE_STRING ? odm_rows_find_kept (rows, odm_text_of (&name)) : NULL;
    ODM_TRY (column ? odm_kept_scan (column, odm_rows_count (rows), &scanner, &value, &(gsize){ 0 },
                                     walk->error)
                    : walk->syntax->skip_contents (&scanner, &value, 1));
  }
  return ODM_SCAN_OK;
}

/* The scanner is after the record that began at `start`. */
static OdmScanResult
add_record (Walk *walk, const guint8 *start)
{
  OdmCursor *cursor = walk->cursor;
  if ((gsize) (walk->scanner.at - cursor->at) > ODM_LARGEST_RECORD)
    return ODM_SCAN_TOO_LARGE;
  if (odm_schema_keeps (cursor->rows->records.schema))
    ODM_TRY (keep_values (walk, start));
  return odm_rows_add (cursor->rows, odm_cursor_offset (cursor, cursor->at), walk->error)
             ? ODM_SCAN_OK
             : ODM_SCAN_REFUSED;
}

static OdmScanResult
take_record (Walk *walk)
{
  const guint8 *start = walk->scanner.at;
  ODM_TRY (walk->syntax->record (&walk->scanner));
  return add_record (walk, start);
}

static OdmScanResult
enter (Walk *walk, Place place, OdmContainer *container)
{
  OdmValue header;
  ODM_TRY (walk->syntax->value (&walk->scanner, &header));
  *container = odm_container_open (&header);
  walk->state->place = place;
  return ODM_SCAN_OK;
}

static void
leave_records (State *state)
{
  state->place = state->is_wrapped ? IN_WRAPPER : AT_TOP;
  state->is_wrapped = FALSE;
}

/* ---- At the top ---- */

/* Layout detection has seen all the bytes that this needs. */
static OdmScanResult
enter_map_of_records (Walk *walk, OdmShape shape)
{
  if (shape == ODM_SHAPE_KEYED)
    return enter (walk, IN_KEYED_MAP, &walk->state->list);
  ODM_TRY (odm_column_map_read (&walk->scanner, walk->cursor, walk->error));
  leave_records (walk->state);
  return ODM_SCAN_OK;
}

static OdmScanResult
enter_wrapper (Walk *walk, const OdmMapLayout *layout)
{
  State *state = walk->state;
  walk->scanner.at = layout->records_at;
  state->place = IN_LIST;
  state->list = layout->list;
  state->map = layout->map;
  odm_container_count (&state->map);
  state->is_nested = layout->is_nested;
  state->outer_map = layout->outer_map;
  state->is_wrapped = state->has_met_wrapper = TRUE;
  state->has_usual_name = layout->has_usual_name;
  state->wraps_map = layout->wraps_map;
  return layout->wraps_map ? enter_map_of_records (walk, layout->wrapped_shape) : ODM_SCAN_OK;
}

static OdmScanResult
detect_layout (Walk *walk, OdmMapLayout *layout)
{
  OdmScanner *scanner = &walk->scanner;
  gboolean may_be_empty = !walk->state->has_begun || walk->state->has_met_wrapper;
  OdmScanResult result = odm_detect_layout (scanner, may_be_empty, layout);
  walk->cursor->has_own_limit = result == ODM_SCAN_SHORT;
  const guint8 *reach = result == ODM_SCAN_SHORT ? scanner->end : scanner->at;
  if ((gsize) (reach - walk->cursor->at) <= ODM_LARGEST_COLUMN_MAP)
    return result;
  return odm_refuse_large_map (walk->type, walk->error);
}

static OdmScanResult
take_if_envelope (Walk *walk, const OdmMapLayout *layout, gboolean *is_taken)
{
  OdmScanner scanner = walk->scanner;
  const guint8 *content = NULL;
  *is_taken = FALSE;
  if (layout->shape == ODM_SHAPE_RECORD) {
    ODM_TRY (walk->syntax->record (&scanner));
    if (odm_records_get_marker (scanner.records) > ODM_MARKER_WRONG)
      return ODM_SCAN_OK;
  } else if (layout->shape != ODM_SHAPE_KEYED && layout->shape != ODM_SHAPE_NESTED_WRAPPER
             && (!layout->wraps_map || layout->has_usual_name)) {
    return ODM_SCAN_OK;
  }
  ODM_TRY (odm_open_envelope (&walk->scanner, &content));
  if (!(*is_taken = content != NULL))
    return ODM_SCAN_OK;
  scanner.at = content;
  ODM_TRY (walk->syntax->record (&scanner));
  return add_record (walk, content);
}

static OdmScanResult
take_unknown_map (Walk *walk)
{
  const char *many = walk->type->many;
  OdmMapLayout layout;
  ODM_TRY (detect_layout (walk, &layout));
  walk->scanner.at = walk->cursor->at;
  gboolean is_taken;
  ODM_TRY (take_if_envelope (walk, &layout, &is_taken));
  if (is_taken)
    return ODM_SCAN_OK;
  switch (layout.shape) {
    case ODM_SHAPE_WRAPPER:
      return enter_wrapper (walk, &layout);
    case ODM_SHAPE_KEYED:
    case ODM_SHAPE_COLUMNS:
      return enter_map_of_records (walk, layout.shape);
    case ODM_SHAPE_RECORD_OF_RECORDS:
      return ODM_REFUSE (walk->error,
                         "this map holds %s, and has %s of its own too; name the key of the %s "
                         "'%s', or save them as an array",
                         many, walk->type->marker, many, many);
    case ODM_SHAPE_NESTED_WRAPPER:
      return ODM_REFUSE (walk->error, "the %s lie in a map inside this map; save them as an array",
                         many);
    case ODM_SHAPE_SPLIT_TABLE:
      return ODM_REFUSE (walk->error, "this table keeps the names of its columns apart from its "
                                      "rows; save it with orient='records'");
    default:
      ODM_TRY (walk->syntax->record (&walk->scanner));
      gboolean is_marked = odm_records_get_marker (walk->scanner.records) > ODM_MARKER_WRONG;
      ODM_TRY (add_record (walk, walk->cursor->at));
      /* A map without a marker says nothing about those after it. */
      walk->state->maps_are_records = is_marked;
      return ODM_SCAN_OK;
  }
}

static OdmScanResult
step_at_top (Walk *walk)
{
  State *state = walk->state;
  OdmValueKind kind;
  OdmScanResult result = walk->syntax->peek (&walk->scanner, &kind);
  if (result == ODM_SCAN_SHORT && walk->cursor->is_last)
    walk->cursor->at = walk->scanner.at;
  ODM_TRY (result);
  ODM_TRY (arrive (walk));
  if (kind == ODM_VALUE_LIST)
    return enter (walk, IN_LIST, &state->list);
  if (kind == ODM_VALUE_MAP && state->maps_are_records)
    return take_record (walk);
  if (kind == ODM_VALUE_MAP && !state->guess.is_made)
    return take_unknown_map (walk);
  return ODM_REFUSE (walk->error,
                     "expected a map or an array, but found the byte 0x%02x; the file is damaged "
                     "or has other data after its %s",
                     *walk->scanner.at, walk->type->many);
}

/* ---- Inside ---- */

static gboolean
is_in_guessed_list (const State *state)
{
  return state->guess.is_made && !state->guess.began_at_top && !state->guess.has_left_list;
}

static OdmScanResult
leave_list (State *state)
{
  if (is_in_guessed_list (state)) {
    state->guess.has_left_list = TRUE;
    state->guess.n_listed = ODM_UNCOUNTED - state->list.left;
  }
  leave_records (state);
  return ODM_SCAN_OK;
}

static OdmScanResult
step_in_list (Walk *walk)
{
  State *state = walk->state;
  gboolean has_item;
  ODM_TRY (walk->syntax->next (&walk->scanner, &state->list, &has_item));
  if (!has_item)
    return leave_list (state);
  ODM_TRY (arrive (walk));
  if (state->is_counted && is_in_guessed_list (state)) {
    OdmValueKind kind;
    ODM_TRY (walk->syntax->peek (&walk->scanner, &kind));
    if (kind != ODM_VALUE_MAP)
      return leave_list (state);
  }
  ODM_TRY (take_record (walk));
  odm_container_count (&state->list);
  return ODM_SCAN_OK;
}

static OdmScanResult
take_keyed_record (Walk *walk, const OdmValue *id)
{
  OdmRecords *records = walk->scanner.records;
  const OdmKey *key = &records->schema->map_key;
  const guint8 *start = walk->scanner.at;
  ODM_TRY (walk->syntax->record (&walk->scanner));
  OdmRecord *record = odm_records_current (records);
  if (key->name && !(record->fields >> key->field & 1))
    odm_records_set (records, key, id);
  return add_record (walk, start);
}

/* Only the usual name settles which of two sets of records is meant. */
static OdmScanResult
skip_wrapped_value (Walk *walk)
{
  OdmValue value = { 0 };
  gboolean holds_records = FALSE;
  OdmScanner ahead = walk->scanner;
  OdmShape shape = ODM_SHAPE_RECORD;
  if (walk->state->wraps_map && !walk->state->has_usual_name)
    ODM_TRY (odm_detect_inner_layout (&ahead, &shape));
  ODM_TRY (walk->syntax->value (&walk->scanner, &value));
  const guint8 *contents = walk->scanner.at;
  if (value.kind == ODM_VALUE_LIST && !walk->state->has_usual_name)
    ODM_TRY (odm_detect_records (&walk->scanner, odm_container_open (&value), &holds_records));
  if (holds_records || shape != ODM_SHAPE_RECORD)
    return ODM_REFUSE (walk->error,
                       "a second key of this map holds %s; name the one to read '%s' and put it "
                       "first, or save them as one array",
                       walk->type->many, walk->type->many);
  walk->scanner.at = contents;
  return walk->syntax->skip_contents (&walk->scanner, &value, 1);
}

static OdmScanResult
check_not_own_marker (Walk *walk, const OdmValue *name)
{
  const OdmKey *key = odm_key_of (&walk->scanner, name);
  if (!key || !key->is_marker || odm_key_is_weak (key, walk->scanner.records->schema)
      || (walk->state->place == IN_WRAPPER && walk->state->has_usual_name))
    return ODM_SCAN_OK;
  OdmScanner ahead = walk->scanner;
  OdmValue value = { 0 };
  ODM_TRY (walk->syntax->value (&ahead, &value));
  if (!odm_value_is_list (&value))
    return ODM_SCAN_OK;
  return ODM_REFUSE (walk->error,
                     "this map has %s of its own, after other %s that it holds; put its %s first, "
                     "or save the %s as an array",
                     walk->type->marker, walk->type->many, walk->type->marker, walk->type->many);
}

static OdmScanResult
step_in_map (Walk *walk)
{
  State *state = walk->state;
  OdmValue name = { 0 };
  gboolean has_item;
  OdmContainer *map = state->place == IN_KEYED_MAP ? &state->list : &state->map;
  ODM_TRY (walk->syntax->next (&walk->scanner, map, &has_item));
  if (!has_item && state->place == IN_WRAPPER && state->is_nested) {
    state->map = state->outer_map;
    odm_container_count (&state->map);
    state->is_nested = state->has_usual_name = FALSE;
    return ODM_SCAN_OK;
  }
  if (!has_item) {
    leave_records (state);
    return ODM_SCAN_OK;
  }
  ODM_TRY (arrive (walk));
  ODM_TRY (walk->syntax->key (&walk->scanner, &name));
  ODM_TRY (check_not_own_marker (walk, &name));
  ODM_TRY (state->place == IN_KEYED_MAP ? take_keyed_record (walk, &name)
                                        : skip_wrapped_value (walk));
  odm_container_count (map);
  return ODM_SCAN_OK;
}

static OdmScanResult
step (Walk *walk)
{
  Place place = walk->state->place;
  return place == IN_LIST  ? step_in_list (walk)
         : place == AT_TOP ? step_at_top (walk)
                           : step_in_map (walk);
}

static gboolean
fail_on_byte (const Walk *walk)
{
  guint8 byte = *walk->scanner.at;
  if (byte == '\'' && walk->syntax == &odm_syntax_json)
    return odm_fail (walk->error, ODM_JOB_ERROR_FORMAT,
                     "byte %s is a single quote, which JSON does not have; if Python printed this, "
                     "write it with json.dumps instead",
                     ODM_COUNT (odm_cursor_offset (walk->cursor, walk->scanner.at)));
  g_autofree char *shown =
      g_ascii_isgraph (byte) ? g_strdup_printf ("'%c'", byte) : g_strdup_printf ("0x%02x", byte);
  return odm_fail (walk->error, ODM_JOB_ERROR_FORMAT,
                   "byte %s is %s, which is invalid %s there; the file is damaged or was not saved "
                   "as %s, so copy or write it again",
                   ODM_COUNT (odm_cursor_offset (walk->cursor, walk->scanner.at)), shown,
                   walk->syntax->name, walk->syntax->name);
}

gboolean
odm_walk_parse (const OdmSyntax *syntax, OdmCursor *cursor, GError **error)
{
  Walk walk = start_walk (syntax, cursor, error);
  OdmScanResult result;
  walk.state->is_counted = syntax->is_counted;
  while ((result = step (&walk)) == ODM_SCAN_OK) {
    cursor->at = walk.scanner.at;
    walk.state->has_begun = TRUE;
  }
  switch (result) {
    case ODM_SCAN_INVALID:
      return fail_on_byte (&walk);
    case ODM_SCAN_TOO_DEEP:
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "values are nested deeper than the limit of %d; if they are not meant to "
                       "be, the file is damaged",
                       ODM_DEEPEST_NESTING);
    case ODM_SCAN_TOO_LARGE:
      return odm_fail_record_too_large (error);
    case ODM_SCAN_TOO_LONG:
      return odm_fail_list_too_long (cursor->rows->records.schema, error);
    default:
      return result == ODM_SCAN_SHORT;
  }
}

gboolean
odm_walk_may_end (const OdmFormatState *format_state, GError **error)
{
  const State *state = (const State *) format_state;
  if (state->place == AT_TOP)
    return TRUE;
  if (state->place == IN_LIST && state->is_counted)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "the input ends before the last %s of the records that its array announces; "
                     "it is truncated, so copy or write it again",
                     ODM_COUNT (state->list.left));
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the input ends inside %s; it is truncated, so copy or write it again",
                   state->place == IN_LIST ? "an array" : "a map");
}

/* ---- From the middle ---- */

/* A map whose first key is a string: a cheap test before the full one. */
static gboolean
could_start_record (const OdmSyntax *syntax, OdmScanner scanner)
{
  const guint8 *start = scanner.at;
  OdmValueKind kind;
  OdmValue value;
  gboolean has_item;
  if (g_ascii_isspace (*start) || syntax->peek (&scanner, &kind) != ODM_SCAN_OK
      || kind != ODM_VALUE_MAP || scanner.at != start
      || syntax->value (&scanner, &value) != ODM_SCAN_OK || value.kind != ODM_VALUE_MAP)
    return FALSE;
  OdmContainer map = odm_container_open (&value);
  return syntax->next (&scanner, &map, &has_item) == ODM_SCAN_OK && has_item
         && syntax->key (&scanner, &value) == ODM_SCAN_OK && value.kind == ODM_VALUE_STRING;
}

/* A number's last byte can pass for a map that takes whole records for its further keys. */
static gboolean
has_only_string_keys (const OdmSyntax *syntax, OdmScanner scanner)
{
  OdmValue name = { 0 }, value = { 0 };
  if (syntax->value (&scanner, &value) != ODM_SCAN_OK)
    return FALSE;
  OdmContainer map = odm_container_open (&value);
  for (gboolean has_item; odm_scan_item (&scanner, &map, &has_item, &name, &value) == ODM_SCAN_OK;
       odm_container_count (&map))
    if (!has_item || name.kind != ODM_VALUE_STRING
        || syntax->skip_contents (&scanner, &value, 1) != ODM_SCAN_OK)
      return !has_item;
  return FALSE;
}

/* Bytes inside a float64 can pass for a map that swallows the real keys after it. Such a map has
 * too few pairs, so what follows it is a key, as it is after a map inside a record. */
static gboolean
starts_record (const Walk *walk, gboolean *is_listed)
{
  OdmScanner scanner = walk->scanner;
  if (walk->syntax->record (&scanner) != ODM_SCAN_OK
      || odm_records_get_marker (scanner.records) == ODM_MARKER_ABSENT)
    return FALSE;
  OdmContainer list = { .left = ODM_UNCOUNTED, .needs_comma = TRUE };
  OdmValueKind kind;
  gboolean has_item;
  *is_listed = walk->syntax->next (&scanner, &list, &has_item) == ODM_SCAN_OK;
  OdmScanResult result = walk->syntax->peek (&scanner, &kind);
  return result == ODM_SCAN_SHORT || (result == ODM_SCAN_OK && kind != ODM_VALUE_NIL);
}

gboolean
odm_walk_guess (const OdmSyntax *syntax, OdmCursor *cursor)
{
  Walk walk = start_walk (syntax, cursor, NULL);
  gboolean is_listed;
  for (guint guesses = 0; walk.scanner.at < cursor->end && guesses < MOST_GUESSES;
       walk.scanner.at++) {
    if (!could_start_record (syntax, walk.scanner))
      continue;
    if (has_only_string_keys (syntax, walk.scanner) && starts_record (&walk, &is_listed)) {
      cursor->at = walk.scanner.at;
      *walk.state = (State){ .place = is_listed ? IN_LIST : AT_TOP,
                             .list = { .left = ODM_UNCOUNTED },
                             .maps_are_records = !is_listed,
                             .guess = { .is_made = TRUE, .began_at_top = !is_listed } };
      return TRUE;
    }
    odm_rows_flush (cursor->rows); /* frees the strings that the attempt rewrote */
    guesses++;
  }
  return FALSE;
}

static gboolean
follow_guess (State *known, const State *guessed)
{
  known->place = guessed->place;
  known->list = guessed->list;
  return TRUE;
}

static gboolean
join_in_list (State *known, const State *guessed)
{
  if (guessed->guess.began_at_top || (!known->is_counted && known->list.needs_comma))
    return FALSE;
  /* If the counts differ, what the guess took for the next array was a bad record in this one. */
  if (guessed->guess.has_left_list)
    return !known->is_wrapped && (!known->is_counted || guessed->guess.n_listed == known->list.left)
           && follow_guess (known, guessed);
  gsize n_listed = ODM_UNCOUNTED - guessed->list.left, left = known->list.left - n_listed;
  if (n_listed > known->list.left || (left == 0 && known->is_wrapped))
    return FALSE;
  known->list = guessed->list;
  known->list.left = left;
  known->place = left > 0 ? IN_LIST : AT_TOP;
  return TRUE;
}

gboolean
odm_walk_join (OdmFormatState *known_state, const OdmFormatState *guessed_state)
{
  State *known = (State *) known_state;
  const State *guessed = (const State *) guessed_state;
  if (!guessed->guess.is_made) {
    *known = *guessed;
    return TRUE;
  }
  if (known->place == IN_LIST)
    return join_in_list (known, guessed);
  if (known->place != AT_TOP || !known->maps_are_records)
    return FALSE;
  /* Without commas, maps one after another look just like the items of a list. */
  if (!guessed->guess.began_at_top && !known->is_counted)
    return FALSE;
  return is_in_guessed_list (guessed) || follow_guess (known, guessed);
}
