// From the sums of batches to values and errors.
#include "templates/host/batches.h"
#include "dsl/native/modules.h"

#include <math.h>

// NaN rows make the estimates of a segment NaN.
static int mark_unreached(lua_State *L) {
  gs_array *counts = gs_array_argument(L, 1);
  gs_array *offsets = gs_array_argument(L, 2);
  gs_array_read(L, offsets);
  double *rows = gs_array_write(L, counts);
  for (int64_t group = 0; group < counts->shape[0]; group++, rows += counts->shape[1]) {
    bool has_rows =
        gs_array_number(offsets, 0, group + 1).integer > gs_array_number(offsets, 0, group).integer;
    if (has_rows && *rows == 0) *rows = NAN;
  }
  return 0;
}

static int count_rows(lua_State *L) {
  gs_array *counts = gs_array_argument(L, 1);
  int64_t batches = counts->shape[1];
  int64_t first = luaL_checkinteger(L, 2);
  int64_t end = first + luaL_checkinteger(L, 3);
  gs_array *offsets = gs_array_test(L, 4);
  if (offsets) gs_array_read(L, offsets);
  double *rows = gs_array_write(L, counts);
  for (int64_t group = 0; group < counts->shape[0]; group++) {
    int64_t start = offsets ? gs_array_number(offsets, 0, group).integer : 0;
    int64_t stop = offsets ? gs_array_number(offsets, 0, group + 1).integer : end;
    int64_t from = first > start ? first : start;
    int64_t to = end < stop ? end : stop;
    for (int64_t batch = 0; batch < batches && from < to; batch++)
      rows[group * batches + batch] += (double)(gs_rows_in_batch(to - start, batch, batches) -
                                                gs_rows_in_batch(from - start, batch, batches));
  }
  return 0;
}

static int finish_batches(lua_State *L) {
  const double *sums = gs_read_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  const gs_array *counts = gs_array_argument(L, 3);
  const double *rows = gs_read_argument(L, 3);
  int64_t batches = counts->shape[1];
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    gs_finish_batched_cell(sums + i, size, rows + i / (size / counts->shape[0]) * batches, batches,
                           means + i, errors + i);
  return 2;
}

static int finish_ratios(lua_State *L) {
  const double *sums = gs_read_argument(L, 1), *weights = gs_read_argument(L, 2);
  int64_t size = luaL_checkinteger(L, 3), batches = luaL_checkinteger(L, 4);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    errors[i] = gs_error_of_ratio(sums + i, weights + i, size, batches);
  return 1;
}

static int finish_contrasts(lua_State *L) {
  const double *sums = gs_read_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  int64_t pairs = luaL_checkinteger(L, 3);
  double rows = luaL_checknumber(L, 4);
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++)
    gs_finish_contrasted_cell(sums + i, size, pairs, rows, means + i, errors + i);
  return 2;
}

const luaL_Reg gs_batch_functions[] = {
    {"count_rows", count_rows},
    {"mark_unreached", mark_unreached},
    {"finish_batches", finish_batches},
    {"finish_ratios", finish_ratios},
    {"finish_contrasts", finish_contrasts},
    {0},
};
