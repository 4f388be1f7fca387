/* processor.h for x86-64.
 *
 * Syscall user dispatch turns every system call outside `uncaught` into SIGSYS.  That costs ten
 * times as much as the call, so a place in the C library that traps often is rewritten to jump
 * here instead.  The shim is compiled to leave the vector registers alone. */
#include "cs/linux/shim/images.h"
#include "cs/linux/shim/shim.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ucontext.h>

#define RED_ZONE 128
#define SYSCALL_SIZE 2
#define MOVE_SIZE 5 /* of `mov $NUMBER, %eax`, and of the jump that replaces it */
#define N_SHORTCUTS 64
#define SHORTCUT_SIZE 16
#define TRAPS_BEFORE_SHORTCUT 12
#define DIRECTION_FLAG 0x400
#define SIGNAL_RESTORER 0x04000000
#define SIGNAL_DISPATCHED 2 /* si_code */
#define RSEQ_SIZE 32
#define RSEQ_UNREGISTER 1
#define RSEQ_SIGNATURE 0x53053053

/* The kernel's struct ucontext, which is shorter than the C library's. */
struct Frame
{
  unsigned long flags;
  void *link;
  stack_t stack;
  mcontext_t machine;
  uint64_t mask;
};

/* What a handler finds on its stack. */
typedef struct
{
  void *return_address;
  Frame frame;
  siginfo_t info;
} HandlerStack;

/* A `syscall` instruction that is reached by a shortcut. */
typedef struct
{
  uintptr_t instruction;
  long number;
} Site;

/* As shortcut_enter pushes them. */
typedef struct
{
  long arg[6];
  union
  {
    const Site *site;
    uintptr_t resume_at;
  };
} ShortcutRegisters;

#pragma GCC visibility push(hidden)
extern const char uncaught_start[], uncaught_end[], shortcuts[];
void return_from_signal (void);
void resume_frame (void);
void swap_stacks (void **from, void *to);
long clone_into_frame (long flags, Frame *frame, long parent_tid, long child_tid, long tls);
long shortcut_answer (ShortcutRegisters *registers);
void thread_begin (void);
Site sites[N_SHORTCUTS];
void *shim_stack_top;
#pragma GCC visibility pop

#pragma weak __rseq_offset
#pragma weak __rseq_size
extern const ptrdiff_t __rseq_offset;
extern const unsigned __rseq_size;

/* clang-format off */
__asm__ (
  ".text\n"
  "uncaught_start:\n"
  ".globl processor_system_call\n"
  ".hidden processor_system_call\n"
  "processor_system_call:\n"
  "  .cfi_startproc\n"
  "  mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
  "  mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9\n"
  "  syscall\n"
  "  ret\n"
  "  .cfi_endproc\n"

  /* The child's stack pointer is the frame, as rt_sigreturn wants it. */
  "clone_into_frame:\n"
  "  mov %rcx, %r10; mov $56, %eax\n"
  "  syscall\n"
  "  test %rax, %rax; jz return_from_signal\n"
  "  ret\n"

  /* A new thread starts here, with the stack pointer at its frame. */
  "resume_frame:\n"
  "  call thread_begin\n"
  /* Debuggers know a signal's frame by these very bytes. */
  "return_from_signal:\n"
  "  movq $15, %rax\n"
  "  syscall\n"
  "  hlt\n"
  "uncaught_end:\n"

  /* A shortcut has not saved the vector registers, so a switch of threads does. */
  "swap_stacks:\n"
  "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
  "  mov %rsp, %rbp; sub $2816, %rsp; and $-64, %rsp\n"
  "  xor %edx, %edx\n"
  "  .irp at, 512, 520, 528, 536, 544, 552, 560, 568\n"
  "  mov %rdx, \\at(%rsp)\n"
  "  .endr\n"
  "  mov $0xe7, %eax; xsave64 (%rsp)\n"
  "  call 1f\n"
  "  xor %edx, %edx; mov $0xe7, %eax; xrstor64 (%rsp)\n"
  "  mov %rbp, %rsp\n"
  "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
  "  ret\n"
  "1:push %rbp; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbp\n"
  "  ret\n"

  /* A system call destroys %rcx and %r11, so these are free.  %rcx points to the Site. */
  ".balign 16\n"
  "shortcuts:\n"
  ".set index, 0\n"
  ".rept 64\n"
  "  lea sites + 16 * index(%rip), %rcx; jmp shortcut_enter\n"
  "  .balign 16\n"
  "  .set index, index + 1\n"
  ".endr\n"
  "shortcut_enter:\n"
  "  mov %rsp, %r11; mov shim_stack_top(%rip), %rsp\n"
  "  push %r11; push %rcx\n"
  "  push %r9; push %r8; push %r10; push %rdx; push %rsi; push %rdi\n"
  "  mov %rsp, %rdi; call shortcut_answer\n"
  "  pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9\n"
  "  pop %rcx; pop %rsp\n"
  "  jmp *%rcx\n"

  /* CS1 calls this in place of its own hand-over. */
  ".globl porel_shim_hand_over\n"
  ".type porel_shim_hand_over, @function\n"
  "porel_shim_hand_over:\n"
  "  .cfi_startproc\n"
  "  lea hand_over_site(%rip), %rcx; jmp shortcut_enter\n"
  "2:syscall\n"
  "  ret\n"
  "  .cfi_endproc\n"
  ".section .data.rel.ro, \"aw\"\n"
  ".balign 8\n"
  "hand_over_site: .quad 2b, 511\n"
  ".text\n");
/* clang-format on */

_Static_assert(SYS_hand_over == 511 && sizeof (Site) == 16, "the assembly has these numbers");

static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP };
static ImageCode libc;
static bool counter_is_trapped;

long
processor_caught_call (long number, long a, long b, long c)
{
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
}

long
shortcut_answer (ShortcutRegisters *registers)
{
  const Site *site = registers->site;
  Call call = { .number = site->number, .from_libc = true };

  for (int i = 0; i < 6; i++)
    call.arg[i] = registers->arg[i];
  const long result = calls_answer (&call);
  if (result != RESTARTABLE && !current->mask_is_temporary
      && (shared->channel.pending & ~current->mask) == 0)
    {
      registers->resume_at = site->instruction + SYSCALL_SIZE;
      return result;
    }
  /* A handler needs a frame, which only a trap gives. */
  current->answered = true;
  current->answer = result;
  registers->resume_at = site->instruction;
  return site->number;
}

static bool
write_code (uintptr_t address, const void *code, size_t size)
{
  const uintptr_t start = address & -PROCESSOR_PAGE;

  if (REAL (mprotect, start, address + size - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    return false;
  memcpy ((void *) address, code, size);
  REAL (mprotect, start, address + size - start, PROT_READ | PROT_EXEC);
  return true;
}

/* Only the instruction before the call is replaced, so a jump to the call itself still traps. */
static void
consider_shortcut (const Call *call, uintptr_t instruction)
{
  static uint8_t traps[512];
  static unsigned used;
  const uint8_t *move = (const uint8_t *) instruction - MOVE_SIZE;
  uint8_t *count = &traps[instruction % N_ELEMENTS (traps)];
  uint8_t jump[MOVE_SIZE] = { 0xe9 };
  int32_t operand;

  memcpy (&operand, move + 1, sizeof operand);
  /* After a REX prefix, those bytes would load another register. */
  if (move[0] != 0xb8 || operand != call->number || (move[-1] & 0xf1) == 0x41
      || ++*count < TRAPS_BEFORE_SHORTCUT || used == N_SHORTCUTS || calls_need_frame (call->number))
    return;
  *count = 0;
  const intptr_t distance = (intptr_t) (shortcuts + used * SHORTCUT_SIZE - instruction);
  operand = (int32_t) distance;
  memcpy (jump + 1, &operand, sizeof operand);
  sites[used] = (Site){ instruction, call->number };
  if (operand == distance && write_code ((uintptr_t) move, jump, sizeof jump))
    used++;
}

static void
on_system_call (int number, siginfo_t *info, Frame *frame)
{
  const greg_t *r = frame->machine.gregs;
  const uintptr_t instruction = r[REG_RIP] - SYSCALL_SIZE;
  const Call call = { r[REG_RAX],
                      { r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9] },
                      frame,
                      instruction >= libc.start && instruction < libc.end };

  if (info->si_code != SIGNAL_DISPATCHED)
    signals_die (number);
  if (current->answered)
    {
      current->answered = false;
      signals_deliver (&call, current->answer);
    }
  else if (info->si_arch != AUDIT_ARCH_X86_64)
    signals_deliver (&call, refuse (ENOSYS, "32-bit system calls"));
  else
    {
      if (call.from_libc && !welcome.debugged)
        consider_shortcut (&call, instruction);
      signals_deliver (&call, calls_answer (&call));
    }
}

/* Carries out rdtsc and rdtscp. */
static bool
emulate_counter (Frame *frame, const siginfo_t *info)
{
  greg_t *r = frame->machine.gregs;
  const uint8_t *code = (const uint8_t *) r[REG_RIP];

  if (!counter_is_trapped || info->si_signo != SIGSEGV || info->si_code != SI_KERNEL
      || code[0] != 0x0f)
    return false;
  const bool with_processor = code[1] == 0x01 && code[2] == 0xf9;
  if (code[1] != 0x31 && !with_processor)
    return false;
  const uint64_t count = counter_read ();
  r[REG_RAX] = (uint32_t) count;
  r[REG_RDX] = (greg_t) (count >> 32);
  if (with_processor)
    r[REG_RCX] = 0;
  r[REG_RIP] += with_processor ? 3 : 2;
  return true;
}

static void
on_fault (int number, siginfo_t *info, Frame *frame)
{
  const uintptr_t depth = frame->machine.gregs[REG_RSP] - (uintptr_t) current->context.stack.ss_sp;
  const bool in_shim = depth < current->context.stack.ss_size;

  if (info->si_code <= 0 || (in_shim && current->call == NULL))
    signals_die (number);
  if (in_shim)
    frame->machine.gregs[REG_RIP] = (greg_t) calls_fail_with_fault;
  else if (!emulate_counter (frame, info))
    signals_deliver_fault (frame, info);
}

static bool
catch_signal (int number, void (*handler) (int, siginfo_t *, Frame *))
{
  const SignalAction action
      = { handler, SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | SIGNAL_RESTORER,
          return_from_signal, 0 };

  return REAL (rt_sigaction, number, &action, NULL, sizeof action.mask) == 0;
}

bool
processor_catches (int number)
{
  for (size_t i = 0; i < N_ELEMENTS (faults); i++)
    if (faults[i] == number)
      return true;
  return number == SIGSYS;
}

void
processor_write_jump (void *code, void *target)
{
  uint8_t jump[] = { 0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0 }; /* through %rax */

  memcpy (jump + 2, &target, sizeof target);
  memcpy (code, jump, sizeof jump);
}

static void
adopt_stack (const Context *context)
{
  shim_stack_top = (char *) context->stack.ss_sp + context->stack.ss_size;
  REAL (sigaltstack, &context->stack, NULL);
}

bool
processor_prepare (Context *context, uintptr_t vdso)
{
  const uint64_t none = 0;

  libc = images_find_libc ();
  REAL (arch_prctl, ARCH_GET_FS, &context->thread_pointer);
  /* Restartable sequences would show the real processor's number. */
  if (&__rseq_size != NULL && __rseq_size > 0)
    REAL (rseq, context->thread_pointer + __rseq_offset, RSEQ_SIZE, RSEQ_UNREGISTER,
          RSEQ_SIGNATURE);
  adopt_stack (context);
  REAL (rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
  for (size_t i = 0; i < N_ELEMENTS (faults); i++)
    catch_signal (faults[i], on_fault);
  return catch_signal (SIGSYS, on_system_call) && (vdso == 0 || images_redirect_vdso (vdso));
}

bool
processor_intercept (void)
{
  return REAL (prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, uncaught_start,
               uncaught_end - uncaught_start, NULL)
         == 0;
}

void
processor_trap_counter (bool trap)
{
  if (trap != counter_is_trapped)
    REAL (prctl, PR_SET_TSC, trap ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
  counter_is_trapped = trap;
}

/* The size of the floating-point and vector registers, which the kernel notes among them. */
static size_t
vector_state_size (const Frame *frame)
{
  const struct _fpx_sw_bytes *note
      = (const void *) ((const char *) (frame->machine.fpregs + 1) - sizeof *note);

  return note->magic1 == FP_XSTATE_MAGIC1 ? note->extended_size : sizeof *frame->machine.fpregs;
}

/* Copies @frame to below @top.  The result is aligned as a called function expects its stack. */
static HandlerStack *
copy_frame (const Frame *frame, uintptr_t top)
{
  const size_t size = vector_state_size (frame);
  void *vectors = (void *) ((top - size) & -64);
  HandlerStack *copy = (HandlerStack *) ((((uintptr_t) vectors - sizeof *copy) & -16) - 8);

  memcpy (vectors, frame->machine.fpregs, size);
  copy->frame = *frame;
  copy->frame.machine.fpregs = vectors;
  return copy;
}

void
thread_begin (void)
{
  adopt_stack (&current->context);
}

void
processor_prepare_thread (Context *context, const Frame *frame, uintptr_t stack,
                          uintptr_t thread_pointer)
{
  HandlerStack *copy
      = copy_frame (frame, (uintptr_t) context->stack.ss_sp + context->stack.ss_size);

  copy->frame.stack = context->stack;
  copy->frame.machine.gregs[REG_RSP] = (greg_t) stack;
  copy->frame.machine.gregs[REG_RAX] = 0;
  copy->return_address = resume_frame;
  /* swap_stacks pops one register before it returns. */
  context->stack_pointer = &copy->return_address - 1;
  context->thread_pointer = thread_pointer;
}

void
processor_switch (Context *from, Context *to)
{
  REAL (arch_prctl, ARCH_GET_FS, &from->thread_pointer);
  REAL (arch_prctl, ARCH_SET_FS, to->thread_pointer);
  swap_stacks (&from->stack_pointer, to->stack_pointer);
  adopt_stack (from);
}

long
processor_clone_natively (const Call *call)
{
  HandlerStack *copy = copy_frame (call->frame, call->arg[1] - RED_ZONE);

  copy->frame.stack = (stack_t){ .ss_flags = SS_DISABLE };
  copy->frame.machine.gregs[REG_RSP] = call->arg[1];
  copy->frame.machine.gregs[REG_RAX] = 0;
  return clone_into_frame (call->arg[0], &copy->frame, call->arg[2], call->arg[3], call->arg[4]);
}

uintptr_t
processor_stack_pointer (const Frame *frame)
{
  return frame->machine.gregs[REG_RSP];
}

void
processor_set_stack_pointer (Frame *frame, uintptr_t stack)
{
  frame->machine.gregs[REG_RSP] = (greg_t) stack;
}

void
processor_set_result (Frame *frame, long result)
{
  frame->machine.gregs[REG_RAX] = result;
}

void
processor_restart (const Call *call)
{
  call->frame->machine.gregs[REG_RAX] = call->number;
  call->frame->machine.gregs[REG_RIP] -= SYSCALL_SIZE;
}

void
processor_enter_handler (Frame *frame, const SignalAction *action, const siginfo_t *info,
                         uint64_t mask, uintptr_t stack)
{
  greg_t *r = frame->machine.gregs;
  HandlerStack *copy = copy_frame (frame, stack != 0 ? stack : (uintptr_t) r[REG_RSP] - RED_ZONE);

  copy->return_address = action->restorer;
  copy->frame.stack = current->signal_stack;
  copy->frame.mask = mask;
  copy->info = *info;
  r[REG_RIP] = (greg_t) action->handler;
  r[REG_RSP] = (greg_t) copy;
  r[REG_RDI] = info->si_signo;
  r[REG_RSI] = (greg_t) &copy->info;
  r[REG_RDX] = (greg_t) &copy->frame;
  r[REG_RAX] = 0;
  r[REG_EFL] &= ~DIRECTION_FLAG;
}

long
processor_leave_handler (Frame *frame, uint64_t *mask)
{
  const Frame *saved = (const Frame *) frame->machine.gregs[REG_RSP];

  if (saved->machine.fpregs != NULL)
    memcpy (frame->machine.fpregs, saved->machine.fpregs, vector_state_size (frame));
  memcpy (frame->machine.gregs, saved->machine.gregs, sizeof frame->machine.gregs);
  *mask = saved->mask;
  return frame->machine.gregs[REG_RAX];
}

/* The compiler calls these two for its own copies. */

void *
memcpy (void *restrict dest, const void *restrict src, size_t n)
{
  void *end = dest;

  __asm__ volatile("rep movsb" : "+D"(end), "+S"(src), "+c"(n) : : "memory");
  return dest;
}

void *
memset (void *s, int c, size_t n)
{
  void *end = s;

  __asm__ volatile("rep stosb" : "+D"(end), "+c"(n) : "a"(c) : "memory");
  return s;
}
