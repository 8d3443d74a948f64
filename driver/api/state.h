// A Lua state in which models can be loaded.
#ifndef GS_DRIVER_API_STATE_H
#define GS_DRIVER_API_STATE_H

#include <lua.h>

// NULL if memory ran out. Close it with lua_close.
lua_State *gs_state_new(void);

#endif
