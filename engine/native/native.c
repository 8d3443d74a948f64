#include "engine/native/native.h"

#include "dsl/host/chunks.h"
#include "dsl/host/errors.h"
#include "support/clock.h"
#include "support/output_file.h"

#include <stdlib.h>
#include <string.h>

void *gs_new_userdata(lua_State *L, size_t size, const char *type, lua_CFunction release) {
  void *data = memset(lua_newuserdatauv(L, size, 1), 0, size);
  if (luaL_newmetatable(L, type) && release) {
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  return data;
}

void gs_native_fail(lua_State *L, const char *message) {
  lua_pushstring(L, message);
  lua_error(L);
  abort(); // lua_error does not return, but is not declared so
}

lua_Integer gs_integer_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

void gs_set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}

void gs_set_integer(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

void gs_append(lua_State *L) {
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

gs_array *gs_array_argument(lua_State *L, int index) {
  gs_array *array = gs_array_test(L, index);
  if (!array) gs_native_fail(L, "internal error in gpusim: an array was expected");
  return array;
}

void *gs_push_flat(lua_State *L, gs_element element, int64_t cells) {
  return gs_array_write(L, gs_array_push(L, element, 1, &cells));
}

const void *gs_read_argument(lua_State *L, int index) {
  return gs_array_read(L, gs_array_argument(L, index));
}

gs_array *gs_array_field_of(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  gs_array *array = gs_array_test(L, -1);
  lua_pop(L, 1);
  return array;
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, gs_seconds_now());
  return 1;
}

static int load_file(lua_State *L) {
  return gs_chunks_load_file(L, luaL_checkstring(L, 1)) ? 1 : lua_error(L);
}

static bool write_pieces(FILE *file, const void *data) {
  lua_State *L = (lua_State *)data;
  for (;; lua_pop(L, 1)) {
    lua_pushvalue(L, 2);
    if (lua_pcall(L, 0, 1, 0) != LUA_OK) return false;
    size_t size = 0;
    const char *piece = lua_tolstring(L, -1, &size);
    if (!piece) return true;
    if (fwrite(piece, 1, size, file) != size) {
      lua_pushnil(L);
      return false;
    }
  }
}

static int write_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  lua_settop(L, 2);
  lua_pushnil(L); // or the error of the function that gives the pieces
  int error = gs_output_file_write(path, write_pieces, L);
  if (error && lua_isnil(L, -1)) lua_pushstring(L, strerror(error));
  return 1;
}

static int call_math(lua_State *L) {
  gs_op op = (gs_op)lua_tointeger(L, lua_upvalueindex(1));
  double a = luaL_checknumber(L, 1);
  lua_pushnumber(
      L, gs_op_evaluate_float(op, a, gs_ops[op].operand_count == 2 ? luaL_checknumber(L, 2) : 0));
  return 1;
}

static int round_to_f32(lua_State *L) {
  lua_pushnumber(L,
                 lua_isinteger(L, 1) ? (float)lua_tointeger(L, 1) : (float)luaL_checknumber(L, 1));
  return 1;
}

// random_state(math.random [, state]). Lua keeps the state in that function's one upvalue.
static int exchange_random_state(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  size_t length = 0;
  const char *given = luaL_optlstring(L, 2, NULL, &length);
  void *state = lua_getupvalue(L, 1, 1) ? lua_touserdata(L, -1) : NULL;
  if (!state) return luaL_argerror(L, 1, "math.random expected");
  size_t size = lua_rawlen(L, -1);
  luaL_argcheck(L, !given || length == size, 2, "not a state");
  lua_pushlstring(L, state, size);
  if (given) memcpy(state, given, size);
  return 1;
}

static void push_math(lua_State *L) {
  lua_newtable(L);
  for (gs_op op = 0; op < GS_OP_COUNT; op++) {
    if (!gs_ops[op].float_function) continue;
    lua_pushinteger(L, op);
    lua_pushcclosure(L, call_math, 1);
    lua_setfield(L, -2, gs_ops[op].name);
  }
}

int gs_open_native(lua_State *L) {
  static const luaL_Reg functions[] = {{"clock", read_clock},
                                       {"load_file", load_file},
                                       {"write_file", write_file},
                                       {"locate", gs_errors_locate},
                                       {"f32", round_to_f32},
                                       {"random_state", exchange_random_state},
                                       {0}};
  const luaL_Reg *const lists[] = {functions,
                                   gs_cell_functions,
                                   gs_exact_functions,
                                   gs_moment_functions,
                                   gs_spool_functions,
                                   gs_rank_functions,
                                   gs_compile_functions,
                                   gs_device_functions,
                                   gs_launch_functions,
                                   gs_random_functions,
                                   gs_report_functions,
                                   gs_sampler_functions,
                                   gs_statistics_functions,
                                   gs_survey_functions,
                                   gs_tuning_functions};
  lua_newtable(L);
  for (int i = 0; i < GS_COUNT(lists); i++) luaL_setfuncs(L, lists[i], 0);
  push_math(L);
  lua_setfield(L, -2, "math");
  lua_pushliteral(L, GS_VERSION);
  lua_setfield(L, -2, "version");
  return 1;
}
