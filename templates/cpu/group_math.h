// exp and log without branches, within one unit in the last place. Vector libraries leave lanes
// that underflow to scalar code, and under a narrow peak those are most lanes.
#ifndef GS_GROUP_MATH_H
#define GS_GROUP_MATH_H

#include "templates/cpu/group.h"

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define GS_FUSED(f, a, b, c) fma##f(a, b, c)
#else
#define GS_FUSED(f, a, b, c) ((a) * (b) + (c))
#endif

// 1 / n! from n = 2, and 2 / (2 n + 1) from n = 1.
static const double gs_exp_terms[] = {
    1 / 2.0,     1 / 6.0,      1 / 24.0,      1 / 120.0,      1 / 720.0,       1 / 5040.0,
    1 / 40320.0, 1 / 362880.0, 1 / 3628800.0, 1 / 39916800.0, 1 / 479001600.0, 1 / 6227020800.0};
static const double gs_log_terms[] = {2 / 3.0,  2 / 5.0,  2 / 7.0,  2 / 9.0,  2 / 11.0,
                                      2 / 13.0, 2 / 15.0, 2 / 17.0, 2 / 19.0, 2 / 21.0};

// `digits` is the number of bits after a mantissa's point. ln 2 comes in two parts, of which the
// first is short enough for its product with any exponent to be exact.
#define GS_EXP_AND_LOG(real, f, word, digits, bias, ln2_high, ln2_low, exp_terms, log_terms)       \
  typedef union {                                                                                  \
    real value;                                                                                    \
    word bits;                                                                                     \
  } gs_##real##_bits;                                                                              \
  GS_FN word gs_bits_of##f(real value) {                                                           \
    return (gs_##real##_bits){.value = value}.bits;                                                \
  }                                                                                                \
  GS_FN real gs_with_bits##f(word bits) {                                                          \
    return (gs_##real##_bits){.bits = bits}.value;                                                 \
  }                                                                                                \
  GS_FN real gs_polynomial##f(const double *terms, int count, real x) {                            \
    real sum = (real)terms[count - 1];                                                             \
    GS_UNROLL                                                                                      \
    for (int n = count - 2; n >= 0; n--) sum = GS_FUSED(f, sum, x, (real)terms[n]);                \
    return sum;                                                                                    \
  }                                                                                                \
  /* 2^k exp(r), with |r| <= ln(2) / 2. The power comes in two halves, which are normal. */        \
  GS_FN real gs_lane_exp##f(real given) {                                                          \
    const real lowest = -((bias) + (digits) + 1) * (ln2_high),                                     \
               highest = ((bias) + 2) * (ln2_high);                                                \
    const real rounder = (real)((word)3 << ((digits)-1));                                          \
    const bool vanishes = given < lowest; /* and is spared the CPU's slow underflow */             \
    const real x = gs_choose_##real(vanishes, 0, given > highest ? highest : given);               \
    const real rounded = GS_FUSED(f, x, (real)1.4426950408889634, rounder), k = rounded - rounder; \
    const real r = GS_FUSED(f, k, -(ln2_low), GS_FUSED(f, k, -(ln2_high), x));                     \
    const real series = 1 + GS_FUSED(f, r * r, gs_polynomial##f(gs_exp_terms, exp_terms, r), r);   \
    const word exponents = gs_bits_of##f(rounded) - gs_bits_of##f(rounder) + 2 * (bias);           \
    const real power = series * gs_with_bits##f(exponents / 2 << (digits)) *                       \
                       gs_with_bits##f((exponents - exponents / 2) << (digits));                   \
    return gs_choose_##real(vanishes, 0, power);                                                   \
  }                                                                                                \
  /* Of 2^k (1 + d), with 1 + d within a factor sqrt(2) of 1, by log(1 + d) = 2 atanh(s). */       \
  GS_FN real gs_log_of_normal##f(real x) {                                                         \
    const real shifter = (real)((word)1 << (digits));                                              \
    const word least = gs_bits_of##f((real)0.7071067811865476);                                    \
    const word moved = gs_bits_of##f(x) + (gs_bits_of##f(1) - least);                              \
    const real k =                                                                                 \
        gs_with_bits##f(moved >> (digits) | gs_bits_of##f(shifter)) - (shifter + (bias));          \
    const real d = gs_with_bits##f((moved & (((word)1 << (digits)) - 1)) + least) - 1;             \
    const real s = d / (2 + d), half_square = d * d / 2;                                           \
    const real rest =                                                                              \
        GS_FUSED(f, s * s, gs_polynomial##f(gs_log_terms, log_terms, s * s), half_square);         \
    return GS_FUSED(f, k, ln2_high, d - (half_square - GS_FUSED(f, s, rest, k * (ln2_low))));      \
  }                                                                                                \
  GS_FN bool gs_is_positive_normal##f(real x) {                                                    \
    const word least = (word)1 << (digits);                                                        \
    return gs_bits_of##f(x) - least < gs_bits_of##f((real)GS_INFINITY) - least;                    \
  }                                                                                                \
  GS_FN real gs_lane_log##f(real x) {                                                              \
    return gs_is_positive_normal##f(x) ? gs_log_of_normal##f(x) : log##f(x);                       \
  }                                                                                                \
  GS_GROUP_FN void gs_group_exp##f(gs_mask active, real *out, const real *in) {                    \
    GS_EACH_LANE(i) out[i] = gs_lane_exp##f(in[i]);                                                \
  }                                                                                                \
  GS_GROUP_FN void gs_group_log##f(gs_mask active, real *out, const real *in) {                    \
    gs_truth is_special GS_LANE_ARRAY;                                                             \
    GS_EACH_LANE(i) {                                                                              \
      const real x = in[i];                                                                        \
      out[i] = gs_log_of_normal##f(x);                                                             \
      is_special[i] = gs_truth_of(!gs_is_positive_normal##f(x));                                   \
    }                                                                                              \
    active &= gs_mask_of(is_special);                                                              \
    GS_EACH_LANE_OF(active, i) out[i] = log##f(in[i]);                                             \
  }

GS_EXP_AND_LOG(float, f, u32, 23, 127, 0x1.62e4p-1F, 0x1.7f7d1cp-20F, 6, 4)
GS_EXP_AND_LOG(double, , u64, 52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, 12, 10)

#endif
