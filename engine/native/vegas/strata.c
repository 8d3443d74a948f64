// Shares a run's rows among VEGAS's strata.
#include "engine/native/modules.h"
#include "templates/host/allot.h"

#include <math.h>

// Each cell keeps this share of an even allotment, in case the pilot missed what lies in it.
static const double DEFENSIVE_SHARE = 0.1;
// And this share goes to the cells beside large jumps, where a step may hide from the pilot.
static const double JUMP_SHARE = 0.15;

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
  gs_allot_rows(gs_push_flat(L, GS_ELEMENT_I64, cells + 1), cells, rows, shares);
  return 1;
}

static int next_part(lua_State *L) {
  lua_pushinteger(
      L, gs_next_part(luaL_checkinteger(L, 1), luaL_checkinteger(L, 2), luaL_checkinteger(L, 3)));
  return 1;
}

const luaL_Reg gs_vegas_strata_functions[] = {
    {"strata_shares", strata_shares},
    {"allot_rows", allot_rows},
    {"next_part", next_part},
    {0},
};
