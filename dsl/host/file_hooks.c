#include "dsl/host/file_hooks.h"

#include <lauxlib.h>
#include <stdbool.h>

static const char HOOKS[] = "gpusim.file_hooks";

// Pops a name, and pushes its hook if there is one.
static bool find_hook(lua_State *L) {
  int name = lua_gettop(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOOKS);
  bool is_found = lua_getfield(L, -1, "active") == LUA_TTABLE;
  lua_pushvalue(L, name);
  is_found = is_found && lua_rawget(L, -2) == LUA_TFUNCTION;
  lua_replace(L, name);
  lua_settop(L, is_found ? name : name - 1);
  return is_found;
}

// The upvalues are the plain function and its name.
static int call_hooked(lua_State *L) {
  int count = lua_gettop(L);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  lua_pushvalue(L, lua_upvalueindex(2));
  if (find_hook(L)) {
    for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
    lua_call(L, count, LUA_MULTRET);
    int results = lua_gettop(L) - count;
    if (results > 0) return results;
  }
  lua_settop(L, count);
  return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

// Pops the functions' table, and adds the plain ones to the table below it.
static void hook_functions(lua_State *L, const char *const *names) {
  for (; *names; names++) {
    lua_getfield(L, -1, *names);
    lua_pushvalue(L, -1);
    lua_setfield(L, -4, *names);
    lua_pushstring(L, *names);
    lua_pushcclosure(L, call_hooked, 2);
    lua_setfield(L, -2, *names);
  }
  lua_pop(L, 1);
}

int gs_open_file_hooks(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOOKS);
  luaL_getsubtable(L, -1, "plain");
  lua_getglobal(L, "io");
  hook_functions(L, (const char *[]){"open", "lines", "input", "output", "popen", NULL});
  lua_getglobal(L, "os");
  hook_functions(L, (const char *[]){"remove", "rename", "execute", "exit", "getenv", NULL});
  lua_getfield(L, LUA_REGISTRYINDEX, "gpusim.array.methods");
  hook_functions(L, (const char *[]){"save", NULL});
  lua_pop(L, 1);
  return 1;
}

const char *gs_file_hooks_path_to_read(lua_State *L, const char *path) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushliteral(L, "path_to_read");
  bool is_hooked = find_hook(L);
  lua_pushstring(L, path);
  if (is_hooked) lua_call(L, 1, 1);
  return lua_tostring(L, -1);
}
