#include "index/saved.h"
#include "index/migration.h"

#include <unistd.h>
#include <xxhash.h>

#include "support/bytes.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/pool.h"

#define MAGIC "\x89ODMHIST"
#define VERSION 3

/* Each stripe of a section has its own checksum, so that many threads can read and check. */
#define STRIPE_SIZE ((gsize) 1 << 20)

enum {
  SECTION_LABELS = ODM_N_ARRAYS,
  N_SECTIONS
};

typedef struct {
  char magic[8];
  guint32 version, window;
  guint64 n_trips, n_records, n_without_depart, n_without_id;
  guint64 n_head_keys, n_head_values, n_tail_keys, n_tail_values;
  guint64 labels_size;
  guint64 ends; /* from here on, all are 0 in version 1 */
  double cell;
  guint64 names_checksum;
  guint32 time_kinds, learnt; /* from version 3 on */
  guint64 checksum;
} Header;

/* Follows the header, from version 2 on. */
typedef struct {
  char same[ODM_LONGEST_SAME + 1], timezone[ODM_LONGEST_ZONE_NAME + 1];
} Names;

G_STATIC_ASSERT (sizeof (Header) == 128 && sizeof (Names) == 320);

typedef struct {
  guint section;
  guint8 *data; /* NULL if it is checked but not kept */
  gsize size;
  guint64 offset;
} Stripe;

static guint64
find_first_section (const Header *header)
{
  return sizeof *header + (header->version > 1 ? sizeof (Names) : 0);
}

static guint64
checksum_header (const Header *header)
{
  return XXH3_64bits (header, offsetof (Header, checksum));
}

/* The seed ties a stripe to its place and its file. */
static guint64
checksum_stripe (const Header *header, gsize number, const guint8 *data, gsize size)
{
  return XXH3_64bits_withSeed (data, size, header->checksum + number);
}

static OdmSpan
get_section (const Header *header, const OdmIndex *index, gconstpointer labels, guint section)
{
  if (section == SECTION_LABELS)
    return (OdmSpan){ labels, header->labels_size };
  OdmArray array = odm_index_get_array (index, section);
  return (OdmSpan){ *array.data, array.size };
}

static GArray *
cut_into_stripes (const Header *header, const OdmIndex *index, gconstpointer labels)
{
  GArray *stripes = g_array_new (FALSE, FALSE, sizeof (Stripe));
  guint64 offset = find_first_section (header);
  for (guint section = 0; section < N_SECTIONS; section++) {
    OdmSpan span = get_section (header, index, labels, section);
    for (gsize at = 0; at < span.size; at += STRIPE_SIZE) {
      Stripe stripe = { section, span.data ? (guint8 *) span.data + at : NULL,
                        MIN (STRIPE_SIZE, span.size - at), offset + at };
      g_array_append_val (stripes, stripe);
    }
    offset += span.size;
  }
  return stripes;
}

/* ---- Writing ---- */

gboolean
odm_saved_write (OdmOutput *output, const OdmIndex *index, const OdmLabels *labels,
                 const OdmKeyRule *keys, OdmProvenance provenance, OdmCancel *cancel,
                 GError **error)
{
  Names names = { 0 };
  g_strlcpy (names.same, keys->same, sizeof names.same);
  g_strlcpy (names.timezone, odm_zone_get_given_name (keys->zone), sizeof names.timezone);
  Header header = { .magic = MAGIC,
                    .version = VERSION,
                    .window = index->window,
                    .n_trips = index->n_trips,
                    .n_records = provenance.n_records,
                    .time_kinds = provenance.time_kinds,
                    .learnt = provenance.learnt,
                    .n_head_keys = index->heads.n_keys,
                    .n_head_values = index->heads.n_values,
                    .n_tail_keys = index->tails.n_keys,
                    .n_tail_values = index->tails.n_values,
                    .labels_size = g_bytes_get_size (labels->block),
                    .ends = keys->ends,
                    .cell = keys->cell,
                    .names_checksum = XXH3_64bits (&names, sizeof names) };
  for (gsize rank = 0; rank < index->n_trips; rank++) {
    header.n_without_depart += isnan (index->trips[rank].finish) ? 1 : 0;
    header.n_without_id += index->trips[rank].has_id ? 0 : 1;
  }
  header.checksum = checksum_header (&header);

  g_autoptr (GArray) stripes =
      cut_into_stripes (&header, index, g_bytes_get_data (labels->block, NULL));
  g_autofree guint64 *checksums = g_new (guint64, stripes->len);
  gboolean written =
      odm_output_write (output, &(OdmSpan){ &header, sizeof header }, cancel, error)
      && odm_output_write (output, &(OdmSpan){ &names, sizeof names }, cancel, error);
  for (guint i = 0; i < stripes->len && written; i++) {
    const Stripe *stripe = &g_array_index (stripes, Stripe, i);
    checksums[i] = checksum_stripe (&header, i, stripe->data, stripe->size);
    written = odm_cancel_check (cancel, error)
              && odm_output_write (output, &(OdmSpan){ stripe->data, stripe->size }, cancel, error);
  }
  return written
         && odm_output_write (output, &(OdmSpan){ checksums, stripes->len * sizeof *checksums },
                              cancel, error)
         && odm_output_publish (output, error);
}

/* ---- Reading ---- */

static gboolean
fail_damaged (GError **error, const char *what)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the saved history is damaged: %s; save it again from the trips", what);
}

gboolean
odm_saved_recognise (const OdmInput *input)
{
  return odm_input_has_magic (input, MAGIC);
}

/* Bounds every size, so that none can overflow. */
static gboolean
counts_are_possible (const Header *header)
{
  guint64 most_values = 2 * header->n_trips * header->window;
  return header->window >= 1 && header->window <= ODM_LARGEST_WINDOW
         && header->n_trips <= ODM_MOST_TRIPS
         && MAX (header->n_head_values, header->n_tail_values) <= most_values
         && MAX (header->n_head_keys, header->n_tail_keys) <= MIN (most_values, G_MAXUINT32)
         && header->labels_size <= G_MAXINT64 / 2 && header->time_kinds < ODM_MIXED_TIMES;
}

static gboolean
read_header (int fd, guint64 file_size, Header *header, GError **error)
{
  if (file_size < sizeof *header)
    return fail_damaged (error, "it is truncated");
  if (!odm_read_at (fd, header, sizeof *header, 0, error))
    return FALSE;
  if (header->checksum != checksum_header (header))
    return fail_damaged (error, "its header has the wrong checksum");
  if (header->version > VERSION)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "the history was saved by a newer version, in format %u, and this one reads "
                     "up to %d; upgrade gst-odmatch",
                     header->version, VERSION);
  return (header->version > 0 && counts_are_possible (header))
         || fail_damaged (error, "its header is invalid");
}

/* A history without trips may have been saved before its ends were settled. */
static gboolean
read_key_rule (int fd, guint64 file_size, const Header *header, OdmKeyRule *keys, GError **error)
{
  Names names;
  *keys = (OdmKeyRule){ header->n_trips > 0 ? ODM_ENDS_LINKS : ODM_ENDS_AUTO,
                        .window = header->window };
  if (header->version == 1)
    return TRUE;
  if (file_size < find_first_section (header))
    return fail_damaged (error, "it is truncated");
  if (!odm_read_at (fd, &names, sizeof names, sizeof *header, error))
    return FALSE;
  if (header->names_checksum != XXH3_64bits (&names, sizeof names))
    return fail_damaged (error, "its header has the wrong checksum");
  keys->ends = (OdmEndsKind) MIN (header->ends, ODM_N_ENDS);
  keys->cell = header->cell;
  memcpy (keys->same, names.same, sizeof keys->same);
  if (keys->ends == ODM_N_ENDS || (keys->ends == ODM_ENDS_AUTO && header->n_trips > 0)
      || odm_key_rule_count_keys (keys) != header->window
      || (keys->ends == ODM_ENDS_POINTS && !(keys->cell >= 1 && isfinite (keys->cell)))
      || names.same[ODM_LONGEST_SAME] || names.timezone[ODM_LONGEST_ZONE_NAME]
      || !g_utf8_validate (names.same, -1, NULL) || !g_str_is_ascii (names.timezone))
    return fail_damaged (error, "its header is invalid");
  /* Version 2 wrote UTC also where no zone was given. */
  return (header->version == 2 && g_str_equal (names.timezone, "UTC"))
         || odm_zone_find (names.timezone, &keys->zone, error);
}

static OdmIndex *
new_empty_index (const Header *header)
{
  OdmIndex *index = odm_index_new (header->window, header->n_trips);
  index->heads = (OdmLists){ .n_keys = header->n_head_keys,
                             .n_values = header->n_head_values,
                             .bucket_bits = odm_bucket_bits (header->n_head_keys) };
  index->tails = (OdmLists){ .n_keys = header->n_tail_keys,
                             .n_values = header->n_tail_values,
                             .bucket_bits = odm_bucket_bits (header->n_tail_keys) };
  return index;
}

static gboolean
check_size (const Header *header, const OdmIndex *index, guint64 file_size, GError **error)
{
  guint64 size = find_first_section (header);
  for (guint section = 0; section < N_SECTIONS; section++) {
    gsize section_size = get_section (header, index, NULL, section).size;
    size += section_size + (section_size + STRIPE_SIZE - 1) / STRIPE_SIZE * sizeof (guint64);
  }
  return size == file_size
         || fail_damaged (error, size > file_size ? "it is truncated" : "other data follows it");
}

static gboolean
all_below (const guint8 *data, gsize size, guint64 limit)
{
  const guint32 *numbers = (const guint32 *) data;
  guint32 highest = 0;
  for (gsize i = 0; i < size / sizeof *numbers; i++)
    highest = MAX (highest, numbers[i]);
  return highest < limit;
}

static gboolean
trips_fit (const OdmIndex *index, const OdmTrip *trips, gsize count)
{
  gboolean fit = TRUE;
  for (gsize i = 0; i < count; i++)
    fit &= trips[i].number < index->n_trips && trips[i].n_keys >= 1
           && trips[i].n_keys <= index->window;
  return fit;
}

/* A right checksum does not prove that we wrote the file, so whatever serves as a place in an
 * array is checked too. */
static gboolean
stripe_fits (const OdmIndex *index, guint section, const guint8 *data, gsize size)
{
  switch (section) {
    case ODM_ARRAY_TRIPS:
      return trips_fit (index, (const OdmTrip *) data, size / sizeof (OdmTrip));
    case ODM_ARRAY_HEAD_VALUES:
      return all_below (data, size, index->n_trips);
    case ODM_ARRAY_HEAD_BUCKETS:
      return all_below (data, size, index->heads.n_keys + 1);
    case ODM_ARRAY_TAIL_BUCKETS:
      return all_below (data, size, index->tails.n_keys + 1);
    case ODM_ARRAY_HEAD_WINDOWS:
      return all_below (data, size, index->heads.n_keys);
    case ODM_ARRAY_TAIL_WINDOWS:
      return all_below (data, size, index->tails.n_keys);
    default:
      return TRUE;
  }
}

static gboolean
starts_fit (const OdmLists *lists, guint unit)
{
  gboolean fit = lists->starts[0] == 0 && lists->starts[lists->n_keys] == lists->n_values;
  for (gsize i = 0; i < lists->n_keys; i++)
    fit &= lists->starts[i] < lists->starts[i + 1] && (lists->starts[i + 1] & (unit - 1)) == 0;
  return fit;
}

typedef struct {
  int fd;
  Header header;
  OdmIndex *index;
  GArray *stripes;
  guint64 *checksums;
} Reading;

static gboolean
read_stripe (gsize number, gpointer data, GError **error)
{
  const Reading *reading = data;
  const Stripe *stripe = &g_array_index (reading->stripes, Stripe, number);
  guint8 *bytes = stripe->data ? stripe->data : odm_alloc (stripe->size);
  gboolean is_good = odm_read_at (reading->fd, bytes, stripe->size, stripe->offset, error);
  if (is_good
      && checksum_stripe (&reading->header, number, bytes, stripe->size)
             != reading->checksums[number]) {
    g_autofree char *what = g_strdup_printf ("the part from byte %s has the wrong checksum",
                                             ODM_COUNT (stripe->offset));
    is_good = fail_damaged (error, what);
  }
  is_good = is_good
            && (stripe_fits (reading->index, stripe->section, bytes, stripe->size)
                || fail_damaged (error, "its index is invalid"));
  if (!stripe->data)
    odm_free (bytes);
  return is_good;
}

static gboolean
allocate_arrays (OdmIndex *index, guint n_arrays, GError **error)
{
  for (guint name = 0; name < n_arrays; name++) {
    OdmArray array = odm_index_get_array (index, name);
    if (!(*array.data = odm_try_alloc (array.size, error)))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_stripes (Reading *reading, guint64 file_size, gpointer labels, guint threads,
              OdmCancel *cancel, GError **error)
{
  g_autoptr (GArray) stripes = reading->stripes =
      cut_into_stripes (&reading->header, reading->index, labels);
  g_autofree guint64 *checksums = reading->checksums = g_new (guint64, stripes->len);
  gsize size = stripes->len * sizeof *checksums;
  return odm_read_at (reading->fd, checksums, size, file_size - size, error)
         && odm_run_tasks (threads, stripes->len, read_stripe, reading, cancel, error)
         && ((starts_fit (&reading->index->heads, 1) && starts_fit (&reading->index->tails, 2))
             || fail_damaged (error, "its index is invalid"));
}

static gboolean
read_body (Reading *reading, guint64 file_size, gboolean with_details, guint threads,
           OdmSaved *saved, OdmCancel *cancel, GError **error)
{
  const Header *header = &reading->header;
  reading->index = saved->index = new_empty_index (header);
  if (!check_size (header, saved->index, file_size, error)
      || !allocate_arrays (saved->index, with_details ? ODM_N_ARRAYS : ODM_N_SEARCH_ARRAYS, error))
    return FALSE;
  if (!with_details)
    return read_stripes (reading, file_size, NULL, threads, cancel, error);
  gpointer labels = odm_try_alloc (header->labels_size, error);
  if (!labels)
    return FALSE;
  g_autoptr (GBytes) block =
      g_bytes_new_with_free_func (labels, header->labels_size, odm_free, labels);
  return read_stripes (reading, file_size, labels, threads, cancel, error)
         && ((odm_labels_init (&saved->labels, g_steal_pointer (&block), NULL)
              && saved->labels.ids->length == header->n_trips)
             || fail_damaged (error, "its labels are invalid"));
}

static gboolean
read_old_body (Reading *reading, guint64 file_size, gboolean with_details, guint threads,
               OdmSaved *saved, OdmCancel *cancel, GError **error)
{
  if (!read_body (reading, file_size, TRUE, threads, saved, cancel, error))
    return FALSE;
  odm_migration_renew_ids (saved);
  if (with_details)
    return TRUE;
  odm_labels_clear (&saved->labels);
  saved->labels = (OdmLabels){ 0 };
  for (guint name = ODM_N_SEARCH_ARRAYS; name < ODM_N_ARRAYS; name++)
    odm_free (g_steal_pointer (odm_index_get_array (saved->index, name).data));
  return TRUE;
}

static gboolean
read_facts (Reading *reading, guint64 file_size, OdmSavedFacts *facts, GError **error)
{
  const Header *header = &reading->header;
  if (!read_header (reading->fd, file_size, &reading->header, error))
    return FALSE;
  *facts =
      (OdmSavedFacts){ .n_trips = header->n_trips,
                       .provenance = { header->n_records, header->time_kinds,
                                       header->version < 3 ? ODM_MAY_HAVE_LEARNT : header->learnt },
                       .n_without_depart = header->n_without_depart,
                       .n_without_id = header->n_without_id };
  if (!read_key_rule (reading->fd, file_size, header, &facts->keys, error))
    return FALSE;
  if (facts->keys.zone && facts->n_without_depart < facts->n_trips)
    facts->provenance.time_kinds = ODM_INSTANTS;
  return TRUE;
}

static gboolean
end_reading (const Reading *reading, const OdmInput *input, gboolean is_good, GError **error)
{
  close (reading->fd);
  if (!is_good)
    g_prefix_error (error, "%s: ", input->name);
  return is_good;
}

/* It may have been saved again since it was found, so only the open file can tell. */
static guint64
measure_file (const Reading *reading)
{
  return (guint64) lseek (reading->fd, 0, SEEK_END);
}

gboolean
odm_saved_read_facts (const OdmInput *input, OdmSavedFacts *facts, GError **error)
{
  Reading reading = { .fd = odm_input_open (input, error) };
  if (reading.fd < 0)
    return FALSE;
  return end_reading (&reading, input, read_facts (&reading, measure_file (&reading), facts, error),
                      error);
}

gboolean
odm_saved_read (const OdmInput *input, gboolean with_details, guint threads, OdmSaved *saved,
                OdmCancel *cancel, GError **error)
{
  Reading reading = { .fd = odm_input_open (input, error) };
  if (reading.fd < 0)
    return FALSE;
  const Header *header = &reading.header;
  guint64 size = measure_file (&reading);
  gboolean is_good = read_facts (&reading, size, &saved->facts, error);
  gboolean is_old =
      is_good && odm_migration_is_needed (header->version, &saved->facts, header->labels_size);
  is_good = is_good
            && (is_old ? read_old_body : read_body) (&reading, size, with_details, threads, saved,
                                                     cancel, error);
  return end_reading (&reading, input, is_good, error);
}

void
odm_saved_clear (OdmSaved *saved)
{
  g_clear_pointer (&saved->index, odm_index_unref);
  odm_labels_clear (&saved->labels);
}
