// The inverse of the standard normal distribution function.
#ifndef GS_QUANTILE_H
#define GS_QUANTILE_H

#include "templates/common/prelude.h"

#ifdef __CUDACC__

// In constant memory a term is an operand. As a literal it would take two more instructions.
static __constant__ double gs_log_terms[7] = {
    0.16839196030892914, 0.18121810095796076, 0.22223438289974737, 0.28571415969715536,
    0.400000000620566,   0.6666666666655222,  2.0000000000000004};
static __constant__ double gs_quantile_terms[22] = {
    -4.985685634877979e-19,  3.1458085979343353e-18,  3.2316624473270675e-17,
    -3.679205391431594e-16,  7.326201432128772e-17,   1.8602265686125596e-14,
    -1.1611782922247074e-13, -2.1913373513589878e-13, 7.4647558906009e-12,
    -3.727200720196696e-11,  -1.5056912244882768e-10, 2.983052628206997e-09,
    -1.1806174764131198e-08, -8.160775361855113e-08,  1.2016045376025287e-06,
    -3.911154141680464e-06,  -3.912957213971851e-05,  0.0005293082210928236,
    -0.00210736953255941,    -0.017029000010897185,   0.6794689523902114,
    4.673275473399625};

GS_CALLED_FN double gs_far_quantile(double p) {
  return normcdfinv(p);
}

// As for floats below, with Chebyshev fits that are good to 8e-16. The logarithm is that of a
// mantissa m from 0.71 to 1.41, as a series in (m - 1) / (m + 1). One draw in 1,000 is farther out.
GS_DRAW_FN double gs_normal_quantile(double p) {
  const double product = fma(-p, p, p);
  const i32 high = __double2hiint(product), least = (1023 - 11) << 20, sqrt_half = 0x3fe6a09e;
  if (GS_IS_RARE((u32)high - least > 9U << 20)) return gs_far_quantile(p);
  const i32 exponent = (high - sqrt_half) >> 20;
  const double m = __hiloint2double(high - exponent * (1 << 20), __double2loint(product));
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(m + 1));
  const double error = fma(-(m + 1), inverse, 1.0);
  const double r = (m - 1) * fma(fma(error, error, error), inverse, inverse);
  double series = gs_log_terms[0], ratio = gs_quantile_terms[0];
  GS_UNROLL
  for (int i = 1; i < 7; i++) series = fma(series, r * r, gs_log_terms[i]);
  const double u = fma(-r, series, (2 * exponent + 13) * -0.34657359027997264); // log(2) / 2
  GS_UNROLL
  for (int i = 1; i < 22; i++) ratio = fma(ratio, u, gs_quantile_terms[i]);
  return ratio * (p - 0.5);
}

// In w = -log2(4 p (1 - p)), the quantile over p - 1/2 is nearly linear. The polynomial in w - 5 is
// a minimax fit up to w = 10, good to 1.3e-8. One draw in 2,000 is farther out.
GS_DRAW_FN float gs_normal_quantilef(float p) {
  const float u = -7 - __log2f(p * (1 - p));
  if (GS_IS_RARE(!(u < 5))) return normcdfinvf(p);
  const float terms[] = {4.21781533e-11F,  -2.71345751e-10F, -5.08733766e-09F, 7.54315224e-08F,
                         -1.50108079e-07F, -7.14133921e-06F, 0.000105319159F,  -0.0004738594F,
                         -0.00905930437F,  0.462322921F,     4.90663576F};
  float ratio = terms[0];
  GS_UNROLL
  for (int i = 1; i < 11; i++) ratio = ratio * u + terms[i];
  return ratio * (p - 0.5F);
}

#else

GS_FN double gs_rational(const double terms[2][8], double x) {
  double above = 0;
  double below = 0;
  for (int i = 7; i >= 0; i--) {
    above = above * x + terms[0][i];
    below = below * x + terms[1][i];
  }
  return above / below;
}

// Wichura's algorithm AS 241, good to about one part in 1e16.
static const double gs_quantile_centre[2][8] = {
    {3.3871328727963666080, 1.3314166789178437745e2, 1.9715909503065514427e3,
     1.3731693765509461125e4, 4.5921953931549871457e4, 6.7265770927008700853e4,
     3.3430575583588128105e4, 2.5090809287301226727e3},
    {1, 4.2313330701600911252e1, 6.8718700749205790830e2, 5.3941960214247511077e3,
     2.1213794301586595867e4, 3.9307895800092710610e4, 2.8729085735721942674e4,
     5.2264952788528545610e3}};
static const double gs_quantile_tail[2][8] = {
    {1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550, 3.64784832476320460504,
     1.27045825245236838258, 2.41780725177450611770e-1, 2.27238449892691845833e-2,
     7.74545014278341407640e-4},
    {1, 2.05319162663775882187, 1.67638483018380384940, 6.89767334985100004550e-1,
     1.48103976427480074590e-1, 1.51986665636164571966e-2, 5.47593808499534494600e-4,
     1.05075007164441684324e-9}};
static const double gs_quantile_far_tail[2][8] = {
    {6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580,
     2.96560571828504891230e-1, 2.65321895265761230930e-2, 1.24266094738807843860e-3,
     2.71155556874348757815e-5, 2.01033439929228813265e-7},
    {1, 5.99832206555887937690e-1, 1.36929880922735805310e-1, 1.48753612908506148525e-2,
     7.86869131145613259100e-4, 1.84631831751005468180e-5, 1.42151175831644588870e-7,
     2.04426310338993978564e-15}};

static inline double gs_normal_quantile(double p) {
  double q = p - 0.5;
  if (fabs(q) <= 0.425) return q * gs_rational(gs_quantile_centre, 0.180625 - q * q);
  if (p == 0 || p == 1) return copysign(GS_INFINITY, q);
  double r = sqrt(-log(q < 0 ? p : 1 - p));
  return copysign(r <= 5 ? gs_rational(gs_quantile_tail, r - 1.6)
                         : gs_rational(gs_quantile_far_tail, r - 5),
                  q);
}

GS_FN float gs_normal_quantilef(float p) {
  return (float)gs_normal_quantile(p);
}

#endif
#endif
