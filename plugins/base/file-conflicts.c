#include "base/file-conflicts.h"

#include "io/location.h"
#include "support/error.h"
#include "support/threads.h"

typedef struct {
  gconstpointer element, pipeline; /* only compared */
  GArray *input_ids;
  gboolean reads_stdin;
  char *output_name; /* NULL unless it writes a file */
  OdmTarget target;
} FileUse;

/* The lock protects the list, which has the uses of every pipeline in the process. */
static GMutex lock;
static GList *file_uses;

static void
file_use_free (FileUse *use)
{
  g_array_unref (use->input_ids);
  g_free (use->output_name);
  g_free (use);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FileUse, file_use_free)

static gconstpointer
find_pipeline (gpointer element)
{
  g_autoptr (GstObject) top = gst_object_ref (element);
  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  return top;
}

static FileUse *
file_use_new (gpointer element, const GPtrArray *inputs, const OdmOutput *output)
{
  FileUse *use = g_new0 (FileUse, 1);
  use->element = element;
  use->pipeline = find_pipeline (element);
  use->input_ids = g_array_new (FALSE, FALSE, sizeof (OdmFileId));
  for (guint i = 0; inputs && i < inputs->len; i++) {
    const OdmInput *input = inputs->pdata[i];
    g_array_append_val (use->input_ids, input->id);
    use->reads_stdin |= !input->path;
  }
  if (output && odm_output_get_target (output, &use->target))
    use->output_name = g_strdup (odm_output_get_name (output));
  return use;
}

static gboolean
spares_inputs (const FileUse *writer, const FileUse *reader, GError **error)
{
  for (guint i = 0; writer->output_name && i < reader->input_ids->len; i++)
    if (odm_target_is_file (&writer->target, g_array_index (reader->input_ids, OdmFileId, i)))
      return odm_fail_output_is_input (writer->output_name, error);
  return TRUE;
}

static gboolean
can_coexist (const FileUse *one, const FileUse *other, GError **error)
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
gst_odm_register_files (gpointer element, const GPtrArray *inputs, const OdmOutput *output,
                        GError **error)
{
  gst_odm_unregister_files (element);
  g_autoptr (FileUse) use = file_use_new (element, inputs, output);
  ODM_LOCK (&lock);
  for (const GList *link = file_uses; link; link = link->next) {
    const FileUse *other = link->data;
    if (other->pipeline == use->pipeline && !can_coexist (use, other, error))
      return FALSE;
  }
  file_uses = g_list_prepend (file_uses, g_steal_pointer (&use));
  return TRUE;
}

void
gst_odm_unregister_files (gpointer element)
{
  ODM_LOCK (&lock);
  for (GList *link = file_uses; link; link = link->next) {
    if (((const FileUse *) link->data)->element == element) {
      file_use_free (link->data);
      file_uses = g_list_delete_link (file_uses, link);
      return;
    }
  }
}
