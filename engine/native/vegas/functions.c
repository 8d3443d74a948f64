// VEGAS's map, as Lua holds it: an array of bins for each axis.
#include "engine/native/modules.h"
#include "engine/native/vegas/map.h"

#include <math.h>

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

const luaL_Reg gs_vegas_map_functions[] = {
    {"refine_map", refine_map},
    {"pool_squares", pool_squares},
    {"heaviest_float", heaviest_float},
    {0},
};
