// Finds steps in what quasi-random points integrate. Each batch has one point in each of its
// cells along an axis. A step near a cell's edge leaves all batches on the same side, so that they
// agree on a value that is off by up to a few jumps over the samples.
#ifndef GS_HOST_JUMPS_H
#define GS_HOST_JUMPS_H

#include "templates/common/extremes.h"

enum { GS_PROFILE_CELLS = 256, GS_NEIGHBOURS = 8, GS_LEAST_CONTRAST = 8 };

static inline int gs_sharpest_change(const double *rises, int count) {
  int place = 0;
  double sharpest = 0;
  for (int i = 0; i < count; i++) {
    double before = fabs(rises[i] - rises[i > 0 ? i - 1 : i + 1]);
    double after = fabs(rises[i] - rises[i + 1 < count ? i + 1 : i - 1]);
    double change = before < after ? before : after;
    // At an end, the step's neighbour differs from it just as much.
    if (change > sharpest || (change == sharpest && fabs(rises[i]) > fabs(rises[place]))) {
      place = i;
      sharpest = change;
    }
  }
  return place;
}

// The jump at which the slope changes most, or 0 if that is like the changes nearby.
static inline double gs_jump_in(const double *rises, int count) {
  if (count <= GS_NEIGHBOURS) return 0;
  int place = gs_sharpest_change(rises, count);
  int first = place + GS_NEIGHBOURS < count ? place - GS_NEIGHBOURS : count - 1 - 2 * GS_NEIGHBOURS;
  if (first < 0) first = 0;
  double low = INFINITY;
  double high = -INFINITY;
  for (int i = first; i <= first + 2 * GS_NEIGHBOURS && i < count; i++) {
    if (i == place) continue;
    low = fmin(low, rises[i]);
    high = fmax(high, rises[i]);
  }
  double jump = fabs(rises[place] - (low + high) / 2);
  return jump > GS_LEAST_CONTRAST * (high - low) / 2 ? jump : 0;
}

// The largest step that stands out from the slope around it, in the least or the greatest values
// of any axis's profile. Cells without a point are left out.
static inline double gs_largest_jump(const gs_extremes_cell *profiles, i64 axes) {
  double largest = 0;
  for (i64 side = 0; side < 2 * axes; side++) {
    const gs_extremes_cell *profile = profiles + side / 2 * GS_PROFILE_CELLS;
    double rises[GS_PROFILE_CELLS];
    int count = 0;
    for (int i = 0; i < GS_PROFILE_CELLS; i++) {
      double value = side % 2 ? profile[i].greatest : profile[i].least;
      if (isfinite(value)) rises[count++] = value;
    }
    for (int i = 0; i + 1 < count; i++) rises[i] = rises[i + 1] - rises[i];
    largest = fmax(largest, gs_jump_in(rises, count - 1));
  }
  return largest;
}

#endif
