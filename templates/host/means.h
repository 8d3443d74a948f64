// From moments to means and their errors.
#ifndef GS_HOST_MEANS_H
#define GS_HOST_MEANS_H

#include "templates/common/stratum.h"

// The root of the squared deviations from the mean, when `count` includes zeros that were not
// added.
static inline double gs_root_of_deviations(gs_moments_cell cell, double count) {
  if (cell.count == 0) return 0;
  double gap = count > cell.count ? gs_moments_mean(cell) : 0;
  double unit = gs_unit_of_squares(cell.squares, cell.far_squares, gap);
  double between = (gap * unit) * (gap * unit) * (cell.count * (count - cell.count) / count);
  return sqrt(gs_moments_deviations(cell, unit) + between) / unit;
}

static inline void gs_finish_tally_cell(gs_moments_cell cell, double rows, double *mean,
                                        double *error) {
  if (rows == 0) return;
  *mean = (cell.count == 0 ? 0 : cell.origin * cell.count + cell.sum) / rows;
  *error = rows > 1 ? gs_root_of_deviations(cell, rows) / sqrt(rows * (rows - 1)) : NAN;
}

static inline void gs_finish_mean_cell(gs_moments_cell cell, double adds, double *mean,
                                       double *error, double *spread) {
  *mean = cell.count == 0 ? NAN : gs_moments_mean(cell);
  *error = adds > 1 ? gs_root_of_deviations(cell, cell.count) / sqrt(cell.count * (adds - 1)) : NAN;
  *spread = *error * sqrt(adds);
}

// A sample's adds sum to a weight b and have the mean m, and `clusters` has the moments of m with
// the weights b^2. The variance of the whole mean is the sum of b^2 (m - mean)^2 over (sum of b)^2.
static inline double gs_error_of_clusters(gs_moments_cell adds, gs_moments_cell clusters,
                                          double *samples) {
  double offset =
      (clusters.origin - adds.origin) + (clusters.sum / clusters.count - adds.sum / adds.count);
  double root =
      hypot(gs_root_of_deviations(clusters, clusters.count), offset * sqrt(clusters.count));
  *samples = adds.count * adds.count / clusters.count;
  return *samples > 1 + 1e-9 ? root * sqrt(*samples / (*samples - 1)) / adds.count : NAN;
}

static inline double gs_error_of_strata(gs_strata_totals totals) {
  double unit = gs_unit_of_squares(totals.variance, totals.far_variance, 0);
  return sqrt(gs_squares_in_unit(totals.variance, totals.far_variance, unit)) / unit;
}

#endif
