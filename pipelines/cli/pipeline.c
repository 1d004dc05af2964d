#include "pipeline.h"

#include <stdio.h>

#include "jobs/needs.h"
#include "locations.h"
#include "plugin.h"
#include "support/error.h"

/* What neither a shell nor gst-launch-1.0 takes for more than itself. */
#define PLAIN_MARKS "_-+=.,:/@%"

CliPipeline *
cli_pipeline_new (void)
{
  CliPipeline *pipeline = g_new0 (CliPipeline, 1);
  pipeline->bin = gst_object_ref_sink (gst_pipeline_new (NULL));
  pipeline->words = g_ptr_array_new_with_free_func (g_free);
  return pipeline;
}

void
cli_pipeline_free (CliPipeline *pipeline)
{
  gst_object_unref (pipeline->bin);
  g_ptr_array_unref (pipeline->words);
  g_free (pipeline);
}

void
cli_pipeline_add_element (CliPipeline *pipeline, GstElement *element, const char *word)
{
  gst_bin_add (GST_BIN (pipeline->bin), element);
  if (pipeline->last) {
    if (!gst_element_link (pipeline->last, element))
      g_error ("%s cannot be linked", word);
    g_ptr_array_add (pipeline->words, g_strdup ("!"));
  } else {
    pipeline->first = element;
  }
  g_ptr_array_add (pipeline->words, g_strdup (word));
  pipeline->last = element;
}

GstElement *
cli_pipeline_add (CliPipeline *pipeline, const char *factory)
{
  cli_pipeline_add_element (pipeline, gst_element_factory_make (factory, NULL), factory);
  return pipeline->last;
}

/* ---- Properties ---- */

static gboolean
confuses_gst_launch (const char *value)
{
  for (const char *at = value; *at; at++)
    if (g_ascii_iscntrl (*at) || strchr ("\\\"'", *at))
      return TRUE;
  return g_str_equal (value, "NULL");
}

/* gst-launch-1.0 takes off one layer of backslashes, and then reads a quoted string with octal
 * escapes. No other spelling of an awkward name survives both. */
static char *
spell_setting (const char *name, const char *value)
{
  if (!confuses_gst_launch (value) || !g_utf8_validate (value, -1, NULL))
    return g_strconcat (name, "=", value, NULL);
  GString *word = g_string_new (name);
  g_string_append (word, "=\\\"");
  for (const char *at = value; *at; at++) {
    if (g_ascii_isalnum (*at) || strchr ("_-./", *at))
      g_string_append_c (word, *at);
    else
      g_string_append_printf (word, "\\\\%03o", (guchar) *at);
  }
  return g_string_free (g_string_append (word, "\\\""), FALSE);
}

static GParamSpec *
find_property (const CliPipeline *pipeline, const char *name)
{
  return g_object_class_find_property (G_OBJECT_GET_CLASS (pipeline->last), name);
}

static gboolean
is_set (const CliPipeline *pipeline, const char *name)
{
  g_autofree char *start = g_strconcat (name, "=", NULL);
  for (guint i = pipeline->words->len; i-- > 0 && !g_str_equal (pipeline->words->pdata[i], "!");)
    if (g_str_has_prefix (pipeline->words->pdata[i], start))
      return TRUE;
  return FALSE;
}

void
cli_pipeline_set (CliPipeline *pipeline, const char *name, const char *value)
{
  if (!value)
    return;
  if (G_IS_PARAM_SPEC_STRING (find_property (pipeline, name)))
    g_object_set (pipeline->last, name, value, NULL);
  else
    gst_util_set_object_arg (G_OBJECT (pipeline->last), name, value);
  g_ptr_array_add (pipeline->words, spell_setting (name, value));
}

static void
apply_all_but (CliPipeline *pipeline, const CliArguments *arguments, const char *left_out)
{
  g_autoptr (GList) names =
      g_list_sort (g_hash_table_get_keys (arguments->values), (GCompareFunc) strcmp);
  for (const GList *name = names; name; name = name->next)
    if (find_property (pipeline, name->data) && !is_set (pipeline, name->data)
        && g_strcmp0 (name->data, left_out) != 0)
      cli_pipeline_set (pipeline, name->data, cli_arguments_get (arguments, name->data));
}

void
cli_pipeline_apply (CliPipeline *pipeline, const CliArguments *arguments)
{
  apply_all_but (pipeline, arguments, NULL);
}

/* ---- The usual elements ---- */

static gboolean
add_source (CliPipeline *pipeline, const CliArguments *arguments, gboolean reads_trips,
            GError **error)
{
  g_autofree char *location = cli_join_locations (arguments->files, error);
  if (!location)
    return FALSE;
  cli_pipeline_add (pipeline, "msgpacksrc");
  cli_pipeline_set (pipeline, "location", location);
  cli_pipeline_set (pipeline, "fields", cli_arguments_get (arguments, "query-fields"));
  OdmSettings job = cli_arguments_to_settings (arguments);
  g_autofree char *kept = reads_trips ? odm_needs_list_kept (&job) : NULL;
  cli_pipeline_set (pipeline, "keep", kept);
  cli_pipeline_apply (pipeline, arguments);
  return TRUE;
}

gboolean
cli_pipeline_add_source (CliPipeline *pipeline, const CliArguments *arguments, GError **error)
{
  return add_source (pipeline, arguments, TRUE, error);
}

gboolean
cli_pipeline_add_source_of_fixes (CliPipeline *pipeline, const CliArguments *arguments,
                                  GError **error)
{
  return add_source (pipeline, arguments, FALSE, error);
}

void
cli_pipeline_keep_route_ends (CliPipeline *pipeline, const CliArguments *arguments)
{
  OdmSettings job = cli_arguments_to_settings (arguments);
  g_autofree char *count = g_strdup_printf ("%d", odm_needs_count_route_ends (&job));
  cli_pipeline_set (pipeline, "route-ends", g_str_equal (count, "0") ? NULL : count);
}

gboolean
cli_pipeline_add_matcher (CliPipeline *pipeline, const GPtrArray *histories,
                          const CliArguments *arguments, GError **error)
{
  g_autofree char *location = NULL;
  if (histories->len > 0 && !(location = cli_join_locations (histories, error)))
    return FALSE;
  if (histories != arguments->files
      && !cli_check_no_pipe_is_shared (arguments->files, histories, error))
    return FALSE;
  pipeline->matcher = cli_pipeline_add (pipeline, "odmatchgpu");
  cli_pipeline_set (pipeline, "history", location);
  cli_pipeline_set (pipeline, "fields", cli_arguments_get (arguments, "history-fields"));
  apply_all_but (pipeline, arguments, location ? NULL : "fields");
  return TRUE;
}

void
cli_pipeline_add_writer (CliPipeline *pipeline, const char *path, const CliArguments *arguments)
{
  const char *format = cli_arguments_get (arguments, "format");
  cli_pipeline_add (pipeline, "msgpacksink");
  cli_pipeline_set (pipeline, "location", path ? path : "-");
  if (!path && (!format || g_str_equal (format, "auto")))
    cli_pipeline_set (pipeline, "format", "jsonl");
  cli_pipeline_apply (pipeline, arguments);
  pipeline->writes_to_stdout = !path;
}

/* ---- Stats ---- */

GstStructure *
cli_get_stats (GstElement *element)
{
  GstStructure *stats;
  g_object_get (element, "stats", &stats, NULL);
  return stats;
}

guint64
cli_stats_get_count (const GstStructure *stats, const char *name)
{
  return g_value_get_uint64 (gst_structure_get_value (stats, name));
}

double
cli_stats_get_number (const GstStructure *stats, const char *name)
{
  return g_value_get_double (gst_structure_get_value (stats, name));
}

OdmEndsKind
cli_get_ends (GstElement *matcher)
{
  g_autoptr (GstStructure) stats = cli_get_stats (matcher);
  OdmSettings settings;
  odm_setting_parse (odm_setting_find ("ends", ODM_FOR_ANY),
                     gst_structure_get_string (stats, "ends"), &settings);
  return settings.ends;
}

/* ---- The printed line ---- */

static gboolean
is_plain (const char *word)
{
  for (const char *at = word; *at; at++)
    if (!g_ascii_isalnum (*at) && !strchr (PLAIN_MARKS, *at))
      return FALSE;
  return TRUE;
}

/* Only a value can need quotes. */
static void
add_word (GString *line, const char *word)
{
  const char *mark = strchr (word, '=');
  g_autofree char *quoted = mark && !is_plain (mark) ? g_shell_quote (mark + 1) : NULL;
  if (quoted)
    g_string_append_printf (line, " %.*s=%s", (int) (mark - word), word, quoted);
  else
    g_string_append_printf (line, " %s", word);
}

gboolean
cli_pipeline_print (const CliPipeline *pipeline, GError **error)
{
  /* Without -q, its status would land among the rows. */
  g_autoptr (GString) line =
      g_string_new (pipeline->writes_to_stdout ? "gst-launch-1.0 -q" : "gst-launch-1.0");
  g_autofree char *folder = cli_plugin_get_unlisted_folder ();
  if (folder) {
    g_autofree char *option = g_strconcat ("--gst-plugin-path=", folder, NULL);
    add_word (line, option);
  }
  for (guint i = 0; i < pipeline->words->len; i++)
    add_word (line, pipeline->words->pdata[i]);
  if (!g_utf8_validate (line->str, -1, NULL))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "gst-launch-1.0 takes only names in UTF-8; name the file by a glob, or rename "
                     "it");
  puts (line->str);
  return TRUE;
}
