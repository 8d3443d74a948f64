// Gives the cells of slices their colours, and draws the key to them.
#ifndef GS_DRIVER_API_PICTURES_COLOUR_BAR_H
#define GS_DRIVER_API_PICTURES_COLOUR_BAR_H

#include "driver/api/pictures/figure.h"
#include "driver/api/pictures/slices.h"

enum { GS_COLOUR_SHADES = 255 };

typedef struct gs_colour_bar {
  gs_scale scale;
  gs_colour shades[GS_COLOUR_SHADES];
  bool has_values, has_zeros, has_undefined, has_values_below;
} gs_colour_bar;

// The scale is logarithmic if the values' sizes span a wide range, unless the plot wants otherwise.
gs_colour_bar gs_colour_bar_fit(gs_context *context, const gs_plot *plot, const gs_slice *slices,
                                int count);
gs_colour gs_colour_bar_colour(const gs_colour_bar *bar, double value);
void gs_colour_bar_draw(gs_canvas *canvas, const gs_colour_bar *bar, gs_point corner, int height,
                        const char *title);

#endif
