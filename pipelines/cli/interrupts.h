/* Ctrl-C and its kin. One ends the program at once, unless there is something to wind up. */
#pragma once

#include <glib.h>

void cli_interrupts_catch (void);

/* Between these, a first interrupt is only noted. They nest. */
void cli_interrupts_hold (void);
void cli_interrupts_release (void);

/* The exit status that an interrupt calls for, or 0 if there was none. */
int cli_interrupts_get_status (void);

/* Fails with ODM_JOB_ERROR_CANCELLED if there was one. */
gboolean cli_interrupts_check (GError **error);
