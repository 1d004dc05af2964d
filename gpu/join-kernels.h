/* Answers a pass whose chunks are on the GPU. */
#pragma once

#include "copier.h"
#include "index/join/chunk.h"
#include "support/cancel.h"

namespace odm
{

/* Works on the copier's stream, and returns when the answers are ready. */
bool answer_pass (const OdmJoinPass &pass, Copier &copier, Buffer *answers, OdmCancel *cancel,
                  GError **error);

}
