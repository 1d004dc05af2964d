/* How MessagePack or JSON spells values. dialect/layouts/walk.h finds the records among them. */
#pragma once

#include "read/format.h"
#include "read/formats/runs.h"
#include "support/error.h"

typedef enum {
  ODM_SCAN_OK,
  ODM_SCAN_SHORT,   /* more bytes are needed */
  ODM_SCAN_INVALID, /* `at` is on the byte that is wrong */
  ODM_SCAN_TOO_DEEP,
  ODM_SCAN_TOO_LARGE,
  ODM_SCAN_TOO_LONG,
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

/* Sets the error, and is ODM_SCAN_REFUSED. */
#define ODM_REFUSE(error, ...)                                                                     \
  (odm_fail (error, ODM_JOB_ERROR_FORMAT, __VA_ARGS__), ODM_SCAN_REFUSED)

typedef struct OdmSyntax OdmSyntax;

typedef struct {
  const guint8 *at, *end;
  const OdmRuns *runs;
  const OdmSyntax *syntax;
  OdmRecords *records;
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
struct OdmSyntax {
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

  /* Read one whole value, as the current record or as one of its fields. */
  OdmScanResult (*record) (OdmScanner *scanner);
  OdmScanResult (*field) (OdmScanner *scanner, const OdmKey *key);
};

extern const OdmSyntax odm_syntax_msgpack, odm_syntax_json;

static inline OdmScanner
odm_scanner_open (const OdmSyntax *syntax, OdmText text, OdmRows *rows)
{
  return (OdmScanner){ (const guint8 *) text.at, (const guint8 *) text.end,
                       odm_runs_available ()[0], syntax, &rows->records };
}

/* Moves to a container's next item, and reads its key, if it has one, and the start of its value.
 */
static inline OdmScanResult
odm_scan_item (OdmScanner *scanner, OdmContainer *container, gboolean *has_item, OdmValue *key,
               OdmValue *value)
{
  ODM_TRY (scanner->syntax->next (scanner, container, has_item));
  if (*has_item && container->is_map)
    ODM_TRY (scanner->syntax->key (scanner, key));
  return *has_item ? scanner->syntax->value (scanner, value) : ODM_SCAN_OK;
}

/* The schema's key for a map's, or NULL. */
static inline const OdmKey *
odm_key_of (const OdmScanner *scanner, const OdmValue *name)
{
  return name->kind == ODM_VALUE_STRING
             ? odm_schema_find_key (scanner->records->schema, name->text, name->size)
             : NULL;
}

/* Of a NumPy array, which only MessagePack has. */
OdmValue odm_numpy_get_item (const OdmValue *array, gsize index);
