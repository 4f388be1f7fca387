/* Sleeping and waking on a word that two processes share. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns at once unless *word is @seen, and may return early. */
static inline void
futex_wait (_Atomic uint32_t *word, uint32_t seen)
{
  syscall (SYS_futex, word, FUTEX_WAIT, seen, NULL, NULL, 0);
}

static inline void
futex_wake (_Atomic uint32_t *word)
{
  syscall (SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}
