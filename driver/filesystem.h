// The module "gpusim.filesystem", which dsl/lua/meta/filesystem.lua describes.
#ifndef GS_DRIVER_FILESYSTEM_H
#define GS_DRIVER_FILESYSTEM_H

#include <lua.h>

int gs_open_filesystem(lua_State *L);

#endif
