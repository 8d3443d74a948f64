// Rounds the cells of exact operators to those of their ordinary twins.
//
// An exact sum's low part has rounding errors of its own if the terms span more than about 50
// binary orders. They depend on the order of the adds, so they must not decide a result's last bit.
// Sums often fall just on a tie, and so every rounding here has its steps at an irrational offset.
#ifndef GS_HOST_EXACT_H
#define GS_HOST_EXACT_H

#include "templates/common/exact_moments.h"

static const double GS_GOLDEN = 0.6180339887498949;

static inline double gs_rounded(gs_exact_sum_cell sum) {
  if (!isfinite(sum.high)) return sum.high;
  gs_exact_sum_cell tidy = gs_two_sum(sum.high, sum.low);
  return tidy.high + (tidy.low + fabs(tidy.high) * (GS_GOLDEN * 0x1p-70));
}

static inline gs_exact_sum_cell gs_times(gs_exact_sum_cell sum, double factor) {
  gs_exact_sum_cell product = gs_two_product(sum.high, factor);
  product.low += sum.low * factor;
  return product;
}

// Cancellation brings the low parts' errors to the fore, and leaves fewer bits that always agree.
static inline double gs_without_noise(gs_exact_sum_cell deviations, double squares) {
  double size = gs_rounded(deviations);
  double least_step = fmax(squares * 0x1p-80, fmin(size * 0x1p-14, squares * 0x1p-64));
  if (!(least_step > 0) || !isfinite(least_step)) return fmax(size, 0) + (size - size);
  double step = ldexp(1, ilogb(least_step));
  if (size > step * 0x1p50) return size;
  return fmax(floor(size / step + (1 - GS_GOLDEN)), 0) * step;
}

static inline gs_moments_cell gs_rounded_moments(gs_exact_moments_cell exact) {
  gs_moments_cell cell = gs_moments_identity();
  cell.count = gs_rounded(exact.count);
  if (cell.count == 0) return cell;
  double sum = gs_rounded(exact.sum);
  double mean = cell.origin = sum / cell.count;
  double unit = gs_unit_of_squares(exact.squares.high, exact.far_squares.high, 0);
  gs_exact_sum_cell squares =
      unit == 1 ? gs_exact_sum_combine(exact.squares, gs_times(exact.far_squares, 0x1p-900))
                : gs_exact_sum_combine(exact.far_squares, gs_times(exact.squares, 0x1p-900));
  // sum^2 / count is (sum + remainder) * mean, where the remainder is sum - count * mean.
  gs_exact_sum_cell remainder = gs_exact_sum_combine(exact.sum, gs_times(exact.count, -mean));
  gs_exact_sum_cell both = gs_exact_sum_combine(exact.sum, remainder);
  gs_exact_sum_cell deviations =
      gs_exact_sum_combine(squares, gs_times(gs_times(both, unit), -mean * unit));
  // The origin and the sum are to give the rounded sum back, which is exact for whole numbers.
  cell.sum = sum - mean * cell.count;
  *(unit == 1 ? &cell.squares : &cell.far_squares) =
      gs_without_noise(deviations, gs_rounded(squares));
  return cell;
}

static inline gs_stratum_cell gs_rounded_stratum(gs_exact_stratum_cell exact) {
  gs_stratum_cell cell = {gs_rounded_moments(exact.moments), exact.extremes};
  return cell;
}

#endif
