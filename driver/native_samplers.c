// The samplers' loops over bins, cells and direction vectors, which would be too slow in Lua.
#include "driver/native.h"

#include <math.h>

enum { SOBOL_BITS = 32, BYTE_VALUES = 256 };

// Each cell keeps this share of an even allotment, in case the pilot missed what lies in it.
static const double DEFENSIVE_SHARE = 0.1;

typedef struct bin {
  double edge, width;
} bin;

// Turns the means of (J f)^2 into each bin's claim on the new bins, taking groups of bins as one.
// False if there is nothing to go by.
static bool find_claims(const double *squares, int bins, int group, double alpha, double *claims,
                        double *means) {
  int groups = 0;
  double total = 0;
  for (int first = 0; first < bins; first += group, groups++) {
    int size = bins - first < group ? bins - first : group;
    double sum = 0;
    for (int i = 0; i < size; i++) sum += squares[first + i];
    total += means[groups] = size < group ? sum * group / size : sum;
  }
  double scale = 1 / (8 * total);
  if (!isnormal(scale) || groups == 1) return false;
  for (int g = 0; g < groups; g++) {
    double share =
        scale * (means[g > 0 ? g - 1 : g] + 6 * means[g] + means[g + 1 < groups ? g + 1 : g]);
    double damped = share > 0 ? (share - 1) / log(share) : 0;
    double claim = alpha == 1.5 ? damped * sqrt(damped) : pow(damped, alpha);
    for (int i = g * group; i < (g + 1) * group && i < bins; i++) claims[i] = claim;
  }
  return true;
}

// Moves the edges so that all bins have equal claims.
static void move_edges(bin *axis, int bins, const double *claims, double *edges) {
  double each = 0;
  for (int i = 0; i < bins; i++) each += claims[i];
  each /= bins;
  double passed = 0;
  int old = 0;
  for (int i = 1; i < bins; i++) {
    while (old < bins - 1 && passed + claims[old] <= each * i) passed += claims[old++];
    double rest = each * i - passed;
    edges[i] = axis[old].edge + (rest < claims[old] ? rest / claims[old] : 1) * axis[old].width;
  }
  for (int i = 1; i < bins; i++) axis[i].edge = edges[i];
  for (int i = 0; i < bins; i++) axis[i].width = axis[i + 1].edge - axis[i].edge;
}

static int refine_map(lua_State *L) {
  gs_array *map = gs_array_argument(L, 1);
  const double *squares = gs_array_read(L, gs_array_argument(L, 2));
  int group = (int)luaL_checkinteger(L, 3);
  double alpha = luaL_checknumber(L, 4);
  int bins = (int)map->shape[1] - 1;
  double *claims = lua_newuserdatauv(L, 2 * (size_t)bins * sizeof *claims, 0);
  bin *axis = gs_array_write(L, map);
  for (int64_t d = 0; d < map->shape[0]; d++, axis += bins + 1, squares += bins)
    if (find_claims(squares, bins, group, alpha, claims, claims + bins))
      move_edges(axis, bins, claims, claims + bins);
  return 0;
}

static int strata_shares(lua_State *L) {
  gs_array *errors = gs_array_argument(L, 1);
  const double *spreads = gs_array_read(L, errors);
  double beta = luaL_checknumber(L, 2);
  int64_t cells = errors->cells;
  double *shares = gs_array_write(L, gs_array_push(L, GS_ELEMENT_F64, 1, &cells));
  double total = 0;
  for (int64_t i = 0; i < cells; i++)
    total += shares[i] = spreads[i] > 0 ? pow(spreads[i], beta) : 0;
  double even = 1 / (double)cells;
  for (int64_t i = 0; i < cells; i++)
    shares[i] =
        isnormal(total) ? DEFENSIVE_SHARE * even + (1 - DEFENSIVE_SHARE) * shares[i] / total : even;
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
                                         {"strata_shares", strata_shares},
                                         {"allot_rows", allot_rows},
                                         {"sobol_tables", sobol_tables},
                                         {0}};
