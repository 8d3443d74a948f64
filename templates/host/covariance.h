// From the cells of gs.covariance to its result. gpusim/reducers/comoments.lua lays them out.
#ifndef GS_HOST_COVARIANCE_H
#define GS_HOST_COVARIANCE_H

#include "templates/host/expansions.h"

#include <stdint.h>
#include <string.h>

#define GS_COVARIANCE_OVERFLOWS                                                                    \
  "the squares of the values or weights of '%s' do not fit in f64; scale them"

enum { GS_PRODUCT_PARTS = 3 };

// Arrays, with an entry or a row for each cell.
typedef struct {
  double *matrices, *means, *effective_counts;
  int64_t *counts;
} gs_covariances;

typedef struct {
  int64_t count;
  double weight, squares; // sums of the weights, and of their squares
} gs_weight_sums;

// Both readers fill the mean, and the lower half of the matrix with the deviations' products.
static inline gs_weight_sums gs_read_running_sums(const double *cells, int64_t cell, int dim,
                                                  double *mean, double *matrix) {
  const double *state = cells + cell * (3 + 2 * dim + dim * (dim + 1) / 2);
  const double *offset = state + 1, *origin = offset + dim, *next = origin + dim;
  for (int i = 0; i < dim; i++) {
    mean[i] = origin[i] + offset[i];
    for (int j = 0; j <= i; j++) matrix[i * dim + j] = *next++;
  }
  gs_weight_sums sums = {0, next[1], next[0]};
  memcpy(&sums.count, state, sizeof sums.count);
  return sums;
}

static inline gs_expansion gs_exact_total(const gs_exact_sum_cell *state, int sum) {
  gs_expansion total = {0, {0}};
  for (int part = sum * GS_PRODUCT_PARTS; part < (sum + 1) * GS_PRODUCT_PARTS; part++) {
    gs_expand(&total, state[part].low);
    gs_expand(&total, state[part].high);
  }
  return total;
}

static inline gs_weight_sums gs_read_exact_sums(const gs_exact_sum_cell *cells, int64_t cell,
                                                int dim, double *mean, double *matrix) {
  const int x_sums = 3, y_sums = x_sums + dim, products = y_sums + dim;
  const gs_exact_sum_cell *state =
      cells + cell * GS_PRODUCT_PARTS * (products + dim * (dim + 1) / 2);
  const gs_expansion weights = gs_exact_total(state, 1);
  const gs_weight_sums sums = {(int64_t)gs_value_of_expansion(gs_exact_total(state, 0)),
                               gs_value_of_expansion(weights),
                               gs_value_of_expansion(gs_exact_total(state, 2))};
  for (int i = 0, next = products; i < dim && sums.count > 0; i++) {
    const gs_expansion x = gs_exact_total(state, x_sums + i);
    mean[i] = gs_value_of_expansion(x) / sums.weight;
    const gs_expansion x_rest = gs_less_multiple(x, weights, mean[i]);
    const double shift = gs_value_of_expansion(x_rest) / sums.weight; // the mean's rounding error
    for (int j = 0; j <= i; j++) {
      const gs_expansion y = gs_exact_total(state, y_sums + j);
      const gs_expansion about_x = gs_less_multiple(gs_exact_total(state, next++), y, mean[i]);
      matrix[i * dim + j] = gs_value_of_expansion(gs_less_multiple(about_x, x_rest, mean[j])) -
                            shift * gs_value_of_expansion(gs_less_multiple(y, weights, mean[j]));
    }
  }
  return sums;
}

// `cells` is NULL if nothing has used them. Returns false if the sums have left the range of f64.
static inline bool gs_finish_covariance(const void *cells, bool is_exact, int64_t cell, int dim,
                                        gs_covariances result) {
  double *mean = result.means + cell * dim, *matrix = result.matrices + cell * dim * dim;
  gs_weight_sums sums = {0, 0, 0};
  if (cells)
    sums = is_exact ? gs_read_exact_sums((const gs_exact_sum_cell *)cells, cell, dim, mean, matrix)
                    : gs_read_running_sums((const double *)cells, cell, dim, mean, matrix);
  const double typical_weight = sums.squares / sums.weight, divisor = sums.weight - typical_weight;
  bool is_in_range = sums.squares >= 0x1p-1000 && sums.squares < INFINITY;
  result.counts[cell] = sums.count;
  result.effective_counts[cell] = sums.count > 0 ? sums.weight / typical_weight : 0;
  for (int i = 0; i < dim; i++) {
    if (sums.count == 0) mean[i] = NAN;
    for (int j = 0; j <= i; j++) {
      const double product = matrix[i * dim + j];
      is_in_range = is_in_range && isfinite(product);
      // If one point has nearly all of the weight, the divisor is only rounding error.
      matrix[i * dim + j] = matrix[j * dim + i] =
          divisor > 0x1p-40 * sums.weight ? product / divisor : NAN;
    }
  }
  return is_in_range || sums.count == 0;
}

#endif
