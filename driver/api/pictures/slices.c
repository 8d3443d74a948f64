#include "driver/api/pictures/slices.h"

#include <math.h>
#include <string.h>

static const double TELLING_SHARE = 0.1; // of the maximum, which the centroid's slices must reach

static int64_t extent(const gs_plot *plot, int axis) {
  return axis < plot->rank ? plot->axes[axis].cells : 1;
}

static int64_t cells_from(const gs_plot *plot, int first_axis) {
  int64_t cells = 1;
  for (int axis = first_axis; axis < plot->rank; axis++) cells *= plot->axes[axis].cells;
  return cells;
}

gs_volume gs_volume_whole(const gs_plot *plot) {
  return (gs_volume){.plot = plot, .count = cells_from(plot, 3)};
}

gs_volume gs_volume_frame(const gs_plot *plot, int64_t index) {
  int64_t count = cells_from(plot, 4);
  return (gs_volume){.plot = plot, .first = index * count, .count = count};
}

static double value_at(gs_volume volume, const int64_t cell[3]) {
  const gs_plot *plot = volume.plot;
  int64_t voxel = (cell[0] * extent(plot, 1) + cell[1]) * extent(plot, 2) + cell[2];
  int64_t first = voxel * cells_from(plot, 3) + volume.first;
  double sum = NAN, error = 0;
  for (int64_t i = first; i < first + volume.count; i++) {
    double value = gs_plot_value(plot, i);
    if (isnan(value)) continue;
    sum = isnan(sum) ? value : sum + value;
    if (volume.is_relative_error) error = hypot(error, gs_plot_error(plot, i));
  }
  if (volume.is_relative_error) sum = error / fabs(sum);
  return isfinite(sum) ? sum : NAN;
}

// Steps through a volume in NumPy's order. False after the last cell.
static bool advance(const gs_plot *plot, int64_t cell[3]) {
  for (int axis = 2; axis >= 0; axis--) {
    if (++cell[axis] < extent(plot, axis)) return true;
    cell[axis] = 0;
  }
  return false;
}

static double largest_in_slices(gs_volume volume, const int64_t through[3]) {
  double largest = 0;
  int64_t cell[3] = {0};
  do {
    if (cell[0] == through[0] || cell[1] == through[1] || cell[2] == through[2])
      largest = fmax(largest, fabs(value_at(volume, cell)));
  } while (advance(volume.plot, cell));
  return largest;
}

static gs_cut telling_cut(gs_volume volume) {
  gs_cut centroid = {.name = "the centroid"}, maximum = {.name = "the largest value"};
  long double total = 0, moments[3] = {0};
  double largest = 0;
  int64_t cell[3] = {0};
  do {
    double size = fabs(value_at(volume, cell));
    if (!(size > 0)) continue;
    total += size;
    for (int axis = 0; axis < 3; axis++) moments[axis] += (long double)size * cell[axis];
    if (size <= largest) continue;
    largest = size;
    memcpy(maximum.cell, cell, sizeof cell);
  } while (advance(volume.plot, cell));
  for (int axis = 0; axis < 3; axis++)
    centroid.cell[axis] =
        total > 0 ? llroundl(moments[axis] / total) : (extent(volume.plot, axis) - 1) / 2;
  if (total == 0) {
    centroid.name = "the middle";
    return centroid;
  }
  bool is_telling = fabs(value_at(volume, centroid.cell)) > 0 &&
                    largest_in_slices(volume, centroid.cell) >= TELLING_SHARE * largest;
  return is_telling ? centroid : maximum;
}

gs_cut gs_volume_choose_cut(gs_volume volume) {
  const gs_plot_axis *axes = volume.plot->axes;
  if (volume.plot->rank < 3) return (gs_cut){0};
  gs_cut cut = isnan(axes[0].at + axes[1].at + axes[2].at) ? telling_cut(volume) : (gs_cut){0};
  for (int i = 0; i < 3; i++) {
    if (isnan(axes[i].at)) continue;
    double cell = (axes[i].at - axes[i].lo) * axes[i].cells / (axes[i].hi - axes[i].lo);
    cut.cell[i] = (int64_t)fmin(cell, axes[i].cells - 1);
    cut.name = NULL;
  }
  return cut;
}

static double block_mean(gs_volume volume, const gs_cut *cut, const gs_slice *slice, int x, int y) {
  int64_t cell[3], defined = 0, *across = &cell[slice->axes[0]], *up = &cell[slice->axes[1]];
  int64_t right = fmin((x + 1) * slice->group[0], extent(volume.plot, slice->axes[0]));
  int64_t top = fmin((y + 1) * slice->group[1], extent(volume.plot, slice->axes[1]));
  memcpy(cell, cut->cell, sizeof cell);
  double mean = 0;
  for (*across = x * slice->group[0]; *across < right; ++*across) {
    for (*up = y * slice->group[1]; *up < top; ++*up) {
      double value = value_at(volume, cell);
      if (isnan(value)) continue;
      defined++;
      mean += value / defined - mean / defined;
    }
  }
  return defined > 0 ? mean : NAN;
}

gs_slice gs_volume_slice(gs_context *context, gs_volume volume, const gs_cut *cut,
                         const int axes[2], const int most[2]) {
  gs_slice slice = {.axes = {axes[0], axes[1]}};
  for (int i = 0; i < 2; i++) {
    int64_t cells = extent(volume.plot, axes[i]);
    slice.group[i] = (cells + most[i] - 1) / most[i];
    slice.size[i] = (int)((cells + slice.group[i] - 1) / slice.group[i]);
  }
  slice.values = GS_NEW_ARRAY(context, double, slice.size[0] * slice.size[1]);
  for (int x = 0; x < slice.size[0]; x++)
    for (int y = 0; y < slice.size[1]; y++)
      slice.values[y * slice.size[0] + x] = block_mean(volume, cut, &slice, x, y);
  return slice;
}
