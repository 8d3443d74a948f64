// Writes a file under a temporary name and renames it, so that nobody reads half of one.
#ifndef GS_SUPPORT_OUTPUT_FILE_H
#define GS_SUPPORT_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

// `write` returns false as soon as a write fails. Returns 0, or the errno of the first failure.
// An earlier file is replaced only once the new one is on the disk.
int gs_output_file_write(const char *path, bool (*write)(FILE *file, const void *data),
                         const void *data);
int gs_output_file_write_text(const char *path, const char *text);
// For a file that one process writes again and again. It always waits for the disk, and its
// temporary name is fixed, so that the next write clears away what a killed one has left.
int gs_output_file_write_durably(const char *path, bool (*write)(FILE *file, const void *data),
                                 const void *data);

#endif
