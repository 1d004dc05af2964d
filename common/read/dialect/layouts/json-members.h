/* Looks into JSON that is not records, such as a file's metadata or its first bytes. */
#pragma once

#include "read/dialect/values/text.h"

/* A map's member, or with a NULL name a list's first item. Where the text is cut inside that value,
 * it runs to the cut. It starts at NULL if there is none, and so may the text. */
OdmText odm_json_find (OdmText text, const char *name);

/* Whether the value is that string, without escapes. */
gboolean odm_json_is (OdmText value, const char *string);

/* A string's text, or else the value as it is spelt; NULL for none and for null. */
char *odm_json_dup (OdmText value);
