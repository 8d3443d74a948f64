#include "support/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef bool writer(FILE *file, const void *data);

static const char ACCESS_LIST[] = "system.posix_acl_access";

void gs_output_file_inherit(int descriptor, const char *earlier) {
  struct stat facts;
  if (stat(earlier, &facts) != 0) return;
  mode_t mode = facts.st_mode & ACCESSPERMS;
  // Rights that were meant for one group must not pass to another.
  if (fchown(descriptor, facts.st_uid, facts.st_gid) != 0 &&
      fchown(descriptor, (uid_t)-1, facts.st_gid) != 0)
    mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
  char list[4096];
  ssize_t size = getxattr(earlier, ACCESS_LIST, list, sizeof list);
  if (size > 0)
    fsetxattr(descriptor, ACCESS_LIST, list, (size_t)size, 0);
  else
    fremovexattr(descriptor, ACCESS_LIST);
  fchmod(descriptor, mode);
}

// Closes the descriptor.
static int write_to(int descriptor, writer *write, const void *data, bool syncs) {
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
  if (!file) {
    int error = errno;
    if (descriptor >= 0) close(descriptor);
    return error;
  }
  errno = EIO;
  bool is_written = write(file, data) && fflush(file) == 0 && (!syncs || fsync(descriptor) == 0);
  int error = is_written ? 0 : errno;
  if (fclose(file) != 0 && !error) error = errno;
  return error;
}

static int create(const char *path, mode_t mode) {
  return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int create_beside(const char *path, mode_t mode, char temporary[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  for (int attempt = 0;; attempt++) {
    if (snprintf(temporary, PATH_MAX, "%.*s.gpusim-%d-%d.tmp", slash ? (int)(slash + 1 - path) : 0,
                 path, (int)getpid(), attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    int descriptor = create(temporary, mode);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

// Whether a file has that name, but is not what a killed write leaves.
static bool is_foreign(const char *path, const char *signature) {
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno != ENOENT;
  char start[64];
  ssize_t size = read(descriptor, start, strnlen(signature, sizeof start));
  close(descriptor);
  return size > 0 && memcmp(start, signature, (size_t)size) != 0;
}

static int create_temporary(const char *path, const char *signature, mode_t mode,
                            char temporary[PATH_MAX]) {
  if (!signature || snprintf(temporary, PATH_MAX, "%s.saving.tmp", path) >= PATH_MAX ||
      is_foreign(temporary, signature))
    return create_beside(path, mode, temporary);
  return unlink(temporary) == 0 || errno == ENOENT ? create(temporary, mode) : -1;
}

static int write_file(const char *path, const char *signature, writer *write, const void *data) {
  // A rename would replace a link, a pipe or a device instead of writing to it.
  char target[PATH_MAX], temporary[PATH_MAX];
  if (realpath(path, target)) path = target;
  struct stat status;
  bool exists = lstat(path, &status) == 0;
  if (exists && !S_ISREG(status.st_mode))
    return write_to(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE), write, data,
                    false);

  mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  int descriptor = create_temporary(path, signature, mode, temporary);
  if (descriptor < 0) return errno;
  if (exists) gs_output_file_inherit(descriptor, path);
  int error = write_to(descriptor, write, data, signature || exists);
  if (!error && rename(temporary, path) != 0) error = errno;
  if (error) unlink(temporary);
  return error;
}

int gs_output_file_write(const char *path, writer *write, const void *data) {
  return write_file(path, NULL, write, data);
}

int gs_output_file_write_durably(const char *path, const char *signature, writer *write,
                                 const void *data) {
  return write_file(path, signature, write, data);
}

static bool write_text(FILE *file, const void *text) {
  return fputs(text, file) != EOF;
}

int gs_output_file_write_text(const char *path, const char *text) {
  return gs_output_file_write(path, write_text, text);
}
