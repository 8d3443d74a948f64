// gpusim.bytes: text files, base64 and zlib. Both decoders return nil and the cause for bad input.
#include "dsl/host/formats.h"
#include "dsl/host/text_file.h"

#include <lauxlib.h>
#include <limits.h>
#include <resolv.h>
#include <stdbool.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

static int refuse(lua_State *L, const char *cause) {
  lua_pushnil(L);
  lua_pushstring(L, cause);
  return 2;
}

// from_base64(text)
static int from_base64(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  if (length > INT_MAX) return refuse(L, "the base64 text must be smaller than 2 GiB");
  luaL_Buffer bytes;
  int size = b64_pton(text, (unsigned char *)luaL_buffinitsize(L, &bytes, length), length);
  if (size < 0 || strlen(text) != length)
    return refuse(L, "the text is cut short or is not base64, which has groups of four of A-Z, "
                     "a-z, 0-9, + and /, with = to fill the last");
  luaL_pushresultsize(&bytes, (size_t)size);
  return 1;
}

// to_base64(bytes)
static int to_base64(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  size_t length = (size + 2) / 3 * 4;
  luaL_argcheck(L, length < INT_MAX, 1, "its base64 text must be smaller than 2 GiB");
  luaL_Buffer text;
  b64_ntop((const unsigned char *)bytes, size, luaL_buffinitsize(L, &text, length + 1), length + 1);
  luaL_pushresultsize(&text, length);
  return 1;
}

// A gzip file may have several members, whose data join, and be padded with zeros.
static int inflate_members(z_stream *stream) {
  enum { GZIP_FIRST_BYTE = 0x1f };
  const bool is_gzip = stream->avail_in > 0 && *stream->next_in == GZIP_FIRST_BYTE;
  int status = inflate(stream, Z_FINISH);
  while (status == Z_STREAM_END && is_gzip) {
    for (; stream->avail_in > 0 && *stream->next_in == 0; stream->avail_in--) stream->next_in++;
    if (stream->avail_in == 0 || *stream->next_in != GZIP_FIRST_BYTE) break;
    status = inflateReset(stream);
    if (status == Z_OK) status = inflate(stream, Z_FINISH);
  }
  return status;
}

// inflate(bytes, size)
static int inflate_bytes(lua_State *L) {
  enum { ZLIB_OR_GZIP = MAX_WBITS + 32 };
  size_t length;
  const char *packed = luaL_checklstring(L, 1, &length);
  lua_Integer size = luaL_checkinteger(L, 2);
  if (size < 0 || size >= UINT_MAX || length > UINT_MAX)
    return refuse(L, "the data must be smaller than 4 GiB");
  // A spare byte tells data that are too long from data that are cut short.
  luaL_Buffer bytes;
  z_stream stream = {.next_in = (const Bytef *)packed,
                     .avail_in = (uInt)length,
                     .next_out = (Bytef *)luaL_buffinitsize(L, &bytes, (size_t)size + 1),
                     .avail_out = (uInt)size + 1};
  int status = inflateInit2(&stream, ZLIB_OR_GZIP);
  if (status == Z_OK) status = inflate_members(&stream);
  const char *cause = stream.msg;
  lua_Integer found = size + 1 - stream.avail_out;
  inflateEnd(&stream);
  if (found > size) return refuse(L, lua_pushfstring(L, "the data hold more than %I bytes", size));
  if (status != Z_STREAM_END) return refuse(L, cause ? cause : "the data are truncated");
  if (stream.avail_in > 0) return refuse(L, "other bytes follow the compressed data");
  if (found < size)
    return refuse(L, lua_pushfstring(L, "the data hold %I bytes, not %I", found, size));
  luaL_pushresultsize(&bytes, (size_t)size);
  return 1;
}

// read_text(path)
static int read_text(lua_State *L) {
  return gs_data_file_push(L, luaL_checkstring(L, 1)) ? 1 : lua_error(L);
}

int gs_open_bytes(lua_State *L) {
  static const luaL_Reg functions[] = {{"from_base64", from_base64},
                                       {"to_base64", to_base64},
                                       {"inflate", inflate_bytes},
                                       {"read_text", read_text},
                                       {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  return 1;
}
