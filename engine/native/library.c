// Finds the Lua library's modules among the files that are built in.
#include "dsl/host/chunks.h"
#include "engine/native/modules.h"
#include "support/embedded.h"
#include "support/list.h"

#include <string.h>

static const struct {
  const char *folder, *stem_prefix; // the part of a module's path that the folder stands for
  bool is_core;
} roots[] = {{"dsl/lua/", "", true}, {"engine/lua/", "", true}, {"physics/", "gpusim/", false}};

typedef struct module {
  const gs_embedded_file *file; // NULL if there is none
  const char *path;             // as messages show it
  bool is_core;
} module;

static module find_file(lua_State *L, const char *path) {
  for (int i = 0; i < GS_COUNT(roots); i++) {
    size_t skipped = strlen(roots[i].stem_prefix);
    if (strncmp(path, roots[i].stem_prefix, skipped) != 0) continue;
    const gs_embedded_file *file =
        gs_embedded_find(lua_pushfstring(L, "%s%s", roots[i].folder, path + skipped));
    if (file) return (module){file, path, roots[i].is_core};
  }
  return (module){0};
}

static module module_argument(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (strncmp(name, "gpusim", strlen("gpusim")) != 0) return (module){0};
  const char *stem = luaL_gsub(L, name, ".", "/");
  module found = find_file(L, lua_pushfstring(L, "%s.lua", stem));
  return found.file ? found : find_file(L, lua_pushfstring(L, "%s/init.lua", stem));
}

static int load(lua_State *L) {
  module found = module_argument(L);
  if (!found.file) return 0;
  if (!gs_chunks_load_library(L, found.path, found.file->text, found.file->length))
    return lua_error(L);
  return 1;
}

static int is_core(lua_State *L) {
  lua_pushboolean(L, module_argument(L).is_core);
  return 1;
}

// First, so that a model named gpusim.lua cannot hide the library.
void gs_add_library_searcher(lua_State *L) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "searchers");
  for (lua_Integer i = luaL_len(L, -1); i > 0; i--) {
    lua_rawgeti(L, -1, i);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushcfunction(L, load);
  lua_rawseti(L, -2, 1);
  lua_pop(L, 2);
}

const luaL_Reg gs_library_functions[] = {{"load", load}, {"is_core", is_core}, {0}};
