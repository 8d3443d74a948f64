#include "dsl/native/values.h"

#include <stdlib.h>
#include <string.h>

void *gs_new_userdata(lua_State *L, size_t size, const char *type, lua_CFunction release) {
  void *data = memset(lua_newuserdatauv(L, size, 1), 0, size);
  if (luaL_newmetatable(L, type) && release) {
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  return data;
}

void gs_native_fail(lua_State *L, const char *message) {
  lua_pushstring(L, message);
  lua_error(L);
  abort(); // lua_error does not return, but is not declared so
}

lua_Integer gs_integer_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

void gs_set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}

void gs_set_boolean(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

void gs_set_integer(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

void gs_append(lua_State *L) {
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

gs_array *gs_array_argument(lua_State *L, int index) {
  gs_array *array = gs_array_test(L, index);
  if (!array) gs_native_fail(L, "internal error in gpusim: an array was expected");
  return array;
}

void *gs_push_flat(lua_State *L, gs_element element, int64_t cells) {
  return gs_array_write(L, gs_array_push(L, element, 1, &cells));
}

const void *gs_read_argument(lua_State *L, int index) {
  return gs_array_read(L, gs_array_argument(L, index));
}

gs_array *gs_array_field_of(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  gs_array *array = gs_array_test(L, -1);
  lua_pop(L, 1);
  return array;
}

void gs_add_module(lua_State *L, const char *name, const luaL_Reg *functions) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  luaL_getsubtable(L, -1, name);
  luaL_setfuncs(L, functions, 0);
  lua_remove(L, -2);
}
