#include "command.h"

const CliCommand *const cli_commands[] = { &cli_match, &cli_features, &cli_trips, &cli_save,
                                           &cli_train, &cli_backtest, &cli_score, &cli_matrix,
                                           &cli_serve, &cli_explain,  &cli_info,  NULL };
