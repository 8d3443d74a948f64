#include "dsl/host/text_file.h"

#include "dsl/host/file_hooks.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { BLOCK_BYTES = 16 * 1024 };
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

typedef struct file_kind {
  int most_mib;
  const char *ending;
} file_kind;

// Pushes the bytes and returns an errno, which is EFBIG past the limit. Pipes work too.
static int push_bytes(lua_State *L, const char *path, size_t limit) {
  luaL_Buffer bytes;
  luaL_buffinit(L, &bytes);
  struct stat facts;
  bool is_too_large = stat(path, &facts) == 0 && (size_t)facts.st_size > limit;
  FILE *file = fopen(path, "rb");
  int failure = !file ? errno : is_too_large ? EFBIG : 0;
  while (file && !failure && !feof(file)) {
    size_t count = fread(luaL_prepbuffsize(&bytes, BLOCK_BYTES), 1, BLOCK_BYTES, file);
    luaL_addsize(&bytes, count);
    if (luaL_bufflen(&bytes) > limit) failure = EFBIG;
    if (ferror(file)) failure = errno;
  }
  if (file) fclose(file);
  luaL_pushresult(&bytes);
  return failure;
}

static void push_failure(lua_State *L, int failure, file_kind kind) {
  if (failure == EFBIG)
    lua_pushfstring(L,
                    "it is larger than %d MiB; keep bulk data in a .npy file and read that with "
                    "gs.load",
                    kind.most_mib);
  else if (failure == EISDIR)
    lua_pushfstring(L, "it is a folder; name a %sfile inside it", kind.ending);
  else if (failure == ENOENT)
    lua_pushliteral(L, "there is no such file; check the path");
  else if (failure == EACCES)
    lua_pushliteral(L, "permission denied; make it and its folders readable");
  else
    lua_pushstring(L, strerror(failure));
}

static bool push_text(lua_State *L, const char *path, file_kind kind) {
  int failure = push_bytes(L, gs_file_hooks_path_to_read(L, path), (size_t)kind.most_mib << 20);
  lua_remove(L, -2);
  size_t length, mark = strlen(BYTE_ORDER_MARK);
  const char *text = lua_tolstring(L, -1, &length);
  if (!failure && !memchr(text, '\0', length)) {
    if (strncmp(text, BYTE_ORDER_MARK, mark) != 0) return true;
    lua_pushlstring(L, text + mark, length - mark);
    lua_remove(L, -2);
    return true;
  }
  lua_pop(L, 1);
  lua_pushfstring(L, "cannot read %s: ", path);
  if (failure)
    push_failure(L, failure, kind);
  else
    lua_pushliteral(L,
                    "it has zero bytes, so it is UTF-16, UTF-32 or binary; save it as UTF-8 text");
  lua_concat(L, 2);
  return false;
}

bool gs_source_file_push(lua_State *L, const char *path) {
  if (!push_text(L, path, (file_kind){GS_MAX_SOURCE_MIB, ".lua "})) return false;
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  if (text[0] != '#') return true;
  size_t skipped = strcspn(text, "\r\n");
  lua_pushlstring(L, text + skipped, length - skipped);
  lua_remove(L, -2);
  return true;
}

bool gs_data_file_push(lua_State *L, const char *path) {
  enum { MOST_DATA_MIB = 256 };
  return push_text(L, path, (file_kind){MOST_DATA_MIB, ""});
}
