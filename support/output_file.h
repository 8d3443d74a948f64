// Writes a file under a temporary name and renames it, so that nobody reads half of one.
#ifndef GS_SUPPORT_OUTPUT_FILE_H
#define GS_SUPPORT_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

// `write` returns false as soon as a write fails. Returns 0, or the errno of the first failure.
// An earlier file is replaced only once the new one is on the disk, and passes on its permissions.
int gs_output_file_write(const char *path, bool (*write)(FILE *file, const void *data),
                         const void *data);
int gs_output_file_write_text(const char *path, const char *text);
// For a file that one process writes again and again, and that starts with `signature`. It always
// waits for the disk, and the next write clears away the temporary file of a killed one.
int gs_output_file_write_durably(const char *path, const char *signature,
                                 bool (*write)(FILE *file, const void *data), const void *data);

// Gives an open file the owner, mode and access list of the file at `earlier`, as far as this user
// and the file system allow.
void gs_output_file_inherit(int descriptor, const char *earlier);

#endif
