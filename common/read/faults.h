/* A count of faulty records, with the first few in words. */
#pragma once

#include <glib.h>

#define ODM_FAULTS_NAMED 3

/* The byte of a record that is in a table, and so has none. */
#define ODM_NO_BYTE G_MAXUINT64

/* Records count from 0. */
typedef struct {
  guint64 record, byte;
} OdmPlace;

typedef struct {
  guint64 count;
  struct {
    OdmPlace place;
    char cause[280];
  } first[ODM_FAULTS_NAMED];
} OdmFaults;

/* Whether the next fault will be named, and so is worth putting into words. */
static inline gboolean
odm_faults_want_cause (const OdmFaults *faults)
{
  return faults->count < ODM_FAULTS_NAMED;
}

void odm_faults_add (OdmFaults *faults, OdmPlace place, const char *cause);

/* Adds those of a later piece, whose record 0 is `first_record`. */
void odm_faults_merge (OdmFaults *faults, const OdmFaults *later, guint64 first_record);

/* "record 4 (byte 310): CAUSE; record 9 ...", for up to `most` of them. */
char *odm_faults_describe (const OdmFaults *faults, guint most);

char *odm_place_describe (OdmPlace place);
