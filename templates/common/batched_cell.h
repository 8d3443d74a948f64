// From the sums of one cell's batches, which lie `stride` apart, to its value and error.
#ifndef GS_BATCHED_CELL_H
#define GS_BATCHED_CELL_H

#include "templates/common/prelude.h"

#ifdef __CUDACC__
#define GS_HOST_OR_DEVICE_FN __host__ __device__ inline
#else
#define GS_HOST_OR_DEVICE_FN static inline
#endif

// A power of two that brings values of this size to where their squares fit a double.
GS_HOST_OR_DEVICE_FN double gs_scale_for(double total) {
  double size = fabs(total);
  return size > 0x1p300 ? 0x1p-600 : size > 0 && size < 0x1p-300 ? 0x1p600 : 1;
}

GS_HOST_OR_DEVICE_FN void gs_finish_batched_cell(const double *sums, i64 stride, const double *rows,
                                                 i64 batches, double *mean, double *error) {
  double total = 0;
  double count = 0;
  double used = 0;
  for (i64 b = 0; b < batches; b++) {
    total += sums[b * stride];
    count += rows[b];
    used += rows[b] > 0;
  }
  if (count == 0) return;
  *mean = total / count;
  double scale = gs_scale_for(total);
  double deviations = 0;
  for (i64 b = 0; b < batches; b++) {
    double deviation = (sums[b * stride] - rows[b] * *mean) * scale;
    if (rows[b] > 0) deviations += deviation * deviation / rows[b];
  }
  *error = used > 1 ? sqrt(deviations / (used - 1) / count) / scale : nan("");
}

#endif
