#include "dsl/native/modules.h"

#include "codegen/ir/ops.h"
#include "dsl/arrays/bulk/operations.h"
#include "dsl/host/file_hooks.h"
#include "dsl/host/formats.h"

static int call_math(lua_State *L) {
  gs_op op = (gs_op)lua_tointeger(L, lua_upvalueindex(1));
  double a = luaL_checknumber(L, 1);
  lua_pushnumber(
      L, gs_op_evaluate_float(op, a, gs_ops[op].operand_count == 2 ? luaL_checknumber(L, 2) : 0));
  return 1;
}

static int open_math(lua_State *L) {
  lua_newtable(L);
  for (gs_op op = 0; op < GS_OP_COUNT; op++) {
    if (!gs_ops[op].float_function) continue;
    lua_pushinteger(L, op);
    lua_pushcclosure(L, call_math, 1);
    lua_setfield(L, -2, gs_ops[op].name);
  }
  return 1;
}

void gs_open_dsl_modules(lua_State *L) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  luaL_requiref(L, "gpusim.native.arrays", gs_open_arrays,
                false); // before the hooks on their files
  luaL_requiref(L, "gpusim.bytes", gs_open_bytes, false);
  luaL_requiref(L, "gpusim.file_hooks", gs_open_file_hooks, false);
  luaL_requiref(L, "gpusim.json", gs_open_json, false);
  luaL_requiref(L, "gpusim.native.csv", gs_open_csv, false);
  luaL_requiref(L, "gpusim.native.math", open_math, false);
  gs_add_module(L, "gpusim.native.bulk", gs_bulk_functions);
  gs_add_module(L, "gpusim.native.cells", gs_cell_functions);
  gs_add_module(L, "gpusim.native.host", gs_host_functions);
  gs_add_module(L, "gpusim.native.random", gs_random_functions);
  gs_add_module(L, "gpusim.native.statistics", gs_batch_functions);
  gs_add_module(L, "gpusim.native.statistics", gs_distribution_functions);
  gs_add_module(L, "gpusim.native.statistics", gs_exact_functions);
  gs_add_module(L, "gpusim.native.statistics", gs_moment_functions);
  gs_add_module(L, "gpusim.native.statistics", gs_review_functions);
  lua_settop(L, top);
}
