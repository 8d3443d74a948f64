#include "driver/api/state.h"

#include "dsl/host/chunks.h"
#include "dsl/host/pairs.h"
#include "dsl/native/modules.h"
#include "engine/native/modules.h"

#include <lualib.h>

static int open_libraries(lua_State *L) {
  luaL_openlibs(L);
  gs_chunks_install(L);
  gs_pairs_install(L);
  gs_open_dsl_modules(L);
  gs_open_engine_modules(L);
  gs_add_library_searcher(L);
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
