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

GS_FN gs_moments_cell gs_moments_add_group(gs_moments_cell cell, gs_mask active,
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

// Each lane has a cell of its own, which other threads share. A stale read only costs a merge.
GS_FN void gs_extremes_merge_group(gs_extremes_cell *cells, gs_mask active, const double *items) {
  gs_truth is_outside GS_LANE_ARRAY;
  GS_EACH_LANE(i) {
    is_outside[i] = gs_truth_of((items[i] < cells[i].least) | (items[i] > cells[i].greatest));
  }
  GS_EACH_LANE_OF(active &gs_mask_of(is_outside), i) {
    gs_extremes_merge(cells + i, gs_extremes_from_item(items[i]));
  }
}

#define GS_DEFINE_STRIPED_GROUP_REDUCER(name, batches)                                             \
  GS_FN void name##_reduce_group(gs_thread *t, u64 first, gs_mask active, const double *items) {   \
    gs_extremes_merge_group(t->name.cells + first % (batches), active, items);                     \
  }

#define GS_GROUP_STRATUM_OPERATOR(op, plain)                                                       \
  GS_FN op##_cell op##_add_group(op##_cell cell, gs_mask active, const double *items) {            \
    cell.moments = plain##_add_group(cell.moments, active, items);                                 \
    cell.extremes = gs_extremes_add_group(cell.extremes, active, items);                           \
    return cell;                                                                                   \
  }

GS_GROUP_STRATUM_OPERATOR(gs_stratum, gs_moments)

#endif
