// The exact operators for a group, as in group_operators.h.
#ifndef GS_GROUP_EXACT_H
#define GS_GROUP_EXACT_H

#include "templates/common/exact_moments.h"
#include "templates/cpu/group_moments.h"

GS_FN void gs_exact_halve(double *high, double *low, int half) {
  GS_SIMD
  for (int i = 0; i < half; i++) {
    const gs_exact_sum_cell sum = gs_two_sum(high[i], high[i + half]);
    high[i] = sum.high;
    low[i] = (low[i] + low[i + half]) + sum.low;
  }
}

// Uses up both arrays.
GS_FN gs_exact_sum_cell gs_exact_sum_of_all(double *high, double *low) {
  gs_exact_halve(high, low, 16);
  gs_exact_halve(high, low, 8);
  gs_exact_halve(high, low, 4);
  gs_exact_halve(high, low, 2);
  const gs_exact_sum_cell first = {high[0], low[0]}, second = {high[1], low[1]};
  return gs_exact_sum_combine(first, second);
}

GS_SHARED_FN gs_exact_sum_cell gs_exact_sum_add_group(gs_exact_sum_cell cell, gs_mask active,
                                                      const double *items) {
  double high GS_LANE_ARRAY, low GS_LANE_ARRAY;
  GS_EACH_LANE(i) {
    const double item = items[i];
    high[i] = GS_ZERO_IF_IDLE(item);
    low[i] = 0;
  }
  return gs_exact_sum_combine(cell, gs_exact_sum_of_all(high, low));
}

GS_GROUP_FN gs_exact_moments_cell gs_exact_moments_add_lanes(gs_exact_moments_cell cell,
                                                             gs_mask active, const double *items) {
  GS_EACH_LANE_OF(active, i) cell = gs_exact_moments_add(cell, items[i]);
  return cell;
}

GS_SHARED_FN gs_exact_moments_cell gs_exact_moments_add_group(gs_exact_moments_cell cell,
                                                              gs_mask active, const double *items) {
  double high GS_LANE_ARRAY, low GS_LANE_ARRAY;
  GS_EACH_LANE(i) {
    const double item = items[i];
    const gs_exact_sum_cell square = gs_two_product(GS_ZERO_IF_IDLE(item), GS_ZERO_IF_IDLE(item));
    high[i] = square.high;
    low[i] = square.low;
  }
  const gs_exact_sum_cell squares =
      gs_exact_sum_combine(cell.squares, gs_exact_sum_of_all(high, low));
  if (GS_IS_RARE(!gs_is_near(squares.high))) return gs_exact_moments_add_lanes(cell, active, items);
  cell.count.high += gs_count_of(active);
  cell.sum = gs_exact_sum_add_group(cell.sum, active, items);
  cell.squares = squares;
  return cell;
}

GS_GROUP_STRATUM_OPERATOR(gs_exact_stratum, gs_exact_moments)

#endif
