/* A custom query by which the command and the service share the model that an etareduce has in use.
 */
#pragma once

#include <gst/gst.h>

#include "estimate/adapt.h"

typedef struct OdmRunner OdmRunner;

/* Each is a reference, or NULL. */
typedef struct {
  OdmModel *model;
  OdmAdapter *adapter;
  OdmRunner *runner; /* of that model */
} GstOdmSharedModel;

/* Returns whether the query is ours. Either may be NULL. */
gboolean gst_odm_model_query_answer (GstQuery *query, OdmRunner *runner, OdmAdapter *adapter);

GstOdmSharedModel gst_odm_model_query_ask (GstElement *reducer);
void gst_odm_shared_model_clear (GstOdmSharedModel *shared);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstOdmSharedModel, gst_odm_shared_model_clear)
