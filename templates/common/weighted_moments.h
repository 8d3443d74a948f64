// Moments of values that each have a weight.
#ifndef GS_WEIGHTED_MOMENTS_H
#define GS_WEIGHTED_MOMENTS_H

#include "templates/common/moments.h"

typedef struct {
  double value, weight;
} gs_weighted_item;

// Defines an operator that differs from `plain` in its items alone.
#define GS_WEIGHTED_OPERATOR(op, plain)                                                            \
  typedef plain##_cell op##_cell;                                                                  \
  typedef gs_weighted_item op##_item;                                                              \
  GS_FN op##_cell op##_identity(void) {                                                            \
    return plain##_identity();                                                                     \
  }                                                                                                \
  GS_FN op##_cell op##_add(op##_cell a, op##_item item) {                                          \
    return plain##_add_with(a, item.value, item.weight);                                           \
  }                                                                                                \
  GS_FN op##_cell op##_from_item(op##_item item) {                                                 \
    return op##_add(op##_identity(), item);                                                        \
  }                                                                                                \
  GS_FN op##_cell op##_combine(op##_cell a, op##_cell b) {                                         \
    return plain##_combine(a, b);                                                                  \
  }                                                                                                \
  GS_FN void op##_merge(op##_cell *to, op##_cell value) {                                          \
    plain##_merge(to, value);                                                                      \
  }

GS_WEIGHTED_OPERATOR(gs_weighted_moments, gs_moments)

#endif
