// Moments whose rounded values do not depend on the order of the adds. There is no origin, since
// any choice of one would: the sums are wide enough for the cancellation instead.
#ifndef GS_EXACT_MOMENTS_H
#define GS_EXACT_MOMENTS_H

#include "templates/common/exact_sum.h"
#include "templates/common/stratum.h"
#include "templates/common/weighted_moments.h"

typedef struct {
  gs_exact_sum_cell count, sum, squares, far_squares;
} gs_exact_moments_cell;
typedef double gs_exact_moments_item;

GS_FN gs_exact_moments_cell gs_exact_moments_identity(void) {
  gs_exact_moments_cell none = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
  return none;
}

// `weighted` is the value times its weight.
GS_FN gs_exact_moments_cell gs_exact_add_square(gs_exact_moments_cell a, double value,
                                                gs_exact_sum_cell weighted) {
  const double unit = gs_unit_for(value);
  gs_exact_sum_cell square = gs_two_product(weighted.high * unit, value * unit);
  square.low += (weighted.low * unit) * (value * unit);
  if (unit == 1)
    a.squares = gs_exact_sum_combine(a.squares, square);
  else
    a.far_squares = gs_exact_sum_combine(a.far_squares, square);
  return a;
}

GS_FN gs_exact_moments_cell gs_exact_moments_add_with(gs_exact_moments_cell a, double value,
                                                      double weight) {
  const gs_exact_sum_cell weighted = gs_two_product(weight, value);
  a.count = gs_exact_sum_add(a.count, weight);
  a.sum = gs_exact_sum_combine(a.sum, weighted);
  return gs_exact_add_square(a, value, weighted);
}

// While the sum of squares stays within a factor of two, its growth is exact, and what was rounded
// away takes one more operation.
GS_FN gs_exact_moments_cell gs_exact_moments_add(gs_exact_moments_cell a, double value) {
  a.count.high += 1;
  a.sum = gs_exact_sum_add(a.sum, value);
  const double squares = fma(value, value, a.squares.high);
  const double growth = squares - a.squares.high;
  if (GS_IS_RARE(!(growth < a.squares.high)))
    return gs_exact_add_square(a, value, gs_exact_sum_from_item(value));
  a.squares.high = squares;
  a.squares.low += fma(value, value, -growth);
  return a;
}

GS_FN gs_exact_moments_cell gs_exact_moments_from_item(double value) {
  return gs_exact_moments_add(gs_exact_moments_identity(), value);
}

GS_FN gs_exact_moments_cell gs_exact_moments_combine(gs_exact_moments_cell a,
                                                     gs_exact_moments_cell b) {
  a.count = gs_exact_sum_combine(a.count, b.count);
  a.sum = gs_exact_sum_combine(a.sum, b.sum);
  a.squares = gs_exact_sum_combine(a.squares, b.squares);
  a.far_squares = gs_exact_sum_combine(a.far_squares, b.far_squares);
  return a;
}

GS_FN void gs_exact_moments_merge(gs_exact_moments_cell *to, gs_exact_moments_cell value) {
  if (value.count.high == 0) return;
  gs_exact_sum_merge(&to->count, value.count);
  gs_exact_sum_merge(&to->sum, value.sum);
  gs_exact_sum_merge(&to->squares, value.squares);
  if (value.far_squares.high != 0) gs_exact_sum_merge(&to->far_squares, value.far_squares);
}

GS_WEIGHTED_OPERATOR(gs_exact_weighted_moments, gs_exact_moments)
GS_STRATUM_OPERATOR(gs_exact_stratum, gs_exact_moments)

#endif
