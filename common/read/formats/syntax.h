/* How MessagePack or JSON spells values. What the values add up to is the same in both: shapes.h.
 */
#pragma once

#include "read/formats/runs.h"
#include "read/record.h"

typedef enum {
  ODM_SCAN_OK,
  ODM_SCAN_SHORT,   /* more bytes are needed */
  ODM_SCAN_INVALID, /* `at` is on the byte that is wrong */
  ODM_SCAN_TOO_DEEP,
  ODM_SCAN_TOO_LARGE,
  ODM_SCAN_TOO_MANY_LINKS,
  ODM_SCAN_REFUSED, /* the syntax is sound, and an error says what is not */
} OdmScanResult;

#define ODM_TRY(step)                                                                              \
  G_STMT_START                                                                                     \
  {                                                                                                \
    OdmScanResult step_result = (step);                                                            \
    if (G_UNLIKELY (step_result != ODM_SCAN_OK))                                                   \
      return step_result;                                                                          \
  }                                                                                                \
  G_STMT_END

typedef struct {
  const guint8 *at, *end;
  const OdmRuns *runs;
  GStringChunk *texts; /* for strings that had escapes */
} OdmScanner;

/* The size of a list or a map that does not announce one. */
#define ODM_UNCOUNTED G_MAXSIZE

/* A list or a map that is being read. */
typedef struct {
  gsize left;
  gboolean is_map;
  gboolean needs_comma, has_comma;
} OdmContainer;

static inline OdmContainer
odm_container_open (const OdmValue *header)
{
  return (OdmContainer){ .left = header->size, .is_map = header->kind == ODM_VALUE_MAP };
}

/* Follows each item or pair. */
static inline void
odm_container_count (OdmContainer *container)
{
  container->left--;
  container->needs_comma = TRUE;
  container->has_comma = FALSE;
}

/* `depth` is how many containers are around a value, from its record on. */
typedef struct {
  const char *name;
  gboolean is_counted; /* containers announce their size, and have no commas or closing marks */

  /* Moves to the next value, and tells a LIST or a MAP from the rest, which are NIL. */
  OdmScanResult (*peek) (OdmScanner *scanner, OdmValueKind *kind);

  /* Reads a scalar, or the start of a list or a map. */
  OdmScanResult (*value) (OdmScanner *scanner, OdmValue *value);
  OdmScanResult (*skip_contents) (OdmScanner *scanner, const OdmValue *value, guint depth);

  /* Moves to a container's next item, or out of it. Doing so twice does no harm. */
  OdmScanResult (*next) (OdmScanner *scanner, OdmContainer *container, gboolean *has_item);
  OdmScanResult (*key) (OdmScanner *scanner, OdmValue *key);

  /* Read one whole value, as a record or as one of its fields. */
  OdmScanResult (*record) (OdmScanner *scanner, OdmRecord *record);
  OdmScanResult (*field) (OdmScanner *scanner, const OdmKey *key, OdmRecord *record);
} OdmSyntax;

extern const OdmSyntax odm_syntax_msgpack, odm_syntax_json;

/* The field that a map's key stands for, or NULL. */
static inline const OdmKey *
odm_key_of (const OdmRecord *record, const OdmValue *name)
{
  return name->kind == ODM_VALUE_STRING ? odm_fields_find (record->fields, name->text, name->size)
                                        : NULL;
}
