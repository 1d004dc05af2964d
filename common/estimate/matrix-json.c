#include "estimate/matrix-json.h"

#include "batch/text.h"
#include "support/digits.h"

/* Their text stays in the cache until it is written. */
#define CELLS_AT_ONCE 16384

#define USUAL_CELL_SIZE 7

/* Up to three characters. */
typedef struct {
  char text[3];
  guint8 size;
} Piece;

typedef struct {
  Piece firsts[1000]; /* without zeros in front */
  Piece middles[1000];
  Piece lasts[100]; /* a second and its tenth, unless that is 0 */
} Pieces;

static gpointer
make_pieces (G_GNUC_UNUSED gpointer data)
{
  static Pieces pieces;
  for (int i = 0; i < 1000; i++) {
    char digits[] = { (char) ('0' + i / 100), (char) ('0' + i / 10 % 10), (char) ('0' + i % 10) };
    guint8 size = (guint8) ((i >= 1) + (i >= 10) + (i >= 100));
    memcpy (pieces.firsts[i].text, digits + 3 - size, pieces.firsts[i].size = size);
    memcpy (pieces.middles[i].text, digits, pieces.middles[i].size = 3);
    if (i < 100)
      pieces.lasts[i] = (Piece){ { digits[1], '.', digits[2] }, i % 10 > 0 ? 3 : 1 };
  }
  return &pieces;
}

static inline char *
print_piece (char *text, const Piece *piece)
{
  return (char *) memcpy (text, piece, sizeof *piece) + piece->size;
}

/* As odm_print_digits would print the seconds, but many times faster. */
static inline char *
print_tenths (char *text, double tenths, const Pieces *pieces)
{
  if (G_UNLIKELY (!(tenths >= 0 && tenths < 99999999)))
    return isfinite (tenths) ? odm_print_digits (text, rint (tenths) / 10)
                             : g_stpcpy (text, "null");
  guint32 count = (guint32) lrint (tenths), tens = count / 100;
  text = tens < 1000 ? print_piece (text, &pieces->firsts[tens])
                     : print_piece (print_piece (text, &pieces->firsts[tens / 1000]),
                                    &pieces->middles[tens % 1000]);
  return print_piece (text, &pieces->lasts[count % 100]);
}

void
odm_matrix_print_rows (OdmBytes *json, const float *seconds, gsize n_rows, gsize n_columns,
                       double scale)
{
  static GOnce once = G_ONCE_INIT;
  const Pieces *pieces = g_once (&once, make_pieces, NULL);
  for (gsize row = 0; row < n_rows; row++) {
    odm_print_word (json, row > 0 ? ",[" : "[");
    char *start = odm_bytes_reserve (json, n_columns * (ODM_LONGEST_DIGITS + 1)), *end = start;
    for (gsize column = 0; column < n_columns; column++) {
      end = print_tenths (end, *seconds++ * scale * 10, pieces);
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
