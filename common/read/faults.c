#include "read/faults.h"

#include "support/error.h"

void
odm_faults_add (OdmFaults *faults, OdmPlace place, const char *cause)
{
  if (odm_faults_want_cause (faults)) {
    faults->first[faults->count].place = place;
    g_strlcpy (faults->first[faults->count].cause, cause, sizeof faults->first->cause);
  }
  faults->count++;
}

void
odm_faults_merge (OdmFaults *faults, const OdmFaults *later, guint64 first_record)
{
  guint64 n_named = MIN (later->count, ODM_FAULTS_NAMED);
  for (guint64 i = 0; i < n_named; i++) {
    OdmPlace place = later->first[i].place;
    place.record += first_record;
    odm_faults_add (faults, place, later->first[i].cause);
  }
  faults->count += later->count - n_named;
}

char *
odm_place_describe (OdmPlace place)
{
  if (place.byte == ODM_NO_BYTE)
    return g_strdup_printf ("record %s", ODM_COUNT (place.record));
  return g_strdup_printf ("record %s (byte %s)", ODM_COUNT (place.record), ODM_COUNT (place.byte));
}

char *
odm_faults_describe (const OdmFaults *faults, guint most)
{
  g_autoptr (GString) text = g_string_new (NULL);
  for (guint64 i = 0; i < MIN (faults->count, most); i++) {
    g_autofree char *place = odm_place_describe (faults->first[i].place);
    g_string_append_printf (text, "%s%s: %s", i ? "; " : "", place, faults->first[i].cause);
  }
  return g_utf8_make_valid (text->str, -1);
}
