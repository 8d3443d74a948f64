// Sobol's direction vectors, as tables for each byte of a point's number.
#include "engine/native/modules.h"
#include "runtime/runtime.h"

enum { SOBOL_BITS = 32, BYTE_VALUES = 256 };

static uint32_t reversed(uint32_t word) {
  uint32_t result = 0;
  for (int bit = 0; bit < SOBOL_BITS; bit++) result |= (word >> bit & 1) << (SOBOL_BITS - 1 - bit);
  return result;
}

static int sobol_tables(lua_State *L) {
  int dimensions = (int)luaL_checkinteger(L, 1);
  uint32_t *directions =
      lua_newuserdatauv(L, (size_t)dimensions * SOBOL_BITS * sizeof *directions, 0);
  gs_status status;
  if (!gs_sobol_directions(dimensions, directions, &status)) gs_native_fail(L, status.message);
  int64_t shape[] = {dimensions, SOBOL_BITS / 8, BYTE_VALUES};
  uint32_t *table = gs_array_write(L, gs_array_push(L, GS_ELEMENT_U32, GS_COUNT(shape), shape));
  for (int64_t i = 0; i < shape[0] * shape[1]; i++, table += BYTE_VALUES, directions += 8)
    for (int byte = 1; byte < BYTE_VALUES; byte++)
      table[byte] = table[byte & (byte - 1)] ^ reversed(directions[__builtin_ctz(byte)]);
  return 1;
}

const luaL_Reg gs_sobol_functions[] = {
    {"sobol_tables", sobol_tables},
    {0},
};
