#include "support/output_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef bool writer(FILE *file, const void *data);

static int write_in_place(const char *path, writer *write, const void *data, bool syncs) {
  FILE *file = fopen(path, "wb");
  if (!file) return errno;
  errno = EIO;
  bool is_written = write(file, data) && fflush(file) == 0 && (!syncs || fsync(fileno(file)) == 0);
  int error = is_written ? 0 : errno;
  if (fclose(file) != 0 && !error) error = errno;
  return error;
}

static int write_file(const char *path, writer *write, const void *data, bool is_durable) {
  // A rename would replace a link, a pipe or a device instead of writing to it.
  char target[PATH_MAX];
  if (realpath(path, target)) path = target;
  struct stat status;
  bool exists = lstat(path, &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) return write_in_place(path, write, data, false);

  char temporary[PATH_MAX];
  int length = is_durable ? snprintf(temporary, PATH_MAX, "%s.saving.tmp", path)
                          : snprintf(temporary, PATH_MAX, "%s.%d.tmp", path, (int)getpid());
  if (length >= PATH_MAX) return ENAMETOOLONG;
  remove(temporary); // rather than write into a file that another process has open
  int error = write_in_place(temporary, write, data, is_durable || exists);
  if (!error && rename(temporary, path) != 0) error = errno;
  if (error) remove(temporary);
  return error;
}

int gs_output_file_write(const char *path, writer *write, const void *data) {
  return write_file(path, write, data, false);
}

int gs_output_file_write_durably(const char *path, writer *write, const void *data) {
  return write_file(path, write, data, true);
}

static bool write_text(FILE *file, const void *text) {
  return fputs(text, file) != EOF;
}

int gs_output_file_write_text(const char *path, const char *text) {
  return gs_output_file_write(path, write_text, text);
}
