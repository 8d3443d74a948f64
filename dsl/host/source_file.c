#include "dsl/host/source_file.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_BYTES = 16 * 1024 };

// Pushes the bytes, stopping soon after the limit, and returns an errno. Pipes work too.
static int push_bytes(lua_State *L, const char *path) {
  luaL_Buffer bytes;
  luaL_buffinit(L, &bytes);
  FILE *file = fopen(path, "rb");
  int failure = file ? 0 : errno;
  while (file && !failure && !feof(file) && luaL_bufflen(&bytes) <= GS_MAX_SOURCE_BYTES) {
    size_t count = fread(luaL_prepbuffsize(&bytes, BLOCK_BYTES), 1, BLOCK_BYTES, file);
    luaL_addsize(&bytes, count);
    if (ferror(file)) failure = errno;
  }
  if (file) fclose(file);
  luaL_pushresult(&bytes);
  return failure;
}

static const char *explain_failure(int failure) {
  switch (failure) {
  case ENOENT: return "there is no such file; check the path";
  case EISDIR: return "it is a folder; name a .lua file inside it";
  case EACCES: return "permission denied; make it and its folders readable";
  default: return strerror(failure);
  }
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_utf16(const char *text, size_t length) {
  return starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF") ||
         (length >= 4 && ((!text[0] && text[1] && !text[2]) || (text[0] && !text[1] && !text[3])));
}

bool gs_source_file_push(lua_State *L, const char *path) {
  int failure = push_bytes(L, path);
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  bool is_readable = false;
  if (failure) {
    lua_pushfstring(L, "cannot read %s: %s", path, explain_failure(failure));
  } else if (length > GS_MAX_SOURCE_BYTES) {
    lua_pushfstring(L,
                    "cannot read %s: it is larger than %d MiB; keep bulk data in a .npy file and "
                    "read that with gs.load",
                    path, GS_MAX_SOURCE_MIB);
  } else if (is_utf16(text, length)) {
    lua_pushfstring(L, "cannot read %s: it is encoded as UTF-16; save it as UTF-8", path);
  } else {
    size_t skipped = starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    if (text[skipped] == '#') skipped += strcspn(text + skipped, "\r\n");
    lua_pushlstring(L, text + skipped, length - skipped);
    is_readable = true;
  }
  lua_remove(L, -2);
  return is_readable;
}
