// Lua's arithmetic, where C's operators mean something else.
#ifndef GS_ARITHMETIC_H
#define GS_ARITHMETIC_H

#include "templates/common/prelude.h"

GS_FN i64 gs_add(i64 a, i64 b) {
  return (i64)((u64)a + (u64)b);
}
GS_FN i64 gs_sub(i64 a, i64 b) {
  return (i64)((u64)a - (u64)b);
}
GS_FN i64 gs_mul(i64 a, i64 b) {
  return (i64)((u64)a * (u64)b);
}
GS_FN i64 gs_neg(i64 a) {
  return gs_sub(0, a);
}
GS_FN i64 gs_abs(i64 a) {
  return a < 0 ? gs_neg(a) : a;
}
GS_FN i64 gs_rem(i64 a, i64 b) {
  return b == -1 ? 0 : a % b;
}

GS_FN i64 gs_floor_div(i64 a, i64 b) {
  if (b == -1) return gs_neg(a);
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

GS_FN i64 gs_mod(i64 a, i64 b) {
  i64 rest = gs_rem(a, b);
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

GS_FN i64 gs_shl(i64 a, i64 by) {
  if (by <= -64 || by >= 64) return 0;
  return (i64)(by < 0 ? (u64)a >> -by : (u64)a << by);
}

GS_FN i64 gs_shr(i64 a, i64 by) {
  return gs_shl(a, gs_neg(by));
}

#define GS_FLOAT_ARITHMETIC(real, f)                                                               \
  GS_FN real gs_float_mod##f(real a, real b) {                                                     \
    real rest = fmod##f(a, b);                                                                     \
    return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;                               \
  }                                                                                                \
  GS_FN bool gs_is_finite##f(real x) {                                                             \
    return fabs##f(x) < (real)GS_INFINITY;                                                         \
  }                                                                                                \
  /* Has the sign of i - x, exactly, even where `i` has no float of its own. */                    \
  GS_FN real gs_compare##f(i64 i, real x) {                                                        \
    if ((real)i != x) return (real)i < x ? -1 : (real)i > x ? 1 : x;                               \
    if (x >= (real)GS_I64_MAX) return -1;                                                          \
    return (real)(i - (i64)x);                                                                     \
  }
GS_FLOAT_ARITHMETIC(float, f)
GS_FLOAT_ARITHMETIC(double, )

// For operands known to be far from zero and from overflow: the same steps as the GPU's `/`,
// without its tests for special cases, which take half of its instructions.
GS_FN double gs_divide_ordinary(double a, double b) {
#ifdef __CUDACC__
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  double error = fma(-b, inverse, 1.0);
  inverse = fma(fma(error, error, error), inverse, inverse);
  inverse = fma(fma(-b, inverse, 1.0), inverse, inverse);
  double quotient = a * inverse;
  return fma(fma(-b, quotient, a), inverse, quotient);
#else
  return a / b;
#endif
}

// The GPU's library misses whole results that models round down: its log2(8) is below 3.
#ifdef __CUDACC__
#define GS_MENDS(real) (sizeof(real) == 8 || !GS_FAST_MATH)
#else
#define GS_MENDS(real) false
#endif

#define GS_POWERS(real, f, tiny)                                                                   \
  /* x^n by squaring, or 0 unless n is whole and no product is rounded. */                         \
  GS_FN real gs_exact_power##f(real x, real n) {                                                   \
    if (!(n == rint##f(n) && fabs##f(n) < 1024)) return 0;                                         \
    real power = 1;                                                                                \
    for (int bits = (int)fabs##f(n); bits > 0; bits >>= 1) {                                       \
      real product = power * x, square = x * x;                                                    \
      if (bits & 1 && fma##f(power, x, -product) != 0) return 0;                                   \
      if (bits > 1 && fma##f(x, x, -square) != 0) return 0;                                        \
      if (bits & 1) power = product;                                                               \
      x = square;                                                                                  \
    }                                                                                              \
    return fabs##f(power) < (tiny) ? 0 : n < 0 ? 1 / power : power;                                \
  }                                                                                                \
  GS_FN real gs_mended_log##f(real logarithm, real x, real base) {                                 \
    real whole = rint##f(logarithm);                                                               \
    if (!GS_MENDS(real) || !(fabs##f(logarithm - whole) < (real)1e-4)) return logarithm;           \
    return gs_exact_power##f(base, whole) == x ? whole : logarithm;                                \
  }                                                                                                \
  GS_FN real gs_log2##f(real x) {                                                                  \
    return gs_mended_log##f(log2##f(x), x, 2);                                                     \
  }                                                                                                \
  GS_FN real gs_log10##f(real x) {                                                                 \
    return gs_mended_log##f(log10##f(x), x, 10);                                                   \
  }
GS_POWERS(float, f, 1e-25F)
GS_POWERS(double, , 1e-250)

GS_FN double gs_pow(double x, double y) {
  double exact = GS_MENDS(double) ? gs_exact_power(x, y) : 0;
  return exact != 0 ? exact : pow(x, y);
}

#define GS_PI 3.141592653589793

// sin(pi (x + quarter_turns / 2)), by Taylor's series within an eighth of a turn. It has no branch,
// so the sine and the cosine of one angle share all but their last step.
GS_FN double gs_turned_sin_pi(double x, u32 quarter_turns) {
  double nearest = rint(2 * x);
  double a = GS_PI * (x - nearest / 2), a2 = a * a;
  double sine = -1 / 1307674368000.0, cosine = 1 / 20922789888000.0;
#define GS_TERMS(of_sine, of_cosine)                                                               \
  (sine = sine * a2 + (of_sine), cosine = cosine * a2 + (of_cosine))
  GS_TERMS(1 / 6227020800.0, -1 / 87178291200.0);
  GS_TERMS(-1 / 39916800.0, 1 / 479001600.0);
  GS_TERMS(1 / 362880.0, -1 / 3628800.0);
  GS_TERMS(-1 / 5040.0, 1 / 40320.0);
  GS_TERMS(1 / 120.0, -1 / 720.0);
  GS_TERMS(-1 / 6.0, 1 / 24.0);
  GS_TERMS(1, -0.5);
#undef GS_TERMS
  gs_word whole, result;
  whole.f64 = nearest + 6755399441055744.0; // 1.5 * 2^52 brings the integer to the lowest bits
  u32 quadrant = (u32)whole.bits + quarter_turns;
  sine *= a;
  cosine = cosine * a2 + 1;
  result.f64 = quadrant & 1 ? cosine : sine;
  result.bits ^= (u64)(quadrant >> 1) << 63;
  return result.f64;
}

GS_FN double gs_sin_pi(double x) {
  return gs_turned_sin_pi(x, 0);
}
GS_FN double gs_cos_pi(double x) {
  return gs_turned_sin_pi(x, 1);
}

GS_FN double gs_rsqrt(double x) {
#ifdef __CUDACC__
  return rsqrt(x);
#else
  return 1 / sqrt(x);
#endif
}

GS_FN float gs_rsqrtf(float x) {
#ifdef __CUDACC__
  return rsqrtf(x);
#else
  return 1 / sqrtf(x);
#endif
}

// The GPU's fast powf is exp2(y * log2(x)), which knows no negative base and no 0^0.
GS_FN float gs_powf(float x, float y) {
#if defined(__CUDACC__) && GS_FAST_MATH
  float power = y == 0 || fabsf(x) == 1 ? 1 : __powf(fabsf(x), y);
  if (!(x < 0)) return power;
  if (y != floorf(y)) return (float)GS_NAN;
  return 0.5f * y == floorf(0.5f * y) ? power : -power;
#else
  float exact = GS_MENDS(float) ? gs_exact_powerf(x, y) : 0;
  return exact != 0 ? exact : powf(x, y);
#endif
}

#endif
