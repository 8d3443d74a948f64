// What is kept of each stratum, and their sum.
#ifndef GS_STRATUM_H
#define GS_STRATUM_H

#include "templates/common/extremes.h"
#include "templates/common/moments.h"

#define GS_STRATUM_OPERATOR(op, plain)                                                             \
  typedef struct {                                                                                 \
    plain##_cell moments;                                                                          \
    gs_extremes_cell extremes;                                                                     \
  } op##_cell;                                                                                     \
  typedef double op##_item;                                                                        \
  GS_FN op##_cell op##_identity(void) {                                                            \
    op##_cell none = {plain##_identity(), gs_extremes_identity()};                                 \
    return none;                                                                                   \
  }                                                                                                \
  GS_FN op##_cell op##_from_item(double value) {                                                   \
    op##_cell one = {plain##_from_item(value), gs_extremes_from_item(value)};                      \
    return one;                                                                                    \
  }                                                                                                \
  GS_FN op##_cell op##_add(op##_cell a, double value) {                                            \
    a.moments = plain##_add(a.moments, value);                                                     \
    a.extremes = gs_extremes_add(a.extremes, value);                                               \
    return a;                                                                                      \
  }                                                                                                \
  GS_FN op##_cell op##_combine(op##_cell a, op##_cell b) {                                         \
    a.moments = plain##_combine(a.moments, b.moments);                                             \
    a.extremes = gs_extremes_combine(a.extremes, b.extremes);                                      \
    return a;                                                                                      \
  }                                                                                                \
  GS_FN void op##_merge(op##_cell *to, op##_cell value) {                                          \
    plain##_merge(&to->moments, value.moments);                                                    \
    gs_extremes_merge(&to->extremes, value.extremes);                                              \
  }

GS_STRATUM_OPERATOR(gs_stratum, gs_moments)

typedef struct {
  double mean, variance, far_variance;
  double largest; // the most by which one row has moved the mean
} gs_strata_totals;

GS_FN gs_strata_totals gs_combine_strata(gs_strata_totals a, gs_strata_totals b) {
  a.mean += b.mean;
  a.variance += b.variance;
  a.far_variance += b.far_variance;
  a.largest = gs_max_f64_combine(a.largest, b.largest);
  return a;
}

GS_FN gs_strata_totals gs_add_stratum(gs_strata_totals totals, gs_stratum_cell cell) {
  const gs_moments_cell moments = cell.moments;
  if (moments.count == 0) return totals;
  const double mean = gs_moments_mean(moments);
  const double unit = gs_unit_of_squares(moments.squares, moments.far_squares, 0);
  const double variance =
      gs_moments_deviations(moments, unit) / (moments.count * (moments.count - 1));
  // Dividing by the rows may take the error into another unit.
  const double error = unit == 1 ? 1 : sqrt(variance) / unit;
  const double own_unit = gs_unit_for(error);
  const double square = unit == 1 ? variance : (error * own_unit) * (error * own_unit);
  const double reach =
      gs_max_f64_combine(cell.extremes.greatest - mean, mean - cell.extremes.least);
  gs_strata_totals own = {mean, own_unit == 1 ? square : 0, own_unit == 1 ? 0 : square,
                          reach / moments.count};
  return gs_combine_strata(totals, own);
}

#endif
