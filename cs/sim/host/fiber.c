/* The fortified longjmp refuses to go to another stack. */
#undef _FORTIFY_SOURCE

#include "cs/sim/host/fiber.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

/* As much as a process has; only the pages in use take memory. */
#define STACK_SIZE ((gsize) 8 * 1024 * 1024)
#define GUARD_SIZE ((gsize) 1024 * 1024)

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#define SANITIZER(call) call
#else
#define SANITIZER(call)
#endif

struct Fiber
{
  sigjmp_buf registers;
  gboolean started;
  void (*entry) (void);
  guint8 *stack; /* its lowest address, just above the guard */
};

/* Only the simulator resumes fibers, so there is one place to go back to. */
static struct
{
  sigjmp_buf registers;
  Fiber *starting;
  const void *stack;
  size_t stack_size;
} home;

Fiber *
fiber_new (void (*entry) (void))
{
  guint8 *memory = mmap (NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

  if (memory == MAP_FAILED)
    return NULL;
  Fiber *self = g_new0 (Fiber, 1);
  self->entry = entry;
  self->stack = memory + GUARD_SIZE;
  madvise (memory, GUARD_SIZE + STACK_SIZE, MADV_NOHUGEPAGE);
  if (mprotect (self->stack, STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
    g_clear_pointer (&self, fiber_free);
  return self;
}

void
fiber_free (Fiber *self)
{
  SANITIZER (ASAN_UNPOISON_MEMORY_REGION (self->stack, STACK_SIZE));
  munmap (self->stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
  g_free (self);
}

static void
begin (void)
{
  SANITIZER (__sanitizer_finish_switch_fiber (NULL, &home.stack, &home.stack_size));
  home.starting->entry ();
}

/* Its frame is abandoned, and AddressSanitizer would leave marks there for later calls to hit. */
__attribute__ ((no_sanitize_address)) static void
start (Fiber *self)
{
  static guint colour;
  ucontext_t context;

  getcontext (&context);
  context.uc_link = NULL;
  context.uc_stack.ss_sp = self->stack;
  /* Stacks that all began at a page's end would compete for the same few cache sets. */
  context.uc_stack.ss_size = STACK_SIZE - (colour++ % 40) * 64;
  makecontext (&context, begin, 0);
  self->started = TRUE;
  home.starting = self;
  setcontext (&context);
}

void
fiber_resume (Fiber *self)
{
  SANITIZER (void *fake_stack);

  if (sigsetjmp (home.registers, 0) == 0)
    {
      /* A fiber that is killed cannot free its memory. */
      SANITIZER (__lsan_disable ());
      SANITIZER (__sanitizer_start_switch_fiber (&fake_stack, self->stack, STACK_SIZE));
      if (!self->started)
        start (self);
      siglongjmp (self->registers, 1);
    }
  SANITIZER (__sanitizer_finish_switch_fiber (fake_stack, NULL, NULL));
  SANITIZER (__lsan_enable ());
}

void
fiber_yield (Fiber *self)
{
  SANITIZER (void *fake_stack);

  if (sigsetjmp (self->registers, 0) == 0)
    {
      SANITIZER (__sanitizer_start_switch_fiber (&fake_stack, home.stack, home.stack_size));
      siglongjmp (home.registers, 1);
    }
  SANITIZER (__sanitizer_finish_switch_fiber (fake_stack, NULL, NULL));
}

void
fiber_leave (void)
{
  SANITIZER (__sanitizer_start_switch_fiber (NULL, home.stack, home.stack_size));
  siglongjmp (home.registers, 1);
}
