/* Changes the files of the working folder by every system call that can, with no help from the C
 * library, and checks that it then sees the change. Each file is named for its call. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

#define CALL(name, ...) CHECK(syscall(SYS_##name, __VA_ARGS__) >= 0)
/* Not every file system has attributes. */
#define ATTRIBUTE(name, ...) CHECK(syscall(SYS_##name, __VA_ARGS__) >= 0 || errno == ENOTSUP)

static struct stat status_of(const char *path) {
  struct stat status = {0};
  syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
  return status;
}

static int reading(const char *path) { return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY); }

static void change_contents(void) {
  CALL(openat, AT_FDCWD, "openat", O_RDONLY | O_TRUNC);
  CALL(truncate, "truncate", 1);
  CHECK(status_of("openat").st_size == 0 && status_of("truncate").st_size == 1);
  char *bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, open("mmap", O_RDWR), 0), first = 0;
  CHECK(bytes != MAP_FAILED);
  *bytes = '!';
  CHECK(read(reading("mmap"), &first, 1) == 1 && first == '!');
  CHECK(dup2(reading("reopen"), 50) == 50);
  CALL(openat, AT_FDCWD, "/proc/self/fd/50", O_WRONLY | O_TRUNC);
  CHECK(status_of("reopen").st_size == 0);
}

static void change_attributes(void) {
  struct timespec times[] = {{7, 0}, {7, 0}};
  CALL(fchmodat, AT_FDCWD, "fchmodat", 0700);
  CALL(fchmod, reading("fchmod"), 0700);
  CHECK(status_of("fchmodat").st_mode & status_of("fchmod").st_mode & S_IXUSR);
  CALL(fchown, reading("fchown"), getuid(), getgid());
  CALL(fchownat, reading("fchownat"), "", getuid(), getgid(), AT_EMPTY_PATH);
  CALL(utimensat, AT_FDCWD, "utimensat", times, 0);
  CALL(utimensat, reading("futimens"), NULL, times, 0);
  CHECK(status_of("utimensat").st_mtime == 7 && status_of("futimens").st_mtime == 7);
  CALL(fchmod, reading("."), 0700);
  CALL(utimensat, AT_FDCWD, ".", times, 0);
  ATTRIBUTE(setxattr, "setxattr", "user.a", "1", 1, 0);
  ATTRIBUTE(lsetxattr, "lsetxattr", "user.a", "1", 1, 0);
  ATTRIBUTE(fsetxattr, reading("fsetxattr"), "user.a", "1", 1, 0);
  ATTRIBUTE(removexattr, "removexattr", "user.old");
  ATTRIBUTE(lremovexattr, "lremovexattr", "user.old");
  ATTRIBUTE(fremovexattr, reading("fremovexattr"), "user.old");
  CHECK(syscall(SYS_ioctl, reading("ioctl"), FS_IOC_SETFLAGS, &(long){FS_NODUMP_FL}) < 0);
}

static void change_names(void) {
  CALL(mkdirat, AT_FDCWD, "new folder", 0777);
  CALL(mknodat, AT_FDCWD, "new pipe", S_IFIFO | 0666, 0);
  CALL(symlinkat, "symlinkat", AT_FDCWD, "new symlink");
  CALL(truncate, "new symlink", 0);
  CALL(linkat, AT_FDCWD, "linkat", AT_FDCWD, "new link", 0);
  CALL(truncate, "new link", 0);
  CHECK(status_of("symlinkat").st_size == 0 && status_of("linkat").st_size == 0);
  CALL(unlinkat, reading("."), "unlinkat", 0);
  CALL(renameat, AT_FDCWD, "renameat", reading("new folder"), "moved");
  CALL(renameat2, AT_FDCWD, "renameat2", AT_FDCWD, "new folder", RENAME_EXCHANGE);
  CHECK(!status_of("unlinkat").st_mode && status_of("renameat2/moved").st_size > 0);
  CHECK(dup2(open(".", O_TMPFILE | O_WRONLY, 0600), 51) == 51);
  CALL(linkat, AT_FDCWD, "/proc/self/fd/51", AT_FDCWD, "new name", AT_SYMLINK_FOLLOW);
  CHECK(S_ISREG(status_of("new name").st_mode));
}

static void use_older_calls(void) {
#ifdef __x86_64__
  CALL(open, "open", O_WRONLY | O_TRUNC);
  CALL(creat, "creat", 0666);
  CALL(chmod, "chmod", 0700);
  CALL(chown, "chown", getuid(), getgid());
  CALL(lchown, "lchown", getuid(), getgid());
  CALL(utime, "utime", NULL);
  CALL(utimes, "utimes", NULL);
  CALL(futimesat, reading("futimesat"), NULL, NULL);
  CALL(mkdir, "older folder", 0777);
  CALL(mknod, "older pipe", S_IFIFO | 0666, 0);
  CALL(symlink, "open", "older symlink");
  CALL(link, "link", "older link");
  CALL(unlink, "unlink");
  CALL(rename, "rename", "open");
  CALL(rmdir, "empty");
#endif
}

static void use_hidden_calls(void) {
  enum { FCHMODAT2 = 452 };
  struct open_how how = {.flags = O_WRONLY | O_TRUNC};
  CHECK(syscall(SYS_openat2, AT_FDCWD, "openat2", &how, sizeof how) < 0 && errno == ENOSYS);
  CHECK(syscall(FCHMODAT2, AT_FDCWD, "fchmodat2", 0700, 0) < 0 && errno == ENOSYS);
  CHECK(syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno == ENOSYS);
}

int main(void) {
  change_contents();
  change_attributes();
  change_names();
  use_older_calls();
  use_hidden_calls();
}
