// What the fuzzers run on each input, and the test of their corpus replays. A fault aborts.
#ifndef GS_TESTS_FUZZ_TARGETS_H
#define GS_TESTS_FUZZ_TARGETS_H

#include "dsl/arrays/npy.h"
#include "dsl/host/chunks.h"
#include "dsl/syntax/lexer.h"
#include "tests/unit/syntax_check.h"

#include <lauxlib.h>

// Tokens lie in order within the text, and so come to an end.
static inline void read_tokens(void *data) {
  gs_lexer *lexer = data;
  for (int end = 0, line = 1;;) {
    gs_token token = gs_lexer_next(lexer);
    CHECK(token.span.offset >= end && token.span.line >= line);
    end = token.span.offset + token.length;
    line = token.span.line;
    CHECK((size_t)end <= lexer->source->length);
    if (token.kind == GS_TOKEN_END_OF_TEXT) return;
    CHECK(token.length > 0);
    CHECK(gs_span_column(token.span) >= 1 && gs_span_excerpt(lexer->context, token.span));
  }
}

// `text` is followed by a zero byte. Each target returns whether the input was accepted.
static inline bool fuzz_lexer(const char *text, size_t length) {
  gs_context context = {0};
  gs_source source = {.name = "t.lua", .text = text, .length = length};
  gs_lexer lexer = gs_lexer_start(&context, &source);
  bool is_accepted = gs_protect(&context, read_tokens, &lexer);
  CHECK_THAT(is_accepted || strncmp(context.error, "t.lua:", 6) == 0, "%s", context.error);
  gs_context_free(&context);
  return is_accepted;
}

// The parser agrees with Lua's own, but for the limits of each.
static inline bool fuzz_parser(const char *text, size_t length) {
  gs_context context = {0};
  lua_State *L = luaL_newstate();
  bool is_accepted = try_parse(&context, text, length);
  bool lua_accepts = luaL_loadbufferx(L, text, length, "=t", "t") == LUA_OK;
  const char *message = !is_accepted ? context.error : lua_accepts ? "" : lua_tostring(L, -1);
  CHECK_THAT(is_accepted == lua_accepts || strstr(message, "too many") ||
                 strstr(message, "too long") || strstr(message, "overflow"),
             "%s", message);
  if (gs_chunks_load_text(L, "@t.lua", text, length, "t") && is_accepted)
    CHECK(gs_chunks_find_function(L, -1));
  lua_close(L);
  gs_context_free(&context);
  return is_accepted;
}

static inline int read_every_cell(lua_State *L) {
  const gs_array *array = gs_npy_push(L, lua_touserdata(L, 1), "t.npy");
  for (int field = 0; field < array->field_count; field++)
    for (int64_t cell = 0; cell < array->cells; cell++) gs_array_number(array, field, cell);
  return 0;
}

// A refusal names the file. Input that starts with a brace is a header's line and the data, since
// few mutations would keep the header's length right.
static inline bool fuzz_npy(const char *bytes, size_t length) {
  FILE *file = tmpfile();
  CHECK(file);
  if (bytes[0] == '{') {
    const uint32_t header_length = (uint32_t)strcspn(bytes, "\n") + 1;
    fputs("\x93NUMPY\3", file);
    fputc(0, file);
    for (int shift = 0; shift < 32; shift += 8) fputc((int)(header_length >> shift & 255), file);
  }
  CHECK(fwrite(bytes, 1, length, file) == length);
  rewind(file);
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, read_every_cell);
  lua_pushlightuserdata(L, file);
  bool is_accepted = lua_pcall(L, 1, 0, 0) == LUA_OK;
  CHECK_THAT(is_accepted || strstr(lua_tostring(L, -1), "t.npy"), "%s", lua_tostring(L, -1));
  lua_close(L);
  fclose(file);
  return is_accepted;
}

// libFuzzer's entry, for the target that the script `run` names.
#ifdef FUZZ_TARGET
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = calloc(size + 1, 1); // no larger, so that ASan sees a read past the zero byte
  CHECK(text);
  memcpy(text, data, size);
  FUZZ_TARGET(text, size);
  free(text);
  return 0;
}
#endif

#endif
