// What a compiled kernel took from the Lua state: a flat list of (kind, object, key, value).
#ifndef GS_DSL_EVAL_DEPENDENCIES_H
#define GS_DSL_EVAL_DEPENDENCIES_H

#include <lua.h>
#include <stdbool.h>

typedef enum gs_dependency {
  GS_ON_FIELD,
  GS_ON_UPVALUE,
  GS_ON_METATABLE,
  GS_ON_LENGTH,
  GS_ON_KEY_COUNT
} gs_dependency;

// Replaces the object and key on top of the stack by what they give now.
void gs_dependency_read(lua_State *L, gs_dependency kind);

// Where the first entry of the list at `index` begins that no longer gives its value, or 0.
int gs_first_changed_dependency(lua_State *L, int index);

#endif
