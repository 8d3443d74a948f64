#include "support/embedded.h"

#include <string.h>

const gs_embedded_file *gs_embedded_find(const char *path) {
  for (const gs_embedded_file *file = gs_embedded_files; file->path; file++)
    if (strcmp(file->path, path) == 0) return file;
  return NULL;
}
