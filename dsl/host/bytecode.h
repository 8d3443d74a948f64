// Tells Lua functions apart by their compiled form, where their lines are not enough.
#ifndef GS_DSL_HOST_BYTECODE_H
#define GS_DSL_HOST_BYTECODE_H

#include <lua.h>

// Replaces the Lua closure on top of the stack by its lua_dump, debug information included.
void gs_bytecode_dump(lua_State *L);

// The rank of the dumped `function` among those of the dumped `chunk`, in the order in which they
// start and with the main function as 0, or -1. Of several that agree in every instruction, line
// and name, and so behave alike, it is the first.
int gs_bytecode_rank(const char *chunk, const char *function);

#endif
