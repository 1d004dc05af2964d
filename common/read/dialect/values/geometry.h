/* Points and lines in a cell: WKT, WKB, GeoJSON, and lists of [lon, lat]. */
#pragma once

#include "read/syntax.h"

#define ODM_WKB_POINT_SIZE 21

/* Whether the text starts as a track does. */
gboolean odm_text_could_be_track (OdmText text);

/* Both add to the open list of a track. A MULTIPOINT is the line through its points. The second
 * reads the rest of a list or a map whose start the scanner has just read. */
gboolean odm_track_read_text (OdmCells *track, OdmText text, OdmRecords *records);
OdmScanResult odm_track_scan (OdmCells *track, OdmScanner *scanner, const OdmValue *header);

typedef enum {
  ODM_POINT_NONE,   /* it is not meant for one */
  ODM_POINT_FAULTY, /* such as one in a projection */
  ODM_POINT_SOUND,
} OdmPointReading;

/* Spares nearly all names of zones the call below. */
static inline gboolean
odm_value_may_spell_point (const OdmValue *value)
{
  if (value->kind != ODM_VALUE_STRING || value->size < strlen ("POINT(1 2)"))
    return FALSE;
  char first = value->text[0], second = (char) (value->text[1] | ' ');
  switch (first | ' ') {
    case 'p':
      return second == 'o';
    case 's':
      return second == 'r';
    case 'm':
      return second == 'u';
    default:
      return (guint8) first <= 1 || first == '{'
             || ((first == '0' || first == '\\') && value->size >= (gsize) 2 * ODM_WKB_POINT_SIZE);
  }
}

/* Makes a string the point that it spells, or nil if that is empty. */
OdmPointReading odm_point_read_text (OdmValue *value, OdmRecords *records);

/* The same for a map whose start was just read, like {"lat": 1, "lng": 2}. Moves past it. */
OdmScanResult odm_point_scan (OdmValue *value, OdmScanner *scanner);

/* 0 for a name of a point's latitude, 1 for its longitude, and otherwise -1. */
int odm_find_axis (OdmText name);
