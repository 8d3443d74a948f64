// Cuts planes out of a plot with two or more axes.
#ifndef GS_DRIVER_API_PICTURES_SLICES_H
#define GS_DRIVER_API_PICTURES_SLICES_H

#include "driver/api/pictures/plot.h"

// The first three axes of a plot. Each of its cells is a sum over a stretch of the further axes.
typedef struct gs_volume {
  const gs_plot *plot;
  int64_t first, count; // the stretch, in NumPy's order
  bool is_relative_error;
} gs_volume;

gs_volume gs_volume_whole(const gs_plot *plot);
// One index of the fourth axis.
gs_volume gs_volume_frame(const gs_plot *plot, int64_t index);

typedef struct gs_cut {
  int64_t cell[3];
  const char *name; // such as "the centroid"; NULL if an axis says where to cut
} gs_cut;

// The centroid of the values' sizes. The largest value takes its place if that cell is empty, or
// if slices through it would miss all that is large.
gs_cut gs_volume_choose_cut(gs_volume volume);

// Row after row, from the bottom left. NaN where undefined.
typedef struct gs_slice {
  int axes[2];      // across and upwards
  int64_t group[2]; // each value is the mean of this many cells along them
  int size[2];
  double *values;
} gs_slice;

// The slice has at most `most` values along each of `axes`.
gs_slice gs_volume_slice(gs_context *context, gs_volume volume, const gs_cut *cut,
                         const int axes[2], const int most[2]);

#endif
