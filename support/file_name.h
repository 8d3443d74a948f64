// Names as parts of file names.
#ifndef GS_SUPPORT_FILE_NAME_H
#define GS_SUPPORT_FILE_NAME_H

#include "support/context.h"

// The name with %XX for each byte that a file's name should not have.
const char *gs_file_stem(gs_context *context, const char *name);

#endif
