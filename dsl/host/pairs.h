// `pairs` in sorted key order, so that a model always gives the same kernel.
#ifndef GS_DSL_HOST_PAIRS_H
#define GS_DSL_HOST_PAIRS_H

#include <lua.h>

// Replaces the global `pairs`.
void gs_pairs_install(lua_State *L);

// Pushes a list of the raw keys of the table at `index`: numbers ascending, strings bytewise,
// false, true, then all others in no fixed order.
void gs_pairs_push_keys(lua_State *L, int index);

#endif
