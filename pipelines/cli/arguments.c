/* getopt_long does the parsing, since GOption cannot take both --strict and --strict=false. */
#include "arguments.h"

#include <getopt.h>

#include "console.h"
#include "options.h"
#include "support/error.h"

/* What getopt_long returns. */
enum {
  OPERAND = 1,
  FIRST_LONG_OPTION = 256
};

typedef struct {
  CliArguments *arguments;
  const GPtrArray *options;
  const char *history;  /* if only operands have come since a --history */
  guint n_files_before; /* that --history */
} Parser;

static struct option *
list_long_options (const GPtrArray *options)
{
  struct option *list = g_new0 (struct option, options->len + 1);
  for (guint i = 0; i < options->len; i++) {
    const CliOptionInfo *option = options->pdata[i];
    list[i] =
        (struct option){ option->name, option->is_switch ? optional_argument : required_argument,
                         NULL, FIRST_LONG_OPTION + (int) i };
  }
  return list;
}

/* "-" keeps the operands in their places, and ":" leaves the messages to us. */
static char *
list_letters (const GPtrArray *options)
{
  GString *letters = g_string_new ("-:");
  for (guint i = 0; i < options->len; i++) {
    const CliOptionInfo *option = options->pdata[i];
    if (option->letter)
      g_string_append_printf (letters, "%c%s", option->letter, option->is_switch ? "" : ":");
  }
  return g_string_free (letters, FALSE);
}

/* An abbreviation is refused, for it would change its meaning when an option is added. */
static const CliOptionInfo *
find_option (const GPtrArray *options, int code, const char *word)
{
  for (guint i = 0; i < options->len; i++) {
    const CliOptionInfo *option = options->pdata[i];
    if (code == option->letter
        || (code == FIRST_LONG_OPTION + (int) i && g_str_has_prefix (word + 2, option->name)))
      return option;
  }
  return NULL;
}

#define GLOB_ADVICE "put a glob in quotes, or repeat --history for each file"

static gboolean
could_share_glob (const char *path, const char *next)
{
  g_autofree char *folder = g_path_get_dirname (path), *next_folder = g_path_get_dirname (next);
  return g_str_equal (folder, next_folder) && !g_str_equal (folder, ".");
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

static gboolean
add_file (Parser *parser, const char *path, GError **error)
{
  if (parser->history && !check_file_is_no_history (parser, path, error))
    return FALSE;
  if (!*path)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "a file's name is empty");
  g_ptr_array_add (parser->arguments->files, g_strdup (path));
  return TRUE;
}

static gboolean
add_value (Parser *parser, const CliOptionInfo *option, const char *text, GError **error)
{
  CliArguments *arguments = parser->arguments;
  char *value = cli_option_check_value (option, text, error);
  if (!value)
    return FALSE;
  gboolean is_history = g_str_equal (option->name, "history");
  parser->history = is_history ? value : NULL;
  parser->n_files_before = arguments->files->len;
  if (is_history)
    g_ptr_array_add (arguments->histories, value);
  else
    g_hash_table_insert (arguments->values, (gpointer) option->name, value);
  return TRUE;
}

static gboolean
take_word (Parser *parser, int code, const char *word, GError **error)
{
  if (code == OPERAND)
    return add_file (parser, word, error);
  if (code == ':')
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s needs a value", word);
  const CliOptionInfo *option = find_option (parser->options, code, word);
  if (!option)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "there is no option %.*s",
                     (int) strcspn (word, "="), word);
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
  arguments->files = g_ptr_array_new_with_free_func (g_free);
  arguments->histories = g_ptr_array_new_with_free_func (g_free);
  arguments->values = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  for (const CliPreset *preset = command->presets; preset && preset->name; preset++)
    g_hash_table_insert (arguments->values, (gpointer) preset->name, g_strdup (preset->value));
  g_autoptr (GPtrArray) options = cli_options_list (command);
  Parser parser = { .arguments = arguments, .options = options };
  if (!take_words (&parser, argc, argv, error))
    return NULL;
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

const char *
cli_arguments_require_file (const CliArguments *arguments, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output");
  if (path && !g_str_equal (path, "-"))
    return path;
  odm_fail (error, ODM_JOB_ERROR_SETTINGS, "name the file to write with -o FILE");
  return NULL;
}
