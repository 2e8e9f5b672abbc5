#include "cli/watch/watchable.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sys.h"

enum { MAX_INTERPRETERS = 4 };

union file_start {
  Elf64_Ehdr elf;
  char text[256];
};

static const char *search_path(struct arena *arena, const char *command) {
  const char *list = getenv("PATH");
  if (strchr(command, '/') || !list) return command;
  char *rest = arena_printf(arena, "%s", list);
  for (const char *folder; (folder = strsep(&rest, ":"));) {
    const char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", command);
    if (access(path, X_OK) == 0) return path;
  }
  return command;
}

static bool names_a_loader(const char *path, const Elf64_Ehdr *header) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  Elf64_Phdr segment = {0};
  for (size_t i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
    if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) < 0)
      break;
  close(fd);
  return segment.p_type == PT_INTERP;
}

static bool gains_privileges(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

const char *watchable_obstacle(struct arena *arena, const char *command, const char *library) {
  union file_start ours = {0}, start = {0};
  sys_read_file(library, ours.text, sizeof ours);
  const char *path = search_path(arena, command);
  for (int i = 0; sys_read_file(path, start.text, sizeof start) > 2 && i < MAX_INTERPRETERS &&
                  strncmp(start.text, "#!", 2) == 0;
       i++) {
    const char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
    path = arena_printf(arena, "%.*s", (int)strcspn(interpreter, " \t\n"), interpreter);
  }
  const char *obstacle = NULL;
  if (gains_privileges(path)) {
    obstacle = "is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD";
  } else if (memcmp(start.text, ELFMAG, SELFMAG) != 0) {
    return NULL;
  } else if (start.elf.e_ident[EI_CLASS] != ours.elf.e_ident[EI_CLASS] ||
             start.elf.e_machine != ours.elf.e_machine) {
    obstacle = "is built for another architecture than libmemspy.so";
  } else if (!names_a_loader(path, &start.elf) && !strstr(basename(path), "ld-linux")) {
    obstacle = "is statically linked, so nothing can be preloaded into it";
  }
  return obstacle ? arena_printf(arena, "%s %s", path, obstacle) : NULL;
}
