// A stable merge sort. Each task finds its own part of a merge by bisection (a merge path).
#ifndef GS_BULK_SORT_H
#define GS_BULK_SORT_H

#include "templates/bulk/sums.h"

enum { GS_FIRST_RUN = 8 };

typedef struct __attribute__((aligned(16))) gs_keyed {
  u64 key;
  i64 row; // from 1
} gs_keyed;

// Keys are in the order of their numbers. Both zeros have one key, and NaN has the last.
GS_FN u64 gs_key_of(gs_word number, bool is_float) {
  const u64 sign = 1ULL << 63;
  if (!is_float) return number.bits ^ sign;
  if (number.f64 != number.f64) return ~0ULL;
  return number.f64 < 0 ? ~number.bits : number.bits | sign;
}

// A task makes one sorted run.
typedef struct gs_start_runs {
  i64 tasks, cells;
  gs_column values;
  gs_keyed *runs;
} gs_start_runs;

GS_FN void gs_start_runs_task(const gs_start_runs *start, i64 run) {
  const i64 first = run * GS_FIRST_RUN, count = start->cells - first;
  u64 keys[GS_FIRST_RUN];
  GS_UNROLL
  for (int i = 0; i < GS_FIRST_RUN; i++)
    keys[i] = i < count ? gs_key_of(gs_load_cell(start->values, first + i),
                                    gs_holds_floats(start->values))
                        : ~0ULL;
  GS_UNROLL
  for (int i = 0; i < GS_FIRST_RUN; i++) {
    int rank = 0;
    GS_UNROLL
    for (int other = 0; other < GS_FIRST_RUN; other++)
      rank += other < i ? keys[other] <= keys[i] : keys[other] < keys[i];
    const gs_keyed keyed = {keys[i], first + i + 1};
    if (i < count) start->runs[first + rank] = keyed;
  }
}

// Merges pairs of runs. A task writes `span` cells. Both lengths are powers of 2, and a span is
// no longer than a pair.
typedef struct gs_merge_runs {
  i64 tasks, cells, run_length, span;
  const gs_keyed *from;
  gs_keyed *to;
} gs_merge_runs;

GS_FN void gs_merge_runs_task(const gs_merge_runs *merge, i64 task) {
  const gs_keyed *from = merge->from;
  const i64 cells = merge->cells, length = merge->run_length, first = task * merge->span;
  const i64 pair = first & ~(2 * length - 1), done = first - pair;
  const i64 left_end = pair + length < cells ? pair + length : cells;
  const i64 right_end = left_end + length < cells ? left_end + length : cells;
  // Earlier tasks have taken so many cells of the two runs that left + right is this.
  const i64 both = pair + left_end + done;
  i64 left = both - right_end > pair ? both - right_end : pair;
  for (i64 most = first < left_end ? first : left_end; left < most;) {
    const i64 middle = (left + most) >> 1;
    if (from[middle].key <= from[both - middle - 1].key)
      left = middle + 1;
    else
      most = middle;
  }
  i64 right = both - left;
  gs_keyed on_left = from[left < cells ? left : 0], on_right = from[right < cells ? right : 0];
  for (i64 cell = first, end = gs_end_of_part(task, merge->span, cells); cell < end; cell++) {
    const bool takes_left = right == right_end || (left < left_end && on_left.key <= on_right.key);
    merge->to[cell] = takes_left ? on_left : on_right;
    const i64 next = takes_left ? ++left : ++right;
    const gs_keyed loaded = from[next < cells ? next : 0];
    if (takes_left)
      on_left = loaded;
    else
      on_right = loaded;
  }
}

#endif
