#include <math.h>
#include <string.h>
#include <unistd.h>

#include "estimate/ends/file.h"
#include "estimate/model/weights.h"
#include "support/memory.h"

#define MAGIC "\x89ODMMODL"
#define VERSION 3
#define ENTRIES_AT_A_TIME 16384

typedef struct {
  char magic[8];
  guint32 version, passes;
  guint64 n_trips, n_held_back, n_links, n_turns;
  double first_depart, last_depart, held_back_mape;
  guint32 ends, time_kinds;                       /* the second from format 3 on */
  guint64 n_distrusted, rest_size, rest_checksum; /* with those, zeros in format 1 */
  guint64 weights_checksum, entries_checksum, checksum;
} Header;

/* The rest starts with this, and goes on with the model of two ends. */
typedef struct {
  char timezone[ODM_LONGEST_ZONE_NAME + 1];
  OdmCentres centres;
} Extras;

/* These are the file's format. */
G_STATIC_ASSERT (sizeof (Header) == 128 && sizeof (OdmWeights) == 24684 && sizeof (OdmEntry) == 48
                 && sizeof (Extras) == 72);

static guint64
checksum_header (const Header *header)
{
  return XXH3_64bits (header, offsetof (Header, checksum));
}

/* ---- Writing ---- */

static gboolean
write_part (OdmOutput *output, gconstpointer data, gsize size, OdmCancel *cancel, GError **error)
{
  return odm_output_write (output, &(OdmSpan){ data, size }, cancel, error)
         && odm_cancel_check (cancel, error);
}

gboolean
odm_model_save (const OdmModel *model, OdmOutput *output, OdmCancel *cancel, GError **error)
{
  gsize n_entries;
  OdmEntry *entries = odm_route_table_list (model->routes, &n_entries, error);
  if (!entries)
    return FALSE;
  const OdmModelFacts *facts = &model->facts;
  g_auto (OdmBytes) rest = { 0 };
  if (model->ends) {
    Extras extras = { .centres = model->centres };
    g_strlcpy (extras.timezone, odm_zone_get_given_name (facts->zone), sizeof extras.timezone);
    odm_bytes_append (&rest, &extras, sizeof extras);
    odm_ends_model_write (model->ends, &rest);
  }
  Header header = { .magic = MAGIC,
                    .version = model->ends ? VERSION : 1,
                    .ends = model->ends ? facts->ends : 0,
                    .time_kinds = facts->time_kinds,
                    .n_distrusted = facts->n_distrusted,
                    .rest_size = rest.size,
                    .rest_checksum = model->ends ? XXH3_64bits (rest.data, rest.size) : 0,
                    .passes = facts->passes,
                    .n_trips = facts->n_trips,
                    .n_held_back = facts->n_held_back,
                    .n_links = facts->n_links,
                    .n_turns = facts->n_turns,
                    .first_depart = facts->first_depart,
                    .last_depart = facts->last_depart,
                    .held_back_mape = facts->held_back_mape,
                    .weights_checksum = XXH3_64bits (&model->weights, sizeof model->weights),
                    .entries_checksum = XXH3_64bits (entries, n_entries * sizeof *entries) };
  header.checksum = checksum_header (&header);
  gboolean written = write_part (output, &header, sizeof header, cancel, error)
                     && write_part (output, &model->weights, sizeof model->weights, cancel, error)
                     && write_part (output, entries, n_entries * sizeof *entries, cancel, error)
                     && write_part (output, rest.data, rest.size, cancel, error);
  odm_free (entries);
  return written && odm_output_publish (output, error);
}

/* ---- Reading ---- */

static gboolean
fail_damaged (GError **error, const char *what)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the model is damaged: %s; copy it again, or train it again", what);
}

gboolean
odm_model_recognise (const OdmInput *input)
{
  return odm_input_has_magic (input, MAGIC);
}

static gboolean
header_is_possible (const Header *header)
{
  gboolean has_no_period = isnan (header->first_depart) && isnan (header->last_depart);
  gboolean has_period = ODM_FIRST_TIME <= header->first_depart
                        && header->first_depart <= header->last_depart
                        && header->last_depart <= ODM_LAST_TIME;
  gboolean has_rest = header->ends >= ODM_ENDS_LINKS && header->ends < ODM_N_ENDS
                      && header->rest_size >= sizeof (Extras)
                      && header->rest_size <= G_MAXINT64 / 2;
  return (header->version == 1 ? header->rest_size == 0 : header->version > 1 && has_rest)
         && header->time_kinds < ODM_MIXED_TIMES
         && MAX (header->n_links, header->n_turns) <= G_MAXUINT32 && (has_period || has_no_period);
}

static gboolean
read_header (int fd, guint64 file_size, Header *header, GError **error)
{
  if (!odm_file_has_magic (fd, MAGIC))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "it is not a model; give a file that etatrain wrote, not compressed");
  if (file_size < sizeof *header)
    return fail_damaged (error, "it is truncated");
  if (!odm_read_at (fd, header, sizeof *header, 0, error))
    return FALSE;
  if (header->checksum != checksum_header (header))
    return fail_damaged (error, "its header has the wrong checksum");
  if (header->version > VERSION)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "the model was written by a newer version, in format %u, and this one reads "
                     "up to %d; upgrade gst-odmatch",
                     header->version, VERSION);
  if (!header_is_possible (header))
    return fail_damaged (error, "its header is invalid");
  guint64 size = sizeof *header + sizeof (OdmWeights)
                 + (header->n_links + header->n_turns) * sizeof (OdmEntry) + header->rest_size;
  return size == file_size
         || fail_damaged (error, size > file_size ? "it is truncated" : "other data follows it");
}

/* A right checksum does not prove that we wrote the file, so the numbers are checked too. */
static gboolean
read_weights (int fd, const Header *header, OdmWeights *weights, GError **error)
{
  if (!odm_read_at (fd, weights, sizeof *weights, sizeof *header, error))
    return FALSE;
  if (XXH3_64bits (weights, sizeof *weights) != header->weights_checksum)
    return fail_damaged (error, "its weights have the wrong checksum");
  return odm_weights_are_bounded (weights, sizeof *weights)
         || fail_damaged (error, "its weights are invalid");
}

static gboolean
keys_ascend (const OdmEntry *entries, gsize count, guint64 *last_key)
{
  for (gsize i = 0; i < count; i++) {
    if (entries[i].key <= *last_key || entries[i].key % 2 == 0)
      return FALSE;
    *last_key = entries[i].key;
  }
  return TRUE;
}

static gboolean
read_entries (int fd, const Header *header, OdmRouteTable *routes, GError **error)
{
  guint64 n_entries = header->n_links + header->n_turns, last_key = 0;
  g_autofree OdmEntry *entries = g_new (OdmEntry, MIN (n_entries, ENTRIES_AT_A_TIME));
  XXH3_state_t checksum;
  XXH3_64bits_reset (&checksum);
  gboolean are_valid = TRUE;
  for (guint64 first = 0; first < n_entries; first += ENTRIES_AT_A_TIME) {
    gsize count = MIN (n_entries - first, ENTRIES_AT_A_TIME);
    guint64 offset = sizeof *header + sizeof (OdmWeights) + first * sizeof *entries;
    if (!odm_read_at (fd, entries, count * sizeof *entries, offset, error))
      return FALSE;
    XXH3_64bits_update (&checksum, entries, count * sizeof *entries);
    are_valid = are_valid && keys_ascend (entries, count, &last_key);
    if (are_valid)
      odm_route_table_add (routes, entries, count);
  }
  if (XXH3_64bits_digest (&checksum) != header->entries_checksum)
    return fail_damaged (error, "its links and turns have the wrong checksum");
  return are_valid || fail_damaged (error, "its links and turns are out of order");
}

static gboolean
parse_rest (const Header *header, const guint8 *rest, OdmModel *model, GError **error)
{
  Extras extras;
  memcpy (&extras, rest, sizeof extras);
  if (XXH3_64bits (rest, header->rest_size) != header->rest_checksum)
    return fail_damaged (error, "its places have the wrong checksum");
  if (extras.timezone[ODM_LONGEST_ZONE_NAME] || !g_str_is_ascii (extras.timezone)
      || !odm_weights_are_bounded (&extras.centres, sizeof extras.centres))
    return fail_damaged (error, "its settings are invalid");
  g_autoptr (GError) cause = NULL;
  model->centres = extras.centres;
  model->facts.ends = (OdmEndsKind) header->ends;
  /* Format 2 wrote UTC also where no zone was given. */
  if (header->version == 2 && g_str_equal (extras.timezone, "UTC"))
    *extras.timezone = '\0';
  model->facts.time_kinds = *extras.timezone ? ODM_INSTANTS : header->time_kinds;
  if (!odm_zone_find (extras.timezone, &model->facts.zone, NULL))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "its time zone, %s, is not known here; install the package tzdata",
                     extras.timezone);
  if ((model->ends = odm_ends_model_read (
           model->facts.ends, (OdmSpan){ rest + sizeof extras, header->rest_size - sizeof extras },
           &cause)))
    return TRUE;
  return cause->code == ODM_JOB_ERROR_FORMAT ? fail_damaged (error, cause->message)
                                             : odm_fail (error, cause->code, "%s", cause->message);
}

static gboolean
read_rest (int fd, guint64 file_size, const Header *header, OdmModel *model, GError **error)
{
  if (header->version == 1) {
    /* It has neither, so they are placed in its interval as they usually lie. */
    const OdmCalibration *calibration = &model->weights.calibration;
    float span = calibration->high - calibration->low;
    model->centres =
        (OdmCentres){ calibration->low + 0.46F * span, calibration->low + 0.54F * span };
    return TRUE;
  }
  guint8 *rest = odm_try_alloc (header->rest_size, error);
  gboolean is_read =
      rest && odm_read_at (fd, rest, header->rest_size, file_size - header->rest_size, error)
      && parse_rest (header, rest, model, error);
  odm_free (rest);
  return is_read;
}

static gboolean
read_model (int fd, guint64 file_size, OdmModel *model, GError **error)
{
  Header header;
  if (!read_header (fd, file_size, &header, error)
      || !read_weights (fd, &header, &model->weights, error)
      || !(model->routes = odm_route_table_new (header.n_links + header.n_turns, error))
      || !read_entries (fd, &header, model->routes, error))
    return FALSE;
  model->facts = (OdmModelFacts){ .checksum = header.checksum,
                                  .n_trips = header.n_trips,
                                  .n_held_back = header.n_held_back,
                                  .n_links = header.n_links,
                                  .n_turns = header.n_turns,
                                  .passes = header.passes,
                                  .first_depart = header.first_depart,
                                  .last_depart = header.last_depart,
                                  .held_back_mape = header.held_back_mape,
                                  .ends = ODM_ENDS_LINKS,
                                  .n_distrusted = header.n_distrusted };
  if (!read_rest (fd, file_size, &header, model, error))
    return FALSE;
  odm_model_note_fields (model);
  return TRUE;
}

static GPtrArray *
find_file (const char *path, GError **error)
{
  if (!*path) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "model is empty; set it to a file that etatrain wrote");
    return NULL;
  }
  g_autoptr (GPtrArray) inputs = odm_location_expand (path, error);
  if (!inputs || (inputs->len == 1 && ((const OdmInput *) inputs->pdata[0])->is_regular))
    return g_steal_pointer (&inputs);
  g_autofree char *name = g_filename_display_name (path);
  odm_fail (error, ODM_JOB_ERROR_SETTINGS,
            "%s: a model is one plain file; name the one that etatrain wrote", name);
  return NULL;
}

OdmModel *
odm_model_open (const char *path, GError **error)
{
  g_autoptr (OdmModel) model = odm_model_new ();
  if (!(model->inputs = find_file (path, error)))
    return NULL;
  const OdmInput *input = model->inputs->pdata[0];
  int fd = odm_input_open (input, error);
  if (fd < 0)
    return NULL;
  /* A model may be replaced at any moment, so only the open file can tell its size. */
  gboolean is_good = read_model (fd, (guint64) lseek (fd, 0, SEEK_END), model, error);
  close (fd);
  if (!is_good)
    g_prefix_error (error, "%s: ", input->name);
  return is_good ? g_steal_pointer (&model) : NULL;
}
