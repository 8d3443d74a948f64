// Loads Lua text and keeps it, so that any closure can be traced back to its syntax tree.
#ifndef GS_DSL_HOST_CHUNKS_H
#define GS_DSL_HOST_CHUNKS_H

#include "dsl/syntax/ast.h"

#include <lua.h>

// Routes `load`, `loadfile`, `dofile` and the searcher of `package.path` through this module.
void gs_chunks_install(lua_State *L);

// Both push the chunk and return true, or push a message and return false. A syntax error reads
// "file:line:column: ..." and shows its line.
bool gs_chunks_load_file(lua_State *L, const char *path);
bool gs_chunks_load_library(lua_State *L, const char *name, const char *text, size_t length);

// The tree of the Lua closure at `index`, which lives as long as `L`. NULL if it has no text.
const gs_function *gs_chunks_find_function(lua_State *L, int index);

// The start of the code on `line` of the chunk whose lua_Debug.source is `chunk_name`.
bool gs_chunks_find_line(lua_State *L, const char *chunk_name, int line, gs_span *span);

// Why gs_chunks_find_function gave NULL although there is text, as "file:line:column: ...": Lua
// runs longer chains of operators than a tree may hold. NULL if that was not the reason.
const char *gs_chunks_parse_error(lua_State *L, int index);

// Like gs_chunks_load_file, with a chunk name and a mode as lua_load takes them.
bool gs_chunks_load_text(lua_State *L, const char *chunk_name, const char *text, size_t length,
                         const char *mode);

// The start of the code that a frame from lua_getstack is running. Fills in its "Sl" fields.
bool gs_chunks_find_frame(lua_State *L, lua_Debug *frame, gs_span *span);

// Both return what follows Lua's own "file:line: " in `message`, or NULL. The first takes the file
// as lua_Debug.short_src has it, and the second tries every chunk.
const char *gs_chunks_skip_prefix(const char *message, const char *short_name, int *line);
const char *gs_chunks_find_prefix(lua_State *L, const char *message, gs_span *span);

#endif
