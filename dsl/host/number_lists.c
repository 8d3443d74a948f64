// gpusim.bytes: long lists of numbers, from text and to and from binary data.
#include "dsl/host/formats.h"
#include "support/number.h"

#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool is_blank(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

static const char *skip_blanks(const char *text) {
  while (is_blank(*text)) text++;
  return text;
}

// Pushes the number that the word at `word` is, and returns the word's end; or returns NULL.
static const char *push_word(lua_State *L, const char *word, const char *end) {
  enum { MOST_DIGITS = 18 };
  const char *first = word + (*word == '-' || *word == '+'), *after = first;
  lua_Integer integer = 0;
  for (; *after >= '0' && *after <= '9' && after - first < MOST_DIGITS; after++)
    integer = 10 * integer + (*after - '0');
  if (after > first && (after == end || is_blank(*after))) {
    lua_pushinteger(L, *word == '-' ? -integer : integer);
    return after;
  }
  char *rest;
  double real = strtod(word, &rest);
  if (rest == word || (rest != end && !is_blank(*rest))) return NULL;
  lua_pushnumber(L, real);
  return rest;
}

// From 0. It may be the length.
static size_t offset_at(lua_State *L, int argument, size_t length) {
  lua_Integer position = luaL_optinteger(L, argument, 1);
  luaL_argcheck(L, position >= 1 && (size_t)position - 1 <= length, argument, "outside the string");
  return (size_t)position - 1;
}

// Pushes the list that the caller gave for reuse, or a new one.
static void push_list(lua_State *L, int argument, int room) {
  if (lua_isnoneornil(L, argument)) {
    lua_createtable(L, room, 0);
    return;
  }
  luaL_checktype(L, argument, LUA_TTABLE);
  lua_pushvalue(L, argument);
}

// Of the list on top of the stack.
static void shorten(lua_State *L, lua_Integer count) {
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > count; i--) {
    lua_pushnil(L);
    lua_rawseti(L, -2, i);
  }
}

// parse_numbers(text [, position [, most [, list]]])
int gs_parse_numbers(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length), *end = text + length;
  const char *word = skip_blanks(text + offset_at(L, 2, length));
  lua_Integer most = luaL_optinteger(L, 3, LUA_MAXINTEGER);
  luaL_argcheck(L, most >= 0, 3, "negative");
  push_list(L, 4, most <= INT_MAX && most <= (end - word + 1) / 2 ? (int)most : 0);
  lua_Integer count = 0;
  while (count < most) {
    const char *after = push_word(L, word, end);
    if (!after) break;
    lua_rawseti(L, -2, ++count);
    word = skip_blanks(after);
  }
  shorten(L, count);
  lua_pushinteger(L, word - text + 1);
  return 2;
}

typedef struct number_format {
  char kind; // 'i', 'u' or 'f'
  int size;
  bool is_swapped;
} number_format;

static number_format format_at(lua_State *L, int argument) {
  static const char *const types[] = {"i8",  "i16", "i32", "i64", "u8", "u16",
                                      "u32", "u64", "f32", "f64", NULL};
  const char *text = luaL_checkstring(L, argument), *type = text + (*text == '<' || *text == '>');
  const char *const *known = types;
  while (*known && strcmp(*known, type) != 0) known++;
  luaL_argcheck(L, *known, argument, "a type such as 'u8', '<i32' or '>f64' expected");
  const char foreign = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
  return (number_format){*type, (int)strtol(type + 1, NULL, 10) / 8, *text == foreign};
}

typedef union number_bytes {
  char bytes[8];
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  float f32;
  double f64;
} number_bytes;

static void copy_bytes(char *to, const char *from, number_format format) {
  if (format.is_swapped) {
    for (int i = 0; i < format.size; i++) to[i] = from[format.size - 1 - i];
  } else if (format.size == 4) { // a size that the compiler knows needs no call
    memcpy(to, from, 4);
  } else if (format.size == 8) {
    memcpy(to, from, 8);
  } else {
    memcpy(to, from, (size_t)format.size);
  }
}

static lua_Integer integer_of(number_bytes number, number_format format) {
  if (format.size == 8) return number.i64;
  int64_t value = format.size == 1 ? number.i8 : format.size == 2 ? number.i16 : number.i32;
  return format.kind == 'u' ? value & (((int64_t)1 << 8 * format.size) - 1) : value;
}

// unpack_numbers(data, type [, position [, count [, stride [, list]]]])
int gs_unpack_numbers(lua_State *L) {
  size_t length;
  const char *data = luaL_checklstring(L, 1, &length);
  number_format format = format_at(L, 2);
  size_t offset = offset_at(L, 3, length);
  lua_Integer stride = luaL_optinteger(L, 5, format.size), left = (lua_Integer)(length - offset);
  luaL_argcheck(L, stride >= format.size, 5, "less than a number's size");
  lua_Integer most = left < format.size ? 0 : (left - format.size) / stride + 1;
  lua_Integer count = luaL_optinteger(L, 4, most);
  luaL_argcheck(L, count >= 0 && count <= most && count <= INT_MAX, 4, "the data are too short");
  push_list(L, 6, (int)count);
  shorten(L, count);
  for (lua_Integer i = 0; i < count; i++) {
    number_bytes number = {0};
    copy_bytes(number.bytes, data + offset + i * stride, format);
    if (format.kind == 'f')
      lua_pushnumber(L, format.size == 4 ? number.f32 : number.f64);
    else if (format.kind == 'u' && format.size == 8 && number.i64 < 0)
      lua_pushnumber(L, (double)(uint64_t)number.i64);
    else
      lua_pushinteger(L, integer_of(number, format));
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

// Takes the value on top of the stack. Returns false if it does not fit.
static bool encode(lua_State *L, number_format format, number_bytes *number) {
  if (lua_type(L, -1) != LUA_TNUMBER) return false;
  if (format.kind == 'f') {
    number->f64 = lua_tonumber(L, -1);
    return format.size == 8 || gs_number_store(GS_ELEMENT_F32, number, gs_number_real(number->f64));
  }
  int fits = 0;
  lua_Integer value = lua_tointegerx(L, -1, &fits);
  switch (format.size) {
  case 1: number->i8 = (int8_t)value; break;
  case 2: number->i16 = (int16_t)value; break;
  case 4: number->i32 = (int32_t)value; break;
  default: number->i64 = value;
  }
  return fits && integer_of(*number, format) == value && (format.kind == 'i' || value >= 0);
}

// pack_numbers(list, type)
int gs_pack_numbers(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  number_format format = format_at(L, 2);
  size_t count = lua_rawlen(L, 1), size = (size_t)format.size;
  luaL_Buffer data;
  char *to = luaL_buffinitsize(L, &data, count * size);
  for (size_t i = 0; i < count; i++, to += size) {
    number_bytes number = {0};
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    if (!encode(L, format, &number))
      return luaL_error(L, "entry %I of the list, %s, does not fit in %s", (lua_Integer)i + 1,
                        luaL_tolstring(L, -1, NULL), lua_tostring(L, 2));
    lua_pop(L, 1);
    copy_bytes(to, number.bytes, format);
  }
  luaL_pushresultsize(&data, count * size);
  return 1;
}
