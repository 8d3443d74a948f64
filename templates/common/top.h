// gs.top: the greatest values in descending order, in one copy that all threads share. A cell's
// places are its batches. Each place keeps the greatest value that has reached it, and passes the
// other one on, so the outcome is the same in any order and needs no lock.
#ifndef GS_TOP_H
#define GS_TOP_H

#include "templates/common/operators.h"

GS_EXTREME_OPERATOR(gs_top, double, f64, -GS_INFINITY, b > a ? b : a)

GS_FN double gs_top_read(const double *place) {
  gs_word held;
  held.bits = gs_atomic_read((const u64 *)place);
  return held.f64;
}

// An atomic maximum, which returns what the place held before.
GS_FN double gs_top_raise(double *place, double value) {
  gs_word offered, met;
  offered.f64 = value;
#ifdef __CUDACC__
  // Doubles of one sign are ordered like their bits, and integer atomics need no second try.
  if (offered.integer >= 0)
    met.integer = atomicMax((i64 *)place, offered.integer);
  else
    met.bits = atomicMin((u64 *)place, offered.bits);
#else
  do met.f64 = gs_top_read(place);
  while (value > met.f64 && gs_atomic_swap_if((u64 *)place, met.bits, offered.bits) != met.bits);
#endif
  return met.f64;
}

// Returns what the last place has held. Places only rise, so no value up to that will ever count.
GS_FN double gs_top_insert(double *first, u64 stride, u32 places, double value) {
  double *const last = first + (places - 1) * stride;
  double least = gs_top_read(last);
  GS_NO_UNROLL
  for (double *place = first; value > least && place <= last; place += stride) {
    if (value > gs_top_read(place)) value = gs_min_f64_combine(value, gs_top_raise(place, value));
    least = gs_top_read(last);
  }
  return least;
}

#endif
