#include "read/dialect/hints.h"

#include "read/dialect/values/times.h"

#define LONGEST_SEEN 200

#define PROJECTED " (it is in a projection; save it in degrees, or in a format that names its CRS)"

static const struct {
  OdmFieldType type;
  const char *pattern, *hint;
} hints[] = {
  { ODM_HOLDS_ID_LIST, "^[[(]\\s*[[(]", ODM_HINT_FOR_PAIRS },
  { ODM_HOLDS_ID_LIST, ":\\d+\\.\\d",
    " (it seems to have a time or a length after each link; keep only the ids)" },
  { ODM_HOLDS_ID_LIST, "^\\w+\\(", " (print it without its type's name)" },
  { ODM_HOLDS_DURATION, "^\\d{1,3}(,\\d{3})+(\\.\\d+)?$",
    " (if its commas part thousands, remove them)" },
  { ODM_HOLDS_DURATION, "^[[(]?[\\d.]+([,;| ]+[\\d.]+)+[])]?$",
    " (it seems to be a list; save its sum)" },
  { ODM_HOLDS_DURATION, "^\\d+:\\d\\d$", " (write it as hours:minutes:seconds)" },
  { ODM_HOLDS_TIME, "^\\d\\d?:\\d\\d",
    " (it lacks its date; name both columns in fields, as DATE+CLOCK)" },
  { ODM_HOLDS_ID, "^SRID=", PROJECTED },
  { ODM_HOLDS_POINT, "^SRID=", PROJECTED },
  { ODM_HOLDS_TRACK, "^SRID=", PROJECTED },
};

const char *
odm_hint_for (const OdmValue *value, const OdmKey *key)
{
  double number;
  if (key->type == ODM_HOLDS_ID_LIST && odm_value_is_list (value))
    return ODM_HINT_FOR_PAIRS;
  if (key->type == ODM_HOLDS_TIME && odm_value_has_lost_seconds (value))
    return " (it has lost digits; save times as whole numbers, float64 or timestamps)";
  if (key->is_in_degrees && odm_value_to_number (value, &number)
      && fabs (number) > ODM_LARGEST_DEGREES)
    return ODM_HINT_FOR_METRES;
  if (value->kind != ODM_VALUE_STRING || value->size == 0)
    return "";
  g_autofree char *text = g_strndup (value->text, MIN (value->size, LONGEST_SEEN));
  for (gsize i = 0; i < G_N_ELEMENTS (hints); i++)
    if (hints[i].type == key->type && g_regex_match_simple (hints[i].pattern, text, G_REGEX_RAW, 0))
      return hints[i].hint;
  return "";
}
