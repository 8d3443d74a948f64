// What the largest samples say of an error bar. These are checks of MCNP's kind: the largest
// sample's share of the variance, the variance of the variance, and the slope of the tail. The
// constants are calibrated by `./dev bench coverage`.
#ifndef GS_HOST_TAILS_H
#define GS_HOST_TAILS_H

#include "templates/common/extremes.h"

enum {
  GS_STRIPE_COUNT = 256,
  GS_MOST_IN_TAIL = 96,
  GS_MOST_IN_TIP = 16,
  GS_TIP_FOR_HEIGHT = 32,
  GS_FEWEST_FOR_SLOPE = 4
};

// A deviation of 5 standard deviations is no sign of a tail, however few the samples are.
static const double GS_ORDINARY_SQUARE = 25;
static const double GS_LEAST_TELLING_SHARE = 0.002, GS_LONE_SHARE = 0.9;
static const double GS_SOUND_VARIANCE_OF_VARIANCE = 0.02;
// The chance of a value above x falls as x^(-1 / slope), so from this slope there is no variance.
static const double GS_CRITICAL_SLOPE = 0.5;

typedef struct {
  double values[GS_STRIPE_COUNT];
  int count;
} gs_deviations;

typedef struct {
  int count;        // of the values in the tail
  double slope;     // Hill's estimate from those
  double tip_slope; // from the largest few, which is flatter if the values are bounded
} gs_tail;

static inline double gs_clamped(double x, double greatest) {
  return fmin(fmax(x, 0), greatest);
}

static inline gs_extremes_cell gs_range_of_stripes(const gs_extremes_cell *stripes) {
  gs_extremes_cell all = stripes[0];
  for (int i = 1; i < GS_STRIPE_COUNT; i++) all = gs_extremes_combine(all, stripes[i]);
  return all;
}

// Of the stripes' extremes on one side. A stripe without samples has none.
static inline gs_deviations gs_deviations_of(const gs_extremes_cell *stripes, double mean,
                                             bool is_above) {
  gs_deviations all = {{0}, 0};
  for (int i = 0; i < GS_STRIPE_COUNT; i++) {
    double value = is_above ? stripes[i].greatest : stripes[i].least;
    if (isfinite(value)) all.values[all.count++] = is_above ? value - mean : mean - value;
  }
  return all;
}

// Puts the `wanted` largest values first, from the largest down.
static inline void gs_sort_largest(gs_deviations *all, int wanted) {
  double *values = all->values;
  for (int i = 1; i < all->count; i++) {
    double value = values[i];
    int place = i < wanted ? i : wanted - 1;
    if (place < i && value <= values[place]) continue;
    values[i] = values[place];
    for (; place > 0 && values[place - 1] < value; place--) values[place] = values[place - 1];
    values[place] = value;
  }
}

// Hill's estimates. Some stripes hide a second large sample, which the expected ranks allow for.
static inline gs_tail gs_measure_tail(const gs_deviations *all, double offset, int most) {
  double top = all->values[0] + offset, logs = 0, log_ranks = 0;
  gs_tail tail = {-1, 0, 0};
  for (int place = 0;
       place <= most && place < all->count && all->values[place] + offset > 1e-14 * top; place++) {
    double own = log((all->values[place] + offset) / top);
    double log_rank = log(-log(1 - (place + 0.5) / (int)GS_STRIPE_COUNT));
    if (place > 0) tail.slope = (logs - place * own) / (place * log_rank - log_ranks);
    if (place <= GS_MOST_IN_TIP) tail.tip_slope = tail.slope;
    logs += own;
    log_ranks += log_rank;
    tail.count = place;
  }
  return tail;
}

// `root` is that of the sum of all samples' squared deviations. One sample may have the share
// `ordinary` of that sum.
static inline double gs_variance_of_variance(const gs_deviations *all, double root,
                                             double ordinary) {
  double sum = 0;
  for (int i = 0; i < all->count; i++) {
    double ratio = all->values[i] / root, excess = ratio * ratio - ordinary;
    if (excess > 0) sum += excess * excess;
  }
  return sum;
}

// How much wider an error bar must be. If there can be none, `*refusal` says why.
static inline double gs_tail_factor(const gs_extremes_cell *stripes, double mean, double error,
                                    double samples, bool is_quasi_random, const char **refusal) {
  const gs_extremes_cell range = gs_range_of_stripes(stripes);
  const double above = range.greatest - mean, below = mean - range.least;
  double root = error * samples, squares = 0;
  if (root == 0 || pow(fmax(above, below) / root, 2) < GS_LEAST_TELLING_SHARE) return 1;
  // Only the side that reaches farther counts. A power law would start at the other's end.
  gs_deviations all = gs_deviations_of(stripes, mean, above >= below);
  const int most = (int)fmin((int)GS_MOST_IN_TAIL, fmax(samples / 32, fmin(samples / 8, 24)));
  gs_sort_largest(&all, most < GS_TIP_FOR_HEIGHT ? GS_TIP_FOR_HEIGHT : most + 1);
  const double largest = all.values[0], ordinary = GS_ORDINARY_SQUARE / samples;
  if (largest <= 0) return 1;
  for (int i = 0; i < all.count; i++) squares += pow(all.values[i] / largest, 2);
  const double seen_root = largest * sqrt(squares);
  const gs_tail tail = gs_measure_tail(&all, fmin(fmin(above, below), fabs(mean)), most);
  // A lone sample may be the foot of a peak, and says nothing of its height.
  if (pow(largest / fmax(root, seen_root), 2) - ordinary > GS_LONE_SHARE)
    *refusal = "one sample makes nearly all of the variance";
  else if (tail.count < GS_FEWEST_FOR_SLOPE && tail.slope > 1e-6 && samples >= (int)GS_STRIPE_COUNT)
    *refusal = "a few unequal samples make the whole estimate";
  if (*refusal) return 1;
  double skew_factor = 1;
  if (is_quasi_random) {
    // Each batch has about one point where the tail is, and so few values leave a skewed mean.
    double height =
        largest - all.values[(all.count < GS_TIP_FOR_HEIGHT ? all.count : GS_TIP_FOR_HEIGHT) - 1];
    skew_factor = 1 + 4 * fmin(tail.slope, tail.tip_slope) * gs_clamped(4 * height / root - 1, 1);
    root = fmax(root, seen_root);
  }
  const double spread = gs_variance_of_variance(&all, root, ordinary);
  const bool is_steep = tail.count >= GS_FEWEST_FOR_SLOPE &&
                        tail.slope > GS_CRITICAL_SLOPE * (1 + 1.5 / sqrt((double)tail.count));
  if (is_steep && (tail.tip_slope > GS_CRITICAL_SLOPE || (tail.tip_slope > 0.35 && spread > 0.03)))
    *refusal = "the largest samples fall off too slowly to have a variance";
  const double nearness = gs_clamped((fmin(tail.slope, 2 * tail.tip_slope) - 0.4) / 0.15, 1);
  return fmax(skew_factor, 1 + 4 * gs_clamped(spread - GS_SOUND_VARIANCE_OF_VARIANCE, 0.25) +
                               nearness * gs_clamped(6 * sqrt(spread) - 0.3, 1.5));
}

// The same under strata, where only the largest sample is known. With no slope to go by, the bar
// must cover the heaviest tail that such a share is common in.
static inline double gs_tail_factor_for_strata(double largest, double error, double samples) {
  if (error == 0) return 1;
  const double share = pow(largest / error, 2) - GS_ORDINARY_SQUARE / samples;
  return 1 + gs_clamped(pow(fmax(share - 0.02, 0) / 0.07, 2), 4);
}

#endif
