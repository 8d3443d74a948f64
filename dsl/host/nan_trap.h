// --trap-nan for code that Lua itself runs.
#ifndef GS_DSL_HOST_NAN_TRAP_H
#define GS_DSL_HOST_NAN_TRAP_H

#include <lua.h>

// trap_nan(is_on). While it is on, an operator or a C function that makes a NaN from numbers that
// are none raises an error.
int gs_nan_trap_switch(lua_State *L);

#endif
