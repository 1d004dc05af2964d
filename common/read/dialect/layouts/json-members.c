#include "read/dialect/layouts/json-members.h"

#include "read/syntax.h"

static OdmText
find (OdmScanner *scanner, const char *name)
{
  const OdmSyntax *json = scanner->syntax;
  OdmValue value, key;
  OdmValueKind kind;
  if (json->peek (scanner, &kind) != ODM_SCAN_OK || kind != (name ? ODM_VALUE_MAP : ODM_VALUE_LIST)
      || json->value (scanner, &value) != ODM_SCAN_OK)
    return (OdmText){ 0 };
  gboolean has_item;
  for (OdmContainer items = odm_container_open (&value);
       json->next (scanner, &items, &has_item) == ODM_SCAN_OK && has_item
       && (!name || json->key (scanner, &key) == ODM_SCAN_OK);
       odm_container_count (&items)) {
    OdmText found =
        odm_text_skip_blanks ((OdmText){ (const char *) scanner->at, (const char *) scanner->end });
    gboolean is_wanted =
        !name || (key.size == strlen (name) && memcmp (key.text, name, key.size) == 0);
    gboolean is_whole = json->value (scanner, &value) == ODM_SCAN_OK
                        && json->skip_contents (scanner, &value, 1) == ODM_SCAN_OK;
    if (is_wanted)
      return (OdmText){ found.at, is_whole ? (const char *) scanner->at : found.end };
    if (!is_whole)
      break;
  }
  return (OdmText){ 0 };
}

OdmText
odm_json_find (OdmText text, const char *name)
{
  if (!text.at)
    return text;
  g_autofree OdmRecords *scratch = g_new0 (OdmRecords, 1);
  g_autoptr (GStringChunk) texts = g_string_chunk_new (64);
  scratch->texts = texts;
  return find (&(OdmScanner){ (const guint8 *) text.at, (const guint8 *) text.end,
                              .syntax = &odm_syntax_json, .records = scratch },
               name);
}

gboolean
odm_json_is (OdmText value, const char *string)
{
  return odm_text_size (value) == strlen (string) + 2 && *value.at == '"'
         && memcmp (value.at + 1, string, strlen (string)) == 0;
}

char *
odm_json_dup (OdmText value)
{
  if (!value.at || odm_text_is_word (value, "null"))
    return NULL;
  g_autoptr (GStringChunk) texts = g_string_chunk_new (64);
  /* One that is cut may end in half an escape. */
  if (odm_text_size (value) >= 2 && *value.at == '"' && value.end[-1] == '"')
    value = odm_text_unescape ((OdmText){ value.at + 1, value.end - 1 }, texts);
  return g_strndup (value.at, odm_text_size (value));
}
