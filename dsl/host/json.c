// gpusim.json: JSON text to Lua values, through Jansson.
#include "dsl/host/formats.h"

#include <jansson.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

static void push_value(lua_State *L, json_t *value, bool keeps_null);

static void push_object(lua_State *L, json_t *object, bool keeps_null) {
  const char *key;
  json_t *member;
  lua_newtable(L);
  json_object_foreach(object, key, member) {
    if (json_is_null(member) && !keeps_null) continue;
    push_value(L, member, keeps_null);
    lua_setfield(L, -2, key);
  }
}

static void push_list(lua_State *L, json_t *list, bool keeps_null) {
  lua_newtable(L);
  for (size_t i = 0; i < json_array_size(list); i++) {
    push_value(L, json_array_get(list, i), keeps_null);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

// Jansson caps the nesting.
static void push_value(lua_State *L, json_t *value, bool keeps_null) {
  luaL_checkstack(L, 2, NULL);
  switch (json_typeof(value)) {
  case JSON_OBJECT: push_object(L, value, keeps_null); break;
  case JSON_ARRAY: push_list(L, value, keeps_null); break;
  case JSON_STRING: lua_pushlstring(L, json_string_value(value), json_string_length(value)); break;
  case JSON_INTEGER: lua_pushinteger(L, json_integer_value(value)); break;
  case JSON_REAL: lua_pushnumber(L, json_real_value(value)); break;
  case JSON_NULL: lua_pushlightuserdata(L, NULL); break;
  default: lua_pushboolean(L, json_is_true(value)); break;
  }
}

static int push_root(lua_State *L) {
  push_value(L, lua_touserdata(L, 1), lua_toboolean(L, 2));
  return 1;
}

// decode(text, name, keeps_null)
static int decode(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length), *name = luaL_optstring(L, 2, "JSON");
  const bool keeps_null = lua_toboolean(L, 3);
  json_error_t problem;
  json_t *root = json_loadb(text, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
  if (!root) {
    const char *advice = "";
    if (json_error_code(&problem) == json_error_invalid_utf8) advice = "; save the file as UTF-8";
    if (strstr(problem.text, "\uFEFF"))
      advice = "; that is a byte order mark, which bytes.read_text removes from a file's start";
    lua_pushfstring(L, "%s:%d:%d: invalid JSON: %s%s", name, problem.line, problem.column,
                    problem.text, advice);
    return lua_error(L);
  }
  lua_pushcfunction(L, push_root);
  lua_pushlightuserdata(L, root);
  lua_pushboolean(L, keeps_null);
  int status = lua_pcall(L, 2, 1, 0);
  json_decref(root);
  return status == LUA_OK ? 1 : lua_error(L);
}

int gs_open_json(lua_State *L) {
  static const luaL_Reg functions[] = {{"decode", decode}, {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
  return 1;
}
