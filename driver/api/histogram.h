// A result's histograms, with bins merged until there are few enough for a terminal.
#ifndef GS_DRIVER_API_HISTOGRAM_H
#define GS_DRIVER_API_HISTOGRAM_H

#include "driver/api/result.h"

typedef struct gs_histograms {
  gs_datum *value, *edges; // arrays; the bins lie along the value's last axis
  gs_datum *error;         // an array of as many cells as the value, or NULL
  gs_datum *row_edges;     // with two binned axes, those of the last but one; else NULL
  int64_t count, bins;
  bool wants_linear, wants_log;
} gs_histograms;

// The numbers leave out undefined cells, and are NaN if there is no other.
typedef struct gs_bin {
  double from, to;
  double mean, error; // the cells' errors are taken as independent
  int64_t cells;
} gs_bin;

typedef struct gs_series {
  GS_LIST(gs_bin) bins;
  int64_t group; // the cells in each bin; the last may have fewer
} gs_series;

typedef struct gs_scale {
  bool is_log;
  double lo, hi;
} gs_scale;

// The result's field `plot`, if that is a table or false, and so speaks of its pictures.
gs_datum *gs_plot_hints(gs_datum *result);

// False unless the result has rising `edges` for the last axis of its value, an array with cells;
// or else `x_edges` and `y_edges` for the last two.
bool gs_histograms_read(gs_datum *result, gs_histograms *histograms);
double gs_histograms_edge(const gs_histograms *histograms, int64_t bin);
gs_series gs_series_read(gs_context *context, const gs_histograms *histograms, int64_t row,
                         int most_bins);

// The scale that shows all the series: logarithmic if most bins would vanish on a linear one.
gs_scale gs_series_scale(const gs_histograms *histograms, const gs_series *series, int count);
// Where a number lies on it, held from 0 to 1.
double gs_scale_place(gs_scale scale, double number);

#endif
