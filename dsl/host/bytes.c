// gpusim.bytes: text files, base64, zlib and LZMA. Decoders return nil and the cause for bad input.
#include "dsl/host/formats.h"
#include "dsl/host/text_file.h"

#include <lauxlib.h>
#include <limits.h>
#include <lzma.h>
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

static const char TRUNCATED[] = "the data are truncated";

// `cause` is NULL if the decoder came to the end of its stream.
static int push_unpacked(lua_State *L, luaL_Buffer *bytes, lua_Integer size, lua_Integer found,
                         const char *cause, size_t unread) {
  if (found > size) return refuse(L, lua_pushfstring(L, "the data hold more than %I bytes", size));
  if (cause) return refuse(L, cause);
  if (unread > 0) return refuse(L, "other bytes follow the compressed data");
  if (found < size)
    return refuse(L, lua_pushfstring(L, "the data hold %I bytes, not %I", found, size));
  luaL_pushresultsize(bytes, (size_t)size);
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
  if (status == Z_STREAM_END)
    cause = NULL;
  else if (!cause)
    cause = TRUNCATED;
  return push_unpacked(L, &bytes, size, found, cause, stream.avail_in);
}

// deflate(bytes [, "zlib" | "gzip"])
static int deflate_bytes(lua_State *L) {
  enum { GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  bool is_gzip = luaL_checkoption(L, 2, "zlib", (const char *const[]){"zlib", "gzip", NULL});
  size_t room = compressBound(size) + GZIP_WRAPPER;
  luaL_argcheck(L, room < UINT_MAX, 1, "the data must be smaller than 4 GiB");
  luaL_Buffer packed;
  z_stream stream = {.next_in = (const Bytef *)bytes,
                     .avail_in = (uInt)size,
                     .next_out = (Bytef *)luaL_buffinitsize(L, &packed, room),
                     .avail_out = (uInt)room};
  // Slower levels gain almost nothing on floats.
  int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + (is_gzip ? 16 : 0),
                            MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
  if (status == Z_OK) status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) return luaL_error(L, "cannot compress: %s", zError(status));
  luaL_pushresultsize(&packed, stream.total_out);
  return 1;
}

static const char *lzma_cause(lzma_ret status) {
  switch (status) {
  case LZMA_STREAM_END: return NULL;
  case LZMA_OK:
  case LZMA_BUF_ERROR: return TRUNCATED;
  case LZMA_FORMAT_ERROR: return "the data are not in LZMA's format";
  case LZMA_MEM_ERROR: return "out of memory";
  default: return "the data are damaged";
  }
}

// from_lzma(bytes, size)
static int from_lzma(lua_State *L) {
  size_t length;
  const char *packed = luaL_checklstring(L, 1, &length);
  lua_Integer size = luaL_checkinteger(L, 2);
  if (size < 0 || size >= UINT_MAX) return refuse(L, "the data must be smaller than 4 GiB");
  luaL_Buffer bytes;
  lzma_stream stream = {.next_in = (const uint8_t *)packed,
                        .avail_in = length,
                        .next_out = (uint8_t *)luaL_buffinitsize(L, &bytes, (size_t)size + 1),
                        .avail_out = (size_t)size + 1};
  lzma_ret status = lzma_auto_decoder(&stream, UINT64_MAX, 0);
  if (status == LZMA_OK) status = lzma_code(&stream, LZMA_FINISH);
  lzma_end(&stream);
  return push_unpacked(L, &bytes, size, (lua_Integer)stream.total_out, lzma_cause(status),
                       stream.avail_in);
}

// to_lzma(bytes)
static int to_lzma(lua_State *L) {
  enum { HEADER_ROOM = 1024 };
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  size_t room = size + size / 8 + HEADER_ROOM;
  luaL_Buffer packed;
  lzma_stream stream = {.next_in = (const uint8_t *)bytes,
                        .avail_in = size,
                        .next_out = (uint8_t *)luaL_buffinitsize(L, &packed, room),
                        .avail_out = room};
  lzma_options_lzma options;
  lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
  lzma_ret status = lzma_alone_encoder(&stream, &options);
  if (status == LZMA_OK) status = lzma_code(&stream, LZMA_FINISH);
  lzma_end(&stream);
  if (status != LZMA_STREAM_END) return luaL_error(L, "cannot compress: %s", lzma_cause(status));
  luaL_pushresultsize(&packed, stream.total_out);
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
                                       {"deflate", deflate_bytes},
                                       {"from_lzma", from_lzma},
                                       {"to_lzma", to_lzma},
                                       {"read_text", read_text},
                                       {"parse_numbers", gs_parse_numbers},
                                       {"unpack_numbers", gs_unpack_numbers},
                                       {"pack_numbers", gs_pack_numbers},
                                       {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  return 1;
}
