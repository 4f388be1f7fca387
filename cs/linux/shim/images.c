#include "cs/linux/shim/images.h"

#include "cs/linux/shim/shim.h"

#include <link.h>
#include <sys/mman.h>

static const Elf64_Phdr *
find_segment (uintptr_t base, uint32_t type, uint32_t flags)
{
  const Elf64_Ehdr *header = (const Elf64_Ehdr *) base;
  const Elf64_Phdr *segments = (const Elf64_Phdr *) (base + header->e_phoff);

  for (int i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == type && (segments[i].p_flags & flags) == flags)
      return &segments[i];
  return NULL;
}

ImageCode
images_find_libc (void)
{
  static const char name[] = "/libc.so.6";

  for (const struct link_map *map = _r_debug.r_map; map != NULL; map = map->l_next)
    {
      const size_t length = strlen (map->l_name);

      if (length < sizeof name || !text_equal (map->l_name + length - (sizeof name - 1), name))
        continue;
      const Elf64_Phdr *code = find_segment (map->l_addr, PT_LOAD, PF_X);
      const uintptr_t start = map->l_addr + code->p_vaddr;
      return (ImageCode){ start, start + code->p_memsz };
    }
  return (ImageCode){ 0 };
}

static long
vdso_getcpu (unsigned *cpu, unsigned *node)
{
  return processor_caught_call (SYS_getcpu, (long) cpu, (long) node, 0);
}

static long
vdso_clock_getres (clockid_t clock, struct timespec *resolution)
{
  return processor_caught_call (SYS_clock_getres, clock, (long) resolution, 0);
}

/* A state size of SIZE_MAX asks how to allocate states.  The C library may have asked that before
 * the shim started, and then no longer falls back on the system call. */
static long
vdso_getrandom (void *buffer, size_t size, unsigned flags, void *state __attribute__ ((unused)),
                size_t state_size)
{
  if (state_size == SIZE_MAX)
    return -ENOSYS;
  return processor_caught_call (SYS_getrandom, (long) buffer, (long) size, flags);
}

/* Functions there start at multiples of 16 bytes, so the jump fits. */
static void
redirect (uint8_t *function, const char *name)
{
  static const struct
  {
    const char *name;
    void *target;
  } targets[] = {
    { "__vdso_clock_gettime", time_clock_gettime },
    { "__vdso_gettimeofday", time_gettimeofday },
    { "__vdso_time", time_time },
    { "__vdso_clock_getres", vdso_clock_getres },
    { "__vdso_getcpu", vdso_getcpu },
    { "__vdso_getrandom", vdso_getrandom },
  };

  for (size_t i = 0; i < N_ELEMENTS (targets); i++)
    if (text_equal (name, targets[i].name))
      processor_write_jump (function, targets[i].target);
}

bool
images_redirect_vdso (uintptr_t base)
{
  const size_t size
      = (find_segment (base, PT_LOAD, PF_X)->p_memsz + PROCESSOR_PAGE - 1) & -PROCESSOR_PAGE;
  const Elf64_Dyn *entry = (const Elf64_Dyn *) (base + find_segment (base, PT_DYNAMIC, 0)->p_vaddr);
  uintptr_t tables[DT_SYMTAB + 1] = { 0 };

  for (; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag <= DT_SYMTAB)
      tables[entry->d_tag] = base + entry->d_un.d_ptr;
  /* The kernel does not let the vDSO be split, and it may end in a page without code. */
  size_t length = size;
  while (REAL (mprotect, base, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    if ((length += PROCESSOR_PAGE) > size + PROCESSOR_PAGE)
      return false;
  if (tables[DT_HASH] == 0)
    return false;
  const Elf64_Sym *symbols = (const Elf64_Sym *) tables[DT_SYMTAB];
  for (uint32_t i = 0; i < ((const uint32_t *) tables[DT_HASH])[1]; i++)
    redirect ((uint8_t *) base + symbols[i].st_value,
              (const char *) tables[DT_STRTAB] + symbols[i].st_name);
  return REAL (mprotect, base, length, PROT_READ | PROT_EXEC) == 0;
}
