#include "engines/cpython/stacks/record_names.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "guest/lock.h"
#include "guest/names.h"
#include "guest/private_memory.h"

struct name {
  struct capture_record *record; /* a private copy */
  struct name *next;
  int32_t id;
  char text[]; /* as Python has it */
};

struct name_list {
  uint32_t type;
  int32_t limit;
  size_t (*describe)(const char *text); /* fills `draft`, and gives its size */
  struct table by_text;
  struct name *first, *last;
  int32_t count;
};

static char standard_folder[PATH_MAX];
static int64_t started_unix_ns;
static union {
  struct capture_python_file file;
  struct capture_python_function function;
  char bytes[sizeof(struct capture_python_file) + PATH_MAX];
} draft;

void python_names_start(const char *standard_library, int64_t start_unix_ns) {
  (void)snprintf(standard_folder, sizeof standard_folder, "%s/", standard_library);
  started_unix_ns = start_unix_ns;
}

/* What follows the last folder of installed packages, or NULL. */
static const char *package_of(const char *path) {
  const char *package = NULL;
  for (const char *at = path; (at = strchr(at, '/')); at++)
    if (strncmp(at, "/site-packages/", 15) == 0 || strncmp(at, "/dist-packages/", 15) == 0)
      package = at + 15;
  return package;
}

enum python_origin python_origin_of(const char *path) {
  if (strncmp(path, PYTHON_SCRIPTS_FOLDER, strlen(PYTHON_SCRIPTS_FOLDER)) == 0)
    return PYTHON_MEMSPY;
  if (*path == '<' || !*path)
    return strncmp(path, "<frozen ", 8) ? PYTHON_GENERATED : PYTHON_STANDARD;
  if (package_of(path)) return PYTHON_PACKAGE;
  size_t length = strlen(standard_folder);
  return length > 1 && strncmp(path, standard_folder, length) == 0 ? PYTHON_STANDARD : PYTHON_USER;
}

/* Drops each "/." from a path, which Python leaves in that of ./train.py. */
static void tidy(char *path) {
  for (char *dot; (dot = strstr(path, "/./"));) memmove(dot, dot + 2, strlen(dot + 2) + 1);
}

/* A relative path is taken from the current folder, if it leads to a file there. */
static bool locate(const char *text, char *path, struct stat *status) {
  bool is_file = *text != '<' && !sys_is_restricted() && stat(text, status) == 0;
  size_t length =
      is_file && *text != '/' && syscall(SYS_getcwd, path, PATH_MAX) > 0 ? strlen(path) : 0;
  (void)snprintf(path + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "", text);
  tidy(path);
  return is_file && *path == '/' && S_ISREG(status->st_mode);
}

/* A file is first seen some time after Python read it. If it has changed since the process
 * started, its text may not be what ran. */
static size_t describe_file(const char *text) {
  struct capture_python_file *file = &draft.file;
  *file = (struct capture_python_file){.origin = python_origin_of(text)};
  struct stat status;
  if (locate(text, file->path, &status)) {
    int64_t modified_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    if (modified_ns <= started_unix_ns) {
      file->file_bytes = status.st_size;
      file->modified_ns = modified_ns;
    }
  }
  const char *package = package_of(file->path);
  if (package) file->package_at = (uint32_t)(package - file->path);
  return sizeof *file + strlen(file->path) + 1;
}

static size_t describe_function(const char *text) {
  return sizeof draft.function + (size_t)snprintf(draft.function.name, PATH_MAX, "%s", text) + 1;
}

static struct name_list files = {RECORD_PYTHON_FILE, CAPTURE_MAX_PYTHON_FILES, describe_file};
static struct name_list functions = {RECORD_PYTHON_FUNCTION, CAPTURE_MAX_PYTHON_FUNCTIONS,
                                     describe_function};

static bool write_name(const struct name_list *list, const struct name *name) {
  struct capture_record *record = capture_begin(list->type, name->record->bytes);
  if (!record) return false;
  memcpy(record + 1, name->record + 1, name->record->bytes - sizeof *record);
  capture_commit();
  return true;
}

static int32_t add_name(struct name_list *list, const char *text, uint64_t key) {
  size_t record_bytes = list->describe(text), text_bytes = strlen(text) + 1;
  struct name *name = private_alloc(sizeof *name + text_bytes);
  if (!name || !(name->record = private_alloc(record_bytes))) return -1;
  memcpy(name->text, text, text_bytes);
  memcpy(name->record, &draft, record_bytes);
  name->record->bytes = (uint32_t)record_bytes;

  registry_lock();
  bool written = write_name(list, name);
  if (written) {
    /* A fork may cut this short at any point, so the list alone says which ids are taken. */
    name->id = list->count++;
    PUBLISH(*(list->last ? &list->last->next : &list->first), name);
    list->last = name;
    names_add(&list->by_text, key, name->text);
  }
  registry_unlock();
  return written ? name->id : -1;
}

static int32_t find_name(struct name_list *list, const char *text, bool urgent) {
  uint64_t key;
  const char *known = names_find(&list->by_text, text, strlen(text), &key);
  if (known) return ((const struct name *)(known - offsetof(struct name, text)))->id;
  return list->count < (urgent ? list->limit : list->limit / 4 * 3) ? add_name(list, text, key)
                                                                    : -1;
}

int32_t python_file_id(const char *path, bool urgent) { return find_name(&files, path, urgent); }

int32_t python_function_id(const char *name, bool urgent) {
  return find_name(&functions, name, urgent);
}

static bool rewrite(struct name_list *list) {
  list->count = 0;
  for (struct name *name = list->first; name; name = name->next) {
    if (!write_name(list, name)) return false;
    list->last = name;
    list->count++;
  }
  return true;
}

bool python_names_restart(void) { return rewrite(&files) && rewrite(&functions); }
