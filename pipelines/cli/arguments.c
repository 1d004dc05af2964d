/* getopt_long does the parsing, since GOption cannot take both --strict and --strict=false. */
#include "arguments.h"

#include <getopt.h>

#include "console.h"
#include "options.h"
#include "outputs.h"
#include "support/error.h"

/* What getopt_long returns. */
enum {
  OPERAND = 1,
  FIRST_LONG_OPTION = 256
};

typedef struct {
  CliArguments *arguments;
  const GArray *options;
  const char *history;          /* if only operands have come since a --history */
  guint n_files_before;         /* that --history */
  const CliOption *bare_switch; /* if it was the word before */
  const char *output;           /* if -o was the word before */
  gboolean takes_departs;       /* only times have come since a --depart */
} Parser;

static struct option *
list_long_options (const GArray *options)
{
  struct option *list = g_new0 (struct option, options->len + 1);
  for (guint i = 0; i < options->len; i++) {
    const CliOption *option = cli_options_get (options, i);
    list[i] = (struct option){ option->name, option->value ? required_argument : optional_argument,
                               NULL, FIRST_LONG_OPTION + (int) i };
  }
  return list;
}

/* "-" keeps the operands in their places, and ":" leaves the messages to us. */
static char *
list_letters (const GArray *options)
{
  GString *letters = g_string_new ("-:");
  for (guint i = 0; i < options->len; i++) {
    const CliOption *option = cli_options_get (options, i);
    if (option->letter)
      g_string_append_printf (letters, "%c%s", option->letter, option->value ? ":" : "");
  }
  return g_string_free (letters, FALSE);
}

/* An abbreviation is refused, for it would change its meaning when an option is added. */
static const CliOption *
find_option (const GArray *options, int code, const char *word)
{
  for (guint i = 0; i < options->len; i++) {
    const CliOption *option = cli_options_get (options, i);
    if (code == option->letter
        || (code == FIRST_LONG_OPTION + (int) i && g_str_has_prefix (word + 2, option->name)))
      return option;
  }
  return NULL;
}

/* The option that `text` names, up to any "=". */
static const CliOption *
find_named (const GArray *options, const char *text)
{
  g_autofree char *name = g_strndup (text, strcspn (text, "="));
  return cli_options_find (options, name);
}

/* ---- Files ---- */

#define GLOB_ADVICE "put a glob in quotes, or repeat --history for each file"
#define DIGITS "0123456789"

static gboolean
differ_only_in_digits (const char *one, const char *other)
{
  while (TRUE) {
    one += strspn (one, DIGITS);
    other += strspn (other, DIGITS);
    if (!*one || *one != *other)
      return *one == *other;
    one++;
    other++;
  }
}

static gboolean
could_share_glob (const char *path, const char *next)
{
  g_autofree char *folder = g_path_get_dirname (path), *next_folder = g_path_get_dirname (next);
  return (g_str_equal (folder, next_folder) && !g_str_equal (folder, "."))
         || differ_only_in_digits (path, next);
}

/* The shell turns an unquoted glob after --history into one history and many more queries. If the
 * real queries come last, that can only be suspected. */
static gboolean
check_file_is_no_history (const Parser *parser, const char *path, GError **error)
{
  const GPtrArray *files = parser->arguments->files;
  if (parser->n_files_before > 0)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "'%s' follows --history, but would be read as queries; " GLOB_ADVICE, path);
  if (files->len == 1 && could_share_glob (parser->history, files->pdata[0]))
    cli_console_complain ("warning: '%s' is read as queries; if it is history, " GLOB_ADVICE,
                          (const char *) files->pdata[0]);
  return TRUE;
}

/* If the output's name is forgotten before a glob, the first day of trips takes its place. */
static gboolean
check_output_is_no_sibling (const char *output, const char *path, GError **error)
{
  return !output || g_str_equal (output, path) || !differ_only_in_digits (output, path)
         || !cli_file_has_content (output)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: it looks like an input, as %s is, and -o would destroy it; if it is the "
                      "output, put -o last",
                      output, path);
}

/* As in `--atomic false`, or `neighbours=past` copied from a message. */
static gboolean
check_file_is_no_setting (const Parser *parser, const char *path, GError **error)
{
  if (g_file_test (path, G_FILE_TEST_EXISTS))
    return TRUE;
  if (parser->bare_switch && g_strv_contains (CLI_LIST ("true", "false"), path))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "'%s' is no file; write --%s=%s", path,
                     parser->bare_switch->name, path);
  if (strchr (path, '=') && !strpbrk (path, "*?[{") && find_named (parser->options, path))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "'%s' is no file; write --%s", path, path);
  return TRUE;
}

/* For an option that may be repeated. --depart may also be followed by more times. */
static void
add_to_list (CliArguments *arguments, const char *name, const char *item)
{
  const char *before = cli_arguments_get (arguments, name);
  g_hash_table_insert (arguments->values, (char *) name,
                       before ? g_strconcat (before, ",", item, NULL) : g_strdup (item));
}

static gboolean
add_file (Parser *parser, const char *path, GError **error)
{
  parser->takes_departs &= g_ascii_isdigit (*path) && !g_file_test (path, G_FILE_TEST_EXISTS);
  if (parser->takes_departs) {
    add_to_list (parser->arguments, "depart", path);
    return TRUE;
  }
  if (!check_file_is_no_setting (parser, path, error)
      || !check_output_is_no_sibling (parser->output, path, error))
    return FALSE;
  parser->output = NULL;
  parser->bare_switch = NULL;
  if (parser->history && !check_file_is_no_history (parser, path, error))
    return FALSE;
  if (!*path)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "a file's name is empty");
  g_ptr_array_add (parser->arguments->files, g_strdup (path));
  return TRUE;
}

/* ---- Options ---- */

/* Whoever gives --fields or -o twice may expect both to count, so neither is dropped in silence. */
static gboolean
check_value_is_first (const CliArguments *arguments, const char *name, const char *value,
                      GError **error)
{
  const char *before = cli_arguments_get (arguments, name);
  gboolean is_list =
      g_str_has_suffix (name, "fields")
      || g_strv_contains (CLI_LIST ("columns", "inputs", "keep", "same", "units"), name);
  return !before || g_str_equal (before, value)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "--%s is given twice, as '%s' and '%s'; give it once%s", name, before, value,
                      is_list ? ", with commas between" : "");
}

static gboolean
add_value (Parser *parser, const CliOption *option, const char *text, GError **error)
{
  CliArguments *arguments = parser->arguments;
  g_autofree char *value = cli_option_check_value (option, text, error);
  parser->takes_departs = value && g_str_equal (option->name, "depart");
  if (parser->takes_departs || (value && g_str_equal (option->name, "allow-host"))) {
    add_to_list (arguments, option->name, value);
    return TRUE;
  }
  if (!value || !check_value_is_first (arguments, option->name, value, error))
    return FALSE;
  parser->bare_switch = text ? NULL : option;
  parser->output = g_str_equal (option->name, "output") ? value : NULL;
  gboolean is_history = g_str_equal (option->name, "history");
  parser->history = is_history ? value : NULL;
  parser->n_files_before = arguments->files->len;
  if (is_history)
    g_ptr_array_add (arguments->histories, g_steal_pointer (&value));
  else
    g_hash_table_insert (arguments->values, (gpointer) option->name, g_steal_pointer (&value));
  return TRUE;
}

/* Enough letters to suggest an option: those of --neighbours that --neighbors shares, say. */
#define FEWEST_SHARED_LETTERS 3

static gboolean
refuse_unknown (const GArray *options, const char *word, GError **error)
{
  g_autofree char *given = g_strndup (word, strcspn (word, "="));
  g_autofree char *name = g_strdelimit (g_strdup (given + strspn (given, "-")), "_", '-');
  const char *nearest = NULL;
  gsize most_shared = FEWEST_SHARED_LETTERS - 1;
  for (guint i = 0; i < options->len; i++) {
    const char *other = cli_options_get (options, i)->name;
    gsize n_shared = 0;
    while (name[n_shared] && name[n_shared] == other[n_shared])
      n_shared++;
    if (n_shared > most_shared && 2 * n_shared > strlen (name)) {
      most_shared = n_shared;
      nearest = other;
    }
  }
  return nearest ? odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                             "there is no option %s; did you mean --%s?", given, nearest)
                 : odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there is no option %s", given);
}

static gboolean
is_option (const GArray *options, const char *word)
{
  return word[0] == '-'
         && (word[1] == '-' || (word[1] && !word[2] && find_option (options, word[1], word)));
}

/* getopt_long would write to a file called "utput" for -output, "=a" for -o=a, and "--strict" for
 * -o --strict. */
static gboolean
take_word (Parser *parser, int code, const char *word, GError **error)
{
  if (code == OPERAND)
    return add_file (parser, word, error);
  if (code == ':')
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s needs a value", word);
  const CliOption *option = find_option (parser->options, code, word);
  if (!option || find_named (parser->options, word + 1))
    return refuse_unknown (parser->options, word, error);
  if (code == option->letter && word[2] == '=')
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%.2s takes no '='; write --%s%s", word,
                     option->name, word + 2);
  if (optarg && !strchr (word, '=') && is_option (parser->options, optarg))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s needs a value, and %s is an option", word,
                     optarg);
  return add_value (parser, option, optarg, error);
}

static gboolean
take_words (Parser *parser, int argc, char **argv, GError **error)
{
  g_autofree struct option *long_options = list_long_options (parser->options);
  g_autofree char *letters = list_letters (parser->options);
  for (int at = optind, code; (code = getopt_long (argc, argv, letters, long_options, NULL)) != -1;
       at = optind)
    if (!take_word (parser, code, argv[at], error))
      return FALSE;
  /* Those after "--". */
  parser->history = NULL;
  for (int at = optind; at < argc; at++)
    if (!add_file (parser, argv[at], error))
      return FALSE;
  return TRUE;
}

CliArguments *
cli_arguments_parse (const CliCommand *command, int argc, char **argv, GError **error)
{
  g_autoptr (CliArguments) arguments = g_new (CliArguments, 1);
  arguments->words = argv;
  arguments->files = g_ptr_array_new_with_free_func (g_free);
  arguments->histories = g_ptr_array_new_with_free_func (g_free);
  arguments->values = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autoptr (GArray) options = cli_options_list (command);
  Parser parser = { .arguments = arguments, .options = options };
  if (!take_words (&parser, argc, argv, error))
    return NULL;
  for (const CliPreset *preset = command->presets; preset && preset->name; preset++)
    if (!cli_arguments_get (arguments, preset->name))
      g_hash_table_insert (arguments->values, (gpointer) preset->name, g_strdup (preset->value));
  if (command->missing_files && arguments->files->len == 0
      && !cli_arguments_is_on (arguments, "help")) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s", command->missing_files);
    return NULL;
  }
  return g_steal_pointer (&arguments);
}

void
cli_arguments_free (CliArguments *arguments)
{
  g_ptr_array_unref (arguments->files);
  g_ptr_array_unref (arguments->histories);
  g_hash_table_unref (arguments->values);
  g_free (arguments);
}

const char *
cli_arguments_get (const CliArguments *arguments, const char *name)
{
  return g_hash_table_lookup (arguments->values, name);
}

gboolean
cli_arguments_is_on (const CliArguments *arguments, const char *name)
{
  return g_strcmp0 (cli_arguments_get (arguments, name), "true") == 0;
}

static void
warn (const char *message, G_GNUC_UNUSED gpointer data)
{
  cli_console_complain ("warning: %s", message);
}

OdmSettings
cli_arguments_to_settings (const CliArguments *arguments)
{
  OdmSettings settings = odm_settings_get_defaults ();
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++) {
    const char *value = cli_arguments_get (arguments, setting->name);
    if (value && !odm_setting_parse (setting, value, &settings))
      odm_settings_note_given (&settings, setting->name);
  }
  settings.listener.warn = warn;
  return settings;
}
