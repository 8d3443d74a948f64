// What reducers compute. An operator OP has the types OP_cell and OP_item, and the functions
// OP_identity(), OP_from_item(item), OP_add(cell, item), OP_combine(cell, cell) and the atomic
// OP_merge(address, cell). Cells are made of 8-byte words.
#ifndef GS_OPERATORS_H
#define GS_OPERATORS_H

#include "templates/atomic.h"

#define GS_NUMBER_OPERATOR(op, type, identity, combined)                                           \
  typedef type op##_cell;                                                                          \
  typedef type op##_item;                                                                          \
  GS_FN type op##_identity(void) {                                                                 \
    return identity;                                                                               \
  }                                                                                                \
  GS_FN type op##_from_item(type item) {                                                           \
    return item;                                                                                   \
  }                                                                                                \
  GS_FN type op##_combine(type a, type b) {                                                        \
    return combined;                                                                               \
  }                                                                                                \
  GS_FN type op##_add(type a, type b) {                                                            \
    return combined;                                                                               \
  }

// An extreme soon stops changing, so most merges only read.
#define GS_EXTREME_OPERATOR(op, type, member, identity, combined)                                  \
  GS_NUMBER_OPERATOR(op, type, identity, combined)                                                 \
  GS_FN void op##_merge(type *to, type value) {                                                    \
    gs_word seen, best;                                                                            \
    do {                                                                                           \
      seen.bits = gs_atomic_read((u64 *)to);                                                       \
      best.member = op##_combine(seen.member, value);                                              \
    } while (best.bits != seen.bits &&                                                             \
             gs_atomic_swap_if((u64 *)to, seen.bits, best.bits) != seen.bits);                     \
  }

GS_NUMBER_OPERATOR(gs_sum_f64, double, 0, a + b)
GS_FN void gs_sum_f64_merge(double *to, double value) {
  gs_atomic_add_f64(to, value);
}

GS_NUMBER_OPERATOR(gs_sum_i64, i64, 0, (i64)((u64)a + (u64)b))
GS_FN void gs_sum_i64_merge(i64 *to, i64 value) {
  gs_atomic_add_i64(to, value);
}

GS_EXTREME_OPERATOR(gs_min_f64, double, f64, GS_INFINITY, b < a ? b : a)
GS_EXTREME_OPERATOR(gs_max_f64, double, f64, -GS_INFINITY, b > a ? b : a)
GS_EXTREME_OPERATOR(gs_min_i64, i64, integer, GS_I64_MAX, b < a ? b : a)
GS_EXTREME_OPERATOR(gs_max_i64, i64, integer, GS_I64_MIN, b > a ? b : a)

// Sums of (value - origin) and its square. The origin is one of the values, so a spread far
// smaller than the mean does not cancel away. It is infinite until something has been added.
typedef struct {
  double count, origin, sum, squares;
} gs_moments_cell;
typedef double gs_moments_item;

GS_FN gs_moments_cell gs_moments_identity(void) {
  gs_moments_cell none = {0, GS_INFINITY, 0, 0};
  return none;
}

GS_FN gs_moments_cell gs_moments_from_item(double value) {
  gs_moments_cell one = {1, value, 0, 0};
  return one;
}

GS_FN gs_moments_cell gs_moments_add(gs_moments_cell a, double value) {
  if (a.count == 0) a.origin = value;
  double deviation = value - a.origin;
  a.count += 1;
  a.sum += deviation;
  a.squares += deviation * deviation;
  return a;
}

GS_FN gs_moments_cell gs_moments_about(gs_moments_cell a, double origin) {
  double shift = a.origin - origin;
  a.origin = origin;
  a.squares += shift * (2 * a.sum + a.count * shift);
  a.sum += a.count * shift;
  return a;
}

GS_FN gs_moments_cell gs_moments_combine(gs_moments_cell a, gs_moments_cell b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  b = gs_moments_about(b, a.origin);
  a.count += b.count;
  a.sum += b.sum;
  a.squares += b.squares;
  return a;
}

// Adds a stratum's mean to totals[0], and the variance of that mean to totals[1].
GS_FN void gs_add_stratum(double *totals, gs_moments_cell cell) {
  if (cell.count == 0) return;
  double deviations = cell.squares - cell.sum * (cell.sum / cell.count);
  totals[0] += (cell.origin * cell.count + cell.sum) / cell.count;
  totals[1] += (deviations < 0 ? 0 : deviations) / (cell.count * (cell.count - 1));
}

// The first to arrive sets the origin, so no lock is needed.
GS_FN void gs_moments_merge(gs_moments_cell *to, gs_moments_cell value) {
  if (value.count == 0) return;
  gs_word unset, offered, origin;
  unset.f64 = GS_INFINITY;
  offered.f64 = value.origin;
  origin.bits = gs_atomic_swap_if((u64 *)&to->origin, unset.bits, offered.bits);
  if (origin.bits != unset.bits) value = gs_moments_about(value, origin.f64);
  gs_atomic_add_f64(&to->count, value.count);
  gs_atomic_add_f64(&to->sum, value.sum);
  gs_atomic_add_f64(&to->squares, value.squares);
}

#endif
