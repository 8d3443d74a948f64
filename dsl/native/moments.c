// From moments to means and their errors.
#include "dsl/native/modules.h"
#include "templates/host/means.h"

// A stratum's cell starts with its moments.
static gs_moments_cell moments_at(lua_State *L, int index, int64_t cell) {
  gs_array *array = lua_touserdata(L, index);
  const char *bytes = gs_array_read(L, array);
  return *(const gs_moments_cell *)(bytes + cell * array->fields[0].cell_stride);
}

static int finish_tallies(lua_State *L) {
  gs_array_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const double *rows = gs_read_argument(L, 3);
  int64_t lanes = size > 0 ? size / gs_array_argument(L, 3)->cells : 1;
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    gs_finish_tally_cell(moments_at(L, 1, i), rows[i / lanes], means + i, errors + i);
  return 2;
}

static int finish_means(lua_State *L) {
  gs_array_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const int64_t *counts = gs_read_argument(L, 3);
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *spreads = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    gs_finish_mean_cell(moments_at(L, 1, i), (double)counts[i], means + i, errors + i, spreads + i);
  return 3;
}

static int finish_clusters(lua_State *L) {
  gs_array_argument(L, 1);
  gs_array_argument(L, 2);
  int64_t size = luaL_checkinteger(L, 3);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *samples = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    errors[i] = gs_error_of_clusters(moments_at(L, 1, i), moments_at(L, 2, i), samples + i);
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
  lua_pushnumber(L, totals->mean);
  lua_pushnumber(L, gs_error_of_strata(*totals));
  lua_pushnumber(L, totals->largest);
  return 3;
}

const luaL_Reg gs_moment_functions[] = {
    {"finish_tallies", finish_tallies},   {"finish_means", finish_means},
    {"finish_clusters", finish_clusters}, {"sum_strata", sum_strata},
    {"finish_strata", finish_strata},     {0},
};
