// From the sums of batches to values and errors.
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

static int64_t rows_in_batch(int64_t rows, int64_t batch, int64_t batches) {
  return rows / batches + (batch < rows % batches);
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
      rows[group * batches + batch] += (double)(rows_in_batch(to - start, batch, batches) -
                                                rows_in_batch(from - start, batch, batches));
  }
  return 0;
}

// A power of two that brings values of this size to where their squares fit a double.
static double scale_for(double total) {
  double size = fabs(total);
  return size > 0x1p300 ? 0x1p-600 : size > 0 && size < 0x1p-300 ? 0x1p600 : 1;
}

static void finish_batched_cell(const double *sums, int64_t stride, const double *rows,
                                int64_t batches, double *mean, double *error) {
  double total = 0;
  double count = 0;
  double used = 0;
  for (int64_t b = 0; b < batches; b++) {
    total += sums[b * stride];
    count += rows[b];
    used += rows[b] > 0;
  }
  if (count == 0) return;
  *mean = total / count;
  double scale = scale_for(total);
  double deviations = 0;
  for (int64_t b = 0; b < batches; b++) {
    double deviation = (sums[b * stride] - rows[b] * *mean) * scale;
    if (rows[b] > 0) deviations += deviation * deviation / rows[b];
  }
  *error = used > 1 ? sqrt(deviations / (used - 1) / count) / scale : NAN;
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
    finish_batched_cell(sums + i, size, rows + i / (size / counts->shape[0]) * batches, batches,
                        means + i, errors + i);
  return 2;
}

// The ratio of two batched sums, by the delta method. Batches without weight say nothing of it.
static int finish_ratios(lua_State *L) {
  const double *sums = gs_read_argument(L, 1), *weights = gs_read_argument(L, 2);
  int64_t size = luaL_checkinteger(L, 3), end = size * luaL_checkinteger(L, 4);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size; i++) {
    double total = 0, weight = 0, used = 0, largest = 0, squares = 0;
    for (int64_t at = i; at < end; at += size) {
      total += sums[at];
      weight += weights[at];
      used += weights[at] != 0;
      largest = fmax(largest, fabs(sums[at]));
    }
    double scale = scale_for(largest);
    for (int64_t at = i; at < end; at += size) {
      double residual = (sums[at] - weights[at] * (total / weight)) * scale;
      squares += residual * residual;
    }
    errors[i] = used > 1 ? sqrt(squares * used / (used - 1)) / scale / weight : NAN;
  }
  return 1;
}

static int finish_contrasts(lua_State *L) {
  const double *sums = gs_read_argument(L, 1);
  int64_t size = luaL_checkinteger(L, 2);
  int64_t pairs = luaL_checkinteger(L, 3);
  double rows = luaL_checknumber(L, 4);
  double *means = gs_push_flat(L, GS_ELEMENT_F64, size);
  double *errors = gs_push_flat(L, GS_ELEMENT_F64, size);
  for (int64_t i = 0; i < size && rows > 0; i++) {
    double total = sums[2 * pairs * size + i];
    for (int64_t batch = 0; batch < 2 * pairs; batch++) total += sums[batch * size + i];
    double scale = scale_for(total);
    double variance = 0;
    for (int64_t pair = 0; pair < pairs; pair++) {
      double contrast = (sums[2 * pair * size + i] - sums[(2 * pair + 1) * size + i]) * scale;
      variance += contrast * contrast;
    }
    means[i] = total / rows;
    errors[i] = sqrt(variance) / scale / rows;
  }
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
