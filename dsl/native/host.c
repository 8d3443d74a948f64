// What the Lua library needs from the interpreter that runs it.
#include "dsl/host/chunks.h"
#include "dsl/host/errors.h"
#include "dsl/host/nan_trap.h"
#include "dsl/native/modules.h"

#include <string.h>

static int load_file(lua_State *L) {
  return gs_chunks_load_file(L, luaL_checkstring(L, 1)) ? 1 : lua_error(L);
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

const luaL_Reg gs_host_functions[] = {
    {"load_file", load_file},
    {"locate", gs_errors_locate},
    {"f32", round_to_f32},
    {"random_state", exchange_random_state},
    {"trap_nan", gs_nan_trap_switch},
    {0},
};
