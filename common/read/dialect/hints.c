#include "read/dialect/hints.h"

#define LONGEST_SEEN 200

static const struct {
  OdmFieldType type;
  const char *pattern, *hint;
} hints[] = {
  { ODM_HOLDS_ID_LIST, "^[[(]\\s*[[(]", " (join the nodes of each link into one string)" },
  { ODM_HOLDS_ID_LIST, "^\\w+\\(", " (print it without its type's name)" },
  { ODM_HOLDS_DURATION, "^[[(]?[\\d.]+([,;| ]+[\\d.]+)+[])]?$",
    " (it seems to be a list; save its sum)" },
  { ODM_HOLDS_DURATION, "^\\d+:\\d\\d$", " (write it as hours:minutes:seconds)" },
};

const char *
odm_hint_for (const OdmValue *value, OdmFieldType type)
{
  if (value->kind != ODM_VALUE_STRING || value->size == 0)
    return "";
  g_autofree char *text = g_strndup (value->text, MIN (value->size, LONGEST_SEEN));
  for (gsize i = 0; i < G_N_ELEMENTS (hints); i++)
    if (hints[i].type == type && g_regex_match_simple (hints[i].pattern, text, G_REGEX_RAW, 0))
      return hints[i].hint;
  return "";
}
