// The module "gpusim.native.tuning". dsl/lua/meta/tuning.lua describes its functions.
#ifndef GS_DRIVER_NATIVE_TUNING_H
#define GS_DRIVER_NATIVE_TUNING_H

#include <lua.h>

int gs_open_tuning(lua_State *L);

#endif
