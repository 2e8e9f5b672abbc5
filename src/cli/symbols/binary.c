/* libelf and libdw are used without libdwfl, which may ask a debuginfod server, and which searches
 * the whole symbol table for each address. */
#include "cli/symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "cli/common/cli.h"
#include "cli/symbols/demangle.h"
#include "cli/symbols/functions.h"
#include "cli/symbols/signature.h"
#include "report/model/model.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* The addresses of a compilation unit. */
struct unit_range {
  uint64_t start, end;
  Dwarf_Off unit;
};

struct unit_ranges {
  struct unit_range *items; /* by start */
  size_t count;
};

struct binary {
  const char *key;
  const char *problem; /* NULL if it can be used */
  Dwarf *dwarf;
  struct functions *functions; /* NULL without a symbol table */
  struct unit_ranges units;
  void *answers; /* a tree of struct answer */
};

struct answer {
  uint64_t offset;
  struct report_frame *frames;
  size_t count;
};

static struct arena kept;
static void *binaries; /* a tree of struct binary */

static const char **given; /* files that may hold symbols */
static size_t given_count;

static void prepare(void) {
  if (kept.exhausted) return;
  kept = cli_arena();
  elf_version(EV_CURRENT);
}

static bool has_build_id(const char *path) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
  const void *id;
  bool has_one = elf_kind(elf) == ELF_K_ELF && dwelf_elf_gnu_build_id(elf, &id) > 0;
  elf_end(elf);
  close(fd);
  return has_one;
}

static int add_given(const char *path, const struct stat *file, int kind) {
  if (kind == FTW_F && S_ISREG(file->st_mode) && has_build_id(path))
    *ARENA_APPEND(&kept, given, given_count) = arena_printf(&kept, "%s", path);
  return 0;
}

void binary_add_symbols(const char *path) {
  enum { OPEN_FOLDERS = 16 };
  prepare();
  size_t before = given_count;
  if (ftw(path, add_given, OPEN_FOLDERS) != 0)
    cli_fail("cannot read %s: %s", path, strerror(errno));
  if (given_count == before)
    cli_fail(
        "--symbols takes a debug file or an unstripped copy with a build id, or a folder of "
        "them, and %s is none",
        path);
}

static bool is_module(Elf *elf, const struct stat *file, const struct report_module *module) {
  if (!module->build_id)
    return file->st_size == module->file_bytes &&
           file->st_mtim.tv_sec == module->modified_ns / 1000000000 &&
           file->st_mtim.tv_nsec == module->modified_ns % 1000000000;
  const void *id;
  struct buffer hex = {.arena = &kept};
  for (ssize_t i = 0, count = dwelf_elf_gnu_build_id(elf, &id); i < count; i++)
    buffer_printf(&hex, "%02x", ((const uint8_t *)id)[i]);
  return hex.text && strcmp(hex.text, module->build_id) == 0;
}

/* NULL unless the file at `path` is the module, or its debug information. */
static Elf *open_matching(const char *path, const struct report_module *module) {
  struct stat file;
  if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return NULL;
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return NULL;
  Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
  if (elf_kind(elf) != ELF_K_ELF || !is_module(elf, &file, module) ||
      elf_cntl(elf, ELF_C_FDREAD) != 0) {
    elf_end(elf);
    elf = NULL;
  }
  close(fd);
  return elf;
}

/* A file with symbols, among those that the user has named. */
static Elf *open_given_file(const struct report_module *module) {
  for (size_t i = 0; i < given_count; i++) {
    Elf *elf = open_matching(given[i], module);
    if (functions_index(&kept, elf, SHT_SYMTAB)) return elf;
    elf_end(elf);
  }
  return NULL;
}

/* Looks among the given files, and then where gdb does. `elf` may be NULL. */
static Elf *open_debug_file(Elf *elf, const struct report_module *module) {
  const char *id = module->build_id;
  if (!id) return NULL;
  Elf *debug = open_given_file(module);
  if (!debug)
    debug = open_matching(arena_printf(&kept, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2),
                          module);
  if (!debug) debug = open_matching(arena_printf(&kept, "%s.debug", module->raw_path), module);
  Elf64_Word checksum;
  const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
  static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
  int folder_length = (int)(basename(module->raw_path) - module->raw_path);
  for (size_t i = 0; link && !debug && i < COUNT_OF(places); i++) {
    const char *path = arena_printf(&kept, "%s%.*s%s%s", places[i][0], folder_length,
                                    module->raw_path, places[i][1], link);
    if (strcmp(path, module->raw_path) != 0) debug = open_matching(path, module);
  }
  return debug;
}

static int by_start(const void *a, const void *b) {
  const struct unit_range *first = a, *second = b;
  return COMPARE(first->start, second->start);
}

static const struct unit_range *find_range(const struct unit_ranges *ranges, uint64_t address) {
  size_t low = 0, high = ranges->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (ranges->items[middle].start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}

/* From the units themselves, since clang writes no .debug_aranges. */
static void index_units(struct unit_ranges *units, Dwarf *dwarf) {
  Dwarf_Die die;
  for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
      if (start > 1 && start < end) /* the linker leaves discarded code at 0 or 1 */
        *ARENA_APPEND(&kept, units->items, units->count) =
            (struct unit_range){start, end, dwarf_dieoffset(&die)};
  }
  arena_sort(&kept, units->items, units->count, sizeof *units->items, by_start);
}

static void load(struct binary *binary, const struct report_module *module) {
  Elf *elf = open_matching(module->raw_path, module), *debug = open_debug_file(elf, module);
  if (!elf && !debug) {
    binary->problem = access(module->raw_path, R_OK) == 0 ? "has changed since the run"
                                                          : "is missing or unreadable";
    return;
  }
  binary->functions = functions_index(&kept, debug, SHT_SYMTAB);
  if (!binary->functions) binary->functions = functions_index(&kept, elf, SHT_SYMTAB);
  if (!binary->functions) binary->functions = functions_index(&kept, elf, SHT_DYNSYM);
  /* Every stack ends in libc, whose lines are never the user's and take 50 ms to unpack. */
  if (!given_count && strcmp(module->name, "libc.so.6") == 0) return;
  if (debug) binary->dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
  if (elf && !binary->dwarf) binary->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
  if (binary->dwarf) index_units(&binary->units, binary->dwarf);
}

static int by_key(const void *a, const void *b) {
  return strcmp(((const struct binary *)a)->key, ((const struct binary *)b)->key);
}

static void keep(void *item, void **tree, int (*compare)(const void *, const void *)) {
  if (!tsearch(item, tree, compare)) kept.exhausted(&kept);
}

/* A build id stands for every copy of a file. A failure holds for one path only. */
struct binary *binary_open(const struct report_module *module, const char **problem) {
  prepare();
  struct binary *const *known =
      module->build_id ? tfind(&(struct binary){.key = module->build_id}, &binaries, by_key) : NULL;
  if (known) return *known;
  const char *place =
      arena_printf(&kept, "%s %lld %lld %s", module->build_id ? module->build_id : "",
                   (long long)module->file_bytes, (long long)module->modified_ns, module->raw_path);
  known = tfind(&(struct binary){.key = place}, &binaries, by_key);
  struct binary *binary = known ? *known : ARENA_NEW(&kept, struct binary, 1);
  if (!known) {
    load(binary, module);
    binary->key =
        module->build_id && !binary->problem ? arena_printf(&kept, "%s", module->build_id) : place;
    keep(binary, &binaries, by_key);
  }
  *problem = binary->problem;
  return binary->problem ? NULL : binary;
}

/* A file that was compiled as "src/model.c" is named from the folder of the build. */
static void set_source(struct report_frame *frame, Dwarf_Die *unit, const char *file,
                       int64_t line) {
  bool known = file && line > 0;
  Dwarf_Attribute attribute;
  const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  if (known && *file != '/' && folder && *folder == '/')
    file = arena_printf(&kept, "%s/%s", folder, file + (strncmp(file, "./", 2) == 0 ? 2 : 0));
  frame->file = known ? utf8_valid(&kept, file) : NULL;
  frame->has_source = known && access(file, F_OK) == 0;
  frame->line = known ? line : REPORT_UNMEASURED;
}

static const char *function_name(Dwarf_Die *die) {
  Dwarf_Attribute attribute;
  const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
  if (!name) name = dwarf_diename(die);
  return name ? demangle(&kept, name) : NULL;
}

/* `frame` has been inside `call`, and becomes the place that made it. */
static void leave_inlined_call(struct answer *answer, struct report_frame *frame, Dwarf_Die *call,
                               Dwarf_Die *unit) {
  struct report_frame *inner = ARENA_APPEND(&kept, answer->frames, answer->count);
  *inner = *frame;
  inner->function = function_name(call);
  inner->inlined = true;
  inner->signature = signature_of(call);

  Dwarf_Attribute attribute;
  Dwarf_Word file, line = 0;
  Dwarf_Files *files;
  bool known = dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
               dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
               dwarf_getsrcfiles(unit, &files, NULL) == 0;
  set_source(frame, unit, known ? dwarf_filesrc(files, file, NULL, NULL) : NULL, (int64_t)line);
}

/* Handles the inlined calls under `parent` that hold the address, innermost first. Returns whether
 * any child holds it. */
static bool descend(struct answer *answer, struct report_frame *frame, Dwarf_Die *parent,
                    Dwarf_Die *unit, int depth) {
  enum { MAX_DEPTH = 256 };
  Dwarf_Die child;
  if (depth == MAX_DEPTH || dwarf_child(parent, &child) != 0) return false;
  do {
    int tag = dwarf_tag(&child);
    if (tag == DW_TAG_namespace && descend(answer, frame, &child, unit, depth + 1)) return true;
    bool is_code =
        tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (!is_code || dwarf_haspc(&child, answer->offset) != 1) continue;
    Dwarf_Addr start;
    if (dwarf_lowpc(&child, &start) == 0 && start == 0) continue; /* discarded by the linker */
    descend(answer, frame, &child, unit, depth + 1);
    if (tag == DW_TAG_subprogram) frame->signature = signature_of(&child);
    if (tag == DW_TAG_inlined_subroutine) leave_inlined_call(answer, frame, &child, unit);
    return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

static void look_up(const struct binary *binary, struct answer *answer) {
  struct report_frame frame = {.offset = answer->offset, .line = REPORT_UNMEASURED};
  const struct unit_range *range = find_range(&binary->units, answer->offset);
  Dwarf_Die unit;
  if (range && dwarf_offdie(binary->dwarf, range->unit, &unit)) {
    Dwarf_Line *line = dwarf_getsrc_die(&unit, answer->offset);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
      set_source(&frame, &unit, dwarf_linesrc(line, NULL, NULL), number);
    descend(answer, &frame, &unit, &unit, 0);
  }
  const char *symbol = binary->functions ? functions_find(binary->functions, answer->offset) : NULL;
  if (symbol && *symbol) frame.function = demangle(&kept, symbol);
  *ARENA_APPEND(&kept, answer->frames, answer->count) = frame;
}

static int by_offset(const void *a, const void *b) {
  return COMPARE(((const struct answer *)a)->offset, ((const struct answer *)b)->offset);
}

const struct report_frame *binary_frames(struct binary *binary, uint64_t offset, size_t *count) {
  struct answer *const *known =
      tfind(&(struct answer){.offset = offset}, &binary->answers, by_offset);
  struct answer *answer = known ? *known : ARENA_NEW(&kept, struct answer, 1);
  if (!known) {
    answer->offset = offset;
    look_up(binary, answer);
    keep(answer, &binary->answers, by_offset);
  }
  *count = answer->count;
  return answer->frames;
}
