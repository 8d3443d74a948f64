// From moments to means and their errors.
#include "dsl/native/modules.h"
#include "templates/common/stratum.h"

// A stratum's cell starts with its moments.
static gs_moments_cell moments_at(lua_State *L, int index, int64_t cell) {
  gs_array *array = lua_touserdata(L, index);
  const char *bytes = gs_array_read(L, array);
  return *(const gs_moments_cell *)(bytes + cell * array->fields[0].cell_stride);
}

// The root of the squared deviations from the mean, when `count` includes zeros that were not
// added.
static double root_of_deviations(gs_moments_cell cell, double count) {
  if (cell.count == 0) return 0;
  double gap = count > cell.count ? gs_moments_mean(cell) : 0;
  double unit = gs_unit_of_squares(cell.squares, cell.far_squares, gap);
  double between = (gap * unit) * (gap * unit) * (cell.count * (count - cell.count) / count);
  return sqrt(gs_moments_deviations(cell, unit) + between) / unit;
}

static int finish_tallies(lua_State *L) {
  gs_array_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const double *rows = gs_read_argument(L, 3);
  int64_t lanes = size > 0 ? size / gs_array_argument(L, 3)->cells : 1;
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++) {
    gs_moments_cell cell = moments_at(L, 1, i);
    double count = rows[i / lanes];
    if (count == 0) continue;
    means[i] = (cell.count == 0 ? 0 : cell.origin * cell.count + cell.sum) / count;
    errors[i] = count > 1 ? root_of_deviations(cell, count) / sqrt(count * (count - 1)) : NAN;
  }
  return 2;
}

static int finish_means(lua_State *L) {
  gs_array_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const int64_t *counts = gs_read_argument(L, 3);
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *spreads = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++) {
    gs_moments_cell cell = moments_at(L, 1, i);
    double count = (double)counts[i];
    means[i] = cell.count == 0 ? NAN : gs_moments_mean(cell);
    errors[i] =
        count > 1 ? root_of_deviations(cell, cell.count) / sqrt(cell.count * (count - 1)) : NAN;
    spreads[i] = errors[i] * sqrt(count);
  }
  return 3;
}

// A sample's adds sum to a weight b and have the mean m, and argument 2 has the moments of m with
// the weights b^2. The variance of the whole mean is the sum of b^2 (m - mean)^2 over (sum of b)^2.
static int finish_clusters(lua_State *L) {
  gs_array_argument(L, 1);
  gs_array_argument(L, 2);
  int64_t size = luaL_checkinteger(L, 3);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *samples = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++) {
    gs_moments_cell adds = moments_at(L, 1, i), clusters = moments_at(L, 2, i);
    double offset =
        (clusters.origin - adds.origin) + (clusters.sum / clusters.count - adds.sum / adds.count);
    double root =
        hypot(root_of_deviations(clusters, clusters.count), offset * sqrt(clusters.count));
    samples[i] = adds.count * adds.count / clusters.count;
    errors[i] =
        samples[i] > 1 + 1e-9 ? root * sqrt(samples[i] / (samples[i] - 1)) / adds.count : NAN;
  }
  return 2;
}

static int sum_strata(lua_State *L) {
  const gs_stratum_cell *cells = gs_read_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const double *rows = gs_array_test(L, 3) ? gs_read_argument(L, 3) : NULL;
  gs_strata_totals totals = {0};
  for (int64_t i = 0; i < size; i++) {
    gs_stratum_cell zeros = gs_stratum_from_item(0);
    zeros.moments.count = rows ? rows[i] - cells[i].moments.count : 0;
    bool has_zeros = zeros.moments.count != 0;
    totals = gs_add_stratum(totals, has_zeros ? gs_stratum_combine(cells[i], zeros) : cells[i]);
  }
  *(gs_strata_totals *)gs_push_flat(L, GS_ELEMENT_F64, sizeof totals / sizeof(double)) = totals;
  return 1;
}

static int finish_strata(lua_State *L) {
  const gs_strata_totals *totals = gs_read_argument(L, 1);
  double unit = gs_unit_of_squares(totals->variance, totals->far_variance, 0);
  lua_pushnumber(L, totals->mean);
  lua_pushnumber(L, sqrt(gs_squares_in_unit(totals->variance, totals->far_variance, unit)) / unit);
  lua_pushnumber(L, totals->largest);
  return 3;
}

const luaL_Reg gs_moment_functions[] = {
    {"finish_tallies", finish_tallies},   {"finish_means", finish_means},
    {"finish_clusters", finish_clusters}, {"sum_strata", sum_strata},
    {"finish_strata", finish_strata},     {0},
};
