// Lua's ways to load code, rebuilt on gs_chunks_load_text so that no text is lost.
#include "dsl/host/chunks.h"
#include "dsl/host/text_file.h"

#include <lauxlib.h>
#include <lualib.h>

static const char STANDARD_INPUT[] = "/dev/stdin";

static bool load_file(lua_State *L, const char *path, const char *mode) {
  if (!gs_source_file_push(L, path)) return false;
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  bool is_loaded = gs_chunks_load_text(L, lua_pushfstring(L, "@%s", path), text, length, mode);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return is_loaded;
}

bool gs_chunks_load_file(lua_State *L, const char *path) {
  return load_file(L, path, "t");
}

// `environment` is the index of the chunk's _ENV, or 0 for the globals.
static int load_results(lua_State *L, bool is_loaded, int environment) {
  if (!is_loaded) {
    luaL_pushfail(L);
    lua_insert(L, -2);
    return 2;
  }
  if (environment) {
    lua_pushvalue(L, environment);
    lua_setupvalue(L, -2, 1);
  }
  return 1;
}

// Calls a reader function until it ends or has given too much, and returns its pieces joined.
static int drain_reader(lua_State *L) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  while (luaL_bufflen(&text) <= GS_MAX_SOURCE_BYTES) {
    lua_pushvalue(L, 1);
    lua_call(L, 0, 1);
    size_t length = 0;
    if (!lua_isnil(L, -1) && !lua_tolstring(L, -1, &length))
      return luaL_error(L, "reader function must return a string");
    if (length == 0) {
      lua_pop(L, 1);
      break;
    }
    luaL_addvalue(&text);
  }
  luaL_pushresult(&text);
  return 1;
}

// load(chunk [, chunkname [, mode [, env]]])
static int global_load(lua_State *L) {
  size_t length;
  const char *text = lua_tolstring(L, 1, &length);
  const char *chunk_name = luaL_optstring(L, 2, text ? text : "=(load)");
  const char *mode = luaL_optstring(L, 3, "t");
  int environment = lua_isnone(L, 4) ? 0 : 4;
  if (!text) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushcfunction(L, drain_reader);
    lua_pushvalue(L, 1);
    if (lua_pcall(L, 1, 1, 0) != LUA_OK) return load_results(L, false, 0);
    text = lua_tolstring(L, -1, &length);
  }
  return load_results(L, gs_chunks_load_text(L, chunk_name, text, length, mode), environment);
}

// loadfile([filename [, mode [, env]]])
static int global_loadfile(lua_State *L) {
  const char *path = luaL_optstring(L, 1, STANDARD_INPUT);
  const char *mode = luaL_optstring(L, 2, "t");
  int environment = lua_isnone(L, 3) ? 0 : 3;
  return load_results(L, load_file(L, path, mode), environment);
}

static int dofile_results(lua_State *L, int status, lua_KContext context) {
  (void)status;
  (void)context;
  return lua_gettop(L) - 1;
}

// dofile([filename])
static int global_dofile(lua_State *L) {
  const char *path = luaL_optstring(L, 1, STANDARD_INPUT);
  lua_settop(L, 1);
  if (!gs_chunks_load_file(L, path)) return lua_error(L);
  lua_callk(L, 0, LUA_MULTRET, 0, dofile_results);
  return dofile_results(L, LUA_OK, 0);
}

// Its upvalue is the `package` table.
static int search_path(lua_State *L) {
  lua_getfield(L, lua_upvalueindex(1), "searchpath");
  lua_pushvalue(L, 1);
  if (lua_getfield(L, lua_upvalueindex(1), "path") != LUA_TSTRING)
    return luaL_error(L, "'package.path' must be a string");
  lua_call(L, 2, 2);
  if (lua_isnil(L, -2)) return 1; // the places that were tried
  lua_pop(L, 1);
  if (!gs_chunks_load_file(L, lua_tostring(L, -1))) return lua_error(L);
  lua_insert(L, -2);
  return 2;
}

void gs_chunks_install(lua_State *L) {
  enum { PATH_SEARCHER = 2 };
  lua_register(L, "load", global_load);
  lua_register(L, "loadfile", global_loadfile);
  lua_register(L, "dofile", global_dofile);
  lua_getglobal(L, LUA_LOADLIBNAME);
  lua_getfield(L, -1, "searchers");
  lua_insert(L, -2);
  lua_pushcclosure(L, search_path, 1);
  lua_rawseti(L, -2, PATH_SEARCHER);
  lua_pop(L, 1);
}
