// What gpusim.trust.tails judges: figures of the stripes' largest deviations from the mean.
#include "dsl/native/modules.h"
#include "templates/common/extremes.h"

#include <math.h>

enum { STRIPES = 256, MOST_IN_TIP = 16, TIP_FOR_HEIGHT = 32 };

typedef struct deviations {
  double values[STRIPES];
  int count;
} deviations;

static const gs_extremes_cell *stripes_argument(lua_State *L) {
  const gs_array *array = gs_array_argument(L, 1);
  luaL_argcheck(L,
                array->cells >= STRIPES && array->fields[0].cell_stride == sizeof(gs_extremes_cell),
                1, "not the extremes of stripes");
  return gs_read_argument(L, 1);
}

static int range_of_stripes(lua_State *L) {
  const gs_extremes_cell *stripes = stripes_argument(L);
  gs_extremes_cell all = stripes[0];
  for (int i = 1; i < STRIPES; i++) {
    if (stripes[i].least < all.least) all.least = stripes[i].least;
    if (stripes[i].greatest > all.greatest) all.greatest = stripes[i].greatest;
  }
  lua_pushnumber(L, all.least);
  lua_pushnumber(L, all.greatest);
  return 2;
}

// From the arguments `stripes`, `mean` and `sign`. A stripe without samples has none.
static void read_deviations(lua_State *L, deviations *all) {
  const gs_extremes_cell *stripes = stripes_argument(L);
  double mean = luaL_checknumber(L, 2), sign = luaL_checknumber(L, 3);
  all->count = 0;
  for (int i = 0; i < STRIPES; i++) {
    double value = sign > 0 ? stripes[i].greatest : stripes[i].least;
    if (isfinite(value)) all->values[all->count++] = sign * (value - mean);
  }
}

// Puts the `wanted` largest values first, from the largest down.
static void sort_largest(deviations *all, int wanted) {
  double *values = all->values;
  for (int i = 1; i < all->count; i++) {
    double value = values[i];
    int place = i < wanted ? i : wanted - 1;
    if (place < i && value <= values[place]) continue;
    values[i] = values[place];
    for (; place > 0 && values[place - 1] < value; place--) values[place] = values[place - 1];
    values[place] = value;
  }
}

static void set_number(lua_State *L, const char *name, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, name);
}

// Hill's estimates. Some stripes hide a second large sample, which the expected ranks allow for.
static void set_slopes(lua_State *L, const deviations *all, double offset, int most) {
  double top = all->values[0] + offset, logs = 0, log_ranks = 0, slope = 0, tip_slope = 0;
  int place = 0;
  for (; place <= most && place < all->count && all->values[place] + offset > 1e-14 * top;
       place++) {
    double own = log((all->values[place] + offset) / top);
    double log_rank = log(-log(1 - (place + 0.5) / STRIPES));
    if (place > 0) slope = (logs - place * own) / (place * log_rank - log_ranks);
    if (place <= MOST_IN_TIP) tip_slope = slope;
    logs += own;
    log_ranks += log_rank;
  }
  gs_set_integer(L, "count", place - 1);
  set_number(L, "slope", slope);
  set_number(L, "tip_slope", tip_slope);
}

static int measure_tail(lua_State *L) {
  deviations all;
  read_deviations(L, &all);
  double offset = luaL_checknumber(L, 4), sum = 0;
  int most = (int)luaL_checkinteger(L, 5);
  sort_largest(&all, most < TIP_FOR_HEIGHT ? TIP_FOR_HEIGHT : most + 1);
  if (all.count == 0 || all.values[0] <= 0) return 0;
  double largest = all.values[0];
  for (int i = 0; i < all.count; i++) sum += (all.values[i] / largest) * (all.values[i] / largest);
  lua_createtable(L, 0, 6);
  set_number(L, "largest", largest);
  set_number(L, "root", largest * sqrt(sum));
  set_number(L, "tip_height",
             largest - all.values[(all.count < TIP_FOR_HEIGHT ? all.count : TIP_FOR_HEIGHT) - 1]);
  set_slopes(L, &all, offset, most);
  return 1;
}

static int variance_of_variance(lua_State *L) {
  deviations all;
  read_deviations(L, &all);
  double root = luaL_checknumber(L, 4), ordinary = luaL_checknumber(L, 5), sum = 0;
  for (int i = 0; i < all.count; i++) {
    double ratio = all.values[i] / root, excess = ratio * ratio - ordinary;
    if (excess > 0) sum += excess * excess;
  }
  lua_pushnumber(L, sum);
  return 1;
}

const luaL_Reg gs_tail_functions[] = {{"range_of_stripes", range_of_stripes},
                                      {"measure_tail", measure_tail},
                                      {"variance_of_variance", variance_of_variance},
                                      {0}};
