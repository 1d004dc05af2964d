/* A custom query by which the elements of one pipeline agree on how trips are read. So `timezone`
 * need be set on only one of them, and a source reads the ends and the columns that a matcher or a
 * model goes by. */
#pragma once

#include <gst/gst.h>

#include "jobs/needs.h"

/* Where to add an element's part, or NULL unless the query is ours. Pass it on afterwards, as any
 * other. */
OdmNeeds *gst_odm_query_get_needs (GstQuery *query);

/* Has every element beyond the pad add its part, the nearest first. */
void gst_odm_gather_needs (GstPad *pad, OdmNeeds *needs);
