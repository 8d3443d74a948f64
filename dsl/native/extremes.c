// The loops over extremes that the checks on an error bar need.
#include "dsl/native/modules.h"

#include <math.h>
#include <stdlib.h>

enum { NEIGHBOURS = 8, LEAST_CONTRAST = 8 };

static int compare_falling(const void *a, const void *b) {
  double first = *(const double *)a;
  double second = *(const double *)b;
  return (first < second) - (first > second);
}

static int keep_finite(double *kept, const double *values, int count) {
  int found = 0;
  for (int i = 0; i < count; i++)
    if (isfinite(values[i])) kept[found++] = values[i];
  return found;
}

static int deviations(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  double mean = luaL_checknumber(L, 2);
  double sign = luaL_checknumber(L, 3);
  double *values = lua_newuserdatauv(L, array->cells * sizeof *values, 0);
  int count = keep_finite(values, gs_array_read(L, array), (int)array->cells);
  for (int i = 0; i < count; i++) values[i] = sign * (values[i] - mean);
  qsort(values, count, sizeof *values, compare_falling);
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushnumber(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int sharpest_change(const double *rises, int count) {
  int place = 0;
  double sharpest = 0;
  for (int i = 0; i < count; i++) {
    double before = fabs(rises[i] - rises[i > 0 ? i - 1 : i + 1]);
    double after = fabs(rises[i] - rises[i + 1 < count ? i + 1 : i - 1]);
    double change = before < after ? before : after;
    // At an end, the step's neighbour differs from it just as much.
    if (change > sharpest || (change == sharpest && fabs(rises[i]) > fabs(rises[place]))) {
      place = i;
      sharpest = change;
    }
  }
  return place;
}

// The jump at which the slope changes most, or 0 if that is like the changes nearby.
static double jump_in(const double *rises, int count) {
  if (count <= NEIGHBOURS) return 0;
  int place = sharpest_change(rises, count);
  int first = place + NEIGHBOURS < count ? place - NEIGHBOURS : count - 1 - 2 * NEIGHBOURS;
  if (first < 0) first = 0;
  double low = INFINITY;
  double high = -INFINITY;
  for (int i = first; i <= first + 2 * NEIGHBOURS && i < count; i++) {
    if (i == place) continue;
    low = fmin(low, rises[i]);
    high = fmax(high, rises[i]);
  }
  double jump = fabs(rises[place] - (low + high) / 2);
  return jump > LEAST_CONTRAST * (high - low) / 2 ? jump : 0;
}

static int largest_jump(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  int length = (int)luaL_checkinteger(L, 2);
  const double *profiles = gs_array_read(L, array);
  double *rises = lua_newuserdatauv(L, length * sizeof *rises, 0);
  double largest = 0;
  for (int64_t start = 0; start + length <= array->cells; start += length) {
    int count = keep_finite(rises, profiles + start, length) - 1;
    for (int i = 0; i < count; i++) rises[i] = rises[i + 1] - rises[i];
    largest = fmax(largest, jump_in(rises, count));
  }
  lua_pushnumber(L, largest);
  return 1;
}

const luaL_Reg gs_extreme_functions[] = {
    {"deviations", deviations}, {"largest_jump", largest_jump}, {0}};
