#include "options.h"

#include <float.h>
#include <gst/gst.h>

#include "support/error.h"

static const CliOption common_options[] = {
  { "quiet", NULL, "Show no progress and no summary; warnings are still shown", 'q' },
  { "help", NULL, "Show the help", 'h' },
  { 0 },
};

static void
option_free (gpointer data)
{
  CliOptionInfo *option = data;
  g_free (option->spelling);
  g_free (option->help);
  g_free (option);
}

static void
add_own_options (GPtrArray *options, const CliOption *own)
{
  for (; own && own->name; own++) {
    GString *spelling = g_string_new (NULL);
    if (own->letter)
      g_string_printf (spelling, "-%c, ", own->letter);
    g_string_append_printf (spelling, "--%s", own->name);
    if (own->value)
      g_string_append_printf (spelling, " %s", own->value);
    CliOptionInfo *option = g_new (CliOptionInfo, 1);
    *option = (CliOptionInfo){ .name = own->name,
                               .letter = own->letter,
                               .spelling = g_string_free (spelling, FALSE),
                               .help = g_strdup (own->help),
                               .is_switch = !own->value };
    g_ptr_array_add (options, option);
  }
}

/* ---- Properties ---- */

static char *
list_choices (GParamSpec *property)
{
  const GEnumClass *choices = G_PARAM_SPEC_ENUM (property)->enum_class;
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < choices->n_values; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? "|" : "", choices->values[i].value_nick);
  return g_string_free (text, FALSE);
}

static char *
spell_property (GParamSpec *property)
{
  if (G_IS_PARAM_SPEC_BOOLEAN (property))
    return g_strdup_printf (G_PARAM_SPEC_BOOLEAN (property)->default_value ? "--%s=true|false"
                                                                           : "--%s",
                            property->name);
  g_autofree char *value = G_IS_PARAM_SPEC_ENUM (property) ? list_choices (property)
                           : !G_IS_PARAM_SPEC_STRING (property)
                               ? g_strdup ("N")
                               : g_ascii_strup (property->name, -1);
  return g_strdup_printf ("--%s %s", property->name, value);
}

/* So that a default which is copied from the help changes no answer. */
static char *
spell_exactly (double number)
{
  for (int n_digits = DBL_DIG;; n_digits++) {
    g_autofree char *text = g_strdup_printf ("%.*g", n_digits, number);
    if (n_digits == DBL_DECIMAL_DIG || g_ascii_strtod (text, NULL) == number)
      return g_steal_pointer (&text);
  }
}

/* NULL if it goes without saying. */
static char *
describe_default (const CliCommand *command, GParamSpec *property)
{
  for (const CliPreset *preset = command->presets; preset && preset->name; preset++)
    if (g_str_equal (preset->name, property->name))
      return g_strdup (preset->value);
  const GValue *value = g_param_spec_get_default_value (property);
  if (G_VALUE_HOLDS_STRING (value))
    return g_value_dup_string (value);
  if (G_VALUE_HOLDS_DOUBLE (value))
    return spell_exactly (g_value_get_double (value));
  if (G_VALUE_HOLDS_BOOLEAN (value) && !g_value_get_boolean (value))
    return NULL;
  return gst_value_serialize (value);
}

static gboolean
has_name (gconstpointer option, gconstpointer name)
{
  return g_str_equal (((const CliOptionInfo *) option)->name, name);
}

/* Every location is an operand or -o, and what an element inherits is GStreamer's business. */
static gboolean
is_offered (const CliCommand *command, GType element, GParamSpec *property)
{
  return property->owner_type == element && (property->flags & G_PARAM_WRITABLE)
         && !g_str_equal (property->name, "location")
         && !(command->left_out && g_strv_contains (command->left_out, property->name))
         && (!command->only || g_strv_contains (command->only, property->name));
}

static void
add_property (GPtrArray *options, const CliCommand *command, GParamSpec *property)
{
  g_autofree char *initial = describe_default (command, property);
  const char *blurb = g_param_spec_get_blurb (property);
  CliOptionInfo *option = g_new (CliOptionInfo, 1);
  *option = (CliOptionInfo){
    .name = property->name,
    .spelling = spell_property (property),
    .help = initial ? g_strdup_printf ("%s [default: %s]", blurb, initial) : g_strdup (blurb),
    .is_switch = G_IS_PARAM_SPEC_BOOLEAN (property),
    .property = property,
  };
  g_ptr_array_add (options, option);
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(GParamSpec *const *) a)->name, (*(GParamSpec *const *) b)->name);
}

static void
add_properties (GPtrArray *options, const CliCommand *command, const char *element)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (element);
  GType type = gst_element_factory_get_element_type (factory);
  guint count;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (g_type_class_ref (type), &count);
  qsort (properties, count, sizeof (gpointer), compare_names);
  for (guint i = 0; i < count; i++)
    if (is_offered (command, type, properties[i])
        && !g_ptr_array_find_with_equal_func (options, properties[i]->name, has_name, NULL))
      add_property (options, command, properties[i]);
}

GPtrArray *
cli_options_list (const CliCommand *command)
{
  GPtrArray *options = g_ptr_array_new_with_free_func (option_free);
  add_own_options (options, command->options);
  for (const char *const *element = command->elements; element && *element; element++)
    add_properties (options, command, *element);
  add_own_options (options, common_options);
  return options;
}

/* ---- Values ---- */

static char *
refuse (const CliOptionInfo *option, const char *text, const char *wanted, GError **error)
{
  odm_fail (error, ODM_JOB_ERROR_SETTINGS, "--%s takes %s, not '%s'", option->name, wanted, text);
  return NULL;
}

/* GStreamer would take 010 for 8, and would wrap a number that is too large. */
static char *
check_integer (const CliOptionInfo *option, const char *text, GError **error)
{
  gboolean is_narrow = G_IS_PARAM_SPEC_INT (option->property);
  g_autoptr (GError) cause = NULL;
  gint64 number;
  if (g_ascii_string_to_signed (text, 10, is_narrow ? G_MININT : G_MININT64,
                                is_narrow ? G_MAXINT : G_MAXINT64, &number, &cause))
    return g_strdup_printf ("%" G_GINT64_FORMAT, number);
  return refuse (
      option, text,
      cause->code == G_NUMBER_PARSER_ERROR_INVALID ? "a whole number" : "a smaller number", error);
}

char *
cli_option_check_value (const CliOptionInfo *option, const char *text, GError **error)
{
  GParamSpec *property = option->property;
  if (!text)
    return g_strdup ("true");
  if (option->is_switch && !g_strv_contains (CLI_LIST ("true", "false"), text))
    return refuse (option, text, "true or false", error);
  if (!*text)
    return refuse (option, text, "a value", error);
  if (G_IS_PARAM_SPEC_INT (property) || G_IS_PARAM_SPEC_INT64 (property))
    return check_integer (option, text, error);
  if (G_IS_PARAM_SPEC_DOUBLE (property)) {
    char *end;
    g_ascii_strtod (text, &end);
    if (*end)
      return refuse (option, text, "a number", error);
  }
  if (G_IS_PARAM_SPEC_ENUM (property)
      && !g_enum_get_value_by_nick (G_PARAM_SPEC_ENUM (property)->enum_class, text)) {
    g_autofree char *choices = list_choices (property);
    return refuse (option, text, choices, error);
  }
  return g_strdup (text);
}
