/* All that depends on the processor: how calls are caught, registers, and signal frames. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROCESSOR_PAGE 4096

/* Not the kernel's: CS1 hands its mailbox over.  It is the highest number that is answered. */
#define SYS_hand_over 511

/* The registers of a program at a trap or a fault, as the kernel saved them. */
typedef struct Frame Frame;

typedef struct
{
  long number;
  long arg[6];
  Frame *frame; /* NULL if the call came by a shortcut */
  bool from_libc;
} Call;

/* A thread that does not run. */
typedef struct
{
  void *stack_pointer;
  uintptr_t thread_pointer;
  stack_t stack; /* its own in the shim */
} Context;

/* The kernel's struct sigaction. */
typedef struct
{
  void *handler;
  unsigned long flags;
  void *restorer;
  uint64_t mask;
} SignalAction;

/* A real call, which is not caught. */
long processor_system_call (long number, long a, long b, long c, long d, long e, long f);

/* A call that is caught, as if the program had made it. */
long processor_caught_call (long number, long a, long b, long c);

/* Overwrites at most 16 bytes at the start of a function with a jump to @target. */
void processor_write_jump (void *code, void *target);

/* Catches faults and the vDSO's functions.  Returns false if it cannot. */
bool processor_prepare (Context *context, uintptr_t vdso);
/* Starts to catch system calls, which a child of a fork has to ask for again. */
bool processor_intercept (void);
/* Whether the time-stamp counter follows virtual time.  The loader needs the real one. */
void processor_trap_counter (bool trap);
/* Whether the shim has a real handler for this signal. */
bool processor_catches (int number);

/* Prepares @context to return 0 from the clone in @frame, on the program's stack @stack. */
void processor_prepare_thread (Context *context, const Frame *frame, uintptr_t stack,
                               uintptr_t thread_pointer);
void processor_switch (Context *from, Context *to);
/* A real clone whose child shares our memory, and is not intercepted. */
long processor_clone_natively (const Call *call);

uintptr_t processor_stack_pointer (const Frame *frame);
void processor_set_stack_pointer (Frame *frame, uintptr_t stack);
void processor_set_result (Frame *frame, long result);
/* The program will make the call again. */
void processor_restart (const Call *call);

/* Makes the program enter a signal's handler, below @stack or else on the stack that it is on.
 * The handler's return restores @mask. */
void processor_enter_handler (Frame *frame, const SignalAction *action, const siginfo_t *info,
                              uint64_t mask, uintptr_t stack);
/* For rt_sigreturn.  Returns what the interrupted code has in the register of results. */
long processor_leave_handler (Frame *frame, uint64_t *mask);
