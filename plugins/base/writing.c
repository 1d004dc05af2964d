#include "base/writing.h"

#include "base/properties.h"
#include "write/encoding.h"

static const GEnumValue layouts[] = {
  { ODM_LAYOUT_RECORDS, "One array of maps", "records" },
  { ODM_LAYOUT_ROWS, "One array of arrays", "rows" },
  { ODM_LAYOUT_STREAM, "Maps one after another", "stream" },
  { 0 },
};

static const GEnumValue formats[] = {
  { ODM_OUTPUT_FORMAT_AUTO, "By the file's extension, or else MessagePack", "auto" },
  { ODM_OUTPUT_FORMAT_MSGPACK, "MessagePack", "msgpack" },
  { ODM_OUTPUT_FORMAT_CSV, "CSV", "csv" },
  { ODM_OUTPUT_FORMAT_JSONL, "JSON Lines", "jsonl" },
  { 0 },
};

/* GObject initialises one class at a time, so this needs no lock. */
static GType
get_enum (const char *name, const GEnumValue *values)
{
  GType type = g_type_from_name (name);
  if (!type) {
    type = g_enum_register_static (name, values);
    gst_type_mark_as_plugin_api (type, 0);
  }
  return type;
}

#define FIELD(name) (settings_offset + offsetof (OdmWriteSettings, name))

void
gst_odm_install_writing (gpointer klass, gsize settings_offset)
{
  gst_odm_install_string (klass, FIELD (columns), "columns",
                          "Columns to write, with commas between (unset: order_id and the answers)",
                          NULL);
  gst_odm_install_enum (klass, FIELD (layout), "layout", "How rows are arranged",
                        get_enum ("GstOdmLayout", layouts), ODM_LAYOUT_RECORDS);
  gst_odm_install_enum (klass, FIELD (format), "format", "How rows are encoded",
                        get_enum ("GstOdmFormat", formats), ODM_OUTPUT_FORMAT_AUTO);
}
