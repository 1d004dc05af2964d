/* The end of a command that has failed. */
#pragma once

#include "command.h"

/* Says why, and returns the exit status. `command` may be NULL. */
int cli_report_failure (const CliCommand *command, const GError *error);
