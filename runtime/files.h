// Whole files and paths. A function that returns false leaves the cause in errno.
#ifndef GS_RUNTIME_FILES_H
#define GS_RUNTIME_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

// Its owner frees `data`.
typedef struct gs_bytes {
  char *data;
  size_t size;
} gs_bytes;

typedef struct gs_path {
  char text[PATH_MAX];
} gs_path;

bool gs_path_join(gs_path *path, const char *folder, const char *name);
// Makes the missing parents too.
bool gs_folder_make(const gs_path *folder);

// The contents are followed by a zero byte.
bool gs_file_read(const char *path, gs_bytes *contents);
bool gs_file_read_with_facts(const char *path, gs_bytes *contents, struct stat *facts);
bool gs_file_write(int descriptor, const void *data, size_t size);
// Closes a file whose writing went as `written` says. True if both went well.
bool gs_file_finish(int descriptor, bool written);

#endif
