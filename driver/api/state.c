#include "driver/api/state.h"

#include "dsl/host/chunks.h"
#include "dsl/host/pairs.h"
#include "dsl/native/modules.h"
#include "engine/native/modules.h"
#include "support/embedded.h"
#include "support/list.h"

#include <lualib.h>
#include <string.h>

static const struct {
  const char *folder, *stem_prefix; // the part of a module's path that the folder stands for
} library_roots[] = {{"dsl/lua/", ""}, {"engine/lua/", ""}, {"physics/", "gpusim/"}};

static const gs_embedded_file *find_library_file(lua_State *L, const char *path) {
  for (int i = 0; i < GS_COUNT(library_roots); i++) {
    size_t skipped = strlen(library_roots[i].stem_prefix);
    if (strncmp(path, library_roots[i].stem_prefix, skipped) != 0) continue;
    const gs_embedded_file *file =
        gs_embedded_find(lua_pushfstring(L, "%s%s", library_roots[i].folder, path + skipped));
    if (file) return file;
  }
  return NULL;
}

static int find_library_module(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (strncmp(name, "gpusim", strlen("gpusim")) != 0) return 0;
  const char *stem = luaL_gsub(L, name, ".", "/");
  const char *path = lua_pushfstring(L, "%s.lua", stem);
  const gs_embedded_file *file = find_library_file(L, path);
  if (!file) {
    path = lua_pushfstring(L, "%s/init.lua", stem);
    file = find_library_file(L, path);
  }
  if (!file) return 0;
  return gs_chunks_load_library(L, path, file->text, file->length) ? 1 : lua_error(L);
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
  gs_open_dsl_modules(L);
  gs_open_engine_modules(L);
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
