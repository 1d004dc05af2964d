/* What a subcommand is: the source of its parser, its help and its part of the man page. */
#pragma once

#include <glib.h>

typedef struct CliArguments CliArguments;

/* An option that is no element's property, or that replaces one. */
typedef struct {
  const char *name;
  const char *value; /* its name in the help; NULL for a switch */
  const char *help;
  char letter;
} CliOption;

typedef struct {
  const char *name, *value;
} CliPreset;

/* Each list ends with NULL or an empty item, and may itself be NULL. */
typedef struct {
  const char *name, *synopsis, *summary, *details;
  const char *const *examples;
  const char *missing_files; /* the complaint if there are none; NULL if that is fine */
  const CliOption *options;
  const char *const *elements; /* their properties are options too */
  const char *const *left_out; /* but not these */
  const char *const *only;     /* or only these */
  const CliPreset *presets;    /* defaults that differ from the elements' */
  gboolean (*run) (const CliArguments *arguments, GError **error);
} CliCommand;

#define CLI_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

extern const CliCommand cli_match, cli_save, cli_train, cli_backtest, cli_explain, cli_info;
extern const CliCommand *const cli_commands[];

/* clang-format off */
#define CLI_OPTION_HISTORY \
  { "history", "HISTORY", "Finished trips or a saved history: a file, a folder or a quoted glob. " \
                          "May be repeated.", 0 }
#define CLI_OPTION_MODEL \
  { "model", "MODEL", "A file from odmatch train, to estimate with instead of the neighbours", 0 }
#define CLI_OPTIONS_FIELDS \
  { "query-fields", "FIELDS", "As --fields, for the queries only", 0 }, \
  { "history-fields", "FIELDS", "As --fields, for the history only", 0 }
#define CLI_OPTION_PRINT_PIPELINE \
  { "print-pipeline", NULL, "Print the gst-launch-1.0 line, and run nothing", 0 }
/* clang-format on */
