#include "base/model-query.h"

#include "model/runner.h"

#define STRUCTURE "odmatch-model"

gboolean
gst_odm_model_query_answer (GstQuery *query, OdmRunner *runner, OdmAdapter *adapter)
{
  const GstStructure *asked =
      GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM ? gst_query_get_structure (query) : NULL;
  GstOdmSharedModel *shared;
  if (!asked || !gst_structure_has_name (asked, STRUCTURE)
      || !gst_structure_get (asked, "answer", G_TYPE_POINTER, &shared, NULL))
    return FALSE;
  *shared = (GstOdmSharedModel){ runner ? odm_model_ref (odm_runner_get_model (runner)) : NULL,
                                 adapter ? odm_adapter_ref (adapter) : NULL,
                                 runner ? odm_runner_ref (runner) : NULL };
  return TRUE;
}

GstOdmSharedModel
gst_odm_model_query_ask (GstElement *reducer)
{
  GstOdmSharedModel shared = { 0 };
  g_autoptr (GstQuery) query = gst_query_new_custom (
      GST_QUERY_CUSTOM, gst_structure_new (STRUCTURE, "answer", G_TYPE_POINTER, &shared, NULL));
  gst_element_query (reducer, query);
  return shared;
}

void
gst_odm_shared_model_clear (GstOdmSharedModel *shared)
{
  g_clear_pointer (&shared->model, odm_model_unref);
  g_clear_pointer (&shared->adapter, odm_adapter_unref);
  g_clear_pointer (&shared->runner, odm_runner_unref);
}
