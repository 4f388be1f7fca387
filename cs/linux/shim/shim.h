/* The shim: a library that is loaded into a program before all others, and answers its system
 * calls.  A call can come from inside malloc or stdio, so the shim uses nothing of the C library.
 *
 * All of a program's threads share one thread of the real kernel.  Each has a stack of its own in
 * the shim, on which its calls are answered and wait. */
#pragma once

#include "cs/linux/shim/processor.h"
#include "cs/linux/wire.h"

#include <errno.h>
#include <linux/limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define N_ELEMENTS(array) (sizeof (array) / sizeof *(array))
#define UNUSED __attribute__ ((unused))
#define EXPORTED __attribute__ ((visibility ("default")))

/* Makes a real system call, with up to six arguments. */
#define REAL(name, ...) REAL_PADDED (SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define REAL_PADDED(number, a, b, c, d, e, f, ...)                                                 \
  processor_system_call (number, (long) (a), (long) (b), (long) (c), (long) (d), (long) (e),       \
                         (long) (f))

/* A result: a signal has interrupted the call, which starts again if its handler has SA_RESTART. */
#define RESTARTABLE (-512)

/* Answers a call with a number or a negated errno. */
typedef long Handler (const Call *call);

/* A table of these ends with one that has no handler. */
typedef struct
{
  int number;
  Handler *handler;
} Route;

typedef struct Thread Thread;

struct Thread
{
  Context context;
  int id;
  Thread *next;      /* with the same hash, or among the spare ones */
  const Call *call;  /* that is being answered, or NULL */
  void *recovery[5]; /* where that call fails with EFAULT */
  bool answered;     /* its next trap only has to deliver signals, and return `answer` */
  long answer;
  unsigned idle_calls;
  unsigned busy_calls;
  unsigned memory_calls; /* in a row */

  uint64_t mask;
  uint64_t mask_after; /* with `mask_is_temporary`: the one to restore as the call returns */
  bool mask_is_temporary;
  stack_t signal_stack;

  int *cleared_at_exit;
  void *robust_list;
};

/* What the node said when this program started. */
extern LinuxWelcome welcome;
extern LinuxShared *shared;
extern Thread *current;
/* For CS1. */
EXPORTED extern Mailbox *porel_shim_mailbox;

/* counter.c */

/* Catches the time-stamp counter's instructions, if that is due. */
void counter_resume (void);
void counter_note_turn (void);
/* The program has got past its start. */
void counter_end_start (void);
uint64_t counter_read (void);

/* calls.c */

/* Whether the program has called CS. */
extern bool calls_cs;

void calls_init (void);
/* The one place that answers system calls. */
long calls_answer (const Call *call);
/* Whether that call must come by a trap, since it works on the caller's registers. */
bool calls_need_frame (long number);
/* The shim has touched memory that the program does not have. */
_Noreturn void calls_fail_with_fault (void);
/* Makes the call as it is. */
long calls_pass (const Call *call);
/* Names @what in the run's summary.  Returns -@error. */
long refuse (int error, const char *what);
long refuse_number (int error, const char *what, long number);

/* channel.c */

/* Returns false if @fd is no channel. */
bool channel_open (int fd);
/* The descriptor that keeps the channel for the next exec. */
int channel_descriptor (void);
void channel_move_descriptor (void);
void channel_await_turn (void);
/* Gives the turn away without waiting for another. */
void channel_leave (void);

/* Returns where the @size bytes that follow the next request go. */
void *node_prepare (size_t size);
/* @data may be NULL if node_prepare's place has been filled. */
void node_post (const LinuxRequest *request, const void *data);
/* For a request that never waits for long. */
long node_ask (const LinuxRequest *request, const void *data);
/* Waits until @deadline at most, while other threads run.  Gives LINUX_INTERRUPTED only if a
 * signal's handler has to run. */
long node_wait (const LinuxRequest *request, const void *data, int64_t deadline);
/* The same, but any signal that is not blocked ends it. */
long node_wait_once (const LinuxRequest *request, const void *data, int64_t deadline);
/* Waits until something that the real kernel keeps may have changed.  Gives 0, RESTARTABLE or
 * LINUX_TIMED_OUT. */
long node_await_stir (int64_t deadline);
/* Something that the real kernel keeps has changed, so that others may be able to go on. */
void node_stir (void);
/* The job shares such things with other jobs. */
void node_share (void);
/* Waits until @deadline, whatever signals come. */
void node_sleep (int64_t deadline);
/* A request that was posted may have made them wrong. */
void node_drop_hints (void);
/* Changes whenever the hints no longer hold. */
uint64_t node_reply_serial (void);

static inline const LinuxReply *
node_reply (void)
{
  return &shared->channel.reply;
}

static inline const void *
node_data (void)
{
  return shared->channel.data;
}

/* threads.c */

extern const Route thread_routes[];
bool threads_init (void);
/* Gives the C library's record of the first thread the simulated id. */
void threads_rename_main (void);
void threads_switch (int id);
long threads_clone (const Call *call);
/* In the child of a fork, only the calling thread goes on. */
void threads_keep_only_current (int id);
/* Marks the robust mutexes that it holds as abandoned. */
void threads_release_robust (const Thread *thread);
/* The main thread's id, for the real one that the C library may still have. */
int threads_own_id (int id);

/* pacing.c: the rules that keep a loop from stopping the clock. */

/* The call has found nothing to do. */
void pacing_note_idle (void);
void pacing_note_progress (void);
/* The thread has waited by its own wish. */
void pacing_note_wait (void);
/* Counts work, and sleeps now and then if there has been much without a wait. */
void pacing_count_call (bool reads_clock);
/* Counts @call, and lets other threads run if the turn that the seed gave this one is over. */
void pacing_begin_call (const Call *call);
/* Counts a reading of the clock.  Returns false, and does not, if that needs a real call. */
bool pacing_allows_clock (void);

/* signals.c */

extern const Route signal_routes[];
void signals_init (void);
/* Before an exec. */
void signals_bequeath (void);
/* Carries out pending signals that have no handler.  Returns whether one that has is pending. */
bool signals_need_handler (void);
/* Ends a trapped call with @result, and enters the handlers of pending signals. */
void signals_deliver (const Call *call, long result);
/* The processor has raised a signal in the program's own code. */
void signals_deliver_fault (Frame *frame, const siginfo_t *info);
/* Sends a signal to the calling thread. */
void signals_raise (int number);
/* Until the call returns.  @mask may be NULL. */
void signals_mask_temporarily (const uint64_t *mask);
_Noreturn void signals_die (int number);

/* processes.c and exec.c */

extern const Route process_routes[];
extern const Route exec_routes[];
_Noreturn void processes_exit (int status);
/* The process is about to end with this wait status. */
void processes_announce_end (int status);
/* LeakSanitizer inspects the process from a helper, which needs the real ids. */
bool processes_is_for_leak_check (const Call *call);
/* That helper is running, outside the simulation, and is woken and awaited for real. */
bool processes_leak_checker_runs (void);
/* The real id of a process of the job, or -ESRCH. */
long processes_real_id (int pid);
/* The reverse, for any process of the run; 0 for others. */
int processes_shown_id (int real_pid);

/* time.c and timers.c */

extern const Route time_routes[];
extern const Route timer_routes[];
/* These stand in for the vDSO's functions. */
long time_clock_gettime (clockid_t clock, struct timespec *time);
long time_gettimeofday (struct timeval *time, void *zone);
long time_time (time_t *time);
/* In microseconds, rounded up, or -EINVAL. */
int64_t time_from_timeval (const struct timeval *time);
struct timeval time_to_timeval (int64_t time);
/* The deadline that is @duration from now. */
int64_t time_after (int64_t duration);
/* The same for a timeout that may be NULL, or -EINVAL. */
int64_t time_deadline (const struct timespec *timeout);
/* The deadline at which @clock reads @reading. */
int64_t time_at (clockid_t clock, int64_t reading);

static inline int64_t
time_now (void)
{
  return shared->channel.now;
}

static inline int64_t
time_date (void)
{
  return shared->channel.now + shared->channel.date_offset;
}

/* text.c */

/* It is cut short if it does not fit, and always ends in a zero byte. */
typedef struct
{
  size_t length;
  char bytes[PATH_MAX + 64];
} Text;

Text text_new (const char *start);
void text_add (Text *text, const char *more);
void text_add_number (Text *text, long number);
/* Returns what follows @prefix, or NULL if @text does not start with it. */
const char *text_after (const char *text, const char *prefix);
bool text_equal (const char *first, const char *second);
/* Reads the digits at *@text, and moves past them. */
long text_read_number (const char **text);
/* Zeroed memory, to be given back with munmap; NULL if there is none. */
void *memory_map (size_t size);

/* machine.c */

extern const Route machine_routes[];
void machine_seed (uint64_t seed);
void machine_fill_random (void *buffer, size_t size);
void machine_fill_for_library (void *buffer, size_t size);
/* If the machine's file at @path is simulated, returns a descriptor of it or an error.  Otherwise
 * returns MACHINE_NO_SUCH_FILE. */
long machine_open_file (const char *path, int flags);
#define MACHINE_NO_SUCH_FILE (-4096)
/* Returns a descriptor from which @text can be read, or an error. */
long machine_open_text (const Text *text, int flags);

/* proc.c */

/* As machine_open_file, for the files that describe a process. */
long proc_open_file (const char *path, int flags);
