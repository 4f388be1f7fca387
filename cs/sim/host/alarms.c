#include "cs/sim/host/alarms.h"

#include <errno.h>
#include <sys/time.h>

#define TICKS 8

Alarms alarms;

static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGALRM };
static struct sigaction before[G_N_ELEMENTS (handled)];
static gboolean debugger_has_terminal;

static void
handle (int number, siginfo_t *info G_GNUC_UNUSED, void *context)
{
  const int cause = errno;

  if (number == SIGCHLD)
    alarms.child = TRUE;
  else if (number == SIGALRM)
    alarms.ticks++;
  else if (number != SIGINT || !debugger_has_terminal)
    alarms.interrupt = number;
  if (alarms.notify != NULL)
    alarms.notify (context);
  errno = cause;
}

static void
set_tick (SimTime period)
{
  const struct timeval interval = { period / G_USEC_PER_SEC, period % G_USEC_PER_SEC };

  setitimer (ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL);
}

void
alarms_hurry (void)
{
  set_tick (1000);
}

void
alarms_start (SimTime watchdog, gboolean debugging)
{
  struct sigaction action
      = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP | SA_ONSTACK };

  alarms.interrupt = 0;
  alarms.most_ticks = TICKS;
  debugger_has_terminal = debugging;
  sigfillset (&action.sa_mask);
  for (gsize i = 0; i < G_N_ELEMENTS (handled); i++)
    {
      sigaction (handled[i], NULL, &before[i]);
      /* As under nohup. */
      if (handled[i] != SIGHUP || before[i].sa_handler != SIG_IGN)
        sigaction (handled[i], &action, NULL);
    }
  /* Counting ticks, unlike reading the clock, forgives time spent suspended. */
  if (watchdog != SIM_NEVER && !debugging)
    set_tick (watchdog / TICKS);
}

void
alarms_stop (void)
{
  set_tick (0);
  for (gsize i = 0; i < G_N_ELEMENTS (handled); i++)
    sigaction (handled[i], &before[i], NULL);
}
