/* Computing takes no virtual time, so a thread that polls would stop the clock, and one that never
 * waits would keep the others from running.  Such threads are made to sleep now and then. */
#include "cs/linux/shim/shim.h"

#include <sys/mman.h>

/* More calls for memory in a row may be a loop that waits for another thread. */
#define FREE_MEMORY_CALLS 1000

/* Signals wait for the end of the call that is in hand. */
static void
step_aside (LinuxOp op, int64_t deadline)
{
  const unsigned idle_calls = current->idle_calls;
  const unsigned busy_calls = current->busy_calls;

  node_wait (&(LinuxRequest){ .op = op }, NULL, deadline);
  current->idle_calls = idle_calls;
  current->busy_calls = busy_calls;
}

void
pacing_note_idle (void)
{
  if (current->idle_calls < LINUX_FREE_IDLE_CALLS)
    current->idle_calls++;
  else
    step_aside (LINUX_PAUSE, time_after (LINUX_NAP));
}

void
pacing_note_progress (void)
{
  current->idle_calls = 0;
}

void
pacing_note_wait (void)
{
  current->idle_calls = 0;
  current->busy_calls = 0;
}

void
pacing_count_call (bool reads_clock)
{
  /* Nothing can tell how long a lone thread works without looking at the clock. */
  if ((!reads_clock && !shared->channel.company) || ++current->busy_calls % LINUX_SLICE != 0)
    return;
  if (current->busy_calls > LINUX_FREE_BUSY_CALLS)
    step_aside (LINUX_PAUSE, time_after (LINUX_NAP));
  else if (shared->channel.company)
    step_aside (LINUX_YIELD, LINUX_NEVER);
}

/* When a heap grows depends on such things as the length of the environment, which must not change
 * the order of threads. */
static bool
manages_memory (const Call *call)
{
  return call->number == SYS_brk || call->number == SYS_munmap || call->number == SYS_mremap
         || call->number == SYS_mprotect || call->number == SYS_madvise
         || (call->number == SYS_mmap && (call->arg[3] & MAP_ANONYMOUS));
}

void
pacing_begin_call (const Call *call)
{
  if (!manages_memory (call))
    current->memory_calls = 0;
  else if (current->memory_calls < FREE_MEMORY_CALLS)
    {
      current->memory_calls++;
      return;
    }
  pacing_count_call (call->number == SYS_clock_gettime || call->number == SYS_gettimeofday
                     || call->number == SYS_time);
  if (call->number != SYS_hand_over && shared->channel.calls_left > 0
      && --shared->channel.calls_left == 0)
    step_aside (LINUX_YIELD, LINUX_NEVER);
}

bool
pacing_allows_clock (void)
{
  if (current->idle_calls == LINUX_FREE_IDLE_CALLS || (current->busy_calls + 1) % LINUX_SLICE == 0)
    return false;
  current->idle_calls++;
  current->busy_calls++;
  return true;
}
