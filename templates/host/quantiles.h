// From the bins of gs.quantiles to its result. The middle bin holds zero. Its two neighbours, and
// the first and last bin, hold what is outside the reducer's range.
#ifndef GS_HOST_QUANTILES_H
#define GS_HOST_QUANTILES_H

#include "templates/common/extremes.h"

#include <stdint.h>

#define GS_WEIGHTS_OVERFLOW "the sum of the weights of '%s' overflows"
#define GS_QUANTILE_OUT_OF_RANGE                                                                   \
  "the quantile %g of '%s' lies between %g and %g, which is outside its `range`; widen that"

typedef struct {
  const double *weights;
  const gs_extremes_cell *bounds;
  int64_t width, first, last; // the count of bins, and the outermost that have weight
  double total;
} gs_bins;

typedef struct {
  double value, lower, upper;
  bool is_out_of_range, is_crowded; // its bin has most of the weight, in values that differ
} gs_quantile;

static inline gs_bins gs_bins_of_cell(const double *weights, const gs_extremes_cell *bounds,
                                      int64_t width, int64_t cell) {
  gs_bins bins = {weights + cell * width, bounds + cell * width, width, 0, 0, 0};
  for (int64_t i = 0; i < width; i++) {
    if (bins.weights[i] == 0) continue;
    if (bins.total == 0) bins.first = i;
    bins.last = i;
    bins.total += bins.weights[i];
  }
  return bins;
}

static inline gs_quantile gs_find_quantile(gs_bins bins, double level) {
  gs_quantile found = {NAN, NAN, NAN, false, false};
  if (bins.total == 0) return found;
  const double wanted = level * bins.total;
  const double enough = wanted * (1 - 0x1p-50); // a level such as 0.1 is a little more than meant
  int64_t at = level == 1 ? bins.last : bins.first;
  double below = 0;
  while (at < bins.last && below + bins.weights[at] < enough) below += bins.weights[at++];
  found.lower = level == 1 ? bins.bounds[at].greatest : bins.bounds[at].least;
  found.upper = level == 0 ? bins.bounds[at].least : bins.bounds[at].greatest;
  found.value = found.lower;
  if (found.lower == found.upper) return found;
  const double share = (wanted - below) / bins.weights[at];
  found.value = fmin(found.lower + share * (found.upper - found.lower), found.upper);
  const int64_t middle = bins.width / 2, distance = at < middle ? middle - at : at - middle;
  found.is_out_of_range = distance == 1 || distance == middle;
  found.is_crowded = bins.weights[at] > bins.total / 2;
  return found;
}

#endif
