#include "read/dialect/layout.h"

#include "read/dialect/text.h"

/* A trip may hold other trips under unknown keys, before its own links. So a map that seems to be
 * a wrapper or keyed is only believed after this many more bytes. */
#define LOOK_AHEAD ((gsize) 256 << 10)

/* A list of trips may start with bad records. */
#define ITEMS_TRIED 16

typedef struct {
  const OdmSyntax *syntax;
  OdmScanner *scanner;
  OdmRecord *record;
  OdmContainer map;
  const guint8 *start; /* of the first pair */
  OdmSurvey *survey;
  gboolean is_inner;
  OdmSurvey wrapped_map; /* the first, which counts only if the trips are nowhere else */

  gboolean has_links, has_lists_of_links;
  gboolean has_scalar_field, has_column;
  gboolean has_list_of_trips, has_keyed_trip, has_empty_list;
  gboolean has_wrapper, has_column_names;
  gboolean is_far_enough; /* the scanner's end was drawn in to the end of the look-ahead */
} Surveyor;

static OdmScanResult
try_trip (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record, gboolean *is_trip)
{
  ODM_TRY (syntax->record (scanner, record));
  *is_trip =
      record->keys[ODM_FIELD_LINK_ID] && record->values[ODM_FIELD_LINK_ID].kind == ODM_VALUE_LIST;
  return ODM_SCAN_OK;
}

OdmScanResult
odm_survey_list (const OdmSyntax *syntax, OdmScanner *scanner, OdmContainer list, OdmRecord *record,
                 gboolean *holds_trips)
{
  *holds_trips = FALSE;
  gboolean has_item;
  for (int i = 0; i < ITEMS_TRIED && !*holds_trips; i++, odm_container_count (&list)) {
    ODM_TRY (syntax->next (scanner, &list, &has_item));
    if (!has_item)
      break;
    ODM_TRY (try_trip (syntax, scanner, record, holds_trips));
  }
  return ODM_SCAN_OK;
}

static gboolean
is_list (const OdmValue *value)
{
  return value->kind == ODM_VALUE_LIST || value->kind == ODM_VALUE_NUMPY_ARRAY;
}

static gboolean
is_row_label (const OdmValue *key)
{
  return key->kind == ODM_VALUE_SIGNED
         || (key->kind == ODM_VALUE_STRING && key->size > 0 && odm_is_digit (key->text[0]));
}

/* pandas writes a column as a list, or as a map from row label to value. */
static OdmScanResult
note_field (Surveyor *surveyor, OdmField field, const OdmValue *value)
{
  OdmValue label = { 0 }, first = { 0 };
  gboolean has_item = FALSE;
  OdmContainer container = odm_container_open (value);
  if (value->kind == ODM_VALUE_LIST || value->kind == ODM_VALUE_MAP)
    ODM_TRY (surveyor->syntax->next (surveyor->scanner, &container, &has_item));
  if (has_item && container.is_map)
    ODM_TRY (surveyor->syntax->key (surveyor->scanner, &label));
  if (has_item)
    ODM_TRY (surveyor->syntax->value (surveyor->scanner, &first));
  gboolean has_many = is_list (value) || is_row_label (&label);
  if (field != ODM_FIELD_LINK_ID) {
    surveyor->has_column |= has_many;
    surveyor->has_scalar_field |= !has_many;
  } else if (has_many && first.kind != ODM_VALUE_MAP) {
    surveyor->has_links = TRUE;
    surveyor->has_lists_of_links |= is_list (&first);
  }
  return ODM_SCAN_OK;
}

static void
start_looking_ahead (Surveyor *surveyor)
{
  OdmScanner *scanner = surveyor->scanner;
  if (surveyor->has_links || surveyor->has_column || surveyor->is_far_enough
      || (gsize) (scanner->end - scanner->at) < LOOK_AHEAD)
    return;
  scanner->end = scanner->at + LOOK_AHEAD;
  surveyor->is_far_enough = TRUE;
}

static gboolean
is_named (const OdmValue *name, const char *word)
{
  return name->kind == ODM_VALUE_STRING
         && odm_text_is_word (odm_text_trim ((OdmText){ name->text, name->text + name->size }),
                              word);
}

/* As to_json(orient="split") writes them. */
static OdmScanResult
note_column_names (Surveyor *surveyor, OdmContainer list)
{
  OdmScanner scanner = *surveyor->scanner;
  for (gboolean has_item;; odm_container_count (&list)) {
    OdmValue name = { 0 };
    ODM_TRY (surveyor->syntax->next (&scanner, &list, &has_item));
    if (has_item)
      ODM_TRY (surveyor->syntax->value (&scanner, &name));
    if (!has_item || name.kind != ODM_VALUE_STRING)
      return ODM_SCAN_OK;
    const OdmKey *key = odm_key_of (surveyor->record, &name);
    surveyor->has_column_names |= key && key->field == ODM_FIELD_LINK_ID;
  }
}

static OdmScanResult
note_list (Surveyor *surveyor, const OdmValue *name, const OdmValue *value)
{
  OdmSurvey here = { .trips_at = surveyor->scanner->at,
                     .map = surveyor->map,
                     .list = odm_container_open (value) };
  here.is_named_trips = is_named (name, "trips");
  /* A fault is met again, in its place, when the list is skipped. */
  if (is_named (name, "columns"))
    note_column_names (surveyor, here.list);
  OdmScanner inside = *surveyor->scanner;
  gboolean has_item, holds_trips;
  ODM_TRY (odm_survey_list (surveyor->syntax, surveyor->scanner, here.list, surveyor->record,
                            &holds_trips));
  ODM_TRY (surveyor->syntax->next (&inside, &here.list, &has_item));
  if (holds_trips && here.is_named_trips)
    here.shape = ODM_SHAPE_WRAPPER;
  gboolean has_better = surveyor->has_list_of_trips || surveyor->survey->is_named_trips;
  if (here.is_named_trips || (!has_better && (holds_trips || !has_item)))
    *surveyor->survey = here;
  surveyor->has_empty_list |= !has_item;
  surveyor->has_list_of_trips |= holds_trips;
  if (holds_trips)
    start_looking_ahead (surveyor);
  return ODM_SCAN_OK;
}

static OdmScanResult
note_wrapped_map (Surveyor *surveyor, const OdmValue *name, const guint8 *start)
{
  OdmSurvey here = { .shape = ODM_SHAPE_WRAPPER,
                     .trips_at = start,
                     .map = surveyor->map,
                     .is_named_trips = is_named (name, "trips"),
                     .wraps_map = TRUE };
  gboolean is_settled = surveyor->has_links || surveyor->has_keyed_trip
                        || surveyor->has_list_of_trips || surveyor->wrapped_map.wraps_map;
  if (surveyor->is_inner || (is_settled && !here.is_named_trips))
    return ODM_SCAN_OK;
  surveyor->scanner->at = start;
  ODM_TRY (odm_survey_inner_map (surveyor->syntax, surveyor->scanner, surveyor->record,
                                 &here.wrapped_shape));
  if (here.wrapped_shape == ODM_SHAPE_TRIP)
    return ODM_SCAN_OK;
  if (here.wrapped_shape != ODM_SHAPE_KEYED && here.wrapped_shape != ODM_SHAPE_COLUMNS)
    surveyor->has_wrapper = TRUE;
  else if (here.is_named_trips)
    *surveyor->survey = here;
  else
    surveyor->wrapped_map = here;
  start_looking_ahead (surveyor);
  return ODM_SCAN_OK;
}

static OdmScanResult
note_map (Surveyor *surveyor, const OdmValue *name, const guint8 *start)
{
  gboolean had_wrapped_map = surveyor->wrapped_map.wraps_map;
  ODM_TRY (note_wrapped_map (surveyor, name, start));
  /* Columns would pass for a trip. */
  if (surveyor->has_keyed_trip || surveyor->has_scalar_field || surveyor->survey->wraps_map
      || (surveyor->wrapped_map.wraps_map
          && (!had_wrapped_map || surveyor->wrapped_map.wrapped_shape == ODM_SHAPE_COLUMNS)))
    return ODM_SCAN_OK;
  surveyor->scanner->at = start;
  ODM_TRY (
      try_trip (surveyor->syntax, surveyor->scanner, surveyor->record, &surveyor->has_keyed_trip));
  if (surveyor->has_keyed_trip)
    start_looking_ahead (surveyor);
  return ODM_SCAN_OK;
}

static OdmScanResult
note_pair (Surveyor *surveyor)
{
  OdmScanner *scanner = surveyor->scanner;
  OdmValue name = { 0 }, value = { 0 };
  ODM_TRY (surveyor->syntax->key (scanner, &name));
  const guint8 *start = scanner->at;
  ODM_TRY (surveyor->syntax->value (scanner, &value));
  const guint8 *contents = scanner->at;
  const OdmKey *key = odm_key_of (surveyor->record, &name);
  if (key)
    ODM_TRY (note_field (surveyor, key->field, &value));
  else if (value.kind == ODM_VALUE_LIST)
    ODM_TRY (note_list (surveyor, &name, &value));
  else if (value.kind == ODM_VALUE_MAP)
    ODM_TRY (note_map (surveyor, &name, start));
  if (surveyor->survey->shape == ODM_SHAPE_WRAPPER)
    return ODM_SCAN_OK;
  scanner->at = contents;
  return surveyor->syntax->skip_contents (scanner, &value, 1);
}

static OdmScanResult
note_pairs (Surveyor *surveyor)
{
  for (gboolean has_item; surveyor->survey->shape != ODM_SHAPE_WRAPPER;
       odm_container_count (&surveyor->map)) {
    ODM_TRY (surveyor->syntax->next (surveyor->scanner, &surveyor->map, &has_item));
    if (!has_item)
      break;
    ODM_TRY (note_pair (surveyor));
  }
  return ODM_SCAN_OK;
}

static OdmShape
refuse (const Surveyor *seen, const char *why)
{
  seen->survey->why_refused = why;
  return ODM_SHAPE_REFUSED;
}

static OdmShape
conclude_with_links (const Surveyor *seen)
{
  /* Inside a map, it is more likely a trip that is keyed by its id. */
  if (seen->is_inner)
    return seen->has_lists_of_links && seen->has_column ? ODM_SHAPE_COLUMNS : ODM_SHAPE_TRIP;
  if (seen->has_lists_of_links)
    return seen->has_column || !seen->has_scalar_field ? ODM_SHAPE_COLUMNS : ODM_SHAPE_TRIP;
  if (seen->has_scalar_field)
    return ODM_SHAPE_TRIP;
  if (seen->has_column)
    return ODM_SHAPE_COLUMNS;
  return seen->has_list_of_trips
             ? refuse (seen, "this map holds trips, and has links of its own too; name the key of "
                             "the trips 'trips', or save them as an array")
             : ODM_SHAPE_TRIP;
}

static OdmShape
conclude (const Surveyor *seen, gboolean may_be_empty)
{
  if (seen->has_links)
    return conclude_with_links (seen);
  if (seen->has_list_of_trips || seen->survey->is_named_trips)
    return ODM_SHAPE_WRAPPER;
  if (seen->wrapped_map.wraps_map && !seen->has_keyed_trip) {
    *seen->survey = seen->wrapped_map;
    return ODM_SHAPE_WRAPPER;
  }
  if (seen->has_scalar_field || seen->has_column)
    return ODM_SHAPE_TRIP;
  if (seen->has_keyed_trip)
    return ODM_SHAPE_KEYED;
  if (seen->has_wrapper)
    return refuse (seen, "the trips lie in a map inside this map; save them as an array");
  if (seen->has_column_names)
    return refuse (seen, "this table keeps the names of its columns apart from its rows; save it "
                         "with orient='records'");
  return may_be_empty && seen->has_empty_list ? ODM_SHAPE_WRAPPER : ODM_SHAPE_TRIP;
}

static OdmScanResult
survey_map (Surveyor *surveyor, gboolean may_be_empty)
{
  OdmScanner *scanner = surveyor->scanner;
  OdmSurvey *survey = surveyor->survey;
  OdmValue header = { 0 };
  const guint8 *end = scanner->end;
  *survey = (OdmSurvey){ .shape = ODM_SHAPE_TRIP };
  ODM_TRY (surveyor->syntax->value (scanner, &header));
  if (header.kind != ODM_VALUE_MAP)
    return ODM_SCAN_OK;
  surveyor->map = odm_container_open (&header);
  surveyor->start = scanner->at;
  OdmScanResult result = note_pairs (surveyor);
  scanner->end = end;
  if (result != ODM_SCAN_OK && (result != ODM_SCAN_SHORT || !surveyor->is_far_enough))
    return result;
  if (survey->shape != ODM_SHAPE_WRAPPER)
    survey->shape = conclude (surveyor, may_be_empty);
  if (survey->shape != ODM_SHAPE_COLUMNS || result == ODM_SCAN_OK)
    return ODM_SCAN_OK;
  /* Columns after all, whose end was not reached. */
  scanner->at = surveyor->start;
  return surveyor->syntax->skip_contents (scanner, &header, 0);
}

OdmScanResult
odm_survey_map (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record,
                gboolean may_be_empty, OdmSurvey *survey)
{
  Surveyor surveyor = { .syntax = syntax, .scanner = scanner, .record = record, .survey = survey };
  return survey_map (&surveyor, may_be_empty);
}

OdmScanResult
odm_survey_inner_map (const OdmSyntax *syntax, OdmScanner *scanner, OdmRecord *record,
                      OdmShape *shape)
{
  OdmSurvey survey;
  Surveyor surveyor = {
    .syntax = syntax, .scanner = scanner, .record = record, .survey = &survey, .is_inner = TRUE
  };
  ODM_TRY (survey_map (&surveyor, FALSE));
  *shape = survey.shape;
  return ODM_SCAN_OK;
}
