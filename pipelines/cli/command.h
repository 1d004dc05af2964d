/* What a subcommand is: the source of its parser, its help and its part of the man page. */
#pragma once

#include "support/settings.h"

typedef struct CliArguments CliArguments;

/* A subcommand lists those that are no element's setting, or that replace one. */
typedef struct {
  const char *name;
  const char *value; /* its name in the help; NULL for a switch */
  const char *help;
  char letter;
  const OdmSetting *setting; /* or NULL */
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
  guint elements;              /* ODM_FOR_ flags: their settings are options too */
  const char *const *left_out; /* but not these */
  const char *const *only;     /* or only these */
  const char *const *also;     /* settings of other elements */
  const CliPreset *presets;    /* defaults that differ from the elements' */
  gboolean needs_no_plugin;    /* so GStreamer is not started */
  gboolean (*run) (const CliArguments *arguments, GError **error);
} CliCommand;

#define CLI_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

extern const CliCommand cli_features, cli_match, cli_trips, cli_save, cli_train, cli_backtest,
    cli_score, cli_matrix, cli_serve, cli_explain, cli_info;
extern const CliCommand *const cli_commands[];

/* clang-format off */
#define CLI_OPTION_HISTORY \
  { "history", "HISTORY", .help = "Finished trips or a saved history: a file, a folder or a " \
                                  "quoted glob. May be repeated." }
#define CLI_OPTION_MODEL \
  { "model", "MODEL", \
    .help = "A file from odmatch train, to estimate with instead of the neighbours" }
#define CLI_OPTIONS_FIELDS \
  { "query-fields", "FIELDS", .help = "As --fields, for the queries only" }, \
  { "history-fields", "FIELDS", .help = "As --fields, for the history only" }
#define CLI_OPTION_OUTPUT \
  { "output", "FILE", "Write a .parquet, .arrow, .csv, .jsonl, .geojson or .gpkg, or else " \
                      "MessagePack. With {name} in it, each input gets a file of its own.", .letter = 'o' }
#define CLI_OPTIONS_SCORES \
  { "by", "day|hour|length|basis", .help = "Give a row for each such group of trips" }, \
  { "output", "FILE", "Write the scores to a .csv, .parquet, .arrow or .jsonl", .letter = 'o' }
#define CLI_OPTION_PRINT_PIPELINE \
  { "print-pipeline", NULL, .help = "Print the gst-launch-1.0 line, and run nothing" }
/* clang-format on */
