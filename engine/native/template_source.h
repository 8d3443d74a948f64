// The source of kernels that are the same for every model.
#ifndef GS_ENGINE_NATIVE_TEMPLATE_SOURCE_H
#define GS_ENGINE_NATIVE_TEMPLATE_SOURCE_H

#include <lua.h>

// Pushes a template with all that it includes, and returns that text.
const char *gs_push_cuda_template(lua_State *L, const char *path);

#endif
