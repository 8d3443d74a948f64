// The samplers' loops over bins, cells and direction vectors, which would be too slow in Lua.
#include "engine/native/native.h"
#include "engine/native/vegas_map.h"

#include <math.h>

enum { SOBOL_BITS = 32, BYTE_VALUES = 256 };

// Each cell keeps this share of an even allotment, in case the pilot missed what lies in it.
static const double DEFENSIVE_SHARE = 0.1;
// And this share goes to the cells beside large jumps, where a step may hide from the pilot.
static const double JUMP_SHARE = 0.15;

static double number_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  double number = luaL_checknumber(L, -1);
  lua_pop(L, 1);
  return number;
}

static int refine_map(lua_State *L) {
  gs_array *map = gs_array_argument(L, 1);
  gs_array *given = gs_array_test(L, 3);
  const double *squares = given ? gs_array_read(L, given) : NULL;
  gs_refinement how = {(int)number_field(L, 4, "group"), number_field(L, 4, "alpha"),
                       number_field(L, 4, "power"), number_field(L, 4, "even_share"),
                       number_field(L, 4, "narrowest")};
  int bins = (int)map->shape[1] - 1;
  double *scratch = lua_newuserdatauv(L, (3 * (size_t)bins + 1) * sizeof *scratch, 0);
  gs_bin *axis = gs_array_write(L, map);
  double *rests = gs_array_write(L, gs_array_argument(L, 2));
  for (int64_t d = 0; d < map->shape[0]; d++, axis += bins + 1, rests += bins + 1) {
    gs_refine_axis(axis, bins, squares ? squares + d * bins : NULL, how, scratch);
    for (int i = bins - 2; i >= 0; i--) rests[i] = rests[i + 1] + axis[i + 1].width;
    rests[bins] = axis[bins - 1].width;
  }
  return 0;
}

static int pool_squares(lua_State *L) {
  gs_array *given = gs_array_argument(L, 1);
  double *squares = gs_array_write(L, given);
  gs_array *earlier = gs_array_test(L, 2);
  const double *more = earlier ? gs_array_read(L, earlier) : NULL;
  for (int64_t i = 0; more && i < given->cells; i++) squares[i] += more[i];
  int bins = (int)given->shape[1];
  double power = 0;
  int most_hits = 0;
  for (int64_t d = 0; d < given->shape[0]; d++) {
    int hits = 0;
    power = fmax(power, gs_supported_power(squares + d * bins, bins, &hits));
    if (hits > most_hits) most_hits = hits;
  }
  lua_pushnumber(L, power);
  lua_pushinteger(L, most_hits);
  return 2;
}

static int heaviest_float(lua_State *L) {
  gs_array *map = gs_array_argument(L, 1);
  gs_array *given = gs_array_test(L, 3);
  int64_t d = luaL_checkinteger(L, 4) - 1;
  int bins = (int)map->shape[1] - 1;
  gs_spacing spacing = {number_field(L, 5, "relative"), number_field(L, 5, "least"),
                        number_field(L, 5, "from"), number_field(L, 5, "shift")};
  const gs_bin *axis = gs_array_read(L, map);
  const double *rests = gs_array_read(L, gs_array_argument(L, 2));
  const double *squares = given ? gs_array_read(L, given) : NULL;
  double roots = 0;
  lua_pushnumber(L, gs_heaviest_float(axis + d * (bins + 1), rests + d * (bins + 1), bins,
                                      squares ? squares + d * bins : NULL, spacing, &roots));
  lua_pushnumber(L, roots);
  return 2;
}

// Adds `share` to the shares, in proportion to the claims, or evenly if there are none.
static void add_shares(double *shares, const double *claims, int64_t cells, double share) {
  double total = 0;
  for (int64_t i = 0; i < cells; i++) total += claims[i];
  for (int64_t i = 0; i < cells; i++)
    shares[i] += isnormal(total) ? share * (claims[i] / total) : share / (double)cells;
}

// Each cell claims the squares of its mean's differences from its neighbours'. The list at
// `extents` has the cells on each axis; the first axis runs fastest.
static void claim_jumps(lua_State *L, int extents, const double *means, int64_t cells,
                        double *claims) {
  for (int64_t i = 0; i < cells; i++) claims[i] = 0;
  for (int64_t axis = 1, stride = 1; lua_geti(L, extents, axis) == LUA_TNUMBER; axis++) {
    int64_t extent = lua_tointeger(L, -1);
    for (int64_t i = 0; i < cells; i++) {
      if (i / stride % extent == extent - 1) continue;
      double jump = means[i + stride] - means[i];
      claims[i] += jump * jump;
      claims[i + stride] += jump * jump;
    }
    stride *= extent;
  }
}

static int strata_shares(lua_State *L) {
  gs_array *errors = gs_array_argument(L, 1);
  const double *spreads = gs_array_read(L, errors);
  double beta = luaL_checknumber(L, 2);
  gs_array *means = gs_array_test(L, 3);
  int64_t cells = errors->cells;
  lua_settop(L, 4);
  double *claims = lua_newuserdatauv(L, (size_t)cells * sizeof *claims, 0);
  if (means) claim_jumps(L, 4, gs_array_read(L, means), cells, claims);
  double *shares = gs_array_write(L, gs_array_push(L, GS_ELEMENT_F64, 1, &cells));
  if (means) add_shares(shares, claims, cells, JUMP_SHARE);
  for (int64_t i = 0; i < cells; i++) {
    claims[i] = spreads[i] > 0 ? pow(spreads[i], beta) : 0;
    shares[i] += DEFENSIVE_SHARE / (double)cells;
  }
  add_shares(shares, claims, cells, 1 - DEFENSIVE_SHARE - (means ? JUMP_SHARE : 0));
  return 1;
}

static int allot_rows(lua_State *L) {
  int64_t cells = luaL_checkinteger(L, 1);
  int64_t rows = luaL_checkinteger(L, 2);
  gs_array *given = gs_array_test(L, 3);
  const double *shares = given ? gs_array_read(L, given) : NULL;
  int64_t least = rows >= 2 * cells ? 2 : 1;
  int64_t spare = rows - least * cells;
  int64_t *offsets = gs_array_write(L, gs_array_push(L, GS_ELEMENT_I64, 1, &(int64_t){cells + 1}));
  double allotted = 0;
  for (int64_t i = 0; i < cells; i++) {
    allotted += (shares ? shares[i] : 1 / (double)cells) * (double)spare;
    offsets[i + 1] = least * (i + 1) + (allotted < (double)spare ? (int64_t)allotted : spare);
  }
  offsets[cells] = rows;
  return 1;
}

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

const luaL_Reg gs_sampler_functions[] = {{"refine_map", refine_map},
                                         {"pool_squares", pool_squares},
                                         {"heaviest_float", heaviest_float},
                                         {"strata_shares", strata_shares},
                                         {"allot_rows", allot_rows},
                                         {"sobol_tables", sobol_tables},
                                         {0}};
