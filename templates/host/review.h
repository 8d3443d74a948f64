// The checks on a single estimate's error bar. They widen it where the samples bound what it may
// have missed, and withdraw it where they do not.
#ifndef GS_HOST_REVIEW_H
#define GS_HOST_REVIEW_H

#include "templates/host/jumps.h"
#include "templates/host/tails.h"

static const double GS_LEAST_SQUARED = 0x1p-950; // below this, squares vanish even in their unit
// All 32 batches miss a step that 3.5 such errors of them should meet once in 2,700 runs.
static const double GS_JUMPS_IN_ERROR = 2;
static const double GS_IMPOSSIBLE_Q = 1e-4;

typedef struct {
  double value, error; // the error is infinite if the samples support none
  const char *reason;  // for which the checks have changed it, or NULL
} gs_estimate;

typedef struct {
  double samples;
  double largest; // under strata, the most by which one row has moved the value; else 0
  const gs_extremes_cell *stripes; // or NULL
  // Under quasi-random points. Few runs need the profiles, so they are fetched on demand.
  const gs_extremes_cell *(*read_profiles)(void *source);
  void *source;
  i64 axes;
  bool repeats_stream;
} gs_evidence;

static inline void gs_widen(gs_estimate *estimate, double error, const char *reason) {
  if (!(error > estimate->error)) return;
  estimate->error = error;
  estimate->reason = reason;
}

// The error that steps leave, whatever the batches' spread is. The samples' range bounds a jump.
static inline double gs_error_of_jumps(const gs_estimate *estimate, const gs_evidence *evidence,
                                       double range) {
  const double bound = GS_JUMPS_IN_ERROR * range / evidence->samples, error = estimate->error;
  if (error >= bound || (error <= 1e-15 * fabs(estimate->value) && error < 1e-6 * bound))
    return bound;
  return GS_JUMPS_IN_ERROR / evidence->samples *
         gs_largest_jump(evidence->read_profiles(evidence->source), evidence->axes);
}

static inline double gs_range_of(const gs_evidence *evidence) {
  if (!evidence->stripes) return 0;
  const gs_extremes_cell all = gs_range_of_stripes(evidence->stripes);
  return all.greatest - all.least;
}

// Returns false if the estimate was turned down before its samples were looked at.
static inline bool gs_review(gs_estimate *estimate, const gs_evidence *evidence) {
  const char *const tail = "a few samples make most of the variance", *refusal = 0;
  const double range = gs_range_of(evidence), samples = evidence->samples;
  if (isnan(estimate->error)) return false;
  if (estimate->value == 0 && estimate->error == 0 && range <= 0)
    refusal = "every sample is 0";
  else if (evidence->repeats_stream)
    refusal = "`accumulate` has added launches of the same stream";
  if (refusal) {
    gs_widen(estimate, INFINITY, refusal);
    return false;
  }
  gs_widen(estimate,
           gs_tail_factor_for_strata(evidence->largest, estimate->error, samples) * estimate->error,
           tail);
  if (!evidence->stripes || !(range > 0)) return true;
  if (range < GS_LEAST_SQUARED)
    gs_widen(estimate, range / 2 / sqrt(samples), "the samples are too small to square");
  const double factor = gs_tail_factor(evidence->stripes, estimate->value, estimate->error, samples,
                                       evidence->axes > 0, &refusal);
  gs_widen(estimate, refusal ? INFINITY : factor * estimate->error, refusal ? refusal : tail);
  if (evidence->axes > 0)
    gs_widen(estimate, gs_error_of_jumps(estimate, evidence, range),
             "the value jumps between neighbouring points");
  else if (estimate->error == 0)
    gs_widen(estimate, range / samples, "the samples differ, though their batches agree");
  return true;
}

// The chance of a chi-squared at least this large.
static inline double gs_chi2_tail(double chi2, int dof) {
  if (chi2 == 0) return 1;
  double half = chi2 / 2, tail = dof % 2 == 1 ? erfc(sqrt(half)) : 0;
  for (int twice = dof % 2; twice <= dof - 2; twice += 2)
    tail += exp(twice / 2.0 * log(half) - half - lgamma(twice / 2.0 + 1));
  return tail > 1 ? 1 : tail;
}

// The rows and the value of all iterations up to one.
typedef struct {
  double rows, value;
} gs_iteration;

typedef struct {
  double chi2_dof, q;
} gs_agreement;

// Whether VEGAS's iterations agree within `raw_error`, which the checks have not changed. If they
// cannot, the error becomes that of their spread.
static inline gs_agreement gs_review_iterations(gs_estimate *estimate, double raw_error,
                                                const gs_iteration *iterations, int count) {
  // An error at the level of rounding cannot be tested.
  const double least = 1e-14 * fabs(estimate->value),
               spread = raw_error < least ? least : raw_error;
  gs_agreement agreement = {NAN, NAN};
  if (count < 2 || !(spread < INFINITY)) return agreement;
  gs_iteration before = {0, 0};
  double chi2 = 0;
  for (int i = 0; i < count && spread > 0; before = iterations[i++]) {
    const gs_iteration after = iterations[i];
    const double rows = after.rows - before.rows;
    const double own = after.value + (after.value - before.value) * before.rows / rows;
    chi2 += pow((own - estimate->value) / spread, 2) * rows / iterations[count - 1].rows;
  }
  agreement.chi2_dof = chi2 / (count - 1);
  agreement.q = gs_chi2_tail(chi2, count - 1);
  if (agreement.q < GS_IMPOSSIBLE_Q)
    gs_widen(estimate, spread * sqrt(agreement.chi2_dof), "the iterations disagree");
  return agreement;
}

#endif
