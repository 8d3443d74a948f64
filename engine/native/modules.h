// The native modules of the Lua in engine/. Each has a file in engine/lua/meta that describes it.
#ifndef GS_ENGINE_NATIVE_MODULES_H
#define GS_ENGINE_NATIVE_MODULES_H

#include "dsl/native/values.h"

void gs_open_engine_modules(lua_State *L);
// Lets `require` find the Lua modules that are built in.
void gs_add_library_searcher(lua_State *L);

extern const luaL_Reg gs_compile_functions[];
extern const luaL_Reg gs_device_functions[];
extern const luaL_Reg gs_export_functions[];
extern const luaL_Reg gs_identity_functions[];
extern const luaL_Reg gs_launch_functions[];
extern const luaL_Reg gs_library_functions[];
extern const luaL_Reg gs_merge_functions[];
extern const luaL_Reg gs_mpi_functions[];
extern const luaL_Reg gs_report_functions[];
extern const luaL_Reg gs_spool_functions[];
extern const luaL_Reg gs_system_functions[];
extern const luaL_Reg gs_tuning_functions[];
extern const luaL_Reg gs_vegas_training_functions[];
extern const luaL_Reg gs_vegas_strata_functions[];

#endif
