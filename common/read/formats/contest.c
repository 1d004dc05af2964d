/* The text of the GIS Cup 2021, a record a line:
 *
 *   order_id ata distance simple_eta driver_id slice_id;;link:time,ratio,cur,arr ...;;from_to:secs
 *
 * Its values have no keys, so they go by the names above. The steps are the schema's first list,
 * and their values are lists that can be kept by name. */
#include "read/format.h"
#include "read/keep/kept.h"

/* No more digits than this can overflow. */
#define SAFE_DIGITS 18

static const char *const head_names[] = { "order_id",   "ata",       "distance",
                                          "simple_eta", "driver_id", "slice_id" };
#define N_HEAD_WORDS G_N_ELEMENTS (head_names)

/* The fourth, the status on arrival, is an outcome. */
static const char *const step_names[] = { "link_time", "link_ratio", "link_status" };
#define STEP_STATUS 2
#define USUAL_STEPS 128

static inline gboolean
is_blank (char c)
{
  return (guint8) c <= ' ';
}

static OdmText
take_word (OdmText *text)
{
  while (text->at < text->end && is_blank (*text->at))
    text->at++;
  const char *start = text->at;
  while (text->at < text->end && !is_blank (*text->at))
    text->at++;
  return (OdmText){ start, text->at };
}

static gboolean
split_head (OdmText head, OdmText words[N_HEAD_WORDS])
{
  for (gsize i = 0; i < N_HEAD_WORDS; i++)
    words[i] = take_word (&head);
  return odm_text_size (words[N_HEAD_WORDS - 1]) > 0 && odm_text_size (take_word (&head)) == 0;
}

/* Takes what stands before the next ";;", and that too. */
static gboolean
take_part (OdmText *line, OdmText *part)
{
  const char *mark = odm_text_find (*line, ';');
  if (!mark || !odm_text_starts_with ((OdmText){ mark, line->end }, ";;"))
    return FALSE;
  *part = (OdmText){ line->at, mark };
  line->at = mark + 2;
  return TRUE;
}

/* The title row of a table with semicolons can have six words too, but hardly so many numbers. */
static OdmDetection
recognise (const guint8 *bytes, gsize size)
{
  OdmText line =
      odm_text_skip_blanks ((OdmText){ (const char *) bytes, (const char *) bytes + size });
  OdmText head, words[N_HEAD_WORDS];
  const char *newline = odm_text_find (line, '\n');
  line.end = newline ? newline : line.end;
  if (!take_part (&line, &head))
    return newline ? ODM_DETECTED_NO : ODM_DETECTED_UNSURE;
  gsize n_numbers = 0;
  gboolean has_all_words = split_head (head, words);
  for (gsize i = 0; i < N_HEAD_WORDS && has_all_words; i++)
    n_numbers += odm_is_digit (*words[i].at) ? 1 : 0;
  return n_numbers > N_HEAD_WORDS / 2 ? ODM_DETECTED_YES : ODM_DETECTED_NO;
}

static gboolean
fail_on_line (const char *what, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "the line is malformed: expected %s, as in the contest's text; mend or remove it", what);
}

static gboolean
read_head (OdmText head, OdmRows *rows, GError **error)
{
  OdmRecords *records = &rows->records;
  OdmText words[N_HEAD_WORDS];
  if (!split_head (head, words))
    return fail_on_line ("six values before the first ;;", error);
  for (gsize i = 0; i < N_HEAD_WORDS; i++) {
    OdmColumnBuilder *kept = odm_schema_keeps (records->schema)
                                 ? odm_rows_find_kept (rows, odm_text_from (head_names[i]))
                                 : NULL;
    if (kept)
      odm_kept_set_text (kept, odm_rows_count (rows), words[i]);
    const OdmKey *key = odm_records_find_key (records, i, head_names[i], strlen (head_names[i]));
    if (!key)
      continue;
    OdmValue value =
        key->type == ODM_HOLDS_ID ? odm_text_to_id (words[i]) : odm_text_to_quantity (words[i]);
    odm_records_set (records, key, &value);
  }
  return TRUE;
}

/* The ";;" after the steps stops every loop here and below. */
static inline const char *
find_colon_or_blank (const char *at)
{
  while (!is_blank (*at) && (*at & ~1) != ':') /* or ';' */
    at++;
  return at;
}

/* Returns where the id ends. */
static inline const char *
read_link (const char *start, OdmCells *links)
{
  const char *at = start;
  guint64 id = 0;
  for (; odm_is_digit (*at); at++)
    id = id * 10 + (guint64) (*at - '0');
  if (G_LIKELY (*at == ':' && at > start && at - start <= SAFE_DIGITS)) {
    *(guint64 *) odm_bytes_extend (&links->items->values, sizeof id) = id;
    return at;
  }
  at = find_colon_or_blank (at);
  OdmValue link = odm_text_to_id ((OdmText){ start, at });
  odm_cells_add_item (links, &link);
  return at;
}

static gboolean
read_steps (OdmText steps, OdmRecords *records, GError **error)
{
  const OdmSchema *schema = records->schema;
  if (!schema->lists
      || schema->type->fields[__builtin_ctz (schema->lists)].type != ODM_HOLDS_ID_LIST)
    return TRUE;
  const char *name = schema->type->fields[__builtin_ctz (schema->lists)].names[0];
  const OdmKey *key = odm_records_find_key (records, N_HEAD_WORDS, name, strlen (name));
  OdmCells *links =
      key ? odm_records_set (records, key, &(OdmValue){ .kind = ODM_VALUE_LIST }) : NULL;
  if (!links)
    return TRUE;
  const char *at = steps.at;
  for (gsize n_links = 0;; n_links++) {
    while (is_blank (*at))
      at++;
    if (at == steps.end)
      return TRUE;
    if (n_links == ODM_LONGEST_LIST)
      return odm_fail_list_too_long (schema, error);
    at = read_link (at, links);
    if (*at != ':' || *(at = find_colon_or_blank (at + 1)) == ':')
      return fail_on_line ("steps like link:time,ratio,cur,arr with spaces between", error);
  }
}

/* Missing unless it is a number. Only a status is whole, so that the others keep one type. */
static OdmValue
find_step_value (OdmText step, gsize place)
{
  const char *mark = odm_text_find (step, ':');
  for (gsize i = 0; mark && i < place; i++)
    mark = odm_text_find ((OdmText){ mark + 1, step.end }, ',');
  OdmText text = { mark ? mark + 1 : step.end, step.end };
  mark = odm_text_find (text, ',');
  OdmValue value;
  double number;
  if (!odm_text_parse_number ((OdmText){ text.at, mark ? mark : text.end }, &value)
      || !odm_value_to_number (&value, &number))
    return (OdmValue){ .kind = ODM_VALUE_NIL };
  return place == STEP_STATUS && value.kind == ODM_VALUE_SIGNED
             ? value
             : (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = number };
}

static gboolean
keep_steps (OdmText steps, OdmRows *rows, GError **error)
{
  for (gsize place = 0; place < G_N_ELEMENTS (step_names); place++) {
    OdmText name = odm_text_from (step_names[place]), rest = steps;
    if (odm_schema_find_kept (rows->records.schema, name.at, odm_text_size (name)) < 0)
      continue;
    g_autoptr (GArray) values = g_array_sized_new (FALSE, FALSE, sizeof (OdmValue), USUAL_STEPS);
    for (OdmText step = take_word (&rest); step.at < step.end; step = take_word (&rest)) {
      if (values->len == ODM_LONGEST_LIST)
        return odm_fail_list_too_long (rows->records.schema, error);
      OdmValue value = find_step_value (step, place);
      g_array_append_val (values, value);
    }
    odm_kept_set_list (odm_rows_find_kept (rows, name), odm_rows_count (rows),
                       (const OdmValue *) values->data, values->len, NULL);
  }
  return TRUE;
}

static gboolean
read_line (OdmCursor *cursor, OdmText line, gboolean has_newline, GError **error)
{
  OdmRecords *records = &cursor->rows->records;
  OdmText rest = line, head, steps;
  if (odm_text_size (line) > ODM_LARGEST_RECORD)
    return odm_fail_record_too_large (error);
  if (!take_part (&rest, &head) || !take_part (&rest, &steps))
    return has_newline ? fail_on_line ("three parts with ;; between", error)
                       : odm_fail_truncated (cursor, error);
  if (odm_text_find (rest, ';'))
    return fail_on_line ("no more than three parts", error);
  odm_record_begin (odm_records_current (records), NULL);
  return read_head (head, cursor->rows, error) && read_steps (steps, records, error)
         && (!odm_schema_keeps (records->schema) || keep_steps (steps, cursor->rows, error))
         && odm_rows_add (cursor->rows, odm_cursor_offset (cursor, (const guint8 *) line.at),
                          error);
}

/* Blank lines are taken with the line after them, so that the limit on a record bounds them. */
static gboolean
parse (OdmCursor *cursor, GError **error)
{
  while (cursor->at < cursor->end && odm_cursor_offset (cursor, cursor->at) < cursor->stop_offset) {
    OdmText line = odm_text_skip_blanks (odm_cursor_get_text (cursor));
    const char *newline = odm_text_find (line, '\n');
    if (!newline && !cursor->is_last)
      break;
    cursor->at = (const guint8 *) line.at;
    line.end = newline ? newline : line.end;
    if (line.at < line.end && !read_line (cursor, line, newline != NULL, error))
      return FALSE;
    cursor->at = newline ? (const guint8 *) newline + 1 : cursor->end;
  }
  return TRUE;
}

const OdmFormat odm_format_contest = {
  .name = "contest text", .recognise = recognise, .parse = parse, .guess = odm_guess_next_line
};
