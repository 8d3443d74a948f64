// The module "gpusim.filesystem", which engine/lua/meta/filesystem.lua describes.
#ifndef GS_ENGINE_NATIVE_FILESYSTEM_H
#define GS_ENGINE_NATIVE_FILESYSTEM_H

#include <lua.h>

int gs_open_filesystem(lua_State *L);

#endif
