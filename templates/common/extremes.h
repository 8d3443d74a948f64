// The operator that keeps the least and the greatest value, for the checks on an error bar.
#ifndef GS_EXTREMES_H
#define GS_EXTREMES_H

#include "templates/common/operators.h"

typedef struct {
  double least, greatest;
} gs_extremes_cell;
typedef double gs_extremes_item;

GS_FN gs_extremes_cell gs_extremes_identity(void) {
  gs_extremes_cell none = {GS_INFINITY, -GS_INFINITY};
  return none;
}

GS_FN gs_extremes_cell gs_extremes_from_item(double value) {
  gs_extremes_cell one = {value, value};
  return one;
}

GS_FN gs_extremes_cell gs_extremes_combine(gs_extremes_cell a, gs_extremes_cell b) {
  a.least = gs_min_f64_combine(a.least, b.least);
  a.greatest = gs_max_f64_combine(a.greatest, b.greatest);
  return a;
}

GS_FN gs_extremes_cell gs_extremes_add(gs_extremes_cell a, double value) {
  return gs_extremes_combine(a, gs_extremes_from_item(value));
}

// Extremes soon stop changing, so most merges only read.
GS_FN void gs_extremes_merge(gs_extremes_cell *to, gs_extremes_cell value) {
  gs_word least, greatest;
  least.bits = gs_atomic_read((u64 *)&to->least);
  greatest.bits = gs_atomic_read((u64 *)&to->greatest);
  if (!GS_IS_RARE(value.least < least.f64 || value.greatest > greatest.f64)) return;
#ifdef __CUDACC__
  // Doubles of one sign are ordered like their bits, and integer atomics need no second try.
  const i64 low = __double_as_longlong(value.least), high = __double_as_longlong(value.greatest);
  if (value.least < least.f64 && low >= 0) atomicMin((i64 *)&to->least, low);
  if (value.least < least.f64 && low < 0) atomicMax((u64 *)&to->least, (u64)low);
  if (value.greatest > greatest.f64 && high >= 0) atomicMax((i64 *)&to->greatest, high);
  if (value.greatest > greatest.f64 && high < 0) atomicMin((u64 *)&to->greatest, (u64)high);
#else
  gs_min_f64_merge(&to->least, value.least);
  gs_max_f64_merge(&to->greatest, value.greatest);
#endif
}

#endif
