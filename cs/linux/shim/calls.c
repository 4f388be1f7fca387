/* Finds the answer to each system call.  A call that is listed nowhere is refused. */
#include "cs/linux/shim/descriptors.h"
#include "cs/linux/shim/disk.h"

/* These concern only the process's own memory, rights and limits. */
static const short harmless[] = {
  SYS_munmap,
  SYS_mprotect,
  SYS_mremap,
  SYS_brk,
  SYS_madvise,
  SYS_mincore,
  SYS_mlock,
  SYS_mlock2,
  SYS_munlock,
  SYS_mlockall,
  SYS_munlockall,
  SYS_membarrier,
  SYS_memfd_create,
  SYS_mbind,
  SYS_get_mempolicy,
  SYS_set_mempolicy,
  SYS_pkey_alloc,
  SYS_pkey_free,
  SYS_pkey_mprotect,
  SYS_arch_prctl,
  SYS_getuid,
  SYS_geteuid,
  SYS_getgid,
  SYS_getegid,
  SYS_getresuid,
  SYS_getresgid,
  SYS_getgroups,
  SYS_setuid,
  SYS_setgid,
  SYS_setreuid,
  SYS_setregid,
  SYS_setresuid,
  SYS_setresgid,
  SYS_setfsuid,
  SYS_setfsgid,
  SYS_setgroups,
  SYS_getrlimit,
  SYS_setrlimit,
  SYS_umask,
  SYS_personality,
  SYS_shmat,
  SYS_shmdt,
  SYS_shmctl,
  SYS_sched_get_priority_max,
  SYS_sched_get_priority_min,
};

#define NAMED(name)                                                                                \
  {                                                                                                \
    SYS_##name, #name                                                                              \
  }

/* Other calls are refused by their numbers. */
static const struct
{
  int number;
  const char *name;
} refused[] = {
  NAMED (io_uring_setup),
  NAMED (io_setup),
  NAMED (ptrace),
  NAMED (unshare),
  NAMED (setns),
  NAMED (mount),
  NAMED (umount2),
  NAMED (chroot),
  NAMED (pivot_root),
  NAMED (seccomp),
  NAMED (bpf),
  NAMED (perf_event_open),
  NAMED (msgget),
  NAMED (mq_open),
  NAMED (pidfd_open),
  NAMED (userfaultfd),
  NAMED (settimeofday),
  NAMED (clock_settime),
  NAMED (adjtimex),
  NAMED (clock_adjtime),
  NAMED (sethostname),
  NAMED (reboot),
  NAMED (fanotify_init),
  NAMED (vmsplice),
  NAMED (pidfd_send_signal),
  NAMED (tee),
  NAMED (keyctl),
  NAMED (syslog),
  NAMED (process_vm_readv),
};

bool calls_cs;

static Handler *handlers[SYS_hand_over + 1];

long
refuse (int error, const char *what)
{
  node_post (&(LinuxRequest){ .op = LINUX_REFUSE, .size = strlen (what) }, what);
  return -error;
}

long
refuse_number (int error, const char *what, long number)
{
  Text text = text_new (what);

  text_add (&text, " ");
  text_add_number (&text, number);
  return refuse (error, text.bytes);
}

static long
refuse_call (const Call *call)
{
  for (size_t i = 0; i < N_ELEMENTS (refused); i++)
    if (refused[i].number == call->number)
      return refuse (ENOSYS, refused[i].name);
  return refuse_number (ENOSYS, "system call", call->number);
}

long
calls_pass (const Call *call)
{
  const long *arg = call->arg;

  return processor_system_call (call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

static long
hand_over (const Call *call UNUSED)
{
  if (!calls_cs)
    counter_end_start ();
  calls_cs = true;
  const long result = node_wait (&(LinuxRequest){ .op = LINUX_HAND_OVER }, NULL, LINUX_NEVER);
  return result == LINUX_INTERRUPTED ? RESTARTABLE : result;
}

/* The C library tries these first, and then the older calls that do the same. */
static long
pretend_old_kernel (const Call *call UNUSED)
{
  return -ENOSYS;
}

void
calls_init (void)
{
  static const Route own[] = {
    { SYS_hand_over, hand_over },
    { SYS_clone3, pretend_old_kernel },
    { SYS_openat2, pretend_old_kernel },
    { 0 },
  };
  static const Route *const tables[]
      = { own,           thread_routes, signal_routes,  process_routes,    exec_routes,
          time_routes,   timer_routes,  machine_routes, descriptor_routes, transfer_routes,
          socket_routes, poll_routes,   epoll_routes,   file_routes,       lock_routes };

  for (size_t i = 0; i < N_ELEMENTS (harmless); i++)
    handlers[harmless[i]] = calls_pass;
  for (size_t i = 0; i < N_ELEMENTS (tables); i++)
    for (const Route *route = tables[i]; route->handler != NULL; route++)
      handlers[route->number] = route->handler;
}

bool
calls_need_frame (long number)
{
  return number == SYS_clone || number == SYS_fork || number == SYS_vfork
         || number == SYS_rt_sigreturn || number == SYS_sigaltstack;
}

void
calls_fail_with_fault (void)
{
  __builtin_longjmp (current->recovery, 1);
}

long
calls_answer (const Call *call)
{
  Handler *handler = (size_t) call->number < N_ELEMENTS (handlers) ? handlers[call->number] : NULL;

  if (__builtin_setjmp (current->recovery))
    {
      current->call = NULL;
      return -EFAULT;
    }
  current->call = call;
  /* A leak check spins until a real thread is done, so the number of its calls differs by run. */
  const bool paced = !processes_is_for_leak_check (call);
  if (paced)
    pacing_begin_call (call);
  const long result = handler != NULL ? handler (call) : refuse_call (call);
  if (paced && result == -EAGAIN)
    pacing_note_idle ();
  current->call = NULL;
  return result;
}
