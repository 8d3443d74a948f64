// What the tuner needs: its entries in the cache, and the comparison of its trials' results.
#include "engine/native/modules.h"
#include "runtime/cache.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void keep_problem(void *problem, const char *message) {
  snprintf(((gs_status *)problem)->message, sizeof(gs_status), "%s", message);
}

static gs_cache_key open_entry(lua_State *L, gs_cache *cache, gs_status *problem) {
  gs_cache_init(cache, (gs_warner){keep_problem, problem});
  return gs_cache_key_of(luaL_checkstring(L, 1));
}

// A cache that cannot be read is reported when the kernel is looked for.
static int recall(lua_State *L) {
  gs_cache cache;
  gs_status problem;
  gs_bytes text;
  gs_cache_key key = open_entry(L, &cache, &problem);
  if (!gs_cache_load(&cache, key, &text)) return 0;
  lua_pushlstring(L, text.data, text.size);
  free(text.data);
  return 1;
}

static int remember(lua_State *L) {
  gs_cache cache;
  gs_status problem = {""};
  gs_cache_key key = open_entry(L, &cache, &problem);
  gs_bytes text;
  text.data = (char *)luaL_checklstring(L, 2, &text.size);
  gs_cache_store(&cache, key, text);
  lua_pushstring(L, *problem.message ? problem.message : NULL);
  return 1;
}

static double field_difference(const gs_array *a, const gs_array *b, int field, double largest) {
  double widest_gap = 0;
  for (int64_t cell = 0; cell < a->cells; cell++) {
    gs_number first = gs_array_number(a, field, cell), second = gs_array_number(b, field, cell);
    if (!first.is_float && !second.is_float && first.integer != second.integer) return INFINITY;
    double x = gs_number_double(first), y = gs_number_double(second);
    if (isfinite(x)) largest = fmax(largest, fabs(x));
    if (x == y || (isnan(x) && isnan(y))) continue;
    if (!isfinite(x - y)) return INFINITY;
    widest_gap = fmax(widest_gap, fabs(x - y));
  }
  return widest_gap > 0 ? widest_gap / largest : 0;
}

static int difference(lua_State *L) {
  gs_array *a = gs_array_argument(L, 1), *b = gs_array_argument(L, 2);
  double most = a->cells == b->cells && a->field_count == b->field_count ? 0 : INFINITY;
  gs_array_read(L, a);
  gs_array_read(L, b);
  for (int field = 0; isfinite(most) && field < a->field_count; field++)
    most = fmax(most, field_difference(a, b, field, luaL_checknumber(L, 3)));
  lua_pushnumber(L, most);
  return 1;
}

const luaL_Reg gs_tuning_functions[] = {
    {"recall", recall}, {"remember", remember}, {"difference", difference}, {0}};
