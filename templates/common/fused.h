// Multiply-adds.
#ifndef GS_FUSED_H
#define GS_FUSED_H

#include "templates/common/prelude.h"

// Without the instruction, the C library's fma would be far slower than rounding twice.
#if defined(__CUDACC__) || defined(__FP_FAST_FMA)
#define GS_HAS_FMA true
#else
#define GS_HAS_FMA false
#endif

GS_FN double gs_fma(double a, double b, double c) {
  return GS_HAS_FMA ? fma(a, b, c) : a * b + c;
}
GS_FN float gs_fmaf(float a, float b, float c) {
  return GS_HAS_FMA ? fmaf(a, b, c) : a * b + c;
}

#endif
