// Reads a file of Lua text.
#ifndef GS_DSL_HOST_SOURCE_FILE_H
#define GS_DSL_HOST_SOURCE_FILE_H

#include <lua.h>
#include <stdbool.h>

enum { GS_MAX_SOURCE_MIB = 16, GS_MAX_SOURCE_BYTES = GS_MAX_SOURCE_MIB << 20 };

// Pushes the text, less a byte order mark and what a first `#` line holds, and returns true, or
// pushes a message and returns false.
bool gs_source_file_push(lua_State *L, const char *path);

#endif
