#include "estimate/matrix-json.h"

#include "batch/text.h"
#include "support/digits.h"

/* Their text stays in the cache until it is written. */
#define CELLS_AT_ONCE 16384

#define USUAL_CELL_SIZE 7

static char *
print_rare (char *text, double tenths)
{
  return isfinite (tenths) ? odm_print_digits (text, rint (tenths) / 10) : g_stpcpy (text, "null");
}

/* As odm_print_digits would, but without a branch on the number's length. */
static inline char *
print_tenths (char *text, double tenths)
{
  if (G_UNLIKELY (!(tenths >= 0 && tenths < 99999999)))
    return print_rare (text, tenths);
  guint64 digits = odm_split_digits ((guint32) lrint (tenths)), last = digits >> 56;
  int n_zeros = __builtin_ctzll (digits | G_GUINT64_CONSTANT (1) << 48) / 8;
  guint64 whole = (digits | ODM_EIGHT_ZEROS) >> 8 * n_zeros;
  memcpy (text, &whole, sizeof whole);
  text += 7 - n_zeros;
  text[0] = '.';
  text[1] = (char) ('0' + last);
  return text + (last > 0 ? 2 : 0);
}

void
odm_matrix_print_rows (OdmBytes *json, const float *seconds, gsize n_rows, gsize n_columns,
                       double scale)
{
  for (gsize row = 0; row < n_rows; row++) {
    odm_print_word (json, row > 0 ? ",[" : "[");
    char *start = odm_bytes_reserve (json, n_columns * (ODM_LONGEST_DIGITS + 1)), *end = start;
    for (gsize column = 0; column < n_columns; column++) {
      end = print_tenths (end, *seconds++ * scale * 10);
      *end++ = ',';
    }
    json->size += (gsize) (end - start) - (n_columns > 0 ? 1 : 0);
    odm_print_char (json, ']');
  }
}

static GBytes *
encode (const OdmMatrixRows *rows, G_GNUC_UNUSED gconstpointer data)
{
  OdmBytes json = { 0 };
  odm_bytes_reserve (&json, rows->n_places * (rows->count * USUAL_CELL_SIZE + ODM_LONGEST_DIGITS));
  odm_print_word (&json, rows->first == 0 ? "{\"durations\":[" : ",");
  odm_matrix_print_rows (&json, rows->seconds, rows->count, rows->n_places, 1);
  if (rows->first + rows->count == rows->n_places)
    odm_print_word (&json, "]}\n");
  return g_bytes_new_take (json.data, json.size);
}

gboolean
odm_matrix_stream_json (const OdmMatrix *matrix, double depart, OdmPool *pool, OdmTakeFunc take,
                        gpointer data, GError **error)
{
  return odm_matrix_stream (matrix, depart, &(OdmMatrixFormat){ CELLS_AT_ONCE, encode, NULL }, pool,
                            take, data, error);
}
