// Reads files of text, as editors save them.
#ifndef GS_DSL_HOST_TEXT_FILE_H
#define GS_DSL_HOST_TEXT_FILE_H

#include <lua.h>
#include <stdbool.h>

enum { GS_MAX_SOURCE_MIB = 16, GS_MAX_SOURCE_BYTES = GS_MAX_SOURCE_MIB << 20 };

// Both push the text without its byte order mark and return true, or push a message and return
// false. Lua text also loses what a first `#` line holds.
bool gs_source_file_push(lua_State *L, const char *path);
bool gs_data_file_push(lua_State *L, const char *path);

#endif
