// OP_add_group(cell, active, items) adds the items of a group's active lanes. They are combined in
// a fixed tree, so a total does not depend on the width of the CPU's vectors.
#ifndef GS_GROUP_OPERATORS_H
#define GS_GROUP_OPERATORS_H

#include "templates/common/operators.h"
#include "templates/cpu/group.h"

#define GS_GROUP_OPERATOR(op)                                                                      \
  GS_FN op##_cell op##_of_all(const op##_item *all) {                                              \
    op##_cell part[8];                                                                             \
    GS_SIMD                                                                                        \
    for (int i = 0; i < 8; i++)                                                                    \
      part[i] =                                                                                    \
          op##_combine(op##_combine(all[i], all[i + 8]), op##_combine(all[i + 16], all[i + 24]));  \
    return op##_combine(                                                                           \
        op##_combine(op##_combine(part[0], part[4]), op##_combine(part[2], part[6])),              \
        op##_combine(op##_combine(part[1], part[5]), op##_combine(part[3], part[7])));             \
  }                                                                                                \
  GS_GROUP_FN op##_cell op##_add_group(op##_cell cell, gs_mask active, const op##_item *items) {   \
    op##_item all GS_LANE_ARRAY;                                                                   \
    GS_EACH_LANE(i) {                                                                              \
      const op##_item item = items[i];                                                             \
      all[i] = gs_has_lane(active, i) ? item : op##_identity();                                    \
    }                                                                                              \
    return op##_combine(cell, op##_of_all(all));                                                   \
  }

GS_GROUP_OPERATOR(gs_sum_f64)
GS_GROUP_OPERATOR(gs_sum_i64)
GS_GROUP_OPERATOR(gs_min_f64)
GS_GROUP_OPERATOR(gs_max_f64)
GS_GROUP_OPERATOR(gs_min_i64)
GS_GROUP_OPERATOR(gs_max_i64)

#define GS_DEFINE_GROUP_REDUCER(name, op)                                                          \
  GS_FN void name##_reduce_group(gs_thread *t, gs_group_rows rows, gs_mask active,                 \
                                 const op##_item *items) {                                         \
    t->name.held = op##_add_group(t->name.held, active, items);                                    \
    t->name.is_present = true;                                                                     \
  }

#endif
