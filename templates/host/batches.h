// From the sums of batches to values and errors. A cell's sums lie `stride` apart.
#ifndef GS_HOST_BATCHES_H
#define GS_HOST_BATCHES_H

#include "templates/common/batched_cell.h"

static inline i64 gs_rows_in_batch(i64 rows, i64 batch, i64 batches) {
  return rows / batches + (batch < rows % batches);
}

// The ratio of two batched sums, by the delta method. Batches without weight say nothing of it.
static inline double gs_error_of_ratio(const double *sums, const double *weights, i64 stride,
                                       i64 batches) {
  double total = 0, weight = 0, used = 0, largest = 0, squares = 0;
  for (i64 at = 0; at < stride * batches; at += stride) {
    total += sums[at];
    weight += weights[at];
    used += weights[at] != 0;
    largest = fmax(largest, fabs(sums[at]));
  }
  double scale = gs_scale_for(largest);
  for (i64 at = 0; at < stride * batches; at += stride) {
    double residual = (sums[at] - weights[at] * (total / weight)) * scale;
    squares += residual * residual;
  }
  return used > 1 ? sqrt(squares * used / (used - 1)) / scale / weight : NAN;
}

static inline void gs_finish_contrasted_cell(const double *sums, i64 stride, i64 pairs, double rows,
                                             double *mean, double *error) {
  if (rows == 0) return;
  double total = sums[2 * pairs * stride];
  for (i64 batch = 0; batch < 2 * pairs; batch++) total += sums[batch * stride];
  double scale = gs_scale_for(total);
  double variance = 0;
  for (i64 pair = 0; pair < pairs; pair++) {
    double contrast = (sums[2 * pair * stride] - sums[(2 * pair + 1) * stride]) * scale;
    variance += contrast * contrast;
  }
  *mean = total / rows;
  *error = sqrt(variance) / scale / rows;
}

#endif
