#include "engine/native/modules.h"

#include "engine/native/filesystem.h"

void gs_open_engine_modules(lua_State *L) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  luaL_requiref(L, "gpusim.filesystem", gs_open_filesystem, false);
  gs_add_module(L, "gpusim.native.compiler", gs_compile_functions);
  gs_add_module(L, "gpusim.native.devices", gs_device_functions);
  gs_add_module(L, "gpusim.native.devices", gs_launch_functions);
  gs_add_module(L, "gpusim.native.export", gs_export_functions);
  gs_add_module(L, "gpusim.native.library", gs_library_functions);
  gs_add_module(L, "gpusim.native.identity", gs_identity_functions);
  gs_add_module(L, "gpusim.native.merge", gs_merge_functions);
  gs_add_module(L, "gpusim.native.mpi", gs_mpi_functions);
  gs_add_module(L, "gpusim.native.report", gs_report_functions);
  gs_add_module(L, "gpusim.native.spool", gs_spool_functions);
  gs_add_module(L, "gpusim.native.tuning", gs_tuning_functions);
  gs_add_module(L, "gpusim.native.vegas", gs_vegas_training_functions);
  gs_add_module(L, "gpusim.native.vegas", gs_vegas_strata_functions);
  gs_add_module(L, "gpusim.native.system", gs_system_functions);
  gs_set_text(L, "version", GS_VERSION);
  lua_settop(L, top);
}
