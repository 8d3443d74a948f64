// Lets the Lua library see, and redirect, what a model does with files. The hooked functions stay C
// functions, so a kernel that calls one is refused as it is for any other.
#ifndef GS_DSL_HOST_FILE_HOOKS_H
#define GS_DSL_HOST_FILE_HOOKS_H

#include <lua.h>

// Opens the module "gpusim.file_hooks", which dsl/lua/meta/file_hooks.lua describes. The standard
// libraries and the arrays must be open.
int gs_open_file_hooks(lua_State *L);

// For code that reads a file by itself. Pushes and returns the path to open in place of `path`.
const char *gs_file_hooks_path_to_read(lua_State *L, const char *path);

#endif
