// The templates and the Lua library, compiled into the library so that it needs none on disk.
#ifndef GS_SUPPORT_EMBEDDED_H
#define GS_SUPPORT_EMBEDDED_H

#include <stddef.h>

typedef struct gs_embedded_file {
  const char *path; // from the project's root: "templates/common/philox.h"
  const char *text; // followed by a zero byte
  size_t length;
} gs_embedded_file;

// Ends with an entry whose path is NULL.
extern const gs_embedded_file gs_embedded_files[];

// NULL if there is no such file.
const gs_embedded_file *gs_embedded_find(const char *path);

#endif
