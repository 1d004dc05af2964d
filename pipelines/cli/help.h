#pragma once

#include "command.h"

#define CLI_ABOUT "Travel times from past trips that started and ended in the same places"

void cli_print_overview (void);
void cli_print_help (const CliCommand *command);
