#include "base/needs.h"

#include <math.h>

#include "base/buffers.h"
#include "base/properties.h"
#include "trips/fixes.h"
#include "trips/schema.h"

#define STRUCTURE "odmatch-needs"

/* A batch is cut so that it lists no more matches than this, unless it is that small anyway. */
#define MOST_LISTED (1 << 18)
#define FEW_LISTED 8

static gboolean
is_ours (GstQuery *query)
{
  return GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM && gst_query_get_structure (query)
         && gst_structure_has_name (gst_query_get_structure (query), STRUCTURE);
}

static void
add_names (GstStructure *needs, const char *same)
{
  g_auto (GStrv) names = g_strsplit (same, ",", -1);
  for (char **name = names; *name; name++) {
    const char *before = gst_structure_get_string (needs, "same");
    g_auto (GStrv) known = g_strsplit (before ? before : "", ",", -1);
    g_autofree char *joined = g_strconcat (g_strstrip (*name), before ? "," : "", before, NULL);
    if (!g_strv_contains ((const char *const *) known, *name))
      gst_structure_set (needs, "same", G_TYPE_STRING, joined, NULL);
  }
}

/* The queries are then neighbours too, and are checked as a history is. */
static void
add_learning (GstStructure *needs, const OdmSettings *settings)
{
  double min_age = INFINITY;
  gst_structure_get_double (needs, "min-age", &min_age);
  if (settings->ages || settings->neighbours == ODM_NEIGHBOURS_PAST)
    min_age = MIN (min_age, settings->min_age);
  gst_structure_set (needs, "min-age", G_TYPE_DOUBLE, min_age, NULL);
  if (settings->learn)
    gst_structure_set (needs, "is-service", G_TYPE_BOOLEAN, TRUE, NULL);
}

void
gst_odm_needs_answer (GstQuery *query, const OdmSettings *settings)
{
  if (!is_ours (query))
    return;
  GstStructure *needs = gst_query_writable_structure (query);
  guint ends = 0;
  gst_structure_get_uint (needs, "ends", &ends);
  gst_structure_set (needs, "ends", G_TYPE_UINT, ends | 1U << settings->ends, NULL);
  if (settings->model_ends != ODM_ENDS_AUTO && !gst_structure_has_field (needs, "model-ends"))
    gst_structure_set (needs, "model-ends", G_TYPE_UINT, settings->model_ends, NULL);
  if (settings->wants_driven)
    gst_structure_set (needs, "driven", G_TYPE_BOOLEAN, TRUE, NULL);
  int n_listed = 0;
  gst_structure_get_int (needs, "list-matches", &n_listed);
  gst_structure_set (needs, "list-matches", G_TYPE_INT, MAX (n_listed, settings->list_matches),
                     NULL);
  if (settings->learn || settings->ages)
    add_learning (needs, settings);
  if (odm_is_set (settings->same) && g_utf8_validate (settings->same, -1, NULL))
    add_names (needs, settings->same);
  if (odm_is_set (settings->timezone) && g_str_is_ascii (settings->timezone)
      && !gst_structure_has_field (needs, "timezone"))
    gst_structure_set (needs, "timezone", G_TYPE_STRING, settings->timezone, NULL);
}

gboolean
gst_odm_needs_handle_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  gst_odm_needs_answer_from_properties (query, parent);
  return gst_pad_query_default (pad, parent, query);
}

void
gst_odm_needs_answer_from_properties (GstQuery *query, gpointer element)
{
  if (!is_ours (query))
    return;
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (element);
  gst_odm_needs_answer (query, settings);
}

/* Nobody claims to have answered, so that it goes down every branch. */
static GstQuery *
ask (gpointer element, gboolean upstream_too)
{
  GstQuery *query = gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (STRUCTURE));
  for (const char *const *name = (const char *const[]){ "sink", "src", NULL } + !upstream_too;
       *name; name++) {
    g_autoptr (GstPad) pad = gst_element_get_static_pad (element, *name);
    if (pad)
      gst_pad_peer_query (pad, query);
  }
  return query;
}

OdmSettings *
gst_odm_copy_settings_with_timezone (gpointer element)
{
  OdmSettings *settings = gst_odm_copy_settings (element);
  g_autoptr (GstQuery) query = ask (element, TRUE);
  const char *zone = gst_structure_get_string (gst_query_get_structure (query), "timezone");
  if (zone && !odm_is_set (settings->timezone))
    odm_settings_give_string (settings, "timezone", zone);
  return settings;
}

OdmEndsKind
gst_odm_find_model_ends (gpointer element)
{
  g_autoptr (GstQuery) query = ask (element, FALSE);
  guint ends = ODM_ENDS_AUTO;
  gst_structure_get_uint (gst_query_get_structure (query), "model-ends", &ends);
  return ends;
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

static OdmSchema *
new_trip_schema (OdmSettings *settings, const GstStructure *needs, GError **error)
{
  gst_structure_get_uint (needs, "ends", &settings->more_ends);
  settings->wants_driven = gst_structure_has_field (needs, "driven");
  odm_settings_give_string (settings, "same", gst_structure_get_string (needs, "same"));
  settings->learn = gst_structure_get_double (needs, "min-age", &settings->min_age);
  settings->neighbours = settings->learn ? ODM_NEIGHBOURS_PAST : ODM_NEIGHBOURS_ALL;
  return odm_trip_schema_new (settings, NULL, error);
}

OdmSchema *
gst_odm_prepare_reading (GstPad *srcpad, OdmReadOptions *options, GError **error)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (GST_PAD_PARENT (srcpad));
  g_autoptr (GstQuery) query = ask (GST_PAD_PARENT (srcpad), FALSE);
  const GstStructure *needs = gst_query_get_structure (query);
  OdmSchema *schema = wants_fixes (srcpad) ? odm_fix_schema_new (settings, error)
                                           : new_trip_schema (settings, needs, error);
  *options = (OdmReadOptions){ .schema = schema,
                               .strict = settings->strict,
                               .threads = (guint) settings->threads,
                               .batch_size = (gsize) settings->batch_size,
                               .listener = settings->listener,
                               .is_framed = settings->framed,
                               .forgives_lines = gst_structure_has_field (needs, "is-service") };
  int n_listed = 0;
  gst_structure_get_int (needs, "list-matches", &n_listed);
  if (options->batch_size == 0 && n_listed > FEW_LISTED)
    options->batch_size = (gsize) MAX (MOST_LISTED / n_listed, 1);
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
