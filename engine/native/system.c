// The clock, hashes and whole files.
#include "engine/native/modules.h"
#include "support/clock.h"
#include "support/output_file.h"

#include <string.h>
#include <xxhash.h>

static int read_clock(lua_State *L) {
  lua_pushnumber(L, gs_seconds_now());
  return 1;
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

static int hash(lua_State *L) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 1, &size);
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(bytes, size));
  lua_pushlstring(L, (const char *)digest.digest, sizeof digest.digest);
  return 1;
}

const luaL_Reg gs_system_functions[] = {
    {"clock", read_clock},
    {"write_file", write_file},
    {"hash", hash},
    {0},
};
