#include "read/dialect/values/tracks.h"

#include "read/dialect/values/marks.h"

static gboolean
read_numbers (OdmCells *list, OdmText text)
{
  char opener = odm_take_mark (&text, ODM_OPENERS);
  for (OdmValue number; odm_take_number (&text, &number); odm_take_mark (&text, ",;|"))
    odm_cells_add_item (list, &number);
  return (!opener || odm_take_closer (&text, opener)) && odm_text_size (odm_text_trim (text)) == 0;
}

void
odm_cells_read_text (OdmCells *list, OdmRecords *records)
{
  OdmCell *cell = list->open_list;
  OdmValue whole = cell->value;
  gboolean is_read = list->type == ODM_HOLDS_TRACK
                         ? odm_track_read_text (list, odm_text_of (&whole), records)
                         : read_numbers (list, odm_text_of (&whole));
  cell->value = is_read && !cell->is_bad_item ? (OdmValue){ .kind = ODM_VALUE_LIST } : whole;
  cell->is_bad_item = FALSE;
}

OdmScanResult
odm_scan_numbers (OdmScanner *scanner, const OdmValue *header, OdmCells *list)
{
  if (list->type == ODM_HOLDS_TRACK)
    return odm_track_scan (list, scanner, header);
  OdmContainer items = odm_container_open (header);
  for (gsize count = 0;; count++, odm_container_count (&items)) {
    OdmValue item = { 0 };
    gboolean has_item;
    ODM_TRY (odm_scan_item (scanner, &items, &has_item, NULL, &item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (count == ODM_LONGEST_LIST)
      return ODM_SCAN_TOO_LONG;
    ODM_TRY (scanner->syntax->skip_contents (scanner, &item, 2));
    odm_cells_add_item (list, &item);
  }
}
