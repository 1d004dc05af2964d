/* Recognises MessagePack that starts with a trip, or with a row of answers. */
#include "elements.h"
#include "trips/schema.h"

#define MEDIA_TYPE "application/x-msgpack"

/* Of the array's or the map's header at that place; 0 for anything else. */
static guint
measure_header (GstTypeFind *find, guint at, guint8 fixed, guint8 with_16_bits)
{
  const guint8 *byte = gst_type_find_peek (find, at, 1);
  if (!byte)
    return 0;
  return (*byte & 0xf0) == fixed     ? 1
         : *byte == with_16_bits     ? 3
         : *byte == with_16_bits + 1 ? 5
                                     : 0;
}

static void
find_type (GstTypeFind *find, G_GNUC_UNUSED gpointer data)
{
  guint map_at = measure_header (find, 0, 0x90, 0xdc),
        header_size = measure_header (find, map_at, 0x80, 0xde);
  const guint8 *mark = header_size > 0 ? gst_type_find_peek (find, map_at + header_size, 1) : NULL;
  guint size = mark && (*mark & 0xe0) == 0xa0 ? *mark & 0x1f : 0;
  const guint8 *key = size > 0 ? gst_type_find_peek (find, map_at + header_size + 1, size) : NULL;
  g_autoptr (OdmSchema) schema = key ? odm_trip_schema_new (NULL, NULL, NULL) : NULL;
  if (schema && odm_schema_find_key (schema, (const char *) key, size))
    gst_type_find_suggest_empty_simple (find, GST_TYPE_FIND_LIKELY, MEDIA_TYPE);
}

gboolean
gst_odm_register_type_finder (GstPlugin *plugin)
{
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple (MEDIA_TYPE);
  return gst_type_find_register (plugin, MEDIA_TYPE, GST_RANK_MARGINAL, find_type, "msgpack", caps,
                                 NULL, NULL);
}
