// Lets compilers, profilers and sanitizers point at the Lua source.
#ifndef GS_CODEGEN_LINE_INFO_H
#define GS_CODEGEN_LINE_INFO_H

#include "support/context.h"

const char *gs_add_line_info(gs_context *context, const char *source);

#endif
