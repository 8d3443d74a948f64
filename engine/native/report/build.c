// From source text to PTX and a cubin, and what their kernels need.
#include "engine/native/compiled.h"
#include "engine/native/modules.h"
#include "runtime/usage.h"

static int release_binary(lua_State *L) {
  gs_cuda_binary_free(lua_touserdata(L, 1));
  return 0;
}

static void set_occupancy(lua_State *L, double occupancy) {
  lua_pushnumber(L, occupancy);
  lua_setfield(L, -2, "occupancy");
}

static void set_limits(lua_State *L, const char *arch, int block, gs_kernel_usage usage) {
  static const char *const names[] = {"registers", "shared memory", "block size"};
  lua_newtable(L);
  for (int i = 0; i < GS_COUNT(names); i++) {
    if (!(usage.limits & 1 << i)) continue;
    lua_pushstring(L, names[i]);
    gs_append(L);
  }
  lua_setfield(L, -2, "limited_by");
  gs_kernel_usage next = usage;
  if (!gs_cuda_next_occupancy(arch, block, &next)) return;
  lua_newtable(L);
  set_occupancy(L, next.occupancy);
  if (next.registers < usage.registers) gs_set_integer(L, "registers", next.registers);
  if (next.shared_bytes < usage.shared_bytes) gs_set_integer(L, "shared_bytes", next.shared_bytes);
  lua_setfield(L, -2, "next_occupancy");
}

static void push_usage(lua_State *L, const gs_cuda_binary *binary, const char *arch,
                       const char *name, gs_schedule schedule) {
  gs_status status;
  gs_kernel_usage usage;
  if (!gs_cuda_kernel_usage(binary, arch, name, schedule.block, schedule.shared_bytes, &usage,
                            &status))
    gs_native_fail(L, status.message);
  lua_newtable(L);
  gs_set_text(L, "name", name);
  gs_set_integer(L, "registers", usage.registers);
  gs_set_integer(L, "spill_bytes", usage.spill_bytes);
  gs_set_integer(L, "stack_bytes", usage.stack_bytes);
  gs_set_integer(L, "shared_bytes", usage.shared_bytes);
  gs_set_integer(L, "block", schedule.block);
  set_occupancy(L, usage.occupancy);
  set_limits(L, arch, schedule.block, usage);
  gs_append(L);
}

static int build(lua_State *L) {
  const gs_compiled *compiled = luaL_checkudata(L, 1, GS_COMPILED);
  const char *kernel = luaL_checkstring(L, 2);
  const char *arch = luaL_checkstring(L, 3);
  gs_cuda_binary *binary = gs_new_userdata(L, sizeof *binary, "gpusim.Binary", release_binary);
  gs_status status;
  if (!gs_cuda_compile(compiled->unit, arch, binary, &status)) gs_native_fail(L, status.message);
  lua_newtable(L);
  gs_set_text(L, "ptx", binary->ptx);
  lua_pushlstring(L, binary->cubin, binary->cubin_size);
  lua_setfield(L, -2, "cubin");
  lua_newtable(L);
  gs_schedule helper = {.block = compiled->schedule.block};
  push_usage(L, binary, arch, kernel, compiled->schedule);
  if (compiled->program->has_segments) push_usage(L, binary, arch, "gs_partition", helper);
  push_usage(L, binary, arch, "gs_fold", helper);
  lua_setfield(L, -2, "kernels");
  return 1;
}

const luaL_Reg gs_report_functions[] = {{"build", build}, {0}};
