// A row of cells along a plot's last axis, merged until there are few enough to show.
#ifndef GS_DRIVER_API_PICTURES_SERIES_H
#define GS_DRIVER_API_PICTURES_SERIES_H

#include "driver/api/pictures/plot.h"

// The numbers leave out undefined cells, and are NaN if there is no other.
typedef struct gs_bin {
  double from, to;
  double mean, error; // the cells' errors are taken as independent
  double least, greatest;
  int64_t cells;
} gs_bin;

typedef struct gs_series {
  GS_LIST(gs_bin) bins;
  int64_t group; // the cells in each bin; the last may have fewer
} gs_series;

int64_t gs_series_rows(const gs_plot *plot);
gs_series gs_series_read(gs_context *context, const gs_plot *plot, int64_t row, int most_bins);

// How many of the plot's values fall in each of some round bins. False if none is defined.
bool gs_series_count(gs_context *context, const gs_plot *plot, gs_series *counts);

// The scale that shows the means and errors of all the series: logarithmic if most of them would
// vanish on a linear one.
gs_scale gs_series_scale(const gs_plot *plot, const gs_series *series, int count);

#endif
