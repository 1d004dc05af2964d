/* The bulk join on a GPU: common/device/context.h. */
#pragma once

#include "device/context.h"

namespace odm
{

OdmGpuJoin *new_join (OdmContext *context);
void free_join (OdmGpuJoin *join);
const OdmJoinRow *upload_rows (OdmGpuJoin *join, const OdmJoinChunk *chunk, GError **error);
gboolean run_join (OdmGpuJoin *join, const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel,
                   GError **error);

}
