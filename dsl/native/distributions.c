// The results of gs.covariance and gs.quantiles.
#include "dsl/native/modules.h"
#include "templates/host/covariance.h"
#include "templates/host/quantiles.h"

// finish_covariances(cells, is_exact, count, dim, name)
static int finish_covariances(lua_State *L) {
  const void *cells = lua_isnil(L, 1) ? NULL : gs_read_argument(L, 1);
  const int64_t count = luaL_checkinteger(L, 3);
  const int dim = (int)luaL_checkinteger(L, 4);
  const char *name = luaL_checkstring(L, 5);
  gs_covariances result;
  result.matrices = gs_push_flat(L, GS_ELEMENT_F64, count * dim * dim);
  result.means = gs_push_flat(L, GS_ELEMENT_F64, count * dim);
  result.counts = gs_push_flat(L, GS_ELEMENT_I64, count);
  result.effective_counts = gs_push_flat(L, GS_ELEMENT_F64, count);
  for (int64_t cell = 0; cell < count; cell++)
    if (!gs_finish_covariance(cells, lua_toboolean(L, 2), cell, dim, result))
      gs_native_fail(L, lua_pushfstring(L, GS_COVARIANCE_OVERFLOWS, name));
  return 4;
}

static _Noreturn void refuse_quantile(lua_State *L, const char *name, double level,
                                      gs_quantile found) {
  enum { ROOM_FOR_NUMBERS = 64 };
  const size_t size = sizeof GS_QUANTILE_OUT_OF_RANGE + strlen(name) + ROOM_FOR_NUMBERS;
  char *message = lua_newuserdatauv(L, size, 0);
  snprintf(message, size, GS_QUANTILE_OUT_OF_RANGE, level, name, found.lower, found.upper);
  gs_native_fail(L, message);
}

// finish_quantiles(weights, bounds, count, width, levels, name)
static int finish_quantiles(lua_State *L) {
  const double *weights = gs_read_argument(L, 1), *levels = gs_read_argument(L, 5);
  const gs_extremes_cell *bounds = gs_read_argument(L, 2);
  const int64_t count = luaL_checkinteger(L, 3), width = luaL_checkinteger(L, 4);
  const int64_t level_count = gs_array_argument(L, 5)->cells;
  const char *name = luaL_checkstring(L, 6);
  double *values = gs_push_flat(L, GS_ELEMENT_F64, count * level_count);
  double *lowers = gs_push_flat(L, GS_ELEMENT_F64, count * level_count);
  double *uppers = gs_push_flat(L, GS_ELEMENT_F64, count * level_count);
  double *totals = gs_push_flat(L, GS_ELEMENT_F64, count);
  bool is_crowded = false;
  for (int64_t cell = 0; cell < count; cell++) {
    const gs_bins bins = gs_bins_of_cell(weights, bounds, width, cell);
    if (!isfinite(bins.total)) gs_native_fail(L, lua_pushfstring(L, GS_WEIGHTS_OVERFLOW, name));
    totals[cell] = bins.total;
    for (int64_t i = 0; i < level_count; i++) {
      const gs_quantile found = gs_find_quantile(bins, levels[i]);
      if (found.is_out_of_range) refuse_quantile(L, name, levels[i], found);
      *values++ = found.value;
      *lowers++ = found.lower;
      *uppers++ = found.upper;
      is_crowded |= found.is_crowded;
    }
  }
  lua_pushboolean(L, is_crowded);
  return 5;
}

const luaL_Reg gs_distribution_functions[] = {
    {"finish_covariances", finish_covariances}, {"finish_quantiles", finish_quantiles}, {0}};
