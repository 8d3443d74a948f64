// Prefix sums, and systematic resampling.
//
// Cells are summed in chunks, and the chunks' totals in a tree of groups. A prefix sum adds its
// offsets from the innermost out, just as the totals were made. So sums of floats never fall
// where the values are not negative, and a value of 0 leaves the sum exactly as it was.
#ifndef GS_BULK_SUMS_H
#define GS_BULK_SUMS_H

#include "templates/bulk/chunks.h"

enum { GS_GROUP_SIZE = 32, GS_MOST_LEVELS = 8 };

// A task takes a chunk.
typedef struct gs_sums {
  i64 tasks, cells;
  gs_column values;
  bool is_float;    // whether the sums are
  bool are_weights; // then a negative value counts as NaN
  int levels;
  // Each chunk's or group's total, and later its offset in the group above.
  gs_word *tree[GS_MOST_LEVELS];

  gs_column outcome; // for weights, the ends: how many draws go to a cell or an earlier one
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

GS_FN gs_word gs_summand(const gs_sums *sums, gs_word value) {
  if (!sums->are_weights) return value;
  if (!gs_holds_floats(sums->values)) value.f64 = (double)value.integer;
  if (value.f64 < 0) value.f64 = GS_NAN;
  return value;
}

GS_FN void gs_sum_chunks_task(const gs_sums *sums, i64 chunk) {
  gs_word cells[GS_CHUNK_CELLS], total = {0};
  gs_load_chunk(sums->values, chunk, sums->cells, cells);
  GS_UNROLL
  for (int i = 0; i < GS_CHUNK_CELLS; i++)
    total = gs_add_words(total, gs_summand(sums, cells[i]), sums->is_float);
  sums->tree[0][chunk] = total;
}

// A task takes a tile of members. It turns their totals into offsets in their groups, and gives
// each group's total.
typedef struct gs_sum_groups {
  i64 tasks, count;
  gs_word *members, *totals;
  bool is_float;
} gs_sum_groups;

GS_FN void gs_sum_groups_task(const gs_sum_groups *level, i64 tile) {
  const i64 end = gs_end_of_part(tile, GS_TILE_CELLS, level->count);
  for (i64 first = tile * GS_TILE_CELLS; first < end; first += GS_GROUP_SIZE) {
    gs_word total = {0};
    for (i64 member = first; member < first + GS_GROUP_SIZE && member < end; member++) {
      const gs_word own = level->members[member];
      level->members[member] = total;
      total = gs_add_words(total, own, level->is_float);
    }
    level->totals[first / GS_GROUP_SIZE] = total;
  }
}

// The `fma` keeps compilers from rounding in different ways. The last cell gets all draws even
// if the total is of no use, which the host finds out meanwhile.
GS_FN u32 gs_draws_up_to(const gs_sums *sums, double weight, double total, double scale) {
  const double draws = fma(weight, scale, sums->shift);
  return (u32)(weight < total && draws < sums->draws ? draws : sums->draws);
}

GS_FN void gs_finish_sums_task(const gs_sums *sums, i64 chunk) {
  gs_word cells[GS_CHUNK_CELLS], offsets[GS_MOST_LEVELS], in_chunk = {0};
  gs_load_chunk(sums->values, chunk, sums->cells, cells);
  const double total = sums->are_weights ? *sums->total : 1, scale = sums->draws / total;
  i64 member = chunk;
  GS_UNROLL
  for (int level = 0; level < GS_MOST_LEVELS; level++, member /= GS_GROUP_SIZE)
    offsets[level].bits = level < sums->levels ? sums->tree[level][member].bits : 0;
  GS_UNROLL
  for (int i = 0; i < GS_CHUNK_CELLS; i++) {
    gs_word sum = in_chunk = gs_add_words(in_chunk, gs_summand(sums, cells[i]), sums->is_float);
    GS_UNROLL
    for (int level = 0; level < GS_MOST_LEVELS; level++)
      sum = gs_add_words(offsets[level], sum, sums->is_float);
    cells[i].bits = sums->are_weights ? gs_draws_up_to(sums, sum.f64, total, scale) : sum.bits;
  }
  gs_store_chunk(sums->outcome, chunk, sums->cells, cells);
}

// A task finds the cells of a tile of draws. The last of `ends` is `draws`.
typedef struct gs_find_parents {
  i64 tasks, draws, cells;
  const u32 *ends;
  gs_column parents; // from 1
} gs_find_parents;

GS_FN void gs_find_parents_task(const gs_find_parents *find, i64 tile) {
  const i64 first = tile * GS_TILE_CELLS, end = gs_end_of_part(tile, GS_TILE_CELLS, find->draws);
  i64 cell = 0;
  for (i64 high = find->cells - 1; cell < high;) {
    const i64 middle = (cell + high) >> 1;
    if (find->ends[middle] > first)
      high = middle;
    else
      cell = middle + 1;
  }
  for (i64 draw = first; draw < end; draw++) {
    while (find->ends[cell] <= draw) cell++;
    const gs_word parent = {(u64)cell + 1};
    gs_store_cell(find->parents, draw, parent);
  }
}

#endif
