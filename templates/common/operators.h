// What reducers compute. An operator OP has the types OP_cell and OP_item, and the functions
// OP_identity(), OP_from_item(item), OP_add(cell, item), OP_combine(cell, cell) and the atomic
// OP_merge(address, cell). Cells are made of 8-byte words.
#ifndef GS_OPERATORS_H
#define GS_OPERATORS_H

#include "templates/common/atomic.h"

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

#endif
