#include "dsl/eval/dependencies.h"

#include "dsl/arrays/array.h"

#include <math.h>

static lua_Integer length_of(lua_State *L, int object) {
  const gs_array *array = lua_istable(L, object) ? NULL : gs_array_test(L, object);
  return array ? array->shape[0] : (lua_Integer)lua_rawlen(L, object);
}

static lua_Integer count_keys(lua_State *L, int table) {
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
  return count;
}

void gs_dependency_read(lua_State *L, gs_dependency kind) {
  int object = lua_gettop(L) - 1;
  switch (kind) {
  case GS_ON_FIELD: lua_rawget(L, object); break;
  case GS_ON_UPVALUE: lua_getupvalue(L, object, (int)lua_tointeger(L, -1)); break;
  case GS_ON_LENGTH: lua_pushinteger(L, length_of(L, object)); break;
  case GS_ON_KEY_COUNT: lua_pushinteger(L, count_keys(L, object)); break;
  case GS_ON_METATABLE:
    if (!lua_getmetatable(L, object)) lua_pushnil(L);
    break;
  }
  lua_replace(L, object);
  lua_settop(L, object);
}

static bool top_two_are_identical(lua_State *L) {
  if (lua_type(L, -1) != LUA_TNUMBER || lua_type(L, -2) != LUA_TNUMBER)
    return lua_rawequal(L, -1, -2);
  double a = lua_tonumber(L, -1);
  double b = lua_tonumber(L, -2);
  if (isnan(a) && isnan(b)) return true;
  return lua_rawequal(L, -1, -2) && lua_isinteger(L, -1) == lua_isinteger(L, -2) &&
         !signbit(a) == !signbit(b);
}

int gs_first_changed_dependency(lua_State *L, int index) {
  index = lua_absindex(L, index);
  int top = lua_gettop(L);
  int changed = 0;
  for (int at = 1; !changed && lua_rawgeti(L, index, at) != LUA_TNIL; at += 4) {
    gs_dependency kind = (gs_dependency)lua_tointeger(L, -1);
    lua_rawgeti(L, index, at + 1);
    lua_rawgeti(L, index, at + 2);
    gs_dependency_read(L, kind);
    lua_rawgeti(L, index, at + 3);
    if (!top_two_are_identical(L)) changed = at;
    lua_settop(L, top);
  }
  lua_settop(L, top);
  return changed;
}
