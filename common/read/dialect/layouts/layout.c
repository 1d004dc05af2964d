#include "read/dialect/layouts/layout.h"

#include "read/dialect/values/tracks.h"

/* A list of records may start with bad records. */
#define ITEMS_TRIED 16

/* The fields that a map has, by whether they hold one record's value or a column of them. */
typedef struct {
  guint32 singles, columns;
} Fields;

typedef struct {
  OdmScanner *scanner;
  OdmContainer map;
  OdmMapLayout *layout;
  gboolean is_inner;
  OdmMapLayout wrapped_map; /* the first, which counts only if the records are nowhere else */

  Fields firm, all;           /* without the weak keys, and with them */
  gboolean holds_firm_record; /* some record inside it has a firm marker */
  gboolean has_list_of_records, has_keyed_record, has_empty_list;
  gboolean has_wrapper, has_column_names;
  gboolean is_far_enough; /* the scanner's end was drawn in to the end of the look-ahead */
} Detector;

static OdmScanResult detect_layout (Detector *detector, gboolean may_be_empty);

static const OdmSchema *
get_schema (const Detector *detector)
{
  return detector->scanner->records->schema;
}

static gboolean
has_marker (const Detector *detector, Fields fields)
{
  return odm_schema_is_marked (get_schema (detector), fields.singles | fields.columns);
}

static gboolean
has_scalar_field (const Detector *detector, Fields fields)
{
  return (fields.singles & ~get_schema (detector)->markers) != 0;
}

static gboolean
has_column (const Detector *detector, Fields fields)
{
  return (fields.columns & ~get_schema (detector)->markers) != 0;
}

/* After a record was found. */
static void
note_inner_record (Detector *detector)
{
  detector->holds_firm_record |= (odm_records_current (detector->scanner->records)->fields
                                  & get_schema (detector)->firm_markers)
                                 != 0;
}

static OdmScanResult
try_record (OdmScanner *scanner, gboolean *is_record)
{
  ODM_TRY (scanner->syntax->record (scanner));
  *is_record = odm_records_get_marker (scanner->records) > ODM_MARKER_WRONG;
  return ODM_SCAN_OK;
}

OdmScanResult
odm_detect_records (OdmScanner *scanner, OdmContainer list, gboolean *holds_records)
{
  *holds_records = FALSE;
  gboolean has_item;
  for (int i = 0; i < ITEMS_TRIED && !*holds_records; i++, odm_container_count (&list)) {
    ODM_TRY (scanner->syntax->next (scanner, &list, &has_item));
    if (!has_item)
      break;
    ODM_TRY (try_record (scanner, holds_records));
  }
  return ODM_SCAN_OK;
}

static gboolean
is_row_label (const OdmValue *key)
{
  return key->kind == ODM_VALUE_SIGNED
         || (key->kind == ODM_VALUE_STRING && key->size > 0 && odm_is_digit (key->text[0]));
}

/* pandas writes a column as a list, or as a map from row label to value. */
static OdmScanResult
note_field (Detector *detector, const OdmKey *key, const OdmValue *value)
{
  OdmValue label = { 0 }, first = { 0 };
  OdmContainer container = odm_container_open (value);
  gboolean has_item;
  if (value->kind == ODM_VALUE_LIST || value->kind == ODM_VALUE_MAP)
    ODM_TRY (odm_scan_item (detector->scanner, &container, &has_item, &label, &first));
  gboolean has_many = odm_value_is_list (value) || is_row_label (&label);
  gboolean is_text = key->type != ODM_HOLDS_ID_LIST && first.kind == ODM_VALUE_STRING
                     && odm_text_could_be_track (odm_text_of (&first));
  gboolean is_column =
      has_many && (!odm_key_holds_list (key) || odm_value_is_list (&first) || is_text);
  if (key->type == ODM_HOLDS_TRACK && first.kind == ODM_VALUE_LIST) {
    /* A list in a track is a point, unless it holds lists itself, or nothing. */
    OdmValue inner = { 0 };
    container = odm_container_open (&first);
    ODM_TRY (odm_scan_item (detector->scanner, &container, &has_item, NULL, &inner));
    is_column = is_column && (!has_item || inner.kind == ODM_VALUE_LIST);
  }
  if (key->type == ODM_HOLDS_ID_LIST && key->is_marker
      && (!has_many || first.kind == ODM_VALUE_MAP))
    return ODM_SCAN_OK;
  *(is_column ? &detector->all.columns : &detector->all.singles) |= 1U << key->field;
  if (!odm_key_is_weak (key, get_schema (detector)))
    *(is_column ? &detector->firm.columns : &detector->firm.singles) |= 1U << key->field;
  return ODM_SCAN_OK;
}

static void
start_looking_ahead (Detector *detector)
{
  OdmScanner *scanner = detector->scanner;
  if (has_marker (detector, detector->firm) || has_column (detector, detector->firm)
      || detector->is_far_enough || (gsize) (scanner->end - scanner->at) < ODM_LOOK_AHEAD)
    return;
  scanner->end = scanner->at + ODM_LOOK_AHEAD;
  detector->is_far_enough = TRUE;
}

static gboolean
is_named (const OdmValue *name, const char *word)
{
  return name->kind == ODM_VALUE_STRING
         && odm_text_is_word (odm_text_trim (odm_text_of (name)), word);
}

/* As to_json(orient="split") writes them. */
static OdmScanResult
note_column_names (Detector *detector, OdmContainer list)
{
  OdmScanner scanner = *detector->scanner;
  for (gboolean has_item;; odm_container_count (&list)) {
    OdmValue name = { 0 };
    ODM_TRY (odm_scan_item (&scanner, &list, &has_item, NULL, &name));
    if (!has_item || name.kind != ODM_VALUE_STRING)
      return ODM_SCAN_OK;
    const OdmKey *key = odm_key_of (&scanner, &name);
    detector->has_column_names |= key && key->is_marker;
  }
}

static OdmScanResult
note_list (Detector *detector, const OdmValue *name, const OdmValue *value)
{
  OdmMapLayout here = { .records_at = detector->scanner->at,
                        .map = detector->map,
                        .list = odm_container_open (value) };
  here.has_usual_name = is_named (name, detector->scanner->records->schema->type->many);
  /* A fault is met again, in its place, when the list is skipped. */
  if (is_named (name, "columns"))
    note_column_names (detector, here.list);
  OdmScanner inside = *detector->scanner;
  gboolean has_item, holds_records;
  ODM_TRY (odm_detect_records (detector->scanner, here.list, &holds_records));
  ODM_TRY (inside.syntax->next (&inside, &here.list, &has_item));
  if (holds_records && here.has_usual_name)
    here.shape = ODM_SHAPE_WRAPPER;
  gboolean has_better = detector->has_list_of_records || detector->layout->has_usual_name;
  if (here.has_usual_name || (!has_better && (holds_records || !has_item)))
    *detector->layout = here;
  detector->has_empty_list |= !has_item;
  detector->has_list_of_records |= holds_records;
  if (holds_records) {
    note_inner_record (detector);
    start_looking_ahead (detector);
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
note_wrapped_map (Detector *detector, const OdmValue *name, const guint8 *start)
{
  OdmMapLayout here = { .shape = ODM_SHAPE_WRAPPER,
                        .records_at = start,
                        .map = detector->map,
                        .has_usual_name =
                            is_named (name, detector->scanner->records->schema->type->many),
                        .wraps_map = TRUE };
  gboolean is_settled = has_marker (detector, detector->firm) || detector->has_keyed_record
                        || detector->has_list_of_records || detector->wrapped_map.wraps_map;
  if (detector->is_inner || (is_settled && !here.has_usual_name))
    return ODM_SCAN_OK;
  detector->scanner->at = start;
  OdmMapLayout inner;
  ODM_TRY (
      detect_layout (&(Detector){ detector->scanner, .layout = &inner, .is_inner = TRUE }, FALSE));
  if ((here.wrapped_shape = inner.shape) == ODM_SHAPE_RECORD)
    return ODM_SCAN_OK;
  if (inner.shape == ODM_SHAPE_WRAPPER && is_named (name, "data")) {
    *detector->layout = inner;
    detector->layout->is_nested = TRUE;
    detector->layout->outer_map = detector->map;
    return ODM_SCAN_OK;
  }
  if (here.wrapped_shape != ODM_SHAPE_KEYED && here.wrapped_shape != ODM_SHAPE_COLUMNS)
    detector->has_wrapper = TRUE;
  else if (here.has_usual_name)
    *detector->layout = here;
  else
    detector->wrapped_map = here;
  start_looking_ahead (detector);
  return ODM_SCAN_OK;
}

static OdmScanResult
note_map (Detector *detector, const OdmValue *name, const guint8 *start)
{
  gboolean had_wrapped_map = detector->wrapped_map.wraps_map;
  ODM_TRY (note_wrapped_map (detector, name, start));
  /* Columns would pass for a record. */
  if (detector->has_keyed_record || has_scalar_field (detector, detector->firm)
      || detector->layout->wraps_map || detector->layout->is_nested
      || (detector->wrapped_map.wraps_map
          && (!had_wrapped_map || detector->wrapped_map.wrapped_shape == ODM_SHAPE_COLUMNS)))
    return ODM_SCAN_OK;
  detector->scanner->at = start;
  ODM_TRY (try_record (detector->scanner, &detector->has_keyed_record));
  if (detector->has_keyed_record) {
    note_inner_record (detector);
    start_looking_ahead (detector);
  }
  return ODM_SCAN_OK;
}

static OdmScanResult
note_pair (Detector *detector)
{
  OdmScanner *scanner = detector->scanner;
  OdmValue name = { 0 }, value = { 0 };
  ODM_TRY (scanner->syntax->key (scanner, &name));
  const guint8 *start = scanner->at;
  ODM_TRY (scanner->syntax->value (scanner, &value));
  const guint8 *contents = scanner->at;
  const OdmKey *key = odm_key_of (scanner, &name);
  key = key && key->is_incidental ? NULL : key;
  if (key)
    ODM_TRY (note_field (detector, key, &value));
  /* Under a weak key, there may just as well be records. */
  gboolean is_unknown = !key || odm_key_is_weak (key, get_schema (detector));
  scanner->at = contents;
  if (is_unknown && value.kind == ODM_VALUE_LIST)
    ODM_TRY (note_list (detector, &name, &value));
  else if (is_unknown && value.kind == ODM_VALUE_MAP)
    ODM_TRY (note_map (detector, &name, start));
  if (detector->layout->shape == ODM_SHAPE_WRAPPER)
    return ODM_SCAN_OK;
  scanner->at = contents;
  return scanner->syntax->skip_contents (scanner, &value, 1);
}

static OdmScanResult
note_pairs (Detector *detector)
{
  OdmScanner *scanner = detector->scanner;
  for (gboolean has_item; detector->layout->shape != ODM_SHAPE_WRAPPER;
       odm_container_count (&detector->map)) {
    ODM_TRY (scanner->syntax->next (scanner, &detector->map, &has_item));
    if (!has_item)
      break;
    ODM_TRY (note_pair (detector));
  }
  return ODM_SCAN_OK;
}

static OdmShape
conclude_with_marker (const Detector *seen, Fields fields)
{
  const OdmSchema *schema = get_schema (seen);
  gboolean has_marker_column = (fields.columns & schema->markers) != 0;
  /* Inside a map, it is more likely a record that is keyed by its id. */
  if (seen->is_inner)
    return has_marker_column && has_column (seen, fields) ? ODM_SHAPE_COLUMNS : ODM_SHAPE_RECORD;
  if (has_marker_column)
    return has_column (seen, fields) || !has_scalar_field (seen, fields) ? ODM_SHAPE_COLUMNS
                                                                         : ODM_SHAPE_RECORD;
  /* Beside a track, a list may well hold a value for each point. */
  if (has_scalar_field (seen, fields) || fields.singles & schema->lists & ~*schema->type->markers)
    return ODM_SHAPE_RECORD;
  if (has_column (seen, fields))
    return ODM_SHAPE_COLUMNS;
  return seen->has_list_of_records ? ODM_SHAPE_RECORD_OF_RECORDS : ODM_SHAPE_RECORD;
}

static OdmShape
conclude (const Detector *seen, gboolean may_be_empty)
{
  if (has_marker (seen, seen->firm))
    return conclude_with_marker (seen, seen->firm);
  if (has_marker (seen, seen->all) && !seen->holds_firm_record && !seen->layout->has_usual_name
      && !seen->wrapped_map.wraps_map)
    return conclude_with_marker (seen, seen->all);
  if (seen->has_list_of_records || seen->layout->has_usual_name)
    return ODM_SHAPE_WRAPPER;
  if (seen->wrapped_map.wraps_map && !seen->has_keyed_record) {
    *seen->layout = seen->wrapped_map;
    return ODM_SHAPE_WRAPPER;
  }
  if (has_scalar_field (seen, seen->firm) || has_column (seen, seen->firm))
    return ODM_SHAPE_RECORD;
  if (seen->has_keyed_record)
    return ODM_SHAPE_KEYED;
  if (seen->has_wrapper)
    return ODM_SHAPE_NESTED_WRAPPER;
  if (seen->has_column_names)
    return ODM_SHAPE_SPLIT_TABLE;
  return may_be_empty && seen->has_empty_list ? ODM_SHAPE_WRAPPER : ODM_SHAPE_RECORD;
}

static OdmScanResult
detect_layout (Detector *detector, gboolean may_be_empty)
{
  OdmScanner *scanner = detector->scanner;
  OdmMapLayout *layout = detector->layout;
  OdmValue header = { 0 };
  const guint8 *end = scanner->end;
  *layout = (OdmMapLayout){ .shape = ODM_SHAPE_RECORD };
  ODM_TRY (scanner->syntax->value (scanner, &header));
  if (header.kind != ODM_VALUE_MAP)
    return ODM_SCAN_OK;
  detector->map = odm_container_open (&header);
  const guint8 *first_pair = scanner->at;
  OdmScanResult result = note_pairs (detector);
  scanner->end = end;
  if (result != ODM_SCAN_OK && (result != ODM_SCAN_SHORT || !detector->is_far_enough))
    return result;
  if (layout->shape != ODM_SHAPE_WRAPPER)
    layout->shape = conclude (detector, may_be_empty);
  if (layout->shape != ODM_SHAPE_COLUMNS || result == ODM_SCAN_OK)
    return ODM_SCAN_OK;
  /* Columns after all, whose end was not reached. */
  scanner->at = first_pair;
  return scanner->syntax->skip_contents (scanner, &header, 0);
}

OdmScanResult
odm_detect_layout (OdmScanner *scanner, gboolean may_be_empty, OdmMapLayout *layout)
{
  Detector detector = { .scanner = scanner, .layout = layout };
  return detect_layout (&detector, may_be_empty);
}

OdmScanResult
odm_detect_inner_layout (OdmScanner *scanner, OdmShape *shape)
{
  OdmMapLayout layout;
  Detector detector = { .scanner = scanner, .layout = &layout, .is_inner = TRUE };
  ODM_TRY (detect_layout (&detector, FALSE));
  *shape = layout.shape;
  return ODM_SCAN_OK;
}
