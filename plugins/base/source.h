/* What our sources share: row numbers, the input's state in band, and one error, not two. */
#pragma once

#include "support/cancel.h"
#include <gst/base/gstpushsrc.h>

#define GST_TYPE_ODM_SOURCE (gst_odm_source_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstOdmSource, gst_odm_source, GST, ODM_SOURCE, GstPushSrc)

struct _GstOdmSourceClass {
  GstPushSrcClass parent_class;

  /* May set *files to the OdmInputs that it reads. close follows even if this fails. */
  gboolean (*open) (GstOdmSource *source, const GPtrArray **files, GError **error);
  void (*close) (GstOdmSource *source);

  /* Gives the next block, or NULL at the end. A cancelled call must lose nothing. */
  gboolean (*read) (GstOdmSource *source, GBytes **block, OdmCancel *cancel, GError **error);
};
