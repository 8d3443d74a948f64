// Writes a file under a temporary name and renames it, so that nobody reads half of one.
#ifndef GS_SUPPORT_OUTPUT_FILE_H
#define GS_SUPPORT_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

// `write` returns false as soon as a write fails. Returns 0, or the errno of the first failure.
int gs_output_file_write(const char *path, bool (*write)(FILE *file, const void *data),
                         const void *data);

#endif
