// Points Lua's run-time errors at the user's code.
#ifndef GS_DSL_HOST_ERRORS_H
#define GS_DSL_HOST_ERRORS_H

#include <lua.h>

// A message handler for lua_pcall and xpcall. It returns "file:line:column: message", the line's
// excerpt and a "called from" line for each caller, or the bare message if no user code is running.
// A message that has such a position already stays as it is, and so does a table with a field
// `usage` or `message`.
int gs_errors_locate(lua_State *L);

#endif
