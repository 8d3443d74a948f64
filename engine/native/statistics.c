// From reducers' cells to values and errors: the loops that would be too slow in Lua.
#include "engine/native/native.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int check_offsets(lua_State *L) {
  gs_array *offsets = gs_array_argument(L, 1);
  const void *bytes = gs_array_peek(L, offsets);
  const int64_t *wide = offsets->fields[0].element == GS_ELEMENT_I64 ? bytes : NULL;
  lua_Integer previous = gs_array_number(offsets, 0, 0).integer;
  bool has_single = false;
  lua_Integer first_empty = 0;
  if (previous != 0)
    gs_native_fail(
        L, lua_pushfstring(L, "the offsets of gs.segments must start at 0, not %I", previous));
  for (int64_t i = 1; i < offsets->cells; i++) {
    lua_Integer offset = wide ? wide[i] : gs_array_number(offsets, 0, i).integer;
    if (offset < previous)
      gs_native_fail(
          L, lua_pushfstring(
                 L, "the offsets of gs.segments must not decrease, but offset %I is %I after %I",
                 (lua_Integer)i + 1, offset, previous));
    has_single |= offset - previous == 1;
    if (offset == previous && !first_empty) first_empty = i;
    previous = offset;
  }
  lua_pushinteger(L, previous);
  lua_pushboolean(L, has_single);
  if (first_empty) lua_pushinteger(L, first_empty);
  return first_empty ? 3 : 2;
}

static int count_writes(lua_State *L) {
  lua_pushinteger(L, gs_array_argument(L, 1)->writes);
  return 1;
}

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

static int clamp(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  int64_t least = luaL_checkinteger(L, 2);
  int64_t greatest = luaL_checkinteger(L, 3);
  int64_t *values = gs_array_write(L, array);
  for (int64_t i = 0; i < array->cells; i++) {
    if (values[i] < least) values[i] = least;
    if (values[i] > greatest) values[i] = greatest;
  }
  return 0;
}

static int slice(lua_State *L) {
  gs_array *source = gs_array_argument(L, 1);
  int field = (int)luaL_checkinteger(L, 2) - 1;
  int64_t shape[GS_ARRAY_MAX_RANK];
  int rank = (int)luaL_len(L, 3);
  if (rank > GS_ARRAY_MAX_RANK)
    gs_native_fail(L,
                   "a result can have at most 8 axes, with those of its segments, lanes and bins");
  for (int axis = 0; axis < rank; axis++) {
    lua_rawgeti(L, 3, axis + 1);
    shape[axis] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  int64_t first = luaL_optinteger(L, 4, 0);
  int64_t run = luaL_optinteger(L, 5, INT64_MAX);
  int64_t stride = luaL_optinteger(L, 6, 0);
  const char *from = gs_array_read(L, source);
  gs_array *target = gs_array_push(L, source->fields[field].element, rank, shape);
  char *to = gs_array_write(L, target);
  size_t bytes = (size_t)gs_elements[source->fields[field].element].size;
  if (source->field_count == 1 && run >= target->cells) {
    if (target->cells > 0) memcpy(to, from + first * bytes, target->cells * bytes);
    return 1;
  }
  for (int64_t i = 0; i < target->cells; i++)
    memcpy(to + i * bytes,
           from + gs_array_locate(source, field, first + i / run * stride + i % run), bytes);
  return 1;
}

typedef struct entry {
  uint64_t sample;
  int64_t position;
} entry;

// A sample's own records were appended in order, so their positions break the tie.
static int by_sample(const void *first, const void *second) {
  const entry *a = first;
  const entry *b = second;
  if (a->sample != b->sample) return a->sample < b->sample ? -1 : 1;
  return a->position < b->position ? -1 : a->position > b->position;
}

static int sorted_records(lua_State *L) {
  const int64_t *records = (const int64_t *)gs_read_argument(L, 1) + 1;
  int64_t from = luaL_checkinteger(L, 2);
  int64_t count = luaL_checkinteger(L, 3) - from;
  int64_t words = 1 + luaL_len(L, 4);
  entry *entries = lua_newuserdatauv(L, (size_t)count * sizeof *entries, 0);
  for (int64_t i = 0; i < count; i++)
    entries[i] = (entry){(uint64_t)records[(from + i) * words], from + i};
  qsort(entries, (size_t)count, sizeof *entries, by_sample);
  int64_t *all = (int64_t *)gs_array_write(L, gs_array_argument(L, 1)) + 1;
  int64_t *sorted = lua_newuserdatauv(L, (size_t)(count * words) * sizeof *sorted, 0);
  for (int64_t i = 0; i < count; i++)
    memcpy(sorted + i * words, records + entries[i].position * words,
           (size_t)words * sizeof *sorted);
  memcpy(all + from * words, sorted, (size_t)(count * words) * sizeof *sorted);
  lua_newtable(L);
  for (int64_t field = 1; field < words; field++) {
    lua_rawgeti(L, 4, field);
    gs_element element = gs_element_named(lua_tostring(L, -1));
    lua_pop(L, 1);
    int64_t *column = gs_push_flat(L, element, from + count);
    for (int64_t i = 0; i < from + count; i++)
      memcpy(column + i, all + i * words + field, sizeof *column);
    lua_rawseti(L, -2, field);
  }
  return 1;
}

const luaL_Reg gs_statistics_functions[] = {
    {"check_offsets", check_offsets},
    {"count_writes", count_writes},
    {"count_rows", count_rows},
    {"mark_unreached", mark_unreached},
    {"finish_batches", finish_batches},
    {"finish_ratios", finish_ratios},
    {"finish_contrasts", finish_contrasts},
    {"clamp", clamp},
    {"slice", slice},
    {"sorted_records", sorted_records},
    {0},
};
