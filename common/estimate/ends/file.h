/* A model of two ends as a run of bytes, which docs/model-format.md specifies. */
#pragma once

#include "estimate/ends/weights.h"

void odm_ends_model_write (const OdmEndsModel *model, OdmBytes *bytes);

/* Fails with ODM_JOB_ERROR_FORMAT, and no more than what is wrong, for bytes that are no such
 * model. */
OdmEndsModel *odm_ends_model_read (OdmEndsKind kind, OdmSpan bytes, GError **error);

/* Whether no sum can overflow, and no name lies outside the names. */
gboolean odm_ends_model_is_sound (const OdmEndsModel *model);
