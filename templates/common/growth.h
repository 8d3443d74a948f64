// What a team of threads scans. A team, cpu/team.h or cuda/team.cuh, works through a list together.
#ifndef GS_GROWTH_H
#define GS_GROWTH_H

#include "templates/common/prelude.h"

// The function min(x + rise, cap). A chain of these is another, and sums and minima are such
// chains.
typedef struct gs_growth {
  double rise, cap;
} gs_growth;

GS_FN double gs_smaller(double a, double b) {
  return a < b ? a : b;
}

GS_FN gs_growth gs_growth_of(double rise, double cap) {
  const gs_growth growth = {rise, cap};
  return growth;
}

GS_FN double gs_grow(double x, gs_growth growth) {
  return gs_smaller(x + growth.rise, growth.cap);
}

GS_FN gs_growth gs_chain(gs_growth first, gs_growth then) {
  return gs_growth_of(first.rise + then.rise, gs_grow(first.cap, then));
}

// The chain of the threads that come before this one, and of all.
typedef struct gs_scanned {
  gs_growth before, all;
} gs_scanned;

#endif
