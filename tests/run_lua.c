// Runs a Lua test script in gpusim's own Lua state: run_lua SCRIPT [BACKEND [ARGUMENTS...]].
#include "driver/api/state.h"
#include "dsl/host/chunks.h"
#include "dsl/host/errors.h"

#include <lauxlib.h>
#include <stdio.h>

static int run_script(lua_State *L) {
  char **words = lua_touserdata(L, 1);
  lua_newtable(L);
  for (int i = 1; words[i]; i++) {
    lua_pushstring(L, words[i]);
    lua_rawseti(L, -2, i - 1);
  }
  lua_setglobal(L, "arg");
  if (!gs_chunks_load_file(L, GS_TESTS_FOLDER "/lua/harness.lua")) return lua_error(L);
  lua_pushliteral(L, GS_TESTS_FOLDER);
  lua_call(L, 1, 1);
  lua_getfield(L, -1, "main");
  lua_call(L, 0, 1);
  return 1;
}

int main(int count, char **words) {
  lua_State *L = count > 1 ? gs_state_new() : NULL;
  if (!L) {
    fputs("usage: run_lua SCRIPT [BACKEND [ARGUMENTS...]]\n", stderr);
    return 2;
  }
  lua_pushcfunction(L, gs_errors_locate);
  lua_pushcfunction(L, run_script);
  lua_pushlightuserdata(L, (void *)words);
  int status = 1;
  if (lua_pcall(L, 1, 1, 1) == LUA_OK)
    status = (int)lua_tointeger(L, -1);
  else
    fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  lua_close(L);
  return status;
}
