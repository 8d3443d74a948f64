// Moments, extremes and strata for a group, as in group_operators.h.
#ifndef GS_GROUP_MOMENTS_H
#define GS_GROUP_MOMENTS_H

#include "templates/common/stratum.h"
#include "templates/cpu/group_operators.h"

GS_GROUP_FN gs_moments_cell gs_moments_add_lanes(gs_moments_cell cell, gs_mask active,
                                                 const double *items) {
  GS_EACH_LANE_OF(active, i) cell = gs_moments_add(cell, items[i]);
  return cell;
}

GS_SHARED_FN gs_moments_cell gs_moments_add_group(gs_moments_cell cell, gs_mask active,
                                                  const double *items) {
  double deviations GS_LANE_ARRAY, squares GS_LANE_ARRAY;
  if (cell.count == 0) cell.origin = items[__builtin_ctz(active)];
  GS_EACH_LANE(i) {
    const double item = items[i];
    const double deviation = (gs_has_lane(active, i) ? item : cell.origin) - cell.origin;
    deviations[i] = deviation;
    squares[i] = deviation * deviation;
  }
  const double all_squares = cell.squares + gs_sum_f64_of_all(squares);
  if (GS_IS_RARE(!gs_is_near(all_squares)) &&
      (gs_max_f64_of_all(deviations) != 0 || gs_min_f64_of_all(deviations) != 0))
    return gs_moments_add_lanes(cell, active, items);
  cell.count += gs_count_of(active);
  cell.sum += gs_sum_f64_of_all(deviations);
  cell.squares = all_squares;
  return cell;
}

GS_FN gs_extremes_cell gs_extremes_add_group(gs_extremes_cell cell, gs_mask active,
                                             const double *items) {
  gs_truth is_outside GS_LANE_ARRAY;
  GS_EACH_LANE(i) is_outside[i] = gs_truth_of((items[i] < cell.least) | (items[i] > cell.greatest));
  GS_EACH_LANE_OF(active &gs_mask_of(is_outside), i) cell = gs_extremes_add(cell, items[i]);
  return cell;
}

// Each row has one of `count` cells, which other threads share. `common` is a range that lies
// within those of all cells, so only values outside it need a look at their own. It is found again
// after about as many of those as there are cells. A stale read only leaves it narrower.
GS_GROUP_FN gs_extremes_cell gs_extremes_merge_lanes(gs_extremes_cell *cells, u32 count,
                                                     gs_extremes_cell common, gs_group_rows rows,
                                                     gs_mask active, const double *items) {
  gs_truth is_outside GS_LANE_ARRAY;
  GS_EACH_LANE(i) {
    is_outside[i] = gs_truth_of((items[i] < common.least) | (items[i] > common.greatest));
  }
  GS_EACH_LANE_OF(active &gs_mask_of(is_outside), i) {
    const u32 own = gs_row_of_lane(rows, i) % count;
    gs_extremes_merge(cells + own, gs_extremes_from_item(items[i]));
    if (own > 0) continue;
    common = cells[0];
    for (u32 k = 1; k < count; k++) {
      common.least = gs_max_f64_combine(common.least, cells[k].least);
      common.greatest = gs_min_f64_combine(common.greatest, cells[k].greatest);
    }
  }
  return common;
}

// Also looks at idle lanes, which takes less than leaving them out.
GS_FN bool gs_is_any_outside(gs_extremes_cell range, const double *items) {
  typedef double vector GS_VECTOR;
  typedef i64 truths GS_VECTOR;
  enum { LANES = GS_VECTOR_BYTES / 8 };
  const vector *vectors = (const vector *)items;
  truths is_outside = {0};
  GS_UNROLL
  for (int k = 0; k < GS_GROUP / LANES; k++)
    is_outside |= (truths)(vectors[k] < range.least) | (truths)(vectors[k] > range.greatest);
  i64 any = 0;
  GS_UNROLL
  for (int k = 0; k < LANES; k++) any |= is_outside[k];
  return any;
}

#define GS_DEFINE_STRIPED_GROUP_REDUCER(name, batches)                                             \
  GS_FN void name##_reduce_group(gs_thread *t, gs_group_rows rows, gs_mask active,                 \
                                 const double *items) {                                            \
    if (GS_IS_RARE(gs_is_any_outside(t->name.held, items)))                                        \
      t->name.held =                                                                               \
          gs_extremes_merge_lanes(t->name.cells, batches, t->name.held, rows, active, items);      \
  }

#define GS_GROUP_STRATUM_OPERATOR(op, plain)                                                       \
  GS_FN op##_cell op##_add_group(op##_cell cell, gs_mask active, const double *items) {            \
    cell.moments = plain##_add_group(cell.moments, active, items);                                 \
    cell.extremes = gs_extremes_add_group(cell.extremes, active, items);                           \
    return cell;                                                                                   \
  }

GS_GROUP_STRATUM_OPERATOR(gs_stratum, gs_moments)

#endif
