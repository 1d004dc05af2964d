#include <msgpack.h>

#include "batch/logical-type.h"
#include "batch/text.h"
#include "support/error.h"
#include "write/encoder.h"

#define ARRAY32_TAG 0xdd
#define SHORT_LEAD 16
#define USUAL_VALUE_SIZE 9

static int
append (void *bytes, const char *data, size_t size)
{
  odm_bytes_append (bytes, data, size);
  return 0;
}

/* Made anew wherever one is needed, so that the compiler sees the callback and inlines it. */
#define PACKER(bytes) (&(msgpack_packer){ (bytes), append })
#define INLINE_CALLEES __attribute__ ((flatten))

static gboolean
start_array (OdmBytes *bytes, guint64 n_rows, GError **error)
{
  if (n_rows > G_MAXUINT32)
    return odm_fail (error, ODM_JOB_ERROR_WRITE,
                     "a MessagePack array holds at most %s rows; set layout=stream",
                     ODM_COUNT (G_MAXUINT32));
  /* msgpack-c would pick the shortest header. */
  guint32 count = GUINT32_TO_BE ((guint32) n_rows);
  *(guint8 *) odm_bytes_extend (bytes, 1) = ARRAY32_TAG;
  odm_bytes_append (bytes, &count, sizeof count);
  return TRUE;
}

static gboolean
is_text (const char *text, gsize size)
{
  guint8 all_bits = 0;
  for (gsize i = 0; i < size; i++)
    all_bits |= (guint8) text[i];
  return all_bits < 0x80 || g_utf8_validate_len (text, size, NULL);
}

/* Python refuses a whole file for one str that is not UTF-8, so such bytes go out as bin. */
static INLINE_CALLEES void
add_string (OdmBytes *bytes, const char *text, gsize size)
{
  if (is_text (text, size))
    msgpack_pack_str (PACKER (bytes), size);
  else
    msgpack_pack_bin (PACKER (bytes), size);
  odm_bytes_append (bytes, text, size);
}

static void
add_id (OdmBytes *bytes, OdmId id)
{
  if (id.form == ODM_ID_STRING)
    add_string (bytes, id.text, id.text_size);
  else if (id.form == ODM_ID_UNSIGNED)
    msgpack_pack_uint64 (PACKER (bytes), (guint64) id.key);
  else
    msgpack_pack_int64 (PACKER (bytes), id.key);
}

static void add_container (OdmBytes *bytes, const OdmColumn *column, gsize row);

static gboolean add_logical (OdmBytes *bytes, const OdmColumn *column, gsize row);

static inline INLINE_CALLEES void
add_value (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  if (!odm_has_value (column, row)) {
    msgpack_pack_nil (PACKER (bytes));
    return;
  }
  if (G_UNLIKELY (column->format) && add_logical (bytes, column, row))
    return;
  switch (column->type) {
    case ODM_TYPE_INT64:
      msgpack_pack_int64 (PACKER (bytes), ((const gint64 *) column->values)[row]);
      break;
    case ODM_TYPE_UINT64:
      msgpack_pack_uint64 (PACKER (bytes), ((const guint64 *) column->values)[row]);
      break;
    case ODM_TYPE_UINT8:
      msgpack_pack_uint8 (PACKER (bytes), ((const guint8 *) column->values)[row]);
      break;
    case ODM_TYPE_FLOAT64:
      msgpack_pack_double (PACKER (bytes), ((const double *) column->values)[row]);
      break;
    case ODM_TYPE_STRING:
      add_string (bytes, (const char *) column->values + column->offsets[row],
                  (gsize) (column->offsets[row + 1] - column->offsets[row]));
      break;
    case ODM_TYPE_ID:
      add_id (bytes, odm_column_get_id (column, row));
      break;
    default:
      add_container (bytes, column, row);
  }
}

static void
add_timestamp (OdmBytes *bytes, gint64 ticks, gint64 a_second)
{
  gint64 rest = ticks % a_second, seconds = ticks / a_second - (rest < 0 ? 1 : 0);
  guint32 nanoseconds = (guint32) ((rest < 0 ? rest + a_second : rest) * (1000000000 / a_second));
  msgpack_pack_timestamp (PACKER (bytes), &(msgpack_timestamp){ seconds, nanoseconds });
}

/* FALSE if the value goes out as it is stored. MessagePack has no dates, nor times without a zone.
 */
static G_GNUC_NO_INLINE gboolean
add_logical (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  const OdmLogicalType *type = odm_logical_type_find (column->format);
  const gint64 *ticks = column->values;
  const OdmColumn *holder = odm_column_find_holder (column, row);
  if (!holder) {
    msgpack_pack_nil (PACKER (bytes));
  } else if (holder != column) {
    add_value (bytes, holder, row);
  } else if (type->kind == ODM_LOGICAL_BOOLEAN) {
    (((const guint8 *) column->values)[row] ? msgpack_pack_true
                                            : msgpack_pack_false) (PACKER (bytes));
  } else if (type->kind == ODM_LOGICAL_DURATION) {
    msgpack_pack_double (PACKER (bytes), (double) ticks[row] / (double) type->ticks);
  } else if (type->kind == ODM_LOGICAL_TIMESTAMP && odm_format_has_zone (column->format)) {
    add_timestamp (bytes, ticks[row], type->ticks);
  } else if (type->stored == ODM_TYPE_INT64 && type->kind != ODM_LOGICAL_PLAIN) {
    g_auto (OdmBytes) text = { 0 };
    odm_print_bare (&text, column, row);
    add_string (bytes, (const char *) text.data, text.size);
  } else {
    return FALSE;
  }
  return TRUE;
}

static G_GNUC_NO_INLINE void
add_container (OdmBytes *bytes, const OdmColumn *column, gsize row)
{
  if (column->type == ODM_TYPE_LIST) {
    gsize first, count;
    const OdmColumn *items = odm_column_get_list (column, row, &first, &count);
    msgpack_pack_array (PACKER (bytes), count);
    for (gsize item = first; item < first + count; item++)
      add_value (bytes, items, item);
    return;
  }
  msgpack_pack_map (PACKER (bytes), column->n_children);
  for (const OdmColumn *member = column->children; member < column->children + column->n_children;
       member++) {
    add_string (bytes, member->name, strlen (member->name));
    add_value (bytes, member, row);
  }
}

/* A copy of fixed size is two instructions, where one of any size is a call. */
static inline void
add_lead (OdmBytes *bytes, const guint8 *lead, gsize size)
{
  if (size > SHORT_LEAD) {
    odm_bytes_append (bytes, lead, size);
    return;
  }
  memcpy (odm_bytes_reserve (bytes, SHORT_LEAD), lead, SHORT_LEAD);
  bytes->size += size;
}

static INLINE_CALLEES void
add_rows (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count)
{
  /* What stands before each value is the same in every row, so it is packed once. */
  g_auto (OdmBytes) leads = { 0 };
  g_autofree gsize *lead_starts = g_new0 (gsize, table->n_columns + 1);
  (table->has_keys ? msgpack_pack_map : msgpack_pack_array) (PACKER (&leads), table->n_columns);
  for (gsize i = 0; i < table->n_columns; i++) {
    if (table->has_keys)
      add_string (&leads, table->columns[i]->name, strlen (table->columns[i]->name));
    lead_starts[i + 1] = leads.size;
  }
  memset (odm_bytes_reserve (&leads, SHORT_LEAD), 0, SHORT_LEAD);
  /* Growing step by step would copy every row twice. */
  odm_bytes_reserve (bytes, count * (leads.size + USUAL_VALUE_SIZE * table->n_columns));
  for (gsize row = first; row < first + count; row++) {
    for (gsize i = 0; i < table->n_columns; i++) {
      add_lead (bytes, leads.data + lead_starts[i], lead_starts[i + 1] - lead_starts[i]);
      add_value (bytes, table->columns[i], row);
    }
  }
}

const OdmEncoder odm_encoder_msgpack = { .media_type = "application/x-msgpack",
                                         .start_array = start_array,
                                         .add_rows = add_rows };
