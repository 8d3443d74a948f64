// Prefix sums, and systematic resampling.
//
// Cells are summed in chunks, and the chunks' totals in a tree of groups. A prefix sum adds its
// offsets from the innermost out, just as the totals were made. So sums of floats never fall
// where the values are not negative, and a value of 0 leaves the sum exactly as it was.
#ifndef GS_BULK_SUMS_H
#define GS_BULK_SUMS_H

#include "templates/bulk/columns.h"

enum { GS_CHUNK_CELLS = 16, GS_GROUP_SIZE = 32, GS_MOST_LEVELS = 8, GS_DRAWS_A_TASK = 8 };

// A task takes a chunk.
typedef struct gs_sums {
  i64 tasks, cells;
  gs_column values;
  bool is_float;    // whether the sums are
  bool are_weights; // then a negative value counts as NaN
  int levels;
  // Each chunk's or group's total, and later its offset in the group above.
  gs_word *tree[GS_MOST_LEVELS];

  gs_word *prefix_sums; // the outcome; for weights it is `ends`
  u32 *ends;            // how many draws go to a cell or an earlier one
  const double *total;
  double draws, shift;
} gs_sums;

GS_FN gs_word gs_add_words(gs_word a, gs_word b, bool is_float) {
  if (is_float)
    a.f64 += b.f64;
  else
    a.bits += b.bits;
  return a;
}

GS_FN i64 gs_end_of_part(i64 part, i64 length, i64 count) {
  return (part + 1) * length < count ? (part + 1) * length : count;
}

GS_FN gs_word gs_summand(const gs_sums *sums, i64 cell) {
  gs_word value = gs_load_cell(sums->values, cell);
  if (!sums->are_weights) return value;
  if (!gs_holds_floats(sums->values)) value.f64 = (double)value.integer;
  if (value.f64 < 0) value.f64 = GS_NAN;
  return value;
}

GS_FN void gs_sum_chunks_task(const gs_sums *sums, i64 chunk) {
  const i64 end = gs_end_of_part(chunk, GS_CHUNK_CELLS, sums->cells);
  gs_word total = {0};
  for (i64 cell = chunk * GS_CHUNK_CELLS; cell < end; cell++)
    total = gs_add_words(total, gs_summand(sums, cell), sums->is_float);
  sums->tree[0][chunk] = total;
}

// A task takes a group: it turns the members' totals into offsets, and gives the group's total.
typedef struct gs_sum_groups {
  i64 tasks, count;
  gs_word *members, *totals;
  bool is_float;
} gs_sum_groups;

GS_FN void gs_sum_groups_task(const gs_sum_groups *level, i64 group) {
  gs_word *members = level->members + group * GS_GROUP_SIZE;
  const i64 count = level->count - group * GS_GROUP_SIZE;
  gs_word own[GS_GROUP_SIZE], total = {0};
  // All loads come first, so that a GPU waits for them only once.
  for (int i = 0; i < GS_GROUP_SIZE; i++) own[i].bits = i < count ? members[i].bits : 0;
  for (int i = 0; i < GS_GROUP_SIZE; i++) {
    if (i < count) members[i] = total;
    total = gs_add_words(total, own[i], level->is_float);
  }
  level->totals[group] = total;
}

// The `fma` keeps compilers from rounding in different ways. The last cell gets all draws even
// if the total is of no use, which the host finds out meanwhile.
GS_FN u32 gs_draws_up_to(const gs_sums *sums, double weight, double total, double scale) {
  const double draws = fma(weight, scale, sums->shift);
  return (u32)(weight < total && draws < sums->draws ? draws : sums->draws);
}

GS_FN void gs_finish_sums_task(const gs_sums *sums, i64 chunk) {
  gs_word offsets[GS_MOST_LEVELS], in_chunk = {0};
  const double total = sums->are_weights ? *sums->total : 1, scale = sums->draws / total;
  i64 member = chunk;
  GS_UNROLL
  for (int level = 0; level < GS_MOST_LEVELS; level++, member /= GS_GROUP_SIZE)
    offsets[level].bits = level < sums->levels ? sums->tree[level][member].bits : 0;
  const i64 end = gs_end_of_part(chunk, GS_CHUNK_CELLS, sums->cells);
  for (i64 cell = chunk * GS_CHUNK_CELLS; cell < end; cell++) {
    gs_word sum = in_chunk = gs_add_words(in_chunk, gs_summand(sums, cell), sums->is_float);
    GS_UNROLL
    for (int level = 0; level < GS_MOST_LEVELS; level++)
      sum = gs_add_words(offsets[level], sum, sums->is_float);
    if (sums->are_weights)
      sums->ends[cell] = gs_draws_up_to(sums, sum.f64, total, scale);
    else
      sums->prefix_sums[cell] = sum;
  }
}

// A task finds the cells of a few draws in a row. The last of `ends` is `draws`.
typedef struct gs_find_parents {
  i64 tasks, draws, cells;
  const u32 *ends;
  gs_column parents; // from 1
} gs_find_parents;

// The first cell from `low` to `high` whose end is above the draw. That of `high` is.
GS_FN i64 gs_bisect_ends(const u32 *ends, i64 low, i64 high, u32 draw) {
  while (low < high) {
    const i64 middle = (low + high) >> 1;
    if (GS_READ_ONLY(ends + middle) > draw)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

GS_FN void gs_find_parents_task(const gs_find_parents *find, i64 task) {
  const i64 first = task * GS_DRAWS_A_TASK, last_cell = find->cells - 1;
  const i64 end = gs_end_of_part(task, GS_DRAWS_A_TASK, find->draws);
  i64 cell = gs_bisect_ends(find->ends, 0, last_cell, (u32)first);
  for (i64 draw = first; draw < end; draw++) {
    // The next is seldom far, so the steps start small.
    i64 low = cell;
    for (i64 step = 1; GS_READ_ONLY(find->ends + cell) <= (u32)draw; step *= 2) {
      low = cell + 1;
      cell = cell + step < last_cell ? cell + step : last_cell;
    }
    cell = gs_bisect_ends(find->ends, low, cell, (u32)draw);
    const gs_word parent = {(u64)cell + 1};
    gs_store_cell(find->parents, draw, parent);
  }
}

#endif
