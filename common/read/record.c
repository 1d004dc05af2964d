#include "read/record.h"

const OdmKey *
odm_record_learn_key (OdmRecord *record, gsize position, const char *text, gsize size)
{
  const OdmKey *key = odm_fields_find (record->fields, text, size);
  OdmRememberedKey *last = &record->remembered[position % ODM_REMEMBERED_KEYS];
  if (size <= sizeof last->text) {
    memcpy (last->text, text, size);
    last->size = size;
    last->key = key;
  }
  return key;
}

gboolean
odm_record_set (OdmRecord *record, const OdmKey *key, const OdmValue *value)
{
  const OdmKey *earlier = record->keys[key->field];
  if (earlier && earlier != key) {
    if (key->field == ODM_FIELD_ETA)
      record->second_eta_key = MAX (earlier, key);
    if (earlier < key)
      return FALSE;
  }
  record->keys[key->field] = key;
  record->values[key->field] = *value;
  if (key->field == ODM_FIELD_LINK_ID) {
    record->links.size = 0;
    record->has_bad_link = FALSE;
  }
  return TRUE;
}

void
odm_record_add_link (OdmRecord *record, const OdmValue *link)
{
  OdmId id;
  if (odm_value_to_id (link, &id)) {
    odm_bytes_append (&record->links, &id.key, sizeof id.key);
  } else if (!record->has_bad_link) {
    record->has_bad_link = TRUE;
    record->bad_link = *link;
  }
}
