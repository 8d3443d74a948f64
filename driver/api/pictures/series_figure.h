// Pictures of histograms and of other arrays with one axis.
#ifndef GS_DRIVER_API_PICTURES_SERIES_FIGURE_H
#define GS_DRIVER_API_PICTURES_SERIES_FIGURE_H

#include "driver/api/pictures/figure.h"
#include "driver/api/pictures/plot.h"

enum { GS_MOST_SERIES_PANELS = 16 };

// A panel for each row along the last axis.
void gs_draw_series(gs_figure *figure, const gs_plot *plot);
// A histogram of the values themselves, which are the field `name` of some records.
void gs_draw_distribution(gs_figure *figure, const gs_plot *plot, const char *name);

#endif
