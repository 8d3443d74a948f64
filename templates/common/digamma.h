// The digamma function, which is the derivative of lgamma.
#ifndef GS_DIGAMMA_H
#define GS_DIGAMMA_H

#include "templates/common/arithmetic.h"

// Reflection and recurrence lead to where the asymptotic series is good to 1e-16.
GS_FN double gs_digamma(double x) {
  double sum = 0;
  if (x <= 0) {
    sum = -GS_PI / tan(GS_PI * (x - floor(x)));
    x = 1 - x;
  }
  for (int step = 0; step < 16 && x < 16; step++) {
    sum -= 1 / x;
    x += 1;
  }
  const double s = 1 / (x * x);
  const double series =
      s * (1 / 12.0 - s * (1 / 120.0 - s * (1 / 252.0 - s * (1 / 240.0 - s * (1 / 132.0)))));
  return sum + log(x) - 0.5 / x - series;
}

GS_FN float gs_digammaf(float x) {
  return (float)gs_digamma((double)x);
}

#endif
