#include "read/dialect/layouts/nested.h"

#include "read/dialect/values/geometry.h"

typedef struct {
  char path[ODM_LONGEST_PATH];
  guint n_found;
} Walk;

gsize
odm_path_extend (char path[ODM_LONGEST_PATH], gsize size, OdmText member)
{
  gsize start = size > 0 ? size + 1 : 0, end = start + odm_text_size (member);
  if (end == start || end >= ODM_LONGEST_PATH)
    return 0;
  path[size] = '.';
  memcpy (path + start, member.at, end - start);
  path[end] = '\0';
  return end;
}

static OdmScanResult scan_map (OdmScanner *scanner, Walk *walk, gsize size, const OdmKey *key,
                               const OdmValue *header, guint depth);

static OdmScanResult
scan_member (OdmScanner *scanner, Walk *walk, gsize size, guint depth)
{
  const OdmKey *key =
      size > 0 ? odm_records_find_path (scanner->records, walk->path, size)->key : NULL;
  OdmScanner start = *scanner;
  OdmValue value = { 0 };
  ODM_TRY (scanner->syntax->value (scanner, &value));
  walk->n_found += key ? 1 : 0;
  if (value.kind == ODM_VALUE_MAP)
    return scan_map (scanner, walk, size, key, &value, depth);
  if (!key)
    return scanner->syntax->skip_contents (scanner, &value, depth);
  if ((value.kind == ODM_VALUE_SIGNED || value.kind == ODM_VALUE_FLOAT64)
      && !odm_key_holds_list (key)) {
    odm_records_set (scanner->records, key, &value);
    return ODM_SCAN_OK;
  }
  *scanner = start;
  return scanner->syntax->field (scanner, key);
}

static OdmScanResult
scan_members (OdmScanner *scanner, Walk *walk, gsize size, const OdmValue *header, guint depth)
{
  if (depth >= ODM_DEEPEST_NESTING)
    return ODM_SCAN_TOO_DEEP;
  gboolean has_item;
  for (OdmContainer map = odm_container_open (header);; odm_container_count (&map)) {
    OdmValue name = { 0 };
    ODM_TRY (scanner->syntax->next (scanner, &map, &has_item));
    if (!has_item)
      return ODM_SCAN_OK;
    ODM_TRY (scanner->syntax->key (scanner, &name));
    gsize longer =
        name.kind == ODM_VALUE_STRING ? odm_path_extend (walk->path, size, odm_text_of (&name)) : 0;
    ODM_TRY (scan_member (scanner, walk, longer, depth + 1));
  }
}

/* The map as the value of a field, which it can be as a geometry. */
static OdmScanResult
scan_whole (OdmScanner *scanner, const OdmKey *key, OdmValue value, guint depth)
{
  OdmRecords *records = scanner->records;
  if (records->schema->with_points >> key->field & 1) {
    ODM_TRY (odm_point_scan (&value, scanner));
    odm_records_set (records, key, &value);
    return ODM_SCAN_OK;
  }
  OdmCells *track = odm_records_set (
      records, key, key->type == ODM_HOLDS_TRACK ? &(OdmValue){ .kind = ODM_VALUE_LIST } : &value);
  return track ? odm_track_scan (track, scanner, &value)
               : scanner->syntax->skip_contents (scanner, &value, depth);
}

static OdmScanResult
scan_map (OdmScanner *scanner, Walk *walk, gsize size, const OdmKey *key, const OdmValue *header,
          guint depth)
{
  OdmScanner start = *scanner;
  guint n_before = walk->n_found;
  if (size > 0 && odm_records_find_path (scanner->records, walk->path, size)->leads_on)
    ODM_TRY (scan_members (scanner, walk, size, header, depth));
  else if (!key)
    return scanner->syntax->skip_contents (scanner, header, depth);
  if (!key || walk->n_found > n_before)
    return ODM_SCAN_OK;
  *scanner = start;
  return scan_whole (scanner, key, *header, depth);
}

OdmScanResult
odm_scan_nested (OdmScanner *scanner, const OdmValue *name, const OdmKey *key,
                 const OdmValue *header)
{
  Walk walk;
  walk.n_found = 0;
  if (!key && name && name->kind == ODM_VALUE_STRING
      && odm_text_is_word (odm_text_of (name), ODM_PROPERTIES)) {
    OdmScanner start = *scanner;
    ODM_TRY (scan_members (scanner, &walk, 0, header, 1));
    *scanner = start;
  }
  gsize size = name && name->kind == ODM_VALUE_STRING
                   ? odm_path_extend (walk.path, 0, odm_text_of (name))
                   : 0;
  return scan_map (scanner, &walk, size, key, header, 1);
}
