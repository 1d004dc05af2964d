/* A layer's features -> Arrow record batches. GDAL's own stream of those drops a time's zone. */
#include <math.h>

#include "layers.h"

#define BATCH_ROWS 4096
#define BATCH_BYTES (4 << 20)

#define ADD(bytes, type, value) (*(type *) odm_bytes_extend (bytes, sizeof (type)) = (value))

typedef struct {
  int source;
  const char *name;
  OGRFieldType type;
  char letter, item_letter; /* of Arrow's format */
  OdmBytes validity, offsets, item_offsets, values;
  gint64 n_items;
  OdmArrowArray array, items, *item_list;
  gconstpointer buffers[3], item_buffers[3];
} Column;

typedef struct {
  OdmGdalLayer *layer;
  OGRCoordinateTransformationH to_degrees;
  gboolean is_json;
  Column *columns;
  gsize n_columns, n_rows, size;

  /* Of the first batch, to tell a missing projection from a stray fix. */
  gboolean has_begun;
  gsize n_inside, n_outside;
  OGREnvelope outside;
} Reading;

/* ---- Cells ---- */

static void
add_bit (OdmBytes *bits, gsize row, gboolean is_set)
{
  if (row % 8 == 0)
    ADD (bits, guint8, 0);
  bits->data[row / 8] |= (guint8) (is_set << row % 8);
}

static void
add_text (OdmBytes *values, const char *text)
{
  odm_bytes_append (values, text, strlen (text));
}

static void
add_digits (OdmBytes *values, const char *before, int number, int n_digits)
{
  add_text (values, before);
  char *digits = odm_bytes_extend (values, (gsize) n_digits);
  for (; n_digits-- > 0; number /= 10)
    digits[n_digits] = (char) ('0' + number % 10);
}

/* GDAL's zones count quarters of an hour from 100, and 0 and 1 stand for none. */
static void
add_time (Column *column, OGRFeatureH feature)
{
  int year, month, day, hour, minute, zone;
  float second;
  OdmBytes *text = &column->values;
  OGR_F_GetFieldAsDateTimeEx (feature, column->source, &year, &month, &day, &hour, &minute, &second,
                              &zone);
  if (column->type != OFTTime) {
    add_digits (text, "", year >= 0 && year <= 9999 ? year : 0, 4);
    add_digits (text, "-", month, 2);
    add_digits (text, "-", day, 2);
  }
  if (column->type == OFTDate)
    return;
  int milliseconds = MIN ((int) lroundf (second * 1000), 59999);
  add_digits (text, column->type == OFTTime ? "" : "T", hour, 2);
  add_digits (text, ":", minute, 2);
  add_digits (text, ":", milliseconds / 1000, 2);
  if (milliseconds % 1000 != 0)
    add_digits (text, ".", milliseconds % 1000, 3);
  if (zone == 100) {
    add_text (text, "Z");
  } else if (zone > 1) {
    add_digits (text, zone > 100 ? "+" : "-", abs (zone - 100) / 4, 2);
    add_digits (text, ":", abs (zone - 100) % 4 * 15, 2);
  }
}

static void
add_items (Column *column, OGRFeatureH feature)
{
  int count = 0;
  if (column->type == OFTStringList) {
    for (char **item = OGR_F_GetFieldAsStringList (feature, column->source); item && item[count];) {
      add_text (&column->values, item[count++]);
      ADD (&column->item_offsets, gint64, (gint64) column->values.size);
    }
  } else if (column->type == OFTIntegerList) {
    const int *items = OGR_F_GetFieldAsIntegerList (feature, column->source, &count);
    for (int i = 0; i < count; i++)
      ADD (&column->values, gint64, items[i]);
  } else {
    gconstpointer items =
        column->type == OFTRealList
            ? (gconstpointer) OGR_F_GetFieldAsDoubleList (feature, column->source, &count)
            : OGR_F_GetFieldAsInteger64List (feature, column->source, &count);
    odm_bytes_append (&column->values, items, (gsize) count * sizeof (gint64));
  }
  column->n_items += count;
}

static void
add_shape (Reading *reading, Column *column, OGRGeometryH shape)
{
  if (shape && !reading->has_begun && !reading->to_degrees) {
    OGREnvelope box;
    OGR_G_GetEnvelope (shape, &box);
    if (fabs (box.MinX) > 360 || fabs (box.MinY) > 360) {
      reading->outside = box;
      reading->n_outside++;
    } else if (box.MinX != 0 || box.MinY != 0) {
      reading->n_inside++;
    }
  }
  odm_gdal_add_shape (&column->values, shape, reading->to_degrees);
}

static void
add_track (const OdmGdalLayer *layer, Column *column, OGRFeatureH feature)
{
  char number[24];
  g_snprintf (number, sizeof number, "#%llu",
              OGR_F_GetFieldAsInteger64 (feature, layer->track_field) + 1ULL);
  add_text (&column->values, layer->file_name);
  add_text (&column->values, number);
}

static void
add_cell (Reading *reading, Column *column, OGRFeatureH feature)
{
  int field = column->source, size;
  gsize size_before = column->values.size;
  gboolean has_value = field < 0 || OGR_F_IsFieldSetAndNotNull (feature, field);
  if (field == ODM_SOURCE_SHAPE) {
    add_shape (reading, column, OGR_F_GetGeometryRef (feature));
    has_value = column->values.size > size_before;
  } else if (field == ODM_SOURCE_TRACK) {
    add_track (reading->layer, column, feature);
  } else if (field == ODM_SOURCE_NUMBER) {
    ADD (&column->values, gint64, OGR_F_GetFID (feature));
  } else if (column->letter == 'l') {
    ADD (&column->values, gint64, OGR_F_GetFieldAsInteger64 (feature, field));
  } else if (column->letter == 'g') {
    ADD (&column->values, double, OGR_F_GetFieldAsDouble (feature, field));
  } else if (column->letter == 'f') {
    ADD (&column->values, float, (float) OGR_F_GetFieldAsDouble (feature, field));
  } else if (column->letter == 'b') {
    add_bit (&column->values, reading->n_rows, OGR_F_GetFieldAsInteger (feature, field) != 0);
  } else if (has_value && column->letter == '+') {
    add_items (column, feature);
  } else if (has_value && column->letter == 'Z') {
    const GByte *bytes = OGR_F_GetFieldAsBinary (feature, field, &size);
    odm_bytes_append (&column->values, bytes, (gsize) size);
  } else if (has_value && column->type == OFTString) {
    add_text (&column->values, OGR_F_GetFieldAsString (feature, field));
  } else if (has_value) {
    add_time (column, feature);
  }
  add_bit (&column->validity, reading->n_rows, has_value);
  ADD (&column->offsets, gint64,
       column->letter == '+' ? column->n_items : (gint64) column->values.size);
  reading->size += column->values.size - size_before + sizeof (gint64);
}

/* ---- Batches ---- */

static void
begin_batch (Reading *reading)
{
  reading->n_rows = reading->size = 0;
  for (Column *column = reading->columns; column < reading->columns + reading->n_columns;
       column++) {
    column->validity.size = column->offsets.size = column->item_offsets.size = 0;
    column->values.size = column->n_items = 0;
    odm_bytes_reserve (&column->values, 1);
    ADD (&column->offsets, gint64, 0);
    ADD (&column->item_offsets, gint64, 0);
  }
}

static OdmArrowArray
make_array (char letter, gint64 length, gconstpointer *buffers, const OdmBytes *offsets,
            const OdmBytes *values)
{
  gboolean is_text = letter == 'U' || letter == 'Z';
  buffers[1] = is_text || letter == '+' ? offsets->data : values->data;
  buffers[2] = values->data;
  return (OdmArrowArray){ length, buffers[0] ? -1 : 0, .n_buffers = is_text ? 3 : 2,
                          .buffers = buffers };
}

static OdmArrowArray *
finish_column (Column *column, gsize n_rows)
{
  column->buffers[0] = column->validity.data;
  column->array = make_array (column->letter, (gint64) n_rows, column->buffers, &column->offsets,
                              &column->values);
  if (column->letter == '+') {
    column->items = make_array (column->item_letter, column->n_items, column->item_buffers,
                                &column->item_offsets, &column->values);
    column->item_list = &column->items;
    column->array.children = &column->item_list;
    column->array.n_children = 1;
  }
  return &column->array;
}

/* GDAL clamps JSON's integers, which would make one id of many. */
static gboolean
check_integers (const Column *column, GError **error)
{
  const gint64 *numbers = (const gint64 *) column->values.data;
  gboolean has_integers = column->letter == 'l' || column->item_letter == 'l';
  for (gsize i = 0; has_integers && i < column->values.size / sizeof *numbers; i++)
    if (numbers[i] == G_MAXINT64)
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "%s has an integer of 2^63 - 1 or more; in GeoJSON, write such as strings",
                       column->name);
  return TRUE;
}

static gboolean
check_batch (Reading *reading, GError **error)
{
  reading->has_begun = TRUE;
  for (gsize i = 0; reading->is_json && i < reading->n_columns; i++)
    if (!check_integers (&reading->columns[i], error))
      return FALSE;
  return reading->n_outside <= reading->n_inside
         || odm_fail_without_system (reading->outside.MinX, reading->outside.MinY, error);
}

static gboolean
fill_batch (Reading *reading, GError **error)
{
  begin_batch (reading);
  for (; reading->n_rows < BATCH_ROWS && reading->size < BATCH_BYTES; reading->n_rows++) {
    OGRFeatureH feature = OGR_L_GetNextFeature (reading->layer->handle);
    gboolean is_sound = odm_gdal_check (error);
    for (gsize i = 0; feature && is_sound && i < reading->n_columns; i++)
      add_cell (reading, &reading->columns[i], feature);
    OGR_F_Destroy (feature);
    if (!feature || !is_sound)
      return is_sound;
  }
  return TRUE;
}

static gboolean
read_batches (Reading *reading, const OdmArrowSchema *types, OdmArrowBatchFunc take, gpointer data,
              GError **error)
{
  g_autofree OdmArrowArray **arrays = g_new (OdmArrowArray *, reading->n_columns);
  OGR_L_ResetReading (reading->layer->handle);
  for (gboolean goes_on = TRUE; goes_on;) {
    if (!fill_batch (reading, error) || !check_batch (reading, error))
      return FALSE;
    for (gsize i = 0; i < reading->n_columns; i++)
      arrays[i] = finish_column (&reading->columns[i], reading->n_rows);
    OdmArrowArray batch = { (gint64) reading->n_rows, .n_buffers = 1,
                            .n_children = types->n_children, .buffers = &(gconstpointer){ NULL },
                            .children = arrays };
    goes_on = reading->n_rows > 0 && take (types, &batch, data)
              && (reading->n_rows == BATCH_ROWS || reading->size >= BATCH_BYTES);
  }
  return TRUE;
}

gboolean
odm_gdal_read_layer (OdmGeoLayer *public, const int *places, gsize n_columns,
                     OdmArrowBatchFunc take, gpointer data, GError **error)
{
  ODM_GDAL_GUARD;
  OdmGdalLayer *layer = (OdmGdalLayer *) public;
  g_autofree Column *columns = g_new0 (Column, n_columns);
  g_autofree OdmArrowSchema **children = g_new (OdmArrowSchema *, n_columns);
  OdmArrowSchema types = { "+s", "", .n_children = (gint64) n_columns, .children = children };
  Reading reading = { layer, .is_json = odm_gdal_has_driver (*layer->dataset, "GeoJSON"),
                      .columns = columns, .n_columns = n_columns };
  gboolean has_shapes = FALSE;
  for (gsize i = 0; i < n_columns; i++) {
    const OdmArrowSchema *type = children[i] = &layer->columns[places[i]];
    columns[i] = (Column){ layer->sources[places[i]], type->name, .letter = *type->format };
    if (type->n_children > 0)
      columns[i].item_letter = *type->children[0]->format;
    if (columns[i].source >= 0)
      columns[i].type = OGR_Fld_GetType (
          OGR_FD_GetFieldDefn (OGR_L_GetLayerDefn (layer->handle), columns[i].source));
    has_shapes |= columns[i].source == ODM_SOURCE_SHAPE;
  }
  gboolean is_read =
      (!has_shapes || odm_gdal_find_transformation (layer->handle, &reading.to_degrees, error))
      && read_batches (&reading, &types, take, data, error);
  OCTDestroyCoordinateTransformation (reading.to_degrees);
  for (Column *column = columns; column < columns + n_columns; column++) {
    odm_bytes_clear (&column->validity);
    odm_bytes_clear (&column->offsets);
    odm_bytes_clear (&column->item_offsets);
    odm_bytes_clear (&column->values);
  }
  return is_read;
}
