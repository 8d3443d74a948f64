// Reads Lua functions in their compiled form: to tell them apart where their lines are not enough,
// and to find their arithmetic.
#ifndef GS_DSL_HOST_BYTECODE_H
#define GS_DSL_HOST_BYTECODE_H

#include <lua.h>
#include <stdbool.h>

// Replaces the Lua closure on top of the stack by its lua_dump, debug information included.
void gs_bytecode_dump(lua_State *L);

// The rank of the dumped `function` among those of the dumped `chunk`, in the order in which they
// start and with the main function as 0, or -1. Of several that agree in every instruction, line
// and name, and so behave alike, it is the first.
int gs_bytecode_rank(const char *chunk, const char *function);

typedef struct gs_bytecode_operand {
  int place; // its register, from 0, or -1 for a constant
  double constant;
} gs_bytecode_operand;

typedef struct gs_bytecode_arithmetic {
  int position;  // among the function's instructions
  int operation; // LUA_OPADD to LUA_OPIDIV
  int result;    // its register
  gs_bytecode_operand operands[2];
} gs_bytecode_arithmetic;

// Finds the next instruction after `found->position` that could make a NaN on this line of the
// dumped function.
bool gs_bytecode_next_arithmetic(const char *function, int line, gs_bytecode_arithmetic *found);

#endif
