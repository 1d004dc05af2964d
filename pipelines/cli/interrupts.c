#include "interrupts.h"

#include "support/error.h"
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define SIGNAL_STATUS 128

static atomic_int n_holds, status;

static void
on_signal (int number)
{
  if (atomic_exchange (&status, SIGNAL_STATUS + number) != 0 || n_holds == 0)
    _exit (SIGNAL_STATUS + number);
}

void
cli_interrupts_catch (void)
{
  struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, hangup;
  sigaction (SIGINT, &action, NULL);
  sigaction (SIGTERM, &action, NULL);
  /* nohup ignores it on purpose. */
  if (sigaction (SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaction (SIGHUP, &action, NULL);
}

void
cli_interrupts_hold (void)
{
  n_holds++;
}

void
cli_interrupts_release (void)
{
  n_holds--;
}

int
cli_interrupts_get_status (void)
{
  return status;
}

gboolean
cli_interrupts_check (GError **error)
{
  if (status == 0)
    return TRUE;
  g_set_error_literal (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED, "interrupted");
  return FALSE;
}
