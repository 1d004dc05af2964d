/* Standard error: messages, and on a terminal a line of progress. Any thread may call these. */
#pragma once

#include <glib.h>

/* Until this is called, there is no progress and no summary. */
void cli_console_open (gboolean is_quiet);

/* Takes the progress away for good, since rows are about to appear on the same screen. */
void cli_console_yield (void);

/* Replaces the line of progress; NULL removes it. It is cut to the terminal's width. */
void cli_console_show_progress (const char *line);

/* "odmatch: ..." */
void cli_console_complain (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Only on a terminal. */
void cli_console_sum_up (const char *format, ...) G_GNUC_PRINTF (1, 2);
