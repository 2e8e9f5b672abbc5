#include "loader/patch.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { LAZY_CALL = R_X86_64_JUMP_SLOT, BOUND_CALL = R_X86_64_GLOB_DAT };
#else
enum { LAZY_CALL = R_AARCH64_JUMP_SLOT, BOUND_CALL = R_AARCH64_GLOB_DAT };
#endif

static int read_segments(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  struct patch_image *image = context;
  if (info->dlpi_addr != image->object->l_addr || info->dlpi_name != image->object->l_name)
    return 0;
  for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
    uintptr_t start = info->dlpi_addr + at->p_vaddr, end = start + at->p_memsz;
    if (at->p_type == PT_GNU_RELRO) image->sealed_start = start, image->sealed_end = end;
    if (at->p_type == PT_LOAD && at->p_flags & PF_X && !image->code_end)
      image->code_start = start, image->code_end = end;
  }
  return 1;
}

struct patch_image patch_image_of(const struct link_map *object) {
  struct patch_image image = {object};
  dl_iterate_phdr(read_segments, &image);
  return image;
}

/* The loader rounds both ends down, so a last part of a page stays writable. */
static bool protect(const struct patch_image *image, int protection) {
  uintptr_t mask = ~(getauxval(AT_PAGESZ) - 1);
  uintptr_t start = image->sealed_start & mask, end = image->sealed_end & mask;
  return start == end || syscall(SYS_mprotect, start, end - start, protection) == 0;
}

bool patch_unseal(const struct patch_image *image) {
  return protect(image, PROT_READ | PROT_WRITE);
}

void patch_seal(const struct patch_image *image) { protect(image, PROT_READ); }

void patch_each_import(const struct link_map *object,
                       void (*visit)(struct patch_import import, void *context), void *context) {
  static const int64_t kinds[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
  struct dynamic_tables tables = dynamic_tables(object);
  for (size_t i = 0; tables.symbols && tables.strings && i < COUNT_OF(kinds); i++) {
    const ElfW(Rela) *relocations = dynamic_table(object, kinds[i][0]);
    size_t count = relocations ? dynamic_value(object, kinds[i][1]) / sizeof *relocations : 0;
    /* Those without a symbol come first, and are most of them. */
    for (size_t at = i ? 0 : dynamic_value(object, DT_RELACOUNT); at < count; at++) {
      size_t symbol = ELF64_R_SYM(relocations[at].r_info);
      size_t type = ELF64_R_TYPE(relocations[at].r_info);
      if (symbol)
        visit((struct patch_import){tables.strings + tables.symbols[symbol].st_name,
                                    &tables.symbols[symbol],
                                    (void **)(object->l_addr + relocations[at].r_offset),
                                    type == LAZY_CALL || type == BOUND_CALL},
              context);
    }
  }
}

struct redirection {
  struct patch_image image;
  void *(*choose)(const struct link_map *object, struct patch_import import);
  bool is_unsealed, is_refused;
};

static void redirect(struct patch_import import, void *context) {
  struct redirection *work = context;
  void *target = work->is_refused ? NULL : work->choose(work->image.object, import);
  if (!target) return;
  if (!work->is_unsealed) {
    work->image = patch_image_of(work->image.object);
    work->is_unsealed = patch_unseal(&work->image);
    work->is_refused = !work->is_unsealed;
  }
  if (work->is_unsealed) STORE(*import.slot, target);
}

bool patch_redirect(const struct link_map *object,
                    void *(*choose)(const struct link_map *object, struct patch_import import)) {
  struct redirection work = {{object}, choose};
  patch_each_import(object, redirect, &work);
  if (work.is_unsealed) patch_seal(&work.image);
  return !work.is_refused;
}
