#include "base/claims.h"

#include "read/location.h"
#include "support/error.h"
#include "support/threads.h"

typedef struct {
  gconstpointer element, pipeline; /* only compared */
  GArray *input_ids;
  gboolean reads_stdin;
  char *output_name; /* NULL unless it writes a file */
  OdmTarget target;
} Claim;

/* The lock protects the claims of every pipeline in the process. */
static GMutex lock;
static GList *claims;

static void
claim_free (Claim *claim)
{
  g_array_unref (claim->input_ids);
  g_free (claim->output_name);
  g_free (claim);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Claim, claim_free)

static gconstpointer
find_pipeline (gpointer element)
{
  g_autoptr (GstObject) top = gst_object_ref (element);
  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  return top;
}

static Claim *
claim_new (gpointer element, const GPtrArray *inputs, const OdmOutput *output)
{
  Claim *claim = g_new0 (Claim, 1);
  claim->element = element;
  claim->pipeline = find_pipeline (element);
  claim->input_ids = g_array_new (FALSE, FALSE, sizeof (OdmFileId));
  for (guint i = 0; inputs && i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    g_array_append_val (claim->input_ids, input->id);
    claim->reads_stdin |= !input->path;
  }
  if (output && odm_output_get_target (output, &claim->target))
    claim->output_name = g_strdup (odm_output_get_name (output));
  return claim;
}

static gboolean
spares_inputs (const Claim *writer, const Claim *reader, GError **error)
{
  for (guint i = 0; writer->output_name && i < reader->input_ids->len; i++)
    if (odm_target_is_file (&writer->target, g_array_index (reader->input_ids, OdmFileId, i)))
      return odm_fail_output_is_input (writer->output_name, error);
  return TRUE;
}

static gboolean
can_coexist (const Claim *one, const Claim *other, GError **error)
{
  if (one->reads_stdin && other->reads_stdin)
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "two elements would read standard input; give one of them a file or a named pipe");
  if (one->output_name && other->output_name
      && odm_targets_are_equal (&one->target, &other->target))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: two elements would write this file; give each its own", one->output_name);
  return spares_inputs (one, other, error) && spares_inputs (other, one, error);
}

gboolean
gst_odm_claim_files (gpointer element, const GPtrArray *inputs, const OdmOutput *output,
                     GError **error)
{
  gst_odm_release_files (element);
  g_autoptr (Claim) claim = claim_new (element, inputs, output);
  ODM_LOCK (&lock);
  for (const GList *link = claims; link; link = link->next) {
    const Claim *other = link->data;
    if (other->pipeline == claim->pipeline && !can_coexist (claim, other, error))
      return FALSE;
  }
  claims = g_list_prepend (claims, g_steal_pointer (&claim));
  return TRUE;
}

void
gst_odm_release_files (gpointer element)
{
  ODM_LOCK (&lock);
  for (GList *link = claims; link; link = link->next) {
    if (((const Claim *) link->data)->element == element) {
      claim_free (link->data);
      claims = g_list_delete_link (claims, link);
      return;
    }
  }
}
