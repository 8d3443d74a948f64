// The search of gpusim.trust.jumps for a step in the profiles of extremes.
#include "dsl/native/modules.h"

#include <math.h>

enum { NEIGHBOURS = 8, LEAST_CONTRAST = 8 };

static int keep_finite(double *kept, const double *values, int count) {
  int found = 0;
  for (int i = 0; i < count; i++)
    if (isfinite(values[i])) kept[found++] = values[i];
  return found;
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

const luaL_Reg gs_extreme_functions[] = {{"largest_jump", largest_jump}, {0}};
