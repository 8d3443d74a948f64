// Lua's values, as the functions of native modules take and give them.
#ifndef GS_DSL_NATIVE_VALUES_H
#define GS_DSL_NATIVE_VALUES_H

#include "dsl/arrays/array.h"

#include <lauxlib.h>

// A zeroed userdata that `release` finalises.
void *gs_new_userdata(lua_State *L, size_t size, const char *type, lua_CFunction release);
// Raises the message as it is.
_Noreturn void gs_native_fail(lua_State *L, const char *message);
lua_Integer gs_integer_field(lua_State *L, int table, const char *name);
// These set a field of the table on top of the stack.
void gs_set_text(lua_State *L, const char *name, const char *text);
void gs_set_boolean(lua_State *L, const char *name, bool value);
void gs_set_integer(lua_State *L, const char *name, lua_Integer value);
// Pops a value, and adds it to the end of the list below it.
void gs_append(lua_State *L);
gs_array *gs_array_argument(lua_State *L, int index);
// The bytes of an array argument, and those of a new array with one axis.
const void *gs_read_argument(lua_State *L, int index);
void *gs_push_flat(lua_State *L, gs_element element, int64_t cells);
// NULL if the field is nil.
gs_array *gs_array_field_of(lua_State *L, int table, const char *name);

// Adds functions to the loaded module of this name, which may be new, and pushes it.
void gs_add_module(lua_State *L, const char *name, const luaL_Reg *functions);

#endif
