// Lua in, IR out.
#ifndef GS_DSL_EVAL_COMPILE_H
#define GS_DSL_EVAL_COMPILE_H

#include "codegen/ir/ir.h"

#include <lua.h>

// Evaluates the kernel that the table at `request` describes (see gpusim/backend/compiled.lua).
// Pushes a table of the lists `params`, `arrays` and `channels`, in the order of the program's
// slots, and `dependencies`. Throws on an error in the model.
gs_program *gs_compile_kernel(gs_context *context, lua_State *L, int request);

#endif
