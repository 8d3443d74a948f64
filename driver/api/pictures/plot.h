// One array of a result, with all that is known about how to draw it.
#ifndef GS_DRIVER_API_PICTURES_PLOT_H
#define GS_DRIVER_API_PICTURES_PLOT_H

#include "driver/api/pictures/scale.h"
#include "driver/api/result.h"

typedef struct gs_plot_axis {
  int64_t cells;
  const char *label, *unit; // `unit` may be NULL
  bool is_index;            // it has no extent of its own, so cell i is centred on i
  double lo, hi;            // the outer edges
  double at;                // where slices should cut it, or NaN
} gs_plot_axis;

typedef struct gs_plot {
  gs_datum *result;          // the record with the value's other fields, or NULL
  gs_datum *value;           // an array, or a list of records that each have a number `value`
  gs_datum *error, *present; // arrays of as many cells, or NULL
  gs_datum *edges;           // of the bins along the last axis, or NULL
  int64_t cells;
  int rank; // axes of one cell are left out, unless they are binned or there is no other
  gs_plot_axis axes[GS_ARRAY_MAX_RANK];
  const char *label;
  bool is_histogram, has_even_bins, has_errors, wants_linear, wants_log;
  const char *problem; // with the result's field `plot`, which was then not applied
} gs_plot;

bool gs_plot_can_read(gs_datum *value);
// `hints` is the result's field `plot`, or NULL.
gs_plot gs_plot_read(gs_context *context, gs_datum *result, gs_datum *value, gs_datum *hints);

// Cells count from 0 in NumPy's order. Both give NaN where a cell is absent or not finite.
double gs_plot_value(const gs_plot *plot, int64_t cell);
double gs_plot_error(const gs_plot *plot, int64_t cell);
// Where a cell along the last axis starts.
double gs_plot_edge(const gs_plot *plot, int64_t cell);

gs_scale gs_plot_axis_scale(const gs_plot_axis *axis);
// "z", or "index k"
const char *gs_plot_axis_name(gs_context *context, const gs_plot_axis *axis);
// "z (mm)"
const char *gs_plot_axis_title(gs_context *context, const gs_plot_axis *axis);
// "z = 2.5 mm", at a cell's centre
const char *gs_plot_axis_position(gs_context *context, const gs_plot_axis *axis, int64_t cell);

// "under 0.25 ± 0.01" for one histogram, or summed over all if `row` is negative. Empty if
// nothing fell outside the bins.
const char *gs_plot_outside(gs_context *context, const gs_plot *plot, int64_t row);

#endif
