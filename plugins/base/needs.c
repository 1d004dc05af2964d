#include "base/needs.h"

#include "base/buffers.h"
#include "base/properties.h"
#include "trips/fixes.h"

/* A batch is cut so that it lists no more matches than this, unless it is that small anyway. */
#define MOST_LISTED (1 << 18)
#define FEW_LISTED 8

void
gst_odm_needs_answer (GstQuery *query, gpointer element, OdmNeedsFunc add)
{
  OdmNeeds *needs = gst_odm_query_get_needs (query);
  g_autoptr (OdmSettings) settings = needs ? gst_odm_copy_settings (element) : NULL;
  if (needs)
    add (needs, settings);
}

gboolean
gst_odm_needs_handle_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  gst_odm_needs_answer (query, parent, odm_needs_add);
  return gst_pad_query_default (pad, parent, query);
}

static void
ask (gpointer element, const char *pad_name, OdmNeeds *needs)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);
  if (pad)
    gst_odm_gather_needs (pad, needs);
}

OdmSettings *
gst_odm_copy_settings_with_timezone (gpointer element)
{
  OdmSettings *settings = gst_odm_copy_settings (element);
  g_auto (OdmNeeds) needs = { 0 };
  ask (element, "sink", &needs);
  ask (element, "src", &needs);
  if (needs.timezone && !odm_is_set (settings->timezone))
    odm_settings_give_string (settings, "timezone", needs.timezone);
  return settings;
}

OdmNeeds
gst_odm_ask_needs (gpointer element)
{
  OdmNeeds needs = { 0 };
  ask (element, "src", &needs);
  return needs;
}

/* ---- For readers ---- */

static gboolean
wants_fixes (GstPad *srcpad)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (srcpad, NULL),
                      trips = gst_caps_from_string (ODM_CAPS),
                      fixes = gst_caps_from_string (ODM_FIXES_CAPS);
  return gst_caps_can_intersect (wanted, fixes) && !gst_caps_can_intersect (wanted, trips);
}

OdmSchema *
gst_odm_prepare_reading (GstPad *srcpad, OdmReadOptions *options, GError **error)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (GST_PAD_PARENT (srcpad));
  g_auto (OdmNeeds) needs = gst_odm_ask_needs (GST_PAD_PARENT (srcpad));
  OdmSchema *schema = wants_fixes (srcpad) ? odm_fix_schema_new (settings, error)
                                           : odm_needs_new_schema (&needs, settings, NULL, error);
  *options = (OdmReadOptions){ .schema = schema,
                               .strict = settings->strict,
                               .threads = (guint) settings->threads,
                               .batch_size = (gsize) settings->batch_size,
                               .listener = settings->listener,
                               .is_framed = settings->framed,
                               .forgives_lines = needs.is_service };
  if (options->batch_size == 0 && needs.n_listed > FEW_LISTED)
    options->batch_size = (gsize) MAX (MOST_LISTED / needs.n_listed, 1);
  return schema;
}

void
gst_odm_add_reader_template (gpointer element_class)
{
  gst_odm_add_pad_template_for (element_class, GST_PAD_SRC, ODM_CAPS "; " ODM_FIXES_CAPS);
}

GstCaps *
gst_odm_caps_new_for_peer (GstPad *srcpad)
{
  return gst_caps_from_string (wants_fixes (srcpad) ? ODM_FIXES_CAPS : ODM_CAPS);
}
