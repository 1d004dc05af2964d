#include "read/dialect/shapes.h"

#include "read/dialect/column-map.h"
#include "read/dialect/layout.h"
#include "support/error.h"

/* So many false starts mean that the bytes are not trips, and the guess gives up. */
#define MOST_GUESSES 2048

typedef enum {
  AT_TOP,
  IN_LIST,
  IN_KEYED_MAP,
  IN_WRAPPER, /* after its trips */
} Place;

/* A guess cannot know what was open where it began. It takes maps for the trips of a list of
 * unknown length, and then only arrays, which mean the same whatever came before. */
typedef struct {
  gboolean is_made;
  gboolean began_at_top;
  gboolean has_left_list;
  gsize n_listed; /* once it has */
} Guess;

typedef struct {
  Place place;
  OdmContainer list; /* of the trips, which may be a keyed map */
  OdmContainer map;  /* the wrapper */
  gboolean is_counted, has_begun;
  gboolean is_wrapped, is_named_trips, wraps_map;
  gboolean has_met_wrapper; /* so a later one without trips is no bad record */
  gboolean maps_are_trips;  /* one at the top was, which spares the others a survey */
  Guess guess;
} State;

G_STATIC_ASSERT (sizeof (State) <= sizeof (OdmFormatState));

/* Each step changes the state only if it succeeds, so one that is short of bytes can be retried. */
typedef struct {
  const OdmSyntax *syntax;
  OdmScanner scanner;
  OdmCursor *cursor;
  OdmRecord *record;
  State *state;
  GError **error;
} Walk;

static Walk
start_walk (const OdmSyntax *syntax, OdmCursor *cursor, GError **error)
{
  OdmRecord *record = &cursor->rows->record;
  OdmScanner scanner = { cursor->at, cursor->end, odm_runs_available ()[0], record->texts };
  return (Walk){ syntax, scanner, cursor, record, (State *) &cursor->state, error };
}

static OdmScanResult
refuse (Walk *walk, const char *why)
{
  odm_fail (walk->error, ODM_JOB_ERROR_FORMAT, "%s", why);
  return ODM_SCAN_REFUSED;
}

/* The scanner is at the start of something. Leaves it alone if it belongs to the next range. */
static OdmScanResult
arrive (Walk *walk)
{
  OdmCursor *cursor = walk->cursor;
  cursor->at = walk->scanner.at;
  if (!walk->syntax->is_counted)
    odm_record_forget_texts (walk->record);
  return odm_cursor_offset (cursor, cursor->at) < cursor->stop_offset ? ODM_SCAN_OK
                                                                      : ODM_SCAN_SHORT;
}

static OdmScanResult
add_record (Walk *walk)
{
  OdmCursor *cursor = walk->cursor;
  if ((gsize) (walk->scanner.at - cursor->at) > ODM_LARGEST_RECORD)
    return ODM_SCAN_TOO_LARGE;
  return odm_rows_add (cursor->rows, odm_cursor_offset (cursor, cursor->at), walk->error)
             ? ODM_SCAN_OK
             : ODM_SCAN_REFUSED;
}

static OdmScanResult
take_trip (Walk *walk)
{
  ODM_TRY (walk->syntax->record (&walk->scanner, walk->record));
  return add_record (walk);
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
leave_trips (State *state)
{
  state->place = state->is_wrapped ? IN_WRAPPER : AT_TOP;
  state->is_wrapped = FALSE;
}

/* ---- At the top ---- */

/* The survey has seen all the bytes that this needs. */
static OdmScanResult
enter_map_of_trips (Walk *walk, OdmShape shape)
{
  if (shape == ODM_SHAPE_KEYED)
    return enter (walk, IN_KEYED_MAP, &walk->state->list);
  ODM_TRY (odm_column_map_read (walk->syntax, &walk->scanner, walk->cursor, walk->error));
  leave_trips (walk->state);
  return ODM_SCAN_OK;
}

static OdmScanResult
enter_wrapper (Walk *walk, const OdmSurvey *survey)
{
  State *state = walk->state;
  walk->scanner.at = survey->trips_at;
  state->place = IN_LIST;
  state->list = survey->list;
  state->map = survey->map;
  odm_container_count (&state->map);
  state->is_wrapped = state->has_met_wrapper = TRUE;
  state->is_named_trips = survey->is_named_trips;
  state->wraps_map = survey->wraps_map;
  return survey->wraps_map ? enter_map_of_trips (walk, survey->wrapped_shape) : ODM_SCAN_OK;
}

static OdmScanResult
survey_map (Walk *walk, OdmSurvey *survey)
{
  OdmScanner *scanner = &walk->scanner;
  gboolean may_be_empty = !walk->state->has_begun || walk->state->has_met_wrapper;
  OdmScanResult result = odm_survey_map (walk->syntax, scanner, walk->record, may_be_empty, survey);
  walk->cursor->has_own_limit = result == ODM_SCAN_SHORT;
  const guint8 *reach = result == ODM_SCAN_SHORT ? scanner->end : scanner->at;
  if ((gsize) (reach - walk->cursor->at) <= ODM_LARGEST_COLUMN_MAP)
    return result;
  odm_fail_map_too_large (walk->error);
  return ODM_SCAN_REFUSED;
}

static OdmScanResult
take_unknown_map (Walk *walk)
{
  OdmSurvey survey;
  ODM_TRY (survey_map (walk, &survey));
  walk->scanner.at = walk->cursor->at;
  switch (survey.shape) {
    case ODM_SHAPE_WRAPPER:
      return enter_wrapper (walk, &survey);
    case ODM_SHAPE_KEYED:
    case ODM_SHAPE_COLUMNS:
      return enter_map_of_trips (walk, survey.shape);
    case ODM_SHAPE_REFUSED:
      return refuse (walk, survey.why_refused);
    default:
      ODM_TRY (take_trip (walk));
      /* A map without a route says nothing about those after it. */
      walk->state->maps_are_trips =
          walk->record->keys[ODM_FIELD_LINK_ID]
          && walk->record->values[ODM_FIELD_LINK_ID].kind == ODM_VALUE_LIST;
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
  if (kind == ODM_VALUE_MAP && state->maps_are_trips)
    return take_trip (walk);
  if (kind == ODM_VALUE_MAP && !state->guess.is_made)
    return take_unknown_map (walk);
  odm_fail (walk->error, ODM_JOB_ERROR_FORMAT,
            "expected a map or an array, but found the byte 0x%02x; the file is damaged or has "
            "other data after its trips",
            *walk->scanner.at);
  return ODM_SCAN_REFUSED;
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
  leave_trips (state);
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
  ODM_TRY (take_trip (walk));
  odm_container_count (&state->list);
  return ODM_SCAN_OK;
}

static OdmScanResult
refuse_trip_of_trips (Walk *walk)
{
  return refuse (walk, "this map has links of its own, after other trips that it holds; put its "
                       "links first, or save the trips as an array");
}

static OdmScanResult
take_keyed_trip (Walk *walk, const OdmValue *id)
{
  static const OdmKey id_key = { "the trip's key", ODM_FIELD_ORDER_ID };
  ODM_TRY (walk->syntax->record (&walk->scanner, walk->record));
  if (!walk->record->keys[ODM_FIELD_ORDER_ID])
    odm_record_set (walk->record, &id_key, id);
  return add_record (walk);
}

/* Only the name "trips" settles which of two sets of trips is meant. */
static OdmScanResult
skip_wrapped_value (Walk *walk)
{
  OdmValue value = { 0 };
  gboolean holds_trips = FALSE;
  OdmScanner ahead = walk->scanner;
  OdmShape shape = ODM_SHAPE_TRIP;
  if (walk->state->wraps_map && !walk->state->is_named_trips)
    ODM_TRY (odm_survey_inner_map (walk->syntax, &ahead, walk->record, &shape));
  ODM_TRY (walk->syntax->value (&walk->scanner, &value));
  const guint8 *contents = walk->scanner.at;
  if (value.kind == ODM_VALUE_LIST && !walk->state->is_named_trips)
    ODM_TRY (odm_survey_list (walk->syntax, &walk->scanner, odm_container_open (&value),
                              walk->record, &holds_trips));
  if (holds_trips || shape != ODM_SHAPE_TRIP)
    return refuse (walk, "a second key of this map holds trips; name the one to read 'trips' and "
                         "put it first, or save them as one array");
  walk->scanner.at = contents;
  return walk->syntax->skip_contents (&walk->scanner, &value, 1);
}

static OdmScanResult
check_not_own_links (Walk *walk, const OdmValue *name)
{
  const OdmKey *key = odm_key_of (walk->record, name);
  if (!key || key->field != ODM_FIELD_LINK_ID
      || (walk->state->place == IN_WRAPPER && walk->state->is_named_trips))
    return ODM_SCAN_OK;
  OdmScanner ahead = walk->scanner;
  OdmValue value = { 0 };
  ODM_TRY (walk->syntax->value (&ahead, &value));
  return value.kind == ODM_VALUE_LIST || value.kind == ODM_VALUE_NUMPY_ARRAY
             ? refuse_trip_of_trips (walk)
             : ODM_SCAN_OK;
}

static OdmScanResult
step_in_map (Walk *walk)
{
  State *state = walk->state;
  OdmValue name = { 0 };
  gboolean has_item;
  OdmContainer *map = state->place == IN_KEYED_MAP ? &state->list : &state->map;
  ODM_TRY (walk->syntax->next (&walk->scanner, map, &has_item));
  if (!has_item) {
    leave_trips (state);
    return ODM_SCAN_OK;
  }
  ODM_TRY (arrive (walk));
  ODM_TRY (walk->syntax->key (&walk->scanner, &name));
  ODM_TRY (check_not_own_links (walk, &name));
  ODM_TRY (state->place == IN_KEYED_MAP ? take_keyed_trip (walk, &name)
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
  g_autofree char *shown =
      g_ascii_isgraph (byte) ? g_strdup_printf ("'%c'", byte) : g_strdup_printf ("0x%02x", byte);
  return odm_fail (walk->error, ODM_JOB_ERROR_FORMAT,
                   "byte %s is %s, which is invalid %s there; the file is damaged or was not saved "
                   "as %s, so copy or write it again",
                   ODM_COUNT (odm_cursor_offset (walk->cursor, walk->scanner.at)), shown,
                   walk->syntax->name, walk->syntax->name);
}

gboolean
odm_shapes_parse (const OdmSyntax *syntax, OdmCursor *cursor, GError **error)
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
    case ODM_SCAN_TOO_MANY_LINKS:
      return odm_fail_too_many_links (error);
    default:
      return result == ODM_SCAN_SHORT;
  }
}

gboolean
odm_shapes_may_end (const OdmFormatState *format_state, GError **error)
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
could_start_trip (const OdmSyntax *syntax, OdmScanner scanner)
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

/* Bytes inside a float64 can pass for a map that swallows the real keys after it. Such a map has
 * too few pairs, so what follows it is a key, as it is after a map inside a trip. */
static gboolean
starts_trip (const Walk *walk, gboolean *is_listed)
{
  OdmScanner scanner = walk->scanner;
  if (walk->syntax->record (&scanner, walk->record) != ODM_SCAN_OK
      || !walk->record->keys[ODM_FIELD_LINK_ID])
    return FALSE;
  OdmContainer list = { .left = ODM_UNCOUNTED, .needs_comma = TRUE };
  OdmValueKind kind;
  gboolean has_item;
  *is_listed = walk->syntax->next (&scanner, &list, &has_item) == ODM_SCAN_OK;
  OdmScanResult result = walk->syntax->peek (&scanner, &kind);
  return result == ODM_SCAN_SHORT || (result == ODM_SCAN_OK && kind != ODM_VALUE_NIL);
}

gboolean
odm_shapes_guess (const OdmSyntax *syntax, OdmCursor *cursor)
{
  Walk walk = start_walk (syntax, cursor, NULL);
  gboolean is_listed;
  for (guint guesses = 0; walk.scanner.at < cursor->end && guesses < MOST_GUESSES;
       walk.scanner.at++) {
    if (!could_start_trip (syntax, walk.scanner))
      continue;
    if (starts_trip (&walk, &is_listed)) {
      cursor->at = walk.scanner.at;
      *walk.state = (State){ .place = is_listed ? IN_LIST : AT_TOP,
                             .list = { .left = ODM_UNCOUNTED },
                             .maps_are_trips = !is_listed,
                             .guess = { .is_made = TRUE, .began_at_top = !is_listed } };
      return TRUE;
    }
    odm_record_forget_texts (walk.record);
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
odm_shapes_join (OdmFormatState *known_state, const OdmFormatState *guessed_state)
{
  State *known = (State *) known_state;
  const State *guessed = (const State *) guessed_state;
  if (!guessed->guess.is_made) {
    *known = *guessed;
    return TRUE;
  }
  if (known->place == IN_LIST)
    return join_in_list (known, guessed);
  if (known->place != AT_TOP || !known->maps_are_trips)
    return FALSE;
  /* Without commas, maps one after another look just like the items of a list. */
  if (!guessed->guess.began_at_top && !known->is_counted)
    return FALSE;
  return is_in_guessed_list (guessed) || follow_guess (known, guessed);
}
