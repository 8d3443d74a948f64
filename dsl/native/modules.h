// The native modules of the Lua in dsl/. Each has a file in dsl/lua/meta that describes it.
#ifndef GS_DSL_NATIVE_MODULES_H
#define GS_DSL_NATIVE_MODULES_H

#include "dsl/native/values.h"

void gs_open_dsl_modules(lua_State *L);

extern const luaL_Reg gs_batch_functions[];
extern const luaL_Reg gs_cell_functions[];
extern const luaL_Reg gs_distribution_functions[];
extern const luaL_Reg gs_exact_functions[];
extern const luaL_Reg gs_host_functions[];
extern const luaL_Reg gs_moment_functions[];
extern const luaL_Reg gs_random_functions[];
extern const luaL_Reg gs_review_functions[];

#endif
