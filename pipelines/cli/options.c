#include "options.h"

static const CliOption common_options[] = {
  { "quiet", NULL, "Show no progress and no summary; warnings are still shown", .letter = 'q' },
  { "help", NULL, "Show the help", .letter = 'h' },
};

const CliOption *
cli_options_find (const GArray *options, const char *name)
{
  for (guint i = 0; i < options->len; i++)
    if (g_str_equal (cli_options_get (options, i)->name, name))
      return cli_options_get (options, i);
  return NULL;
}

/* Every location is an operand or -o, and a command knows itself how much of a route it needs, and
 * which columns odfeatures must give. */
static gboolean
is_offered (const CliCommand *command, const OdmSetting *setting)
{
  const char *name = setting->name;
  return setting != odm_setting_find ("columns", ODM_FOR_ODFEATURES)
         && !g_strv_contains (CLI_LIST ("location", "route-ends"), name)
         && !(command->left_out && g_strv_contains (command->left_out, name))
         && (!command->only || g_strv_contains (command->only, name));
}

static const char *
name_value (const OdmSetting *setting)
{
  g_autofree char *capitals = g_ascii_strup (setting->name, -1);
  switch (setting->type) {
    case ODM_SETTING_BOOLEAN:
      return NULL;
    case ODM_SETTING_CHOICE:
      return odm_setting_list_choices (setting);
    case ODM_SETTING_STRING:
      return g_intern_string (capitals);
    default:
      return "N";
  }
}

static void
add_setting (GArray *options, const OdmSetting *setting)
{
  CliOption option = { setting->name, name_value (setting), setting->description, 0, setting };
  if (!cli_options_find (options, setting->name))
    g_array_append_val (options, option);
}

static void
add_settings (GArray *options, const CliCommand *command, guint element)
{
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if ((setting->elements & element) && is_offered (command, setting))
      add_setting (options, setting);
}

GArray *
cli_options_list (const CliCommand *command)
{
  GArray *options = g_array_new (FALSE, FALSE, sizeof (CliOption));
  for (const CliOption *own = command->options; own && own->name; own++)
    g_array_append_vals (options, own, 1);
  for (guint element = 1; element <= command->elements; element <<= 1)
    add_settings (options, command, element & command->elements);
  for (const char *const *name = command->also; name && *name; name++)
    add_setting (options, odm_setting_find (*name, ODM_FOR_ANY));
  return g_array_append_vals (options, common_options, G_N_ELEMENTS (common_options));
}

char *
cli_option_spell (const CliOption *option)
{
  GString *text = g_string_new (NULL);
  if (option->letter)
    g_string_printf (text, "-%c, ", option->letter);
  g_string_append_printf (text, "--%s", option->name);
  if (option->value)
    g_string_append_printf (text, " %s", option->value);
  else if (option->setting && g_str_equal (option->setting->initial, "true"))
    g_string_append (text, "=true|false");
  return g_string_free (text, FALSE);
}

char *
cli_option_describe (const CliCommand *command, const CliOption *option)
{
  const char *initial = option->setting ? option->setting->initial : NULL;
  for (const CliPreset *preset = command->presets; preset && preset->name; preset++)
    if (g_str_equal (preset->name, option->name))
      initial = preset->value;
  return initial && !g_str_equal (initial, "false")
             ? g_strdup_printf ("%s [default: %s]", option->help, initial)
             : g_strdup (option->help);
}

char *
cli_option_check_value (const CliOption *option, const char *text, GError **error)
{
  if (!text)
    return g_strdup ("true");
  const OdmSetting *setting = option->setting;
  const char *wanted = NULL;
  if (!option->value && !g_strv_contains (CLI_LIST ("true", "false"), text))
    wanted = "true or false";
  else if (!*text)
    wanted = "a value";
  else if (setting)
    wanted = odm_setting_parse (setting, text, &(OdmSettings){ 0 });
  if (wanted) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "--%s takes %s, not '%s'", option->name, wanted, text);
    return NULL;
  }
  /* GStreamer would take 010 for 8. */
  if (setting && (setting->type == ODM_SETTING_INT || setting->type == ODM_SETTING_INT64))
    return g_strdup_printf ("%" G_GINT64_FORMAT, g_ascii_strtoll (text, NULL, 10));
  /* And it knows no units. */
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  double seconds;
  if (setting && setting->type == ODM_SETTING_SECONDS && g_ascii_isalpha (text[strlen (text) - 1])
      && odm_parse_age (text, &seconds))
    return g_strdup (g_ascii_dtostr (digits, sizeof digits, seconds));
  return g_strdup (text);
}
