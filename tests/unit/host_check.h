// A Lua state and a scratch folder for the tests of chunks, errors and pairs.
#ifndef GS_TESTS_UNIT_HOST_CHECK_H
#define GS_TESTS_UNIT_HOST_CHECK_H

#include "dsl/host/chunks.h"
#include "dsl/host/errors.h"
#include "tests/unit/check.h"

#include <ftw.h>
#include <lauxlib.h>
#include <lualib.h>
#include <unistd.h>

static inline lua_State *open_host(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  gs_chunks_install(L);
  return L;
}

// Runs `text` as "t.lua". Returns NULL, or the error that it leaves on the stack.
static inline const char *try_run(lua_State *L, const char *text) {
  lua_settop(L, 0);
  lua_pushcfunction(L, gs_errors_locate);
  CHECK_THAT(gs_chunks_load_text(L, "@t.lua", text, strlen(text), "t"), "%s", lua_tostring(L, -1));
  return lua_pcall(L, 0, 0, 1) == LUA_OK ? NULL : luaL_tolstring(L, -1, NULL);
}

static inline void run(lua_State *L, const char *text) {
  const char *error = try_run(L, text);
  CHECK_THAT(!error, "%s", error);
}

static inline void write_file(const char *path, const char *bytes, size_t length) {
  FILE *file = fopen(path, "wb");
  CHECK(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}
#define WRITE_FILE(path, literal) write_file(path, literal, sizeof(literal) - 1)

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *walk) {
  (void)status;
  (void)kind;
  (void)walk;
  return remove(path);
}

static inline void in_scratch_folder(void (*test)(lua_State *L), lua_State *L) {
  char folder[] = "/tmp/gpusim-test-XXXXXX";
  CHECK(mkdtemp(folder) && chdir(folder) == 0);
  test(L);
  CHECK(chdir("/") == 0 && nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

#endif
