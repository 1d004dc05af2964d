#include "read/formats/arrow-view.h"

static const struct {
  const char *format; /* how it starts */
  OdmArrowKind kind;
  OdmArrowLayout layout;
  gsize width;
  gint64 scale;
  const char *description;
} types[] = {
  { "n", ODM_ARROW_NULL, .description = "nulls" },
  { "b", ODM_ARROW_BOOLEAN, .description = "booleans" },
  { "c", ODM_ARROW_SIGNED, .width = 1, .description = "integers" },
  { "s", ODM_ARROW_SIGNED, .width = 2, .description = "integers" },
  { "i", ODM_ARROW_SIGNED, .width = 4, .description = "integers" },
  { "l", ODM_ARROW_SIGNED, .width = 8, .description = "integers" },
  { "C", ODM_ARROW_UNSIGNED, .width = 1, .description = "integers" },
  { "S", ODM_ARROW_UNSIGNED, .width = 2, .description = "integers" },
  { "I", ODM_ARROW_UNSIGNED, .width = 4, .description = "integers" },
  { "L", ODM_ARROW_UNSIGNED, .width = 8, .description = "integers" },
  { "e", ODM_ARROW_OTHER, .description = "16-bit floats" },
  { "f", ODM_ARROW_FLOAT, .width = 4, .description = "floats" },
  { "g", ODM_ARROW_FLOAT, .width = 8, .description = "floats" },
  { "d:", ODM_ARROW_DECIMAL, .description = "decimals" },
  { "u", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 4, .description = "strings" },
  { "U", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 8, .description = "strings" },
  { "vu", ODM_ARROW_TEXT, ODM_ARROW_VIEWS, .description = "strings" },
  { "z", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 4, .description = "bytes" },
  { "Z", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 8, .description = "bytes" },
  { "vz", ODM_ARROW_TEXT, ODM_ARROW_VIEWS, .description = "bytes" },
  { "w:", ODM_ARROW_TEXT, ODM_ARROW_FIXED, .description = "bytes" },
  { "tdD", ODM_ARROW_TIME, .width = 4, .scale = 0, "dates" },
  { "tdm", ODM_ARROW_TIME, .width = 8, .scale = 1000, "dates" },
  { "tss", ODM_ARROW_TIME, .width = 8, .scale = 1, "timestamps" },
  { "tsm", ODM_ARROW_TIME, .width = 8, .scale = 1000, "timestamps" },
  { "tsu", ODM_ARROW_TIME, .width = 8, .scale = 1000000, "timestamps" },
  { "tsn", ODM_ARROW_TIME, .width = 8, .scale = 1000000000, "timestamps" },
  { "tDs", ODM_ARROW_DURATION, .width = 8, .scale = 1, "durations" },
  { "tDm", ODM_ARROW_DURATION, .width = 8, .scale = 1000, "durations" },
  { "tDu", ODM_ARROW_DURATION, .width = 8, .scale = 1000000, "durations" },
  { "tDn", ODM_ARROW_DURATION, .width = 8, .scale = 1000000000, "durations" },
  { "tts", ODM_ARROW_TIME_OF_DAY, .width = 4, .scale = 1, "times of day" },
  { "ttm", ODM_ARROW_TIME_OF_DAY, .width = 4, .scale = 1000, "times of day" },
  { "ttu", ODM_ARROW_TIME_OF_DAY, .width = 8, .scale = 1000000, "times of day" },
  { "ttn", ODM_ARROW_TIME_OF_DAY, .width = 8, .scale = 1000000000, "times of day" },
  { "tin", ODM_ARROW_DURATION, .width = 16, .description = "intervals" },
  { "ti", ODM_ARROW_OTHER, .description = "calendar intervals" },
  { "+l", ODM_ARROW_LIST, ODM_ARROW_OFFSETS, 4, .description = "lists" },
  { "+L", ODM_ARROW_LIST, ODM_ARROW_OFFSETS, 8, .description = "lists" },
  { "+vl", ODM_ARROW_LIST, ODM_ARROW_VIEWS, 4, .description = "lists" },
  { "+vL", ODM_ARROW_LIST, ODM_ARROW_VIEWS, 8, .description = "lists" },
  { "+w:", ODM_ARROW_LIST, ODM_ARROW_FIXED, .description = "lists" },
  { "+s", ODM_ARROW_STRUCT, .description = "structs" },
  { "+m", ODM_ARROW_OTHER, .description = "maps" },
  { "+u", ODM_ARROW_OTHER, .description = "unions" },
  { "+r", ODM_ARROW_OTHER, .description = "run-end encoded values" },
  { "", ODM_ARROW_OTHER, .description = "values of an unknown type" },
};

/* "PRECISION,SCALE", with ",BITS" unless they are 128. */
static void
read_decimal_format (OdmArrowView *view, const char *parameters)
{
  g_auto (GStrv) numbers = g_strsplit (parameters, ",", 3);
  guint n_numbers = g_strv_length (numbers);
  view->scale = n_numbers > 1 ? g_ascii_strtoll (numbers[1], NULL, 10) : 0;
  view->width = n_numbers > 2 ? g_ascii_strtoull (numbers[2], NULL, 10) / 8 : sizeof (__int128);
  if (view->width > sizeof (__int128))
    *view = (OdmArrowView){ .kind = ODM_ARROW_OTHER, .description = "256-bit decimals" };
}

static void
read_format (OdmArrowView *view, const char *format)
{
  gsize i = 0;
  while (!g_str_has_prefix (format, types[i].format))
    i++;
  *view = (OdmArrowView){ .kind = types[i].kind,
                          .layout = types[i].layout,
                          .width = types[i].width,
                          .scale = types[i].scale,
                          .description = types[i].description };
  const char *parameters = format + strlen (types[i].format);
  view->is_local = view->kind == ODM_ARROW_TIME && strlen (parameters) <= strlen (":");
  if (view->kind == ODM_ARROW_DECIMAL)
    read_decimal_format (view, parameters);
  else if (view->layout == ODM_ARROW_FIXED)
    view->width = g_ascii_strtoull (parameters, NULL, 10);
}

static OdmText
take_counted_text (const char **at)
{
  gint32 size;
  memcpy (&size, *at, sizeof size);
  OdmText text = { *at + sizeof size, *at + sizeof size + size };
  *at = text.end;
  return text;
}

OdmText
odm_arrow_find_metadata (const OdmArrowSchema *schema, const char *name)
{
  gint32 n_pairs = 0;
  if (schema->metadata)
    memcpy (&n_pairs, schema->metadata, sizeof n_pairs);
  for (const char *at = n_pairs > 0 ? schema->metadata + sizeof n_pairs : NULL; n_pairs > 0;
       n_pairs--) {
    OdmText key = take_counted_text (&at), value = take_counted_text (&at);
    if (odm_text_is_word (key, name))
      return value;
  }
  return (OdmText){ NULL, NULL };
}

/* An extension's storage need not mean what it seems to: pandas stores a day as its number. */
static gboolean
hides_its_meaning (OdmText extension)
{
  static const char *const plain[] = { "arrow.json",          "arrow.fixed_shape_tensor",
                                       "geoarrow.wkb",        "geoarrow.wkt",
                                       "geoarrow.point",      "geoarrow.linestring",
                                       "geoarrow.multipoint", "ogc.wkb" };
  for (gsize i = 0; i < G_N_ELEMENTS (plain); i++)
    if (odm_text_is_word (extension, plain[i]))
      return FALSE;
  return TRUE;
}

void
odm_arrow_view_init (OdmArrowView *view, const OdmArrowSchema *schema, const OdmArrowArray *array)
{
  read_format (view, schema->format);
  OdmText extension = odm_arrow_find_metadata (schema, "arrow:extension:name");
  view->is_uuid = extension.at && odm_text_is_word (extension, "arrow.uuid")
                  && g_str_equal (schema->format, "w:16");
  if (extension.at && !view->is_uuid && hides_its_meaning (extension))
    *view = (OdmArrowView){ .kind = ODM_ARROW_OTHER, .description = "values of an extension type" };
  if (g_str_equal (schema->format, "g"))
    view->is_local = odm_arrow_find_metadata (schema, ODM_ARROW_CLOCK_KEY).at != NULL;
  view->name = schema->name;
  view->format = schema->format;
  if (view->kind == ODM_ARROW_OTHER || view->kind == ODM_ARROW_NULL)
    return;
  if (array) {
    view->buffers = array->buffers;
    view->validity = array->null_count != 0 ? array->buffers[0] : NULL;
    view->offset = (gsize) array->offset;
  }
  view->n_children = schema->dictionary ? 1 : (gsize) schema->n_children;
  view->children = g_new0 (OdmArrowView, view->n_children);
  if (schema->dictionary) {
    view->kind = ODM_ARROW_DICTIONARY;
    odm_arrow_view_init (view->children, schema->dictionary, array ? array->dictionary : NULL);
    return;
  }
  for (gsize i = 0; i < view->n_children; i++)
    odm_arrow_view_init (&view->children[i], schema->children[i],
                         array ? array->children[i] : NULL);
}

void
odm_arrow_view_clear (OdmArrowView *view)
{
  for (gsize i = 0; i < view->n_children; i++)
    odm_arrow_view_clear (&view->children[i]);
  g_free (view->children);
  g_free (view->own_validity);
  for (gsize i = 0; view->owns_buffers && i < 3; i++)
    g_free ((gpointer) view->buffers[i]);
  if (view->owns_buffers)
    g_free (view->buffers);
}
