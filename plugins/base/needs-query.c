#include "base/needs-query.h"

#define STRUCTURE "odmatch-needs"

OdmNeeds *
gst_odm_query_get_needs (GstQuery *query)
{
  const GstStructure *asked =
      GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM ? gst_query_get_structure (query) : NULL;
  OdmNeeds *needs = NULL;
  if (asked && gst_structure_has_name (asked, STRUCTURE))
    gst_structure_get (asked, "needs", G_TYPE_POINTER, &needs, NULL);
  return needs;
}

/* Nobody claims to have answered, so that it goes down every branch. */
void
gst_odm_gather_needs (GstPad *pad, OdmNeeds *needs)
{
  g_autoptr (GstQuery) query = gst_query_new_custom (
      GST_QUERY_CUSTOM, gst_structure_new (STRUCTURE, "needs", G_TYPE_POINTER, needs, NULL));
  gst_pad_peer_query (pad, query);
}
