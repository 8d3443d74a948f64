// Rounds the cells of exact operators to those of their ordinary twins.
//
// An exact sum's low part has rounding errors of its own if the terms span more than about 50
// binary orders. They depend on the order of the adds, so they must not decide a result's last bit.
// Sums often fall just on a tie, and so every rounding here has its steps at an irrational offset.
#include "dsl/native/modules.h"
#include "templates/common/exact_moments.h"

static const double GOLDEN = 0.6180339887498949;

static double rounded(gs_exact_sum_cell sum) {
  if (!isfinite(sum.high)) return sum.high;
  gs_exact_sum_cell tidy = gs_two_sum(sum.high, sum.low);
  return tidy.high + (tidy.low + fabs(tidy.high) * (GOLDEN * 0x1p-70));
}

static gs_exact_sum_cell times(gs_exact_sum_cell sum, double factor) {
  gs_exact_sum_cell product = gs_two_product(sum.high, factor);
  product.low += sum.low * factor;
  return product;
}

// Cancellation brings the low parts' errors to the fore, and leaves fewer bits that always agree.
static double without_noise(gs_exact_sum_cell deviations, double squares) {
  double size = rounded(deviations);
  double least_step = fmax(squares * 0x1p-80, fmin(size * 0x1p-14, squares * 0x1p-64));
  if (!(least_step > 0) || !isfinite(least_step)) return fmax(size, 0) + (size - size);
  double step = ldexp(1, ilogb(least_step));
  if (size > step * 0x1p50) return size;
  return fmax(floor(size / step + (1 - GOLDEN)), 0) * step;
}

static gs_moments_cell rounded_moments(gs_exact_moments_cell exact) {
  gs_moments_cell cell = gs_moments_identity();
  cell.count = rounded(exact.count);
  if (cell.count == 0) return cell;
  double sum = rounded(exact.sum);
  double mean = cell.origin = sum / cell.count;
  double unit = gs_unit_of_squares(exact.squares.high, exact.far_squares.high, 0);
  gs_exact_sum_cell squares =
      unit == 1 ? gs_exact_sum_combine(exact.squares, times(exact.far_squares, 0x1p-900))
                : gs_exact_sum_combine(exact.far_squares, times(exact.squares, 0x1p-900));
  // sum^2 / count is (sum + remainder) * mean, where the remainder is sum - count * mean.
  gs_exact_sum_cell remainder = gs_exact_sum_combine(exact.sum, times(exact.count, -mean));
  gs_exact_sum_cell both = gs_exact_sum_combine(exact.sum, remainder);
  gs_exact_sum_cell deviations =
      gs_exact_sum_combine(squares, times(times(both, unit), -mean * unit));
  // The origin and the sum are to give the rounded sum back, which is exact for whole numbers.
  cell.sum = sum - mean * cell.count;
  *(unit == 1 ? &cell.squares : &cell.far_squares) = without_noise(deviations, rounded(squares));
  return cell;
}

static int round_exact(lua_State *L) {
  enum { SUM, MOMENTS, WEIGHTED_MOMENTS, STRATUM };
  static const char *const names[] = {"exact_sum", "exact_moments", "exact_weighted_moments",
                                      "exact_stratum", NULL};
  const void *from = gs_read_argument(L, 1);
  gs_array *target = gs_array_argument(L, 2);
  int kind = luaL_checkoption(L, 3, NULL, names);
  luaL_argcheck(L, target->cells <= gs_array_argument(L, 1)->cells, 2, "too many cells");
  void *to = gs_array_write(L, target);
  for (int64_t i = 0; i < target->cells; i++) {
    if (kind == SUM) {
      ((double *)to)[i] = rounded(((const gs_exact_sum_cell *)from)[i]);
    } else if (kind == STRATUM) {
      gs_exact_stratum_cell cell = ((const gs_exact_stratum_cell *)from)[i];
      ((gs_stratum_cell *)to)[i] = (gs_stratum_cell){rounded_moments(cell.moments), cell.extremes};
    } else {
      ((gs_moments_cell *)to)[i] = rounded_moments(((const gs_exact_moments_cell *)from)[i]);
    }
  }
  return 0;
}

const luaL_Reg gs_exact_functions[] = {{"round_exact", round_exact}, {0}};
