#include "runtime/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool gs_path_join(gs_path *path, const char *folder, const char *name) {
  if (snprintf(path->text, sizeof path->text, "%s/%s", folder, name) < PATH_MAX) return true;
  errno = ENAMETOOLONG;
  return false;
}

bool gs_folder_make(const gs_path *folder) {
  gs_path prefix = *folder;
  for (char *end = prefix.text; *end;) {
    end = strchrnul(end + 1, '/');
    char separator = *end;
    *end = '\0';
    if (mkdir(prefix.text, S_IRWXU) != 0 && errno != EEXIST) return false;
    *end = separator;
  }
  return true;
}

static bool read_all(int descriptor, gs_bytes *contents, struct stat *facts) {
  if (fstat(descriptor, facts) != 0) return false;
  size_t capacity = (size_t)facts->st_size, size = 0;
  char *data = malloc(capacity + 1);
  if (!data) return false;
  while (size < capacity) {
    ssize_t count = read(descriptor, data + size, capacity - size);
    if (count == 0) break;
    if (count > 0) {
      size += (size_t)count;
    } else if (errno != EINTR) {
      free(data);
      return false;
    }
  }
  data[size] = '\0';
  *contents = (gs_bytes){data, size};
  return true;
}

bool gs_file_read(const char *path, gs_bytes *contents) {
  return gs_file_read_with_facts(path, contents, &(struct stat){0});
}

bool gs_file_read_with_facts(const char *path, gs_bytes *contents, struct stat *facts) {
  // O_NONBLOCK: a named pipe in a file's place must not hang the run.
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  bool done = read_all(descriptor, contents, facts);
  int cause = errno;
  close(descriptor);
  errno = cause;
  return done;
}

bool gs_file_write(int descriptor, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = write(descriptor, (const char *)data + done, size - done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

bool gs_file_finish(int descriptor, bool written) {
  int cause = errno;
  bool closed = close(descriptor) == 0;
  if (!written) errno = cause;
  return written && closed;
}
