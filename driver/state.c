#include "driver/state.h"

#include "driver/filesystem.h"
#include "driver/native.h"
#include "dsl/host/chunks.h"
#include "dsl/host/file_hooks.h"
#include "dsl/host/formats.h"
#include "dsl/host/pairs.h"
#include "support/embedded.h"

#include <lualib.h>
#include <string.h>

static int find_library_module(lua_State *L) {
  static const char folder[] = "dsl/lua/";
  const char *name = luaL_checkstring(L, 1);
  if (strncmp(name, "gpusim", strlen("gpusim")) != 0) return 0;
  const char *stem = luaL_gsub(L, name, ".", "/");
  const gs_embedded_file *file = gs_embedded_find(lua_pushfstring(L, "%s%s.lua", folder, stem));
  if (!file) file = gs_embedded_find(lua_pushfstring(L, "%s%s/init.lua", folder, stem));
  if (!file) return 0;
  if (!gs_chunks_load_library(L, file->path + strlen(folder), file->text, file->length))
    return lua_error(L);
  return 1;
}

// First, so that a model named gpusim.lua cannot hide the library.
static void add_searcher(lua_State *L) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "searchers");
  for (lua_Integer i = luaL_len(L, -1); i > 0; i--) {
    lua_rawgeti(L, -1, i);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushcfunction(L, find_library_module);
  lua_rawseti(L, -2, 1);
}

static int open_libraries(lua_State *L) {
  luaL_openlibs(L);
  gs_chunks_install(L);
  gs_pairs_install(L);
  luaL_requiref(L, "gpusim.native.arrays", gs_open_arrays, false);
  luaL_requiref(L, "gpusim.native", gs_open_native, false);
  luaL_requiref(L, "gpusim.json", gs_open_json, false);
  luaL_requiref(L, "gpusim.bytes", gs_open_bytes, false);
  luaL_requiref(L, "gpusim.filesystem", gs_open_filesystem, false);
  luaL_requiref(L, "gpusim.file_hooks", gs_open_file_hooks, false);
  add_searcher(L);
  return 0;
}

lua_State *gs_state_new(void) {
  lua_State *L = luaL_newstate();
  if (!L) return NULL;
  lua_pushcfunction(L, open_libraries);
  if (lua_pcall(L, 0, 0, 0) == LUA_OK) return L;
  lua_close(L);
  return NULL;
}
