// Pictures of arrays with two or more axes: the plane itself, or a slice across each of the first
// three axes.
#ifndef GS_DRIVER_API_PICTURES_GRID_FIGURE_H
#define GS_DRIVER_API_PICTURES_GRID_FIGURE_H

#include "driver/api/pictures/figure.h"
#include "driver/api/pictures/slices.h"

typedef enum gs_grid_view {
  GS_VIEW_VALUES, // summed over any axes beyond the third
  GS_VIEW_ERRORS, // the same slices' relative errors
  GS_VIEW_FRAMES  // the same slices at several indices of the fourth axis
} gs_grid_view;

void gs_draw_grid(gs_figure *figure, const gs_plot *plot, const gs_cut *cut, gs_grid_view view);

#endif
