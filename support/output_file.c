#include "support/output_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_in_place(const char *path, bool (*write)(FILE *, const void *), const void *data) {
  FILE *file = fopen(path, "wb");
  if (!file) return errno;
  errno = EIO;
  int error = write(file, data) ? 0 : errno;
  if (fclose(file) != 0 && !error) error = errno;
  return error;
}

int gs_output_file_write(const char *path, bool (*write)(FILE *file, const void *data),
                         const void *data) {
  // A rename would replace a link, a pipe or a device instead of writing to it.
  struct stat status;
  if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return write_in_place(path, write, data);

  char temporary[PATH_MAX];
  if (snprintf(temporary, sizeof temporary, "%s.%d.tmp", path, (int)getpid()) >= PATH_MAX)
    return ENAMETOOLONG;
  int error = write_in_place(temporary, write, data);
  if (!error && rename(temporary, path) != 0) error = errno;
  if (error) remove(temporary);
  return error;
}
