#include "read/dialect/values/geometry.h"

#include <math.h>

#include "read/dialect/values/marks.h"

#define MOST_NESTED 6

/* Where the points of a geometry go. */
typedef struct {
  OdmCells *track; /* NULL if only a point is wanted */
  gsize count;
  OdmValue lon, lat; /* of the last */
  gboolean is_line;  /* they came in a list, even if it has only one */
  gboolean is_other; /* such as a polygon */
  gboolean is_projected;
} Points;

static void
add_point (Points *points, const OdmValue *lon, const OdmValue *lat)
{
  points->count++;
  odm_value_copy (&points->lon, lon);
  odm_value_copy (&points->lat, lat);
  if (points->track)
    odm_cells_add_point (points->track, lon, lat);
}

/* WGS 84, and the datums of North America and Europe, which lie within two metres of it. */
static gboolean
is_in_degrees (gint64 srid)
{
  return srid == 0 || srid == 4326 || srid == 4269 || srid == 4258;
}

int
odm_find_axis (OdmText name)
{
  static const char *const names[] = { "lat", "latitude", "y",         "lon",
                                       "lng", "long",     "longitude", "x" };
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (odm_text_is_word (name, names[i]))
      return i >= 3;
  return -1;
}

/* ---- WKT, and lists in text ---- */

/* A height or a time may follow the two, and is left out. */
static gboolean
take_point (OdmText *text, const char *separators, Points *points)
{
  OdmValue lon, lat, more;
  if (!odm_take_number (text, &lon))
    return FALSE;
  odm_take_mark (text, separators);
  if (!odm_take_number (text, &lat))
    return FALSE;
  add_point (points, &lon, &lat);
  for (int n_more = 0; n_more < 2 && text->at < text->end && *text->at != ')'; n_more++) {
    odm_take_mark (text, separators);
    odm_take_number (text, &more);
  }
  return TRUE;
}

static gboolean
take_wkt_type (OdmText *text, Points *points)
{
  OdmValue srid;
  if (odm_take_word (text, "SRID=") && odm_take_number (text, &srid) && odm_take_mark (text, ";"))
    points->is_projected = srid.kind != ODM_VALUE_SIGNED || !is_in_degrees (srid.integer);
  points->is_line = odm_take_word (text, "MULTI");
  if (odm_take_word (text, "LINESTRING"))
    points->is_line = TRUE;
  else if (!odm_take_word (text, "POINT"))
    return FALSE;
  odm_take_word (text, "Z");
  odm_take_word (text, "M");
  return TRUE;
}

static gboolean
take_wkt_points (OdmText *text, guint depth, Points *points)
{
  if (odm_take_word (text, "EMPTY"))
    return TRUE;
  if (depth == 2 || !odm_take_mark (text, "("))
    return depth > 0 && take_point (text, "", points);
  do
    if (!take_wkt_points (text, depth + 1, points))
      return FALSE;
  while (odm_take_mark (text, ","));
  return odm_take_closer (text, '(');
}

/* In brackets of any kind, as Python and PostgreSQL print them. */
static gboolean
take_list (OdmText *text, Points *points)
{
  char outer = odm_take_mark (text, ODM_OPENERS);
  points->is_line = TRUE;
  for (char inner; outer && (inner = odm_take_mark (text, ODM_OPENERS)); odm_take_mark (text, ","))
    if (!take_point (text, ",", points) || !odm_take_closer (text, inner))
      return FALSE;
  return outer && odm_take_closer (text, outer);
}

/* ---- WKB ---- */

enum {
  WKB_POINT = 1,
  WKB_LINE = 2,
  WKB_MULTIPOINT = 4,
  WKB_MULTILINE = 5
};

/* Returns the next 4 or 8 bytes, and leaves no more if they are not there. */
static inline guint64
take_bits (OdmText *bytes, gsize size, gboolean is_big_endian, gboolean *is_short)
{
  guint64 bits = 0;
  if ((*is_short |= odm_text_size (*bytes) < size))
    return 0;
  memcpy (&bits, bytes->at, size);
  bytes->at += size;
  return is_big_endian ? GUINT64_FROM_BE (bits) >> (64 - 8 * size) : GUINT64_FROM_LE (bits);
}

/* ISO adds 1,000 to the type for a height and 2,000 for a measure, and PostGIS sets its top bits.
 */
static gboolean
take_wkb (OdmText *bytes, gboolean is_part, Points *points)
{
  if (bytes->at == bytes->end || (guint8) *bytes->at > 1)
    return FALSE;
  gboolean is_big = *bytes->at++ == 0, is_short = FALSE;
  guint64 flags = take_bits (bytes, 4, is_big, &is_short), code = flags & 0x1fffffff;
  guint64 type = code % 1000, n_more = (code / 1000 + 1) / 2 + (flags >> 31) + (flags >> 30 & 1);
  if (flags >> 29 & 1)
    points->is_projected |= !is_in_degrees ((gint64) take_bits (bytes, 4, is_big, &is_short));
  gboolean has_parts = !is_part && (type == WKB_MULTIPOINT || type == WKB_MULTILINE);
  if (n_more > 2 || (!has_parts && type != WKB_POINT && type != WKB_LINE))
    return FALSE;
  points->is_line |= type != WKB_POINT;
  guint64 count = type == WKB_POINT ? 1 : take_bits (bytes, 4, is_big, &is_short);
  for (; count > 0 && !is_short && has_parts; count--)
    is_short = !take_wkb (bytes, TRUE, points);
  for (; count > 0 && !is_short; count--) {
    OdmValue numbers[4];
    for (guint64 i = 0; i < 2 + n_more; i++)
      numbers[i] = (OdmValue){ ODM_VALUE_FLOAT64,
                               .integer = (gint64) take_bits (bytes, 8, is_big, &is_short) };
    if (!isnan (numbers[0].real) || type != WKB_POINT) /* which is empty */
      add_point (points, &numbers[0], &numbers[1]);
  }
  return !is_short;
}

/* As PostGIS prints it, or as a bytea. Empty if it is something else. */
static OdmText
decode_hex (OdmText text, GStringChunk *texts)
{
  text.at += odm_text_starts_with (text, "\\x") ? 2 : 0;
  gsize size = odm_text_size (text) / 2;
  if (size < strlen ("ordertype") || odm_text_size (text) % 2 != 0 || text.at[0] != '0'
      || (text.at[1] != '0' && text.at[1] != '1'))
    return (OdmText){ text.at, text.at };
  char *bytes = g_string_chunk_insert_len (texts, text.at, (gssize) size);
  for (gsize i = 0; i < size; i++) {
    int high = g_ascii_xdigit_value (text.at[2 * i]),
        low = g_ascii_xdigit_value (text.at[2 * i + 1]);
    if (high < 0 || low < 0)
      return (OdmText){ text.at, text.at };
    bytes[i] = (char) (high << 4 | low);
  }
  return (OdmText){ bytes, bytes + size };
}

/* ---- GeoJSON, and lists in MessagePack and JSON ---- */

static OdmScanResult scan_geometry (OdmScanner *scanner, const OdmValue *header, guint depth,
                                    Points *points);

static gboolean
holds_geometry (OdmText name)
{
  return odm_text_is_word (name, "coordinates") || odm_text_is_word (name, "geometry")
         || odm_text_is_word (name, "features");
}

/* A list of numbers is a point, and so is a map that names both. */
static OdmScanResult
scan_item (OdmScanner *scanner, const OdmValue *name, const OdmValue *item, guint depth,
           OdmValue axes[2], Points *points)
{
  OdmText key = name->kind == ODM_VALUE_STRING ? odm_text_of (name) : odm_text_from ("");
  gboolean is_listed = name->kind == ODM_VALUE_SIGNED;
  if (odm_value_is_container (item) && (is_listed || holds_geometry (key))) {
    points->is_line |= is_listed;
    return scan_geometry (scanner, item, depth + 1, points);
  }
  int axis = !is_listed ? odm_find_axis (key) : name->integer < 2 ? 1 - (int) name->integer : -1;
  if (axis >= 0)
    axes[axis] = *item;
  if (item->kind == ODM_VALUE_STRING && odm_text_is_word (key, "type"))
    points->is_other |= memmem (item->text, item->size, "Polygon", strlen ("Polygon")) != NULL;
  return scanner->syntax->skip_contents (scanner, item, depth + 1);
}

static OdmScanResult
scan_geometry (OdmScanner *scanner, const OdmValue *header, guint depth, Points *points)
{
  if (depth > MOST_NESTED || header->kind == ODM_VALUE_NUMPY_ARRAY) {
    points->is_other = TRUE;
    return scanner->syntax->skip_contents (scanner, header, depth);
  }
  OdmValue axes[2] = { *header, *header };
  OdmContainer items = odm_container_open (header);
  gsize n_before = points->count;
  for (gint64 place = 0;; place++, odm_container_count (&items)) {
    OdmValue name = { ODM_VALUE_SIGNED, .integer = place }, item = { 0 };
    gboolean has_item;
    ODM_TRY (odm_scan_item (scanner, &items, &has_item, &name, &item));
    if (!has_item)
      break;
    if (place == ODM_LONGEST_LIST || points->count >= ODM_LONGEST_LIST)
      return ODM_SCAN_TOO_LONG;
    name.kind = items.is_map && name.kind != ODM_VALUE_STRING ? ODM_VALUE_NIL : name.kind;
    ODM_TRY (scan_item (scanner, &name, &item, depth, axes, points));
  }
  /* One that lacks a number is added too, so that it makes its track a fault. */
  gboolean has_axis = axes[0].kind != header->kind || axes[1].kind != header->kind;
  if (items.is_map ? points->count == n_before && (has_axis || depth > 1)
                   : has_axis || (points->count == n_before && depth == 2 && points->is_line))
    add_point (points, &axes[1], &axes[0]);
  return ODM_SCAN_OK;
}

/* ---- Any of them ---- */

static gboolean
is_json_map (OdmText text)
{
  return odm_take_mark (&text, "{") && odm_take_mark (&text, "\"");
}

static gboolean
read_json (OdmText text, OdmRecords *records, Points *points)
{
  OdmScanner scanner = { (const guint8 *) text.at, (const guint8 *) text.end, NULL,
                         &odm_syntax_json, records };
  OdmValue header;
  return scanner.syntax->value (&scanner, &header) == ODM_SCAN_OK
         && scan_geometry (&scanner, &header, 1, points) == ODM_SCAN_OK
         && scanner.at == scanner.end;
}

static gboolean
read_text (OdmText text, OdmRecords *records, Points *points)
{
  if (text.at == text.end)
    return FALSE;
  if (*text.at == '0' || *text.at == '\\')
    text = decode_hex (text, records->texts);
  if (text.at == text.end || (guint8) *text.at <= 1)
    return take_wkb (&text, FALSE, points) && text.at == text.end;
  OdmText rest = text = odm_text_trim (text);
  if (!odm_take_mark (&rest, ODM_OPENERS))
    return take_wkt_type (&text, points) && take_wkt_points (&text, 0, points)
           && text.at == text.end;
  if (is_json_map (text) || is_json_map (rest))
    return read_json (text, records, points);
  return points->track && take_list (&text, points) && text.at == text.end;
}

gboolean
odm_text_could_be_track (OdmText text)
{
  Points points = { 0 };
  return odm_take_mark (&text, ODM_OPENERS) || (take_wkt_type (&text, &points) && points.is_line)
         || (odm_text_size (text) > ODM_WKB_POINT_SIZE
             && ((guint8) *text.at <= 1 || odm_text_starts_with (text, "010")));
}

gboolean
odm_track_read_text (OdmCells *track, OdmText text, OdmRecords *records)
{
  Points points = { .track = track };
  return read_text (text, records, &points) && points.is_line && !points.is_other
         && !points.is_projected && points.count <= ODM_LONGEST_LIST;
}

OdmScanResult
odm_track_scan (OdmCells *track, OdmScanner *scanner, const OdmValue *header)
{
  Points points = { .track = track };
  ODM_TRY (scan_geometry (scanner, header, 1, &points));
  if (points.is_other || (!points.is_line && (points.count > 0 || header->kind == ODM_VALUE_MAP)))
    odm_cells_add_item (track,
                        header->kind == ODM_VALUE_MAP || points.is_other ? header : &points.lon);
  return ODM_SCAN_OK;
}

static gboolean
take_only_point (const Points *points, OdmValue *value)
{
  OdmValue point = { .kind = ODM_VALUE_POINT };
  if (points->is_other || points->is_projected || points->count != 1)
    return FALSE;
  if (points->lon.kind == ODM_VALUE_NIL && points->lat.kind == ODM_VALUE_NIL)
    point.kind = ODM_VALUE_NIL;
  else if (!odm_value_to_number (&points->lon, &point.real)
           || !odm_value_to_number (&points->lat, &point.latitude))
    return FALSE;
  odm_value_copy (value, &point);
  return TRUE;
}

OdmPointReading
odm_point_read_text (OdmValue *value, OdmRecords *records)
{
  if (!odm_value_may_spell_point (value))
    return ODM_POINT_NONE;
  Points points = { 0 };
  OdmText text = odm_text_of (value);
  gboolean is_read = read_text (text, records, &points);
  if (is_read && points.count == 0 && !is_json_map (text)) {
    value->kind = ODM_VALUE_NIL;
    return ODM_POINT_SOUND;
  }
  if (is_read && take_only_point (&points, value))
    return ODM_POINT_SOUND;
  /* An id may start like WKB by chance, and a zone may be called Point Loma. */
  OdmValue number;
  gboolean is_wkt = take_wkt_type (&text, &points) && odm_take_mark (&text, "(")
                    && odm_take_number (&text, &number);
  return !points.is_line && (is_wkt || (is_read && points.count == 1)) ? ODM_POINT_FAULTY
                                                                       : ODM_POINT_NONE;
}

OdmScanResult
odm_point_scan (OdmValue *value, OdmScanner *scanner)
{
  Points points = { 0 };
  ODM_TRY (scan_geometry (scanner, value, 1, &points));
  take_only_point (&points, value);
  return ODM_SCAN_OK;
}
