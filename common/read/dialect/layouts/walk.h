/* Where the records are in a MessagePack or JSON input: in arrays, one after another, under a key
 * of a wrapper, under their ids, or in columns. These are the parts of an OdmFormat. */
#pragma once

#include "read/syntax.h"

gboolean odm_walk_parse (const OdmSyntax *syntax, OdmCursor *cursor, GError **error);
gboolean odm_walk_may_end (const OdmFormatState *state, GError **error);
gboolean odm_walk_guess (const OdmSyntax *syntax, OdmCursor *cursor);
gboolean odm_walk_join (OdmFormatState *known, const OdmFormatState *guessed);
