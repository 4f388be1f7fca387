/* The two ELF images in a process that the shim looks into: the C library and the vDSO. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct
{
  uintptr_t start;
  uintptr_t end;
} ImageCode;

/* Empty if the process has no C library. */
ImageCode images_find_libc (void);

/* Leads the functions of the vDSO at @base to the shim.  Returns false if it cannot. */
bool images_redirect_vdso (uintptr_t base);
