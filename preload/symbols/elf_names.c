/* The file is read and not mapped, since one that shrank meanwhile would raise SIGBUS. */
#include "symbols/elf_names.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "base/utf8.h"
#include "symbols/plain_name.h"

enum { SYMBOLS_AT_ONCE = 2048, NOTE_BYTES = 1024, NAME_BYTES = 1024 };

struct file {
  int fd;
  Elf64_Ehdr header;
};

/* All that the work needs is allocated before the file is opened, since an arena that runs out
 * never returns. */
struct scratch {
  Elf64_Sym symbols[SYMBOLS_AT_ONCE];
  char text[NAME_BYTES], notes[NOTE_BYTES];
};

static size_t read_at(const struct file *file, uint64_t offset, void *to, size_t bytes) {
  long count = syscall(SYS_pread64, file->fd, to, bytes, offset);
  return count > 0 ? (size_t)count : 0;
}

static bool read_section(const struct file *file, size_t index, Elf64_Shdr *section) {
  return index < file->header.e_shnum &&
         read_at(file, file->header.e_shoff + index * sizeof *section, section, sizeof *section) ==
             sizeof *section;
}

static bool find_section(const struct file *file, Elf64_Word type, Elf64_Shdr *section) {
  for (size_t i = 0; read_section(file, i, section); i++)
    if (section->sh_type == type) return true;
  return false;
}

static int digit(char letter) { return letter <= '9' ? letter - '0' : letter - 'a' + 10; }

static bool is_module(const struct file *file, const struct report_module *module,
                      struct scratch *scratch) {
  struct stat status;
  if (!module->build_id)
    return fstat(file->fd, &status) == 0 && status.st_size == module->file_bytes &&
           status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec == module->modified_ns;
  size_t length = strlen(module->build_id) / 2;
  for (size_t i = 0; i < length; i++)
    scratch->text[i] =
        (char)(digit(module->build_id[2 * i]) * 16 + digit(module->build_id[2 * i + 1]));
  Elf64_Phdr segment;
  for (size_t i = 0; i < file->header.e_phnum; i++) {
    size_t bytes =
        read_at(file, file->header.e_phoff + i * sizeof segment, &segment, sizeof segment);
    if (bytes < sizeof segment || segment.p_type != PT_NOTE) continue;
    bytes = read_at(file, segment.p_offset, scratch->notes, LESSER(segment.p_filesz, NOTE_BYTES));
    if (memmem(scratch->notes, bytes, scratch->text, length)) return true;
  }
  return false;
}

static size_t first_from(const struct report_frame *frames, size_t count, uint64_t offset) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (frames[middle].offset < offset) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/* Leaves in `places` where in the file each frame's name is. */
static void find_places(const struct file *file, const struct report_frame *frames, size_t count,
                        struct scratch *scratch, uint64_t *places) {
  Elf64_Shdr table, names;
  if ((!find_section(file, SHT_SYMTAB, &table) && !find_section(file, SHT_DYNSYM, &table)) ||
      !read_section(file, table.sh_link, &names))
    return;
  for (size_t done = 0, bytes = 1; bytes && done < table.sh_size; done += sizeof scratch->symbols) {
    bytes = read_at(file, table.sh_offset + done, scratch->symbols,
                    LESSER(table.sh_size - done, sizeof scratch->symbols));
    for (const Elf64_Sym *at = scratch->symbols; at < scratch->symbols + bytes / sizeof *at; at++) {
      if (ELF64_ST_TYPE(at->st_info) != STT_FUNC || !at->st_shndx || !at->st_name) continue;
      for (size_t i = first_from(frames, count, at->st_value);
           i < count && frames[i].offset - at->st_value < at->st_size; i++)
        places[i] = names.sh_offset + at->st_name;
    }
  }
}

const char *elf_names_find(struct arena *arena, const struct report_module *module,
                           struct report_frame *frames, size_t count) {
  struct scratch *scratch = ARENA_NEW(arena, struct scratch, 1);
  uint64_t *places = ARENA_NEW(arena, uint64_t, count);
  char(*names)[PLAIN_NAME_BYTES] = arena_alloc(arena, count, sizeof *names);
  struct file file = {sys_open(module->raw_path, O_RDONLY | O_NONBLOCK, 0)};
  if (file.fd < 0) return "is missing or unreadable";
  bool is_same = read_at(&file, 0, &file.header, sizeof file.header) == sizeof file.header &&
                 is_module(&file, module, scratch);
  if (is_same) find_places(&file, frames, count, scratch, places);
  for (size_t i = 0; i < count; i++) {
    if (!places[i]) continue;
    scratch->text[read_at(&file, places[i], scratch->text, NAME_BYTES - 1)] = 0;
    plain_name(scratch->text, names[i]);
  }
  sys_close(file.fd);
  for (size_t i = 0; i < count; i++)
    if (*names[i]) frames[i].function = utf8_valid(arena, names[i]);
  return is_same ? NULL : "has changed since the run";
}
