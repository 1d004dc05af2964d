/* The writing half of common/io/arrow-library.h. */
#pragma once

#include "../../io/arrow-library.h"

void *new_encoder (OdmTableKind kind, const OdmArrowSchema *schema, OdmArrowBytesFunc append,
                   void *data, OdmArrowFault *fault);
void free_encoder (void *encoder);
void *encode (void *encoder, OdmArrowArray *array, OdmArrowFault *fault);
bool add_group (void *encoder, void *group, OdmArrowFault *fault);
void free_group (void *group);
