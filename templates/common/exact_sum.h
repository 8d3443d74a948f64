// A sum whose rounded value does not depend on the order of its terms. `high` is the ordinary sum,
// and `low` takes each of its rounding errors, which Knuth's two-sum finds exactly.
#ifndef GS_EXACT_SUM_H
#define GS_EXACT_SUM_H

#include "templates/common/atomic.h"

typedef struct {
  double high, low;
} gs_exact_sum_cell;
typedef double gs_exact_sum_item;

// A compiler must not fuse this addition with the multiplication that made a term. On the CPU,
// reproducible kernels are compiled without any fusing.
GS_FN double gs_unfused_add(double a, double b) {
#ifdef __CUDACC__
  return __dadd_rn(a, b);
#else
  return a + b;
#endif
}

GS_FN gs_exact_sum_cell gs_two_sum(double a, double b) {
  const double sum = gs_unfused_add(a, b);
  const double from_b = gs_unfused_add(sum, -a);
  gs_exact_sum_cell both = {sum, gs_unfused_add(a, from_b - sum) + gs_unfused_add(b, -from_b)};
  return both;
}

GS_FN gs_exact_sum_cell gs_two_product(double a, double b) {
  const double product = a * b;
  gs_exact_sum_cell both = {product, fma(a, b, -product)};
  return both;
}

GS_FN gs_exact_sum_cell gs_exact_sum_from_item(double value) {
  gs_exact_sum_cell one = {value, 0};
  return one;
}

GS_FN gs_exact_sum_cell gs_exact_sum_identity(void) {
  return gs_exact_sum_from_item(0);
}

GS_FN gs_exact_sum_cell gs_exact_sum_add(gs_exact_sum_cell a, double value) {
  gs_exact_sum_cell sum = gs_two_sum(a.high, value);
  sum.low += a.low;
  return sum;
}

GS_FN gs_exact_sum_cell gs_exact_sum_combine(gs_exact_sum_cell a, gs_exact_sum_cell b) {
  a.low += b.low;
  return gs_exact_sum_add(a, b.high);
}

// The atomic returns the sum that it met, which tells what it has rounded away. Terms that were
// f32 mostly lose nothing, and then take one atomic.
GS_FN void gs_exact_sum_merge(gs_exact_sum_cell *to, gs_exact_sum_cell value) {
  const double met = gs_atomic_fetch_add_f64(&to->high, value.high);
  const double lost = gs_two_sum(met, value.high).low + value.low;
  if (lost != 0) gs_atomic_add_f64(&to->low, lost);
}

#endif
