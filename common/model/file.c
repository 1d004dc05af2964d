#include <unistd.h>

#include "model/archive.h"
#include "model/model.h"
#include "model/parts.h"
#include "model/released/released.h"

#define MAGIC "\x89ODMMODL"
#define VERSION 3

/* Every format has the first two and the last here, so that a release can tell a later one's. */
typedef struct {
  char magic[8];
  guint32 version, unused;
  guint64 body_size, body_checksum, zeros[11], checksum;
} Header;

G_STATIC_ASSERT (sizeof (Header) == 128);

static guint64
checksum_header (const Header *header)
{
  return XXH3_64bits (header, offsetof (Header, checksum));
}

/* ---- The tensors ---- */

#define PASS_NUMBER(name, field, most)                                                             \
  ((field) = (__typeof__ (field)) odm_archive_number (archive, name, field, most))
#define PASS_FLOATS(name, field) odm_archive_fixed (archive, name, 'f', &(field), sizeof (field))

/* Returns the name of its zone. */
static char *
pass_facts (OdmArchive *archive, OdmModelFacts *facts)
{
  PASS_NUMBER ("ends", facts->ends, ODM_N_ENDS - 1);
  PASS_NUMBER ("time-kinds", facts->time_kinds, ODM_MIXED_TIMES - 1);
  PASS_NUMBER ("trips", facts->n_trips, G_MAXINT64);
  PASS_NUMBER ("held-back", facts->n_held_back, G_MAXINT64);
  PASS_NUMBER ("distrusted", facts->n_distrusted, G_MAXINT64);
  PASS_NUMBER ("links", facts->n_links, G_MAXUINT32);
  PASS_NUMBER ("turns", facts->n_turns, G_MAXUINT32);
  PASS_NUMBER ("passes", facts->passes, G_MAXINT);
  odm_archive_fixed (archive, "held-back-mape", 'd', &facts->held_back_mape, sizeof (double));
  odm_archive_fixed (archive, "first-depart", 'd', &facts->first_depart, sizeof (double));
  odm_archive_fixed (archive, "last-depart", 'd', &facts->last_depart, sizeof (double));
  odm_archive_require (archive, facts->ends != ODM_ENDS_AUTO, "ends");
  odm_archive_require (archive,
                       (isnan (facts->first_depart) && isnan (facts->last_depart))
                           || (ODM_FIRST_TIME - ODM_DAY <= facts->first_depart
                               && facts->first_depart <= facts->last_depart
                               && facts->last_depart <= ODM_LAST_TIME),
                       "last-depart");
  g_auto (GStrv) zone = odm_archive_strings (
      archive, "timezone", (const char *const[]){ odm_zone_get_given_name (facts->zone), NULL });
  gboolean is_well = odm_archive_require (
      archive, *zone && strlen (*zone) <= ODM_LONGEST_ZONE_NAME && g_str_is_ascii (*zone),
      "timezone");
  return g_strdup (is_well ? *zone : "");
}

static gboolean
are_columns (GStrv columns)
{
  for (guint i = 0; columns[i]; i++)
    if (i == ODM_MOST_INPUTS || !*columns[i] || !g_utf8_validate (columns[i], -1, NULL)
        || strchr (columns[i], ',')
        || g_strv_contains ((const char *const *) columns + i + 1, columns[i]))
      return FALSE;
  return TRUE;
}

/* The spec is an encoding and a column for each input, in turn. */
static void
pass_spec (OdmArchive *archive, OdmSpec *spec, OdmEndsKind kind)
{
  g_auto (GStrv) columns =
      odm_archive_strings (archive, "columns", (const char *const *) spec->columns);
  odm_archive_require (archive, are_columns (columns), "columns");
  if (!archive->written)
    odm_spec_init (spec, kind, NULL, (const char *const *) columns);
  g_autofree const char **own = g_new0 (const char *, 2 * (gsize) spec->n_inputs + 1);
  for (gsize i = 0; i < spec->n_inputs; i++) {
    const OdmModelInput *input = &spec->inputs[i];
    own[2 * i] = input->encoding->name;
    own[2 * i + 1] = odm_spec_get_column (spec, input);
  }
  g_auto (GStrv) words = odm_archive_strings (archive, "spec", own);
  for (GStrv word = words; !archive->written && !archive->error && *word; word += 2)
    if (!odm_archive_require (archive, word[1] && odm_spec_add_input (spec, word[0], word[1]),
                              "spec"))
      return;
  for (guint i = 0; i < spec->n_inputs; i++) {
    OdmModelInput *input = &spec->inputs[i];
    g_autofree char *name = g_strdup_printf ("input.%u", i);
    odm_archive_bytes (archive, name, 'f', &input->state);
    odm_archive_require (archive, input->state.size >= input->encoding->n_state * sizeof (float),
                         name);
  }
  PASS_NUMBER ("lengths", spec->lengths, ODM_MOST_INPUTS);
  odm_archive_require (archive,
                       spec->lengths == ODM_MOST_INPUTS || spec->lengths < g_strv_length (columns),
                       "lengths");
}

static void
pass_places (OdmArchive *archive, OdmPlaces *places)
{
  PASS_FLOATS ("frame", places->frame);
  odm_archive_table (archive, "sites", &places->sites);
  odm_archive_table (archive, "areas", &places->areas);
  odm_archive_bytes (archive, "names", 't', &places->names);
  gsize n_names = 0;
  for (gsize i = 0; i < places->names.size; i++)
    n_names += places->names.data[i] == 0;
  odm_archive_require (archive, places->frame.reach >= 1e-7F && fabsf (places->frame.lon) <= 180,
                       "frame");
  odm_archive_require (
      archive, n_names == (places->kind == ODM_ENDS_ZONES ? places->sites.map.count : 0), "names");
}

static void
pass_network (OdmArchive *archive, OdmModel *model)
{
  OdmNetwork *network = &model->network;
  PASS_NUMBER ("members", network->n_members, ODM_MOST_MEMBERS);
  odm_archive_table (archive, "tallies", &model->vocabulary.tallies.totals);
  odm_archive_table (archive, "rows", &model->vocabulary.rows);
  odm_spec_shape_network (&model->spec, network);
  network->n_rows = model->vocabulary.rows.map.count;
  gsize n_inputs = odm_network_count_inputs (network);
  odm_archive_require (archive, n_inputs > 0 && n_inputs <= ODM_MOST_UNITS, "spec");
  odm_archive_require (archive, network->n_members > 0, "members");
  odm_archive_floats (archive, "embeddings", &network->embeddings,
                      odm_network_count_embedded (network));
  odm_archive_floats (archive, "layers", &network->layers,
                      network->n_members * odm_network_count_weights (network));
}

/* A model without them ends before. */
static void
pass_shapes (OdmArchive *archive, OdmPlaces *places)
{
  if (!archive->written && archive->at < archive->end && places->kind == ODM_ENDS_ZONES)
    places->shapes = odm_shapes_new ();
  OdmShapes *shapes = places->shapes;
  if (!shapes)
    return;
  odm_archive_bytes (archive, "shapes.keys", 'u', &shapes->keys);
  odm_archive_bytes (archive, "shapes.ids", 't', &shapes->ids);
  odm_archive_bytes (archive, "shapes.names", 't', &shapes->names);
  odm_archive_bytes (archive, "shapes.rings", 'u', &shapes->rings);
  odm_archive_bytes (archive, "shapes.points", 'f', &shapes->points);
  if (!archive->written && !archive->error)
    odm_archive_require (archive, odm_shapes_finish (shapes), "shapes");
}

/* A right checksum does not prove that we wrote the file, so all that could do harm is checked. */
static char *
pass_model (OdmArchive *archive, OdmModel *model)
{
  char *zone_name = pass_facts (archive, &model->facts);
  pass_spec (archive, &model->spec, model->facts.ends);
  pass_places (archive, &model->spec.grounds.places);
  PASS_FLOATS ("baseline", model->spec.grounds.baseline);
  PASS_FLOATS ("calibration", model->calibration);
  pass_network (archive, model);
  pass_shapes (archive, &model->spec.grounds.places);
  return zone_name;
}

/* ---- Writing ---- */

static gboolean
spell_out (const OdmModel *model, OdmBytes *file, GError **error)
{
  OdmModel copy = *model; /* since passing a number sets it */
  OdmArchive archive = { .written = file };
  odm_bytes_extend (file, sizeof (Header));
  g_free (pass_model (&archive, &copy));
  if (archive.error) {
    g_propagate_error (error, archive.error);
    return FALSE;
  }
  Header header = { MAGIC, VERSION, .body_size = file->size - sizeof header };
  header.body_checksum = XXH3_64bits (file->data + sizeof header, header.body_size);
  header.checksum = checksum_header (&header);
  memcpy (file->data, &header, sizeof header);
  return TRUE;
}

gboolean
odm_model_save (const OdmModel *model, OdmOutput *output, OdmCancel *cancel, GError **error)
{
  g_auto (OdmBytes) file = { 0 };
  if (!model->released && !spell_out (model, &file, error))
    return FALSE;
  OdmSpan bytes = { file.data, file.size };
  if (model->released)
    bytes.data = g_bytes_get_data (model->released_file, &bytes.size);
  return odm_output_write (output, &bytes, cancel, error) && odm_cancel_check (cancel, error)
         && odm_output_publish (output, error);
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
  guint64 body_size = file_size - sizeof *header;
  return header->version < VERSION || header->body_size == body_size
         || fail_damaged (error, header->body_size > body_size ? "it is truncated"
                                                               : "other data follows it");
}

/* Each returns the name of its zone. An error of format says what is damaged. */
static char *
parse_released (GBytes *file, OdmModel *model, GError **error)
{
  const char *zone_name;
  model->released_file = g_bytes_ref (file);
  model->released = odm_released_model_read (g_bytes_get_data (file, NULL), g_bytes_get_size (file),
                                             &model->facts, &zone_name, error);
  return model->released ? g_strdup (zone_name) : NULL;
}

static char *
parse (GBytes *file, OdmModel *model, GError **error)
{
  const Header *header = g_bytes_get_data (file, NULL);
  const guint8 *body = (const guint8 *) (header + 1);
  OdmArchive archive = { .at = body, .end = body + (g_bytes_get_size (file) - sizeof *header) };
  if (XXH3_64bits (body, (gsize) (archive.end - body)) != header->body_checksum)
    odm_fail (&archive.error, ODM_JOB_ERROR_FORMAT, "its tensors have the wrong checksum");
  g_autofree char *zone_name = pass_model (&archive, model);
  if (!odm_archive_require (&archive, archive.at == archive.end, "layers")) {
    g_propagate_error (error, archive.error);
    return NULL;
  }
  model->facts.checksum = header->checksum;
  odm_model_note_facts (model);
  return g_steal_pointer (&zone_name);
}

static gboolean
read_model (int fd, guint64 file_size, OdmModel *model, GError **error)
{
  Header header = { 0 };
  gpointer bytes =
      read_header (fd, file_size, &header, error) ? odm_try_alloc (file_size, error) : NULL;
  g_autoptr (GBytes) file =
      bytes ? g_bytes_new_with_free_func (bytes, file_size, odm_free, bytes) : NULL;
  if (!file || !odm_read_at (fd, bytes, file_size, 0, error))
    return FALSE;
  g_autoptr (GError) cause = NULL;
  g_autofree char *zone_name =
      (header.version < VERSION ? parse_released : parse) (file, model, &cause);
  if (!zone_name)
    return cause->code == ODM_JOB_ERROR_FORMAT
               ? fail_damaged (error, cause->message)
               : odm_fail (error, cause->code, "%s", cause->message);
  return odm_zone_find (zone_name, &model->facts.zone, NULL)
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "its time zone, %s, is not known here; install the package tzdata",
                      zone_name);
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
