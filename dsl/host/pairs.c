#include "dsl/host/pairs.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef enum key_group { NUMBER, STRING, BOOLEAN, OTHER } key_group;

typedef struct sort_key {
  key_group group;
  bool is_float;
  int position; // in the unsorted list
  union {
    lua_Integer integer; // also of a boolean
    lua_Number number;
    struct {
      const char *bytes;
      size_t length;
    } string;
  } as;
} sort_key;

// Converting the integer to a float would round it.
static int compare_mixed(lua_Integer integer, lua_Number number) {
  lua_Integer whole;
  if (!lua_numbertointeger(number, &whole)) return number > 0 ? -1 : 1;
  return integer != whole ? COMPARE(integer, whole) : COMPARE((lua_Number)whole, number);
}

static int compare_strings(const sort_key *a, const sort_key *b) {
  size_t a_length = a->as.string.length, b_length = b->as.string.length;
  int order =
      memcmp(a->as.string.bytes, b->as.string.bytes, a_length < b_length ? a_length : b_length);
  return order ? order : COMPARE(a_length, b_length);
}

static int compare_keys(const void *left, const void *right) {
  const sort_key *a = left, *b = right;
  if (a->group != b->group) return COMPARE(a->group, b->group);
  if (a->group == STRING) return compare_strings(a, b);
  if (a->is_float && b->is_float) return COMPARE(a->as.number, b->as.number);
  if (a->is_float) return -compare_mixed(b->as.integer, a->as.number);
  if (b->is_float) return compare_mixed(a->as.integer, b->as.number);
  return COMPARE(a->as.integer, b->as.integer);
}

// Of the value on top of the stack.
static sort_key make_sort_key(lua_State *L, int position) {
  sort_key key = {.group = OTHER, .position = position, .as.integer = position};
  if (lua_type(L, -1) == LUA_TNUMBER) {
    key.group = NUMBER;
    key.is_float = !lua_isinteger(L, -1);
    if (key.is_float)
      key.as.number = lua_tonumber(L, -1);
    else
      key.as.integer = lua_tointeger(L, -1);
  } else if (lua_type(L, -1) == LUA_TSTRING) {
    key.group = STRING;
    key.as.string.bytes = lua_tolstring(L, -1, &key.as.string.length);
  } else if (lua_isboolean(L, -1)) {
    key.group = BOOLEAN;
    key.as.integer = lua_toboolean(L, -1);
  }
  return key;
}

void gs_pairs_push_keys(lua_State *L, int index) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, 4, NULL);
  lua_newtable(L);
  int unsorted = lua_gettop(L), count = 0;
  for (lua_pushnil(L); lua_next(L, index);) {
    lua_copy(L, -2, -1);
    lua_rawseti(L, unsorted, ++count);
  }

  sort_key *keys = lua_newuserdatauv(L, (size_t)count * sizeof *keys, 0);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, unsorted, i + 1);
    keys[i] = make_sort_key(L, i + 1);
    lua_pop(L, 1);
  }
  qsort(keys, (size_t)count, sizeof *keys, compare_keys);

  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, unsorted, keys[i].position);
    lua_rawseti(L, -2, i + 1);
  }
  lua_replace(L, unsorted);
  lua_pop(L, 1);
}

// The iterator's upvalues.
enum { KEYS = lua_upvalueindex(1), LAST_POSITION = lua_upvalueindex(2) };

static bool is_key_at(lua_State *L, int key, lua_Integer position) {
  lua_rawgeti(L, KEYS, position);
  bool is_same = lua_rawequal(L, key, -1);
  lua_pop(L, 1);
  return is_same;
}

static lua_Integer position_of(lua_State *L, int key) {
  if (lua_isnil(L, key)) return 0;
  lua_Integer last = lua_tointeger(L, LAST_POSITION);
  if (is_key_at(L, key, last)) return last;
  for (lua_Integer position = (lua_Integer)lua_rawlen(L, KEYS); position > 0; position--)
    if (is_key_at(L, key, position)) return position;
  return luaL_argerror(L, key, "not a key of this table");
}

// Like `next`, it answers by its arguments alone, so a walk can be resumed or repeated.
static int next_sorted(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  for (lua_Integer position = position_of(L, 2) + 1; lua_rawgeti(L, KEYS, position) != LUA_TNIL;
       position++) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, 1) != LUA_TNIL) {
      lua_pushinteger(L, position);
      lua_replace(L, LAST_POSITION);
      return 2;
    }
    lua_pop(L, 2);
  }
  return 1;
}

static int next_of_none(lua_State *L) {
  lua_pushnil(L);
  return 1;
}

static int metamethod_results(lua_State *L, int status, lua_KContext context) {
  (void)L;
  (void)status;
  (void)context;
  return 3;
}

static int sorted_pairs(lua_State *L) {
  luaL_checkany(L, 1);
  if (luaL_getmetafield(L, 1, "__pairs") != LUA_TNIL) {
    lua_pushvalue(L, 1);
    lua_callk(L, 1, 3, 0, metamethod_results);
    return 3;
  }
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_pushnil(L);
  if (!lua_next(L, 1)) {
    lua_pushcfunction(L, next_of_none);
    lua_pushvalue(L, 1);
    lua_pushnil(L);
    return 3;
  }
  gs_pairs_push_keys(L, 1);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, next_sorted, 2);
  lua_pushvalue(L, 1);
  lua_pushnil(L);
  return 3;
}

void gs_pairs_install(lua_State *L) {
  lua_register(L, "pairs", sorted_pairs);
}
