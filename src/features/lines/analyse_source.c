/* The library reads source for its own exit report, so this uses no stream and no malloc. */
#include "features/lines/analyse_source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "base/sys.h"
#include "base/utf8.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_TEXT_BYTES = 200, PIECE_BYTES = 4096 };

static int64_t modified_ns(const struct stat *file) {
  return (int64_t)((uint64_t)file->st_mtim.tv_sec * 1000000000 + (uint64_t)file->st_mtim.tv_nsec);
}

static bool is_what_ran(const struct report_source *source) {
  struct stat file, binary;
  if (stat(source->raw_path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES)
    return false;
  if (source->binary)
    return stat(source->binary, &binary) == 0 && modified_ns(&file) <= modified_ns(&binary);
  return file.st_size == source->file_bytes && modified_ns(&file) == source->modified_ns;
}

/* A line ends with LF, CR LF or CR, as compilers and interpreters have it. Returns the text's
 * length. */
static size_t find_line(int fd, int64_t wanted, char *text, size_t capacity) {
  char piece[PIECE_BYTES], previous = 0;
  size_t length = 0;
  int64_t line = 1;
  for (ssize_t count; line <= wanted && (count = syscall(SYS_read, fd, piece, sizeof piece)) > 0;) {
    for (const char *at = piece; at < piece + count && line <= wanted; previous = *at++) {
      if (*at == '\r' || *at == '\n') {
        line += *at == '\r' || previous != '\r';
      } else if (line == wanted && length < capacity && (length || (*at != ' ' && *at != '\t'))) {
        text[length++] = *at;
      }
    }
  }
  return length;
}

const char *lines_read_source(struct arena *arena, const struct report_source *source,
                              int64_t line) {
  static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
  if (!source->raw_path || *source->raw_path != '/' || sys_is_restricted() || !is_what_ran(source))
    return NULL;
  int fd = sys_open(source->raw_path, O_RDONLY | O_NONBLOCK, 0);
  if (fd < 0) return NULL;
  char found[MAX_TEXT_BYTES + 8] = "", *text = found;
  size_t length = find_line(fd, line, found, sizeof found - 1);
  sys_close(fd);
  while (length && strchr(" \t", found[length - 1])) found[--length] = 0;
  if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) text += strlen(BYTE_ORDER_MARK);
  length = utf8_cut(text, MAX_TEXT_BYTES);
  if (!length) return NULL;
  const char *shown = arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
  return utf8_valid(arena, secrets_mask(arena, shown, SECRETS_IN_SOURCE));
}
